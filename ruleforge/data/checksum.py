"""The comment that tells a learned or imported ruleset from one that has been edited since."""

import hashlib
import re

from ruleforge.data.data_comment import is_data_comment
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program

_WORDS = "# Checksum before any edit: "
_COMMENT = re.compile(f"^{_WORDS}(.*)\n", re.MULTILINE)


def with_checksum(text: str) -> str:
    """Printed rules, with the checksum as the last of the comments that open them."""
    text = _COMMENT.sub("", text, 1)
    end = re.search("^[^#]", text, re.MULTILINE)
    assert end
    return f"{text[: end.start()]}{_WORDS}{_digest(text)}\n{text[end.start() :]}"


def has_checksum(program: Program) -> bool:
    """Whether the rules were learned or imported, whatever has been done to them since."""
    return bool(_COMMENT.search(program.source.text))


def is_edited(program: Program) -> bool | None:
    """Whether rules or comments differ from their checksum, or None if there is no checksum.

    Layout does not count, nor does the `# data:` comment that `learn` puts on the first line.
    """
    text = print_file(program.file)
    text = text.partition("\n")[2] if is_data_comment(text) else text
    found = _COMMENT.search(text)
    return None if found is None else found[1] != _digest(text.replace(found[0], "", 1))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
