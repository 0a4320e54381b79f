"""Reads one value of a column's type, from text or from what Excel stored."""

import math
import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from ruleforge.data.cell_parsers import BOOLS, date_by_format, has_short_year
from ruleforge.data.clocks import timestamp_by_format
from ruleforge.data.locale_inference import COMMA, DATED, DAY_FIRST, POINT, READINGS
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.units import PERCENT, is_known_unit, same_unit, split_unit
from ruleforge.importers.sheets.grid import Cell
from ruleforge.language import tree
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.parser import parse
from ruleforge.language.spelling import shorten, spell_bare, spell_value, unquote
from ruleforge.language.times import parse_timestamp
from ruleforge.language.types import Type

STRING = r'"(?:[^"\\]|\\.)*+"'
# A spreadsheet may curl the quotes as they are typed.
QUOTED = rf'{STRING}|[“„”][^“”"]*[”“"]'
BRACED = rf"\{{(?:{STRING}|`(?:[^`\\]|\\.)*+`|[^}}])*+\}}"
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])"
# What a CSV file holds after Excel has made a date of 5-10 or 1.5.
_MADE_DATE = re.compile(rf"\d\d?(?:-|\. ){_MONTH}|{_MONTH}[- ]\d\d", re.I)
_SHOWN_AS_PERCENT = re.compile(r"[0#] ?%")
# An accounting format shows 0 as a dash beside the currency.
_ACCOUNTING_ZERO = re.compile(r"(?<=^[$€£¥])\s*[-–]$|^[-–]\s*(?=[$€£¥]$)")
# Thousands and millions, as in $50k. Without a currency, m may be metres and K kelvins.
ABBREVIATED = re.compile(r"([$£€])?(\d{1,9}(?:\.\d\d?)?)((?(1)(?:[kKmM]|bn)|k))")
_POWERS = {"k": 3, "m": 6, "bn": 9}
# No price in dollars or pounds has a decimal comma and three places.
_THOUSANDS = re.compile(r"-?[$£] ?-?[1-9]\d{0,2},\d{3}")
_EXPORTED_NUMBER = re.compile(r"-?\d+\.\d*[1-9]")


class Misfit(Exception):
    """The text is not of the type."""


class Doubt(Misfit):
    """The text is of the type, but what it means is unclear or cannot be so."""


@dataclass
class Conventions:
    """How one table writes numbers and dates."""

    options: ReadOptions
    separator: str
    exported: bool
    # By type, which of the two readings its other cells have shown.
    sides: dict[Type, set[int]] = field(default_factory=dict)

    def choose(self, kind: Type, text: str) -> int | None:
        seen = self.sides.get(Type.DATE if kind in DATED else kind, set())
        if kind in DATED:
            return min(seen) if len(seen) == 1 else DAY_FIRST if re.match(r"\d+\.", text) else None
        if self.exported and _EXPORTED_NUMBER.fullmatch(text):
            return POINT
        if self.options.decimal:
            return POINT if self.options.decimal == "." else COMMA
        if len(seen) == 1 and not self.exported:
            return min(seen)
        return POINT if not seen and self.separator == "," and "," not in text else None


@dataclass
class Reader:
    """Reads the values of one column."""

    kind: Type
    conventions: Conventions
    # While the types are being found, either reading of an ambiguous value will do.
    probing: bool = False
    # The unit that the rules declare for the input, if any.
    declared_unit: str = ""
    sides: set[int] = field(default_factory=set)
    # For each unit, the first cell that has it. Under "", the first bare number beyond 1.
    units: dict[str, Cell] = field(default_factory=dict)

    def stored(self, cell: Cell) -> tree.Literal:
        """Read a cell that Excel holds as a number, a bool, a date or a time."""
        value, kind = cell.value, self.kind
        is_percent = bool(_SHOWN_AS_PERCENT.search(cell.format))
        if isinstance(value, date) and (cell.is_partial_date or kind not in DATED):
            problem = f"Excel holds the date {value} here, which it may have made of a range"
            advice = "format the cell as text and type it again, as 5..10 or as a whole date"
            raise (Doubt if kind in DATED else Misfit)(f"{problem} such as 5-10; {advice}")
        if type(value) in (int, float) and kind is Type.NUMBER:
            if abs(value) >= 1e15:
                raise Doubt("Excel keeps only 15 digits of a number; type this one as text")
            # Excel shows 15 digits, and a formula's result has noise beyond them.
            number = float(f"{value:.15g}")
            if is_percent and self.declared_unit == PERCENT:
                number = float(Decimal(repr(number)).scaleb(2))
            units = (u for u in cell.affixes if u != PERCENT and is_known_unit(u))
            self._note(PERCENT if is_percent else next(units, ""), number, cell)
            return tree.Literal(number)
        is_code = type(value) in (int, float) and abs(value) < 1e15 and not is_percent
        if is_code and kind in (Type.TEXT, Type.BOOL):
            return self.literal(spell_value(float(f"{value:.15g}")), cell)
        if isinstance(value, date) and kind is Type.TIMESTAMP:
            moment = value if isinstance(value, datetime) else datetime.combine(value, time())
            return tree.Literal(moment.replace(tzinfo=UTC))
        if type(value) in kind.classes and kind is not Type.NUMBER:
            return tree.Literal(value)
        raise Misfit(f"Excel holds {value} here, which is not {kind.noun}")

    def value(self, text: str, cell: Cell) -> tree.Expr:
        """Read a value, which may be in quotes, or an expression in braces."""
        if re.fullmatch(BRACED, text):
            return expression(text[1:-1])
        if not re.fullmatch(QUOTED, text, re.S):
            return self.literal(text, cell)
        if self.kind is not Type.TEXT:
            raise Misfit(f"{shorten(text)} is text, and not {self.kind.noun}")
        try:
            return tree.Literal(unquote(text) if text[0] == '"' else text[1:-1])
        except ValueError:
            raise Doubt(
                rf"{shorten(text)} has a bad escape; within quotes, write \ as \\"
            ) from None

    def literal(self, text: str, cell: Cell) -> tree.Literal:
        kind, shown = self.kind, shorten(spell_value(text))
        if kind is Type.TEXT:
            return tree.Literal(text)
        if _MADE_DATE.fullmatch(text):
            raise Misfit(f"{shown} looks like a date that Excel made of a range or a number")
        if kind is Type.NUMBER:
            return self._number(text, cell)
        if kind is Type.BOOL and text.lower() in BOOLS:
            return tree.Literal(BOOLS[text.lower()])
        if kind is Type.TIMESTAMP and "T" in text and (moment := parse_timestamp(text)):
            return tree.Literal(moment, digits=text)
        pattern = self.conventions.options.date_format
        by_format = date_by_format if kind is Type.DATE else timestamp_by_format
        if kind is Type.BOOL or (kind is Type.DATE and ":" in text):
            raise Misfit(f"{shown} is not {kind.noun}")
        if kind in DATED and pattern and (day := by_format(text, pattern)):
            return tree.Literal(day)
        if kind in DATED and has_short_year(text) and not text[:4].isdigit():
            raise Doubt(f"{shown} has a year of two digits; write it out, or give --date-format")
        return tree.Literal(self._either(text, "write it as 2026-05-04, or give --date-format"))

    def _number(self, text: str, cell: Cell) -> tree.Literal:
        short = ABBREVIATED.fullmatch(text)
        # Unless it is a limit, 10k may be the name of a race.
        is_limit = text != cell.text and not re.search(r"[,;\n]|\bnot |k or \d", cell.text)
        if short and (short[1] or is_limit) and not self._declared_in(text):
            number = float(Decimal(short[2]).scaleb(_POWERS[short[3].lower()]))
            self._note(short[1] or "", number, cell)
            return tree.Literal(number)
        if _THOUSANDS.fullmatch(text) and self.conventions.options.decimal != ",":
            self.sides.add(POINT)
            text = text.replace(",", "")
        digits, unit = split_unit(_ACCOUNTING_ZERO.sub("0", text), known=True)
        unit = unit or self._declared_in(text)
        digits = digits.removesuffix(unit).rstrip()
        number = self._either(digits, 'write it another way, or give --decimal "." or ","')
        if not math.isfinite(number):
            raise Misfit(f"{shorten(text)} is not a finite number")
        self._note(unit, number, cell)
        if unit == PERCENT != self.declared_unit:
            return tree.Literal(float(Decimal(repr(number)).scaleb(-2)))
        is_long = len(digits) > 15 and re.fullmatch(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", digits)
        is_rounded = is_long and Decimal(digits) != Decimal(repr(number))
        return tree.Literal(number, digits=digits.lstrip("-") if is_rounded else "")

    def _declared_in(self, text: str) -> str:
        return self.declared_unit if text.endswith(self.declared_unit) else ""

    def _either(self, text: str, advice: str) -> Any:
        first, second = pair = READINGS[self.kind](text)
        if first is None and second is None:
            raise Misfit(f"{shorten(spell_value(text))} is not {self.kind.noun}")
        if first is None or second is None:
            self.sides.add(side := int(first is None))
            return pair[side]
        chosen = 0 if first == second or self.probing else self.conventions.choose(self.kind, text)
        if chosen is None:
            raise Doubt(f"{text} may be {spell_bare(first)} or {spell_bare(second)}; {advice}")
        return pair[chosen]

    def _note(self, unit: str, number: float, cell: Cell) -> None:
        """Refuse 500 g beside 2 kg, and 10 beside 5%."""
        if self.probing or not (unit or abs(number) > 1):
            return
        if unit and self.declared_unit and not same_unit(unit, self.declared_unit):
            raise Doubt(f"this is in {unit}, but the rules take {self.declared_unit}")
        for other, there in self.units.items():
            is_mixed = PERCENT in (unit, other) and not self.declared_unit
            if not same_unit(unit, other) and (is_mixed or (unit and other)):
                here, before = (f"is in {u}" if u else "has no unit" for u in (unit, other))
                raise Doubt(f"this {here}, but {there.address} {before}; write them alike")
        self.units.setdefault(unit, cell)


def expression(text: str) -> tree.Expr:
    """Parse an expression of the rule language."""
    try:
        file = parse(Source(f"let x = {text}"))
    except RulesError as error:
        reason = error.diagnostics[0].message.replace("the file", "the cell")
        raise Doubt(f"{shorten(spell_value(text.strip()))} cannot be read: {reason}") from None
    let, *others = file.declarations
    if others or file.comments or not isinstance(let, tree.Let):
        raise Doubt(f"{shorten(spell_value(text.strip()))} is more than one expression")
    return let.expr
