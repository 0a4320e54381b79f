"""Reads a cell as a test of its column, or as a result."""

import re
from contextlib import suppress
from typing import Any

from ruleforge.data.cell_parsers import number_readings
from ruleforge.data.decision_sheets import ANY, DASHES
from ruleforge.importers.conditions import any_of
from ruleforge.importers.sheets.grid import Cell
from ruleforge.importers.sheets.values import ABBREVIATED, BRACED, QUOTED, Doubt, Misfit, Reader
from ruleforge.language import tree
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type

_BEFORE = {
    "<=": "<=|=<|≤|less than or equal to|no more than|up to and including|up to|upto|at most|"
    "until|max|bis",
    ">=": ">=|=>|≥|greater than or equal to|no less than|at least|from|since|min|ab",
    "<": "<|under|below|less than|fewer than|before",
    ">": ">|over|above|more than|greater than|after",
}
_MORE, _LESS = (
    "more|above|over|up|higher|older|later",
    "less|fewer|below|under|lower|younger|earlier",
)
_AFTER = {">=": rf" ?\+| (?:or|and|&) (?:{_MORE})", "<=": rf" (?:or|and|&) (?:{_LESS})"}
_OR = re.compile(rf" or (?!equal to |(?:{_MORE}|{_LESS})(?:$|[,;]| or ))", re.I)
_NOT = re.compile(
    r"(?:(?:is )?not\b|(?:(?:all|any|anything) (?:but|except)|except)(?= )|!=?|<>|≠) ?(?=.)",
    re.I | re.S,
)
_ONE_OF = re.compile(r"one of ", re.I)
_DOTS = re.compile(r"([\[(\]]?)(.*?)(?:\.\.\.?|…)(.*?)([\])\[]?)")
# An interval as in mathematics, such as [0, 5).
_INTERVAL = re.compile(r"([\[(\]])([^;]{1,40}?)(?:; ?|, |,(?=[^,;]+$))([^;]{1,40})([\])\[])")
_ENDLESS = re.compile(r"[-−+]?(?:∞|inf|infinity)|no limit|unlimited|\*|", re.I)
_BETWEEN = re.compile(r" (?:up to|to|until|and|&|through) |[-–—~]|(?=[<≤])", re.I)
_ORDERED = re.compile(r"[<>≤≥]|.+(?:\.\.|…).")
_KEPT = re.compile(rf"(?<!\w)(?:{QUOTED}|{BRACED})|[\U000f0000-\U0010ffff]", re.S)
# In "10-50k", this may be in thousands too.
_SMALL = re.compile(r"[$£€]?(?!0$)\d{1,3}(?:\.\d+)?")
_FIRST_MASK = 0xF0000
_LONGEST_TEST = 200


def is_any(cell: Cell) -> bool:
    return cell.text.lower() in ANY and cell.text != "ALL"  # That is a currency's code.


def is_open_end(cell: Cell) -> bool:
    """Whether it leaves a range open, in a column of upper or lower limits."""
    is_worded = re.fullmatch(rf"\+|(?:or|and|&) (?:{_MORE}|{_LESS})", cell.text, re.I)
    return is_any(cell) or bool(is_worded or _ENDLESS.fullmatch(cell.text))


def _shown_operator(cell: Cell) -> str:
    """Return the comparison that a number's format shows, such as `<=` for `"up to "0`."""
    before, after = cell.affixes
    if not (before or after):
        return ""
    found = [op for op, words in _BEFORE.items() if re.match(rf"(?i)(?:{words})(?![\w=])", before)]
    found += [op for op, words in _AFTER.items() if re.search(rf"(?i)(?:{words})$", f" {after}")]
    return found[0] if found else ""


def looks_like_test(cell: Cell) -> bool:
    """Whether it holds more than a plain value, whatever its column's type."""
    pattern = r"[<>≤≥≠]|!=|not |.+(?:\.\.|…).|.*\d ?(?:[-–—]|to) ?\d+[^-/]*$|.*\d\+$"
    is_date = re.match(r"\d{4}-\d\d-\d\d$|\d\d?-\d\d?-\d{4}$", cell.text)
    if not isinstance(cell.value, str):
        return bool(_shown_operator(cell))
    return (
        bool(re.match(pattern, cell.text[:200]) or _INTERVAL.fullmatch(cell.text)) and not is_date
    )


def read_result(cell: Cell, reader: Reader) -> Expr | None:
    """Return None for a cell that gives nothing."""
    if cell.text in ("", *DASHES):
        return None
    if not isinstance(cell.value, str):
        return reader.stored(cell)
    return tree.Missing() if cell.text.lower() == "missing" else reader.value(cell.text, cell)


def read_test(cell: Cell, subject: Expr, reader: Reader) -> Expr | None:
    """Return None for a cell that any value passes."""
    if is_any(cell):
        return None
    parser = _Parser(cell, subject, reader)
    if isinstance(cell.value, str):
        return parser.test()
    if cell.value == 0 and any(dash in "".join(cell.affixes) for dash in DASHES):
        raise Doubt("this shows as - but holds 0; clear it for any value, or format it as General")
    if reader.kind is Type.NUMBER and (operator := _shown_operator(cell)):
        return tree.Compare((subject, reader.stored(cell)), (operator,))
    return parser.equals(reader.stored(cell))


class _Parser:
    def __init__(self, cell: Cell, subject: Expr, reader: Reader) -> None:
        self.cell, self.subject, self.reader, self.kind = cell, subject, reader, reader.kind
        # What stands in quotes or braces is masked by one character, so that nothing splits it.
        self.masked: list[str] = []

    def test(self) -> Expr:
        text = re.sub(r"[^\S\n]+", " ", _KEPT.sub(self._mask, self.cell.text))
        if self.kind.ordered:  # An apostrophe is typed to keep a spreadsheet from making a date.
            text = text.removeprefix("'")
        first, *others = _OR.split(text) if self.kind.ordered else re.split("(?i) or ", text)
        if _NOT.match(first) and any(other.lower() != "missing" for other in others):
            raise Doubt('"not A or B" can be read in two ways; for neither, write: not A, B')
        return any_of(self._alternative(part.strip()) for part in (first, *others))

    def _mask(self, found: re.Match[str]) -> str:
        if len(self.masked) > 0x10FFFF - _FIRST_MASK:
            raise Doubt("this holds too many values")
        self.masked.append(found[0])
        return chr(_FIRST_MASK + len(self.masked) - 1)

    def _value(self, text: str) -> Expr:
        text = text.strip()
        whole = "".join(
            self.masked[ord(c) - _FIRST_MASK] if ord(c) >= _FIRST_MASK else c for c in text
        )
        if not text or (whole[0] in '"“„{' and (len(text) > 1 or whole == text)):
            raise Misfit(f"{self.cell.shown} has an empty value, or a stray quote or brace")
        return self.reader.value(whole, self.cell)

    def equals(self, value: Expr) -> Expr:
        is_flag = isinstance(self.subject, tree.Name) and self.kind is Type.BOOL
        if is_flag and isinstance(value, tree.Literal):
            return self.subject if value.value else tree.Not((self.subject,))
        return self._compare("=", value)

    def _compare(self, operator: str, value: Expr) -> Expr:
        return tree.Compare((self.subject, value), (operator,))

    def _alternative(self, text: str) -> Expr:
        if re.fullmatch(r"(is )?(not )?missing", text, re.I):
            return tree.IsMissing((self.subject,), "not" in text.lower())
        if self.kind is Type.BOOL and re.fullmatch(r"is \w+", text, re.I):
            return self._compare("=", self._value(text[3:]))
        if self.kind is Type.NUMBER and text.startswith("is -"):  # No cell need start with a sign.
            text = text[3:]
        if negated := _NOT.match(text):
            text = text[negated.end() :]
            text = text[1:-1] if re.fullmatch(r"\((?!.*\.\.)[^()]*\)", text) else text
        if self.kind.ordered and (ends := _INTERVAL.fullmatch(text)) and ".." not in text:
            if ends[1] + ends[4] in ("[]", "()"):
                raise Doubt(f"{self.cell.shown} may be a list or a range; write 5, 10 or [5..10]")
            text = f"{ends[1]}{ends[2]}..{ends[3]}{ends[4]}"
        listed = _ONE_OF.match(text)
        tests = [self._item(item) for item in self._items(text[listed.end() if listed else 0 :])]
        values = [
            t.operands[1] for t in tests if isinstance(t, tree.Compare) and t.operators == ("=",)
        ]
        if len(values) < len(tests):
            self._check_bounds(tests)
            if negated and any(isinstance(test, tree.IsMissing) for test in tests):
                raise Doubt('"not" already fails for a missing value, so leave "missing" out')
            return tree.Not((any_of(tests),)) if negated else any_of(tests)
        if values[1:] or listed:
            return tree.In((self.subject, tree.list_of(tuple(values))), bool(negated))
        return self._compare("!=", values[0]) if negated else self.equals(values[0])

    def _items(self, text: str) -> list[str]:
        if self.kind is not Type.NUMBER:
            comma = r",(?! ?\d{4}\b(?![-/.]))" if self.kind.ordered else ","
            parts = re.split(rf"[;\n]|{comma}", text)
        else:
            # Where something else parts the values, a comma within one is a part of the number.
            parts = re.split(r"[;\n]|, |(?<!\d),|,(?!\d)", text)
            parts = self._at_commas(text) if len(parts) == 1 else parts
        return [part.strip() for part in parts if part.strip()] or [""]

    def _at_commas(self, text: str) -> list[str]:
        if ".." in text or not re.fullmatch(r"-?[\d.]+(?:,[\d.]+)+", text):
            return [text]
        point, comma = number_readings(text)
        if point is None and comma is None:
            return text.split(",")
        decimal = self.reader.conventions.options.decimal
        if "." in text or re.search(r",0\d", text) or (decimal == "," and comma is not None):
            return [text]
        if decimal == "." and point is None:
            return text.split(",")
        number = text.replace(",", "." if point is None else "")
        listed = text.replace(",", ", ")
        advice = ', or give --decimal ","' if point is None else ""
        raise Doubt(f"{text} may be one number or a list; write {number} or {listed}{advice}")

    def _item(self, text: str) -> Expr:
        if text.lower() == "missing":
            return tree.IsMissing((self.subject,))
        if not self.kind.ordered:
            if _ORDERED.match(text):
                raise Misfit(
                    f"{self.cell.shown} is a limit or a range, which {self.kind.noun} cannot have; "
                    "if it is just text, put it in double quotes"
                )
            if re.fullmatch(r"\*[^*]*\w[^*]*\*?|[^*]*[^\W\d][^*]*\*|\d\d+\*", text):
                raise Misfit(
                    f"{self.cell.shown} looks like a wildcard; list the values, use starts_with "
                    'in a column "and also", or put it in double quotes if it is just text'
                )
            if _NOT.match(text) or (text.lower() in ANY[1:] and text != "ALL"):
                raise Misfit(f"{self.cell.shown} is unclear; put text like this in double quotes")
        text = text.lstrip("=") if not text.startswith(("=<", "=>")) else text
        try:
            return self._compare("=", self._value(text))
        except Doubt:
            raise
        except Misfit:
            is_short = self.kind.ordered and len(text) < _LONGEST_TEST
            if found := is_short and (self._range(text) or self._bound(text)):
                return found
            raise

    def _bound(self, text: str) -> tree.Compare | None:
        patterns = [(op, rf"(?:{words})\.?(?=[^=]) ?(.+)") for op, words in _BEFORE.items()]
        patterns += [(op, rf"(.+?)(?:{words})") for op, words in _AFTER.items()]
        for operator, pattern in patterns:
            found = re.fullmatch(pattern, text.strip(), re.I)
            if found and (value := self._if_value(found[1])):
                return tree.Compare((self.subject, value), (operator,))
        return None

    def _if_value(self, text: str) -> Expr | None:
        try:
            return self._value(text)
        except Doubt:
            raise
        except Misfit:
            return None

    def _range(self, text: str) -> Expr | None:
        if dots := _DOTS.fullmatch(text):
            if bool(dots[1]) != bool(dots[4]):
                raise Doubt(f"{self.cell.shown} needs a bracket at both ends or at neither")
            has_low, has_high = dots[1] in "[", dots[4] in "]"
            if _ENDLESS.fullmatch(dots[2].strip()):
                return self._bound(f"<{'=' * has_high} {dots[3]}")
            if _ENDLESS.fullmatch(dots[3].strip()):
                return self._bound(f">{'=' * has_low} {dots[2]}")
            return self._span(dots[2], dots[3], has_low, has_high)
        text = re.sub(r"(?i)^between ", "", text)
        for cut in _BETWEEN.finditer(text, 1):
            low, high = text[: cut.start()], text[cut.end() :]
            if found := self._span(low, high, True, True, cut[0].lower() in (" and ", " & ")):
                return found
        return None

    def _span(
        self, low: str, high: str, has_low: bool, has_high: bool, is_and: bool = False
    ) -> Expr | None:
        """Return the range between two ends, of which each may have a sign of its own."""
        if high.rstrip().endswith("%") and low.rstrip()[-1:].isdigit():
            low = low.rstrip() + "%"
        if ABBREVIATED.fullmatch(high.strip()) and _SMALL.fullmatch(low.strip()):
            raise Doubt(f"{self.cell.shown} can start at two numbers; write both ends out")
        ends, signed = [], 0
        for text, operator in ((low, ">" + "=" * has_low), (high, "<" + "=" * has_high)):
            if (value := self._if_value(text)) is not None:
                ends.append((operator, value))
            elif bound := self._bound(text):
                ends.append((bound.operators[0], bound.operands[1]))
                signed += 1
            else:
                return None
        if is_and and not signed and not self.cell.text.lower().count("between"):
            raise Doubt(f"{self.cell.shown} may be a list or a range; write 5, 10 or 5..10")
        (above, start), (below, end) = sorted(ends, key=lambda end: end[0][0] == "<")
        if above[0] == below[0]:
            return None
        values: list[Any] = [e.value for e in (start, end) if isinstance(e, tree.Literal)]
        if values != sorted(values):
            raise Misfit(f"{self.cell.shown} starts above its end, so nothing is within it")
        if is_and and signed == 2:
            return tree.And((self._compare(above, start), self._compare(below, end)))
        return tree.Compare((start, self.subject, end), (above.replace(">", "<"), below))

    def _check_bounds(self, tests: list[Expr]) -> None:
        """A comma means `or`, so `> 5, < 10` would pass every number."""
        bounds = {
            test.operators[0][0]: test.operands[1].value
            for test in tests
            if isinstance(test, tree.Compare) and isinstance(test.operands[1], tree.Literal)
        }
        with suppress(KeyError):
            if bounds[">"] < bounds["<"]:  # type: ignore[operator]
                raise Doubt(f'{self.cell.shown} passes any value; for a range, join them by "and"')
