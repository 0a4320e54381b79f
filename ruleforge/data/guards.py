"""Keeps written text from running as a formula in a spreadsheet, or as a command in a terminal."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ruleforge.data.arrow_cells import as_mask, bytes_of, matching
from ruleforge.language.spelling import counted

_FORMULA = r"[\t\r\n]|\s*[=+\-@＝＋－＠]"
_NUMBER = r"[+-][$€£¥]?(?:[.,]?\d[\d.,'’ \xa0\u2009\u202f]*+(?:e[+-]?\d+)?[%$€£¥]?|inf(?:inity)?)"
_PHONE_OR_SIGNS = r"\+[\d ()./-]++|[+-]++"
# By a cell's first byte, whether it may be a sign or a space of any alphabet.
_SUSPECT = np.isin(np.arange(256), [*range(9, 14), *range(28, 33), *b"=+-@\xc2\xe1\xe2\xe3\xef"])
# All control characters in UTF-8, but for the tab and the line feed.
_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")


class FormulaGuard:
    """Puts an apostrophe before text that a spreadsheet would take for a formula."""

    def __init__(self, for_excel: bool) -> None:
        # A phone number calls nothing, but a spreadsheet would work out +1-555-0100.
        harmless = _NUMBER if for_excel else f"{_NUMBER}|{_PHONE_OR_SIGNS}"
        self.formula = re.compile(rf"(?! *+(?:{harmless}) *+\Z)(?:{_FORMULA})", re.I)
        # A count for each call, since threads share the guard.
        self.counts: list[int] = []

    def __call__(self, texts: pa.Array) -> pa.Array:
        data, ends = bytes_of(texts)
        if not len(data) or not (suspect := _SUSPECT.take(data.take(ends[:-1], mode="clip"))).any():
            return texts
        suspects = texts.filter(suspect)
        suspects = suspects.filter(~matching(suspects, r"\A(?:-\d+\.?\d*)?\z"))
        formulas = [*filter(self.formula.match, suspects.unique().to_pylist())]
        if not formulas:
            return texts
        found = pc.is_in(texts, pa.array(formulas, texts.type))
        self.counts.append(int(as_mask(found).sum()))
        return pc.if_else(found, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)

    def notes(self) -> Iterator[str]:
        if cells := sum(self.counts):
            yield (
                f"Put ' before {counted(cells, 'cell')} that a spreadsheet would run as a "
                "formula. To write every cell as it is, give --verbatim."
            )


class TerminalGuard:
    """Wraps a terminal's stream, and escapes control characters as JSON would."""

    def __init__(self, terminal: BinaryIO) -> None:
        self.terminal, self.characters = terminal, 0

    def write(self, data: bytes | memoryview) -> None:
        data, count = _CONTROL.subn(lambda match: b"\\u%04x" % match[0][-1], bytes(data))
        self.characters += count
        self.terminal.write(data)

    def notes(self) -> Iterator[str]:
        if self.characters:
            yield f"Escaped {counted(self.characters, 'control character')} for the terminal."
