"""The comment in which a ruleset names its data: `# data: PATH`, and then any flags."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from ruleforge.data.read_options import FLAGS, HEADER_FLAGS, ReadOptions, parse_options
from ruleforge.errors import UsageError
from ruleforge.language.spelling import suggest, visible

_COMMENT = re.compile(r"#\s*data:(.*)")
_FLAG_START = re.compile(r"(?:^|\s)--")
_NAMES = {flag: name for name, (flag, _, _) in FLAGS.items() if name != "header"}
_NAMES |= dict.fromkeys(HEADER_FLAGS, "header")


class Scoring(NamedTuple):
    """The flags of `score` that the comment may hold."""

    target: str | None = None
    decision: str | None = None
    positive: str | None = None
    weights: str | None = None
    task: str | None = None


_NAMES |= {f"--{name}": name for name in Scoring._fields}


def is_data_comment(comment: str) -> bool:
    return bool(_COMMENT.match(comment))


def data_comment(data: Path, options: ReadOptions, rules_file: Path, **scoring: str | None) -> str:
    """Return the comment that names `data`, by its path from the rule file's folder.

    `scoring` holds fields of `Scoring`.
    """
    file, folder = data.parent.resolve() / data.name, rules_file.parent.resolve()
    path = Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
    is_plain = path == path.strip() and path[0] not in "\"'" and not _FLAG_START.search(path)
    words = [path if is_plain else shlex.quote(path), *map(shlex.quote, options.flags())]
    words += [f"--{name} {shlex.quote(v)}" for name, v in scoring.items() if v is not None]
    return visible(f"# data: {' '.join(words)}")


def read_data_comment(comment: str) -> tuple[str, ReadOptions, Scoring]:
    """Return the path, the options for reading it, and the flags for scoring it.

    Quotes work as in a shell, but a path with spaces needs none.
    """
    text = comment.partition(":")[2].strip()
    bare = "" if text.startswith(('"', "'")) else _FLAG_START.split(text)[0].rstrip()
    try:
        words = shlex.split(text[len(bare) :])
    except ValueError:
        raise UsageError("a quote in this comment is not closed") from None
    path, *flags = [bare, *words] if bare else words or [""]
    if not path or "\0" in path or text.startswith("--"):
        raise UsageError("name a file here, as in `# data: credit.csv`")
    given, rest = {name: list[str]() for name in _NAMES.values()}, iter(flags)
    for word in rest:
        flag, equals, attached = word.partition("=")
        if flag not in _NAMES:
            raise UsageError(f"No such option: {flag}; {suggest(flag, list(_NAMES))}")
        if flag in HEADER_FLAGS:
            equals, attached = "=", str(HEADER_FLAGS[flag])
        if (value := attached if equals else next(rest, None)) is None:
            raise UsageError(f"{flag} needs a value")
        given[_NAMES[flag]].append(value)
    scoring = Scoring(*([None, *given.pop(name)][-1] for name in Scoring._fields))
    return path, parse_options(given), scoring
