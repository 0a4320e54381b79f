"""From a file or a string to the text that the parser reads, within the size limit."""

import os

from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.tree import NOWHERE, Span
from ruleforge.language.vocabulary import MAX_BYTES


def from_text(text: str, name: str = "<rules>", max_bytes: int | None = MAX_BYTES) -> Source:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise _not_utf8(text[: error.start], name) from None
    _check_size(size, name, max_bytes)
    return Source(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), name)


def from_file(path: str | os.PathLike[str], max_bytes: int | None = MAX_BYTES) -> Source:
    name = os.fspath(path)
    with open(path, "rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, name, max_bytes)
        data = file.read()
    try:
        return from_text(data.decode(), name, max_bytes)
    except UnicodeDecodeError as error:
        raise _not_utf8(data[: error.start].decode(), name) from None


def _check_size(size: int, name: str, max_bytes: int | None) -> None:
    if max_bytes is not None and size > max_bytes:
        limit = f"{max_bytes / 2**20:g} MB" if max_bytes >= 2**20 else f"{max_bytes:,} bytes"
        message = f"the ruleset has {size:,} bytes, and the size limit is {limit}"
        hint = "raise the limit with --max-bytes, or with max_bytes in Python"
        raise Source("", name).error(NOWHERE, "too-large", message, hint)


def _not_utf8(good_part: str, name: str) -> RulesError:
    source = from_text(good_part, name, None)
    end = len(source.text)
    return source.error(Span(end, end), "encoding", "this is not UTF-8 text", "save it as UTF-8")
