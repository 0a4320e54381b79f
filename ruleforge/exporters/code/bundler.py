"""Tree shaking: picks from a runtime's source the definitions that an exported module needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files

from ruleforge.language.program import dependency_order

_PARTS = (
    *("errors", "arithmetic", "lists", "texts", "times", "patterns"),
    *("records", "inputs", "list_inputs", "strategies", "deciding"),
)
# A statement at the margin, with the comment above it and its indented or closing lines.
_STATEMENT = re.compile(
    r"^(?P<comment>(?:(?:#|/\*\*| \*).*\n)*)(?:export )?(?P<code>\w.*\n(?:\n*[ )\]}].*\n)*)",
    re.MULTILINE,
)
# What a statement defines. An import among the runtime's own files defines nothing.
_DEFINED = re.compile(r"(?:class|def|function|const|(?:from \w+ )?import) (\w+)|(\w+) =")
_COMMENT = re.compile(r'""".*?"""|/\*\*.*?\*/|(?:#|//) [^\n]*', re.DOTALL)
# A word that is no attribute. Three dots spread.
_WORD = re.compile(r"(?<!\w)(?<![^.]\.)[A-Za-z_]\w*")


@dataclass(frozen=True)
class Helper:
    comment: str
    code: str

    @property
    def is_import(self) -> bool:
        return self.code.startswith(("import ", "from "))


def words_in(code: str) -> set[str]:
    return set(_WORD.findall(_COMMENT.sub("", code)))


def read_helpers(folder: str, suffix: str) -> dict[str, Helper]:
    """The definitions of a runtime, by name, in an order in which they can be run."""
    helpers = {}
    for part in _PARTS:
        source = files("ruleforge.exporters.code").joinpath(folder, part + suffix)
        for statement in _STATEMENT.finditer(source.read_text("utf-8")):
            if name := _DEFINED.match(statement["code"]):
                helper = Helper(statement["comment"], statement["code"].rstrip())
                helpers[name[1] or name[2]] = helper
    return helpers


def needed(helpers: dict[str, Helper], words: Iterable[str]) -> list[Helper]:
    """Return the helpers named among the words, and their transitive dependencies."""
    uses = {name: tuple(words_in(helper.code)) for name, helper in helpers.items()}
    found = set(dependency_order(uses, words))
    return [helper for name, helper in helpers.items() if name in found]
