"""Settles what each column of a table is for, what it is called, and its type."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from ruleforge.data.cell_parsers import BOOLS, number_readings
from ruleforge.data.column_matching import fold
from ruleforge.data.units import split_unit
from ruleforge.errors import UsageError
from ruleforge.importers.sheets.cells import (
    is_any,
    is_open_end,
    looks_like_test,
    read_result,
    read_test,
)
from ruleforge.importers.sheets.grid import Cell
from ruleforge.importers.sheets.layout import Found
from ruleforge.importers.sheets.values import Conventions, Doubt, Misfit, Reader, expression
from ruleforge.language import tree
from ruleforge.language.spelling import spell_value, suggest
from ruleforge.language.types import Type
from ruleforge.language.validation import ATTRIBUTES

INPUT, OUTPUT = "input", "output"
_MARKED = re.compile(r"(if|when|then|with) (.+)", re.I | re.S)
_TYPED = re.compile(rf"(.+?) ?: ?({'|'.join(Type)})", re.S)
_OWN = {
    "rule": r"rule(?: ?(?:name|id|no\.?|number|#))?|#|no\.|nr\.?|row",
    "comment": r"comments?|notes?|remarks?|description|annotations?",
    "also": "and also",
    **{name: rf"\({name}\)" for name in ("group", "by", *ATTRIBUTES[tree.Rule][1])},
}
# The words in a heading that make its cells limits, and those that do so only as a pair.
_LIMITS = {
    ">=": r"(?<=.)from|at least|min\.?|minimum|ab",  # "From zone" is an origin.
    "<=": r"up to|at most|max\.?|maximum|bis",
}
_ENDS = {
    ">=": _LIMITS[">="] + "|from|since|start|von|low(?:er)?(?:[ _](?:bound|limit))?",
    "<=": _LIMITS["<="] + "|to|until|end|(?:high|upper)(?:[ _](?:bound|limit))?|(?:but )?not over",
    ">": "over|above|more than|greater than",
    "<": "(?:but )?(?:under|below|less than)",
}
_GUESSED = (Type.NUMBER, Type.DATE, Type.TIMESTAMP, Type.TIME)


@dataclass
class Column:
    header: Cell
    cells: list[Cell]
    name: str
    # INPUT, OUTPUT, a key of _OWN, or empty while it is not settled.
    role: str = ""
    kind: Type | None = None
    # What an input column tests, if that is more than a name.
    expr: tree.Expr | None = None
    # For a column of limits, such as "Weight from" or "Max weight", how the input compares to it.
    operator: str = ""
    # Whether it is marked `with`, as an extra is.
    is_extra: bool = False

    @property
    def subject(self) -> tree.Expr:
        return self.expr or tree.Name(self.name)

    @property
    def has_tests(self) -> bool:
        return any(map(looks_like_test, self.cells))

    @property
    def is_plain_numbers(self) -> bool:
        """Whether most cells are just a number, so that one slip does not change its role."""
        texts = (split_unit(cell.text, known=True)[0] for cell in self.cells)
        count = sum(text[:1] == "{" or number_readings(text) != (None, None) for text in texts)
        return 3 * count > 2 * len(self.cells) and not any(c.text and is_any(c) for c in self.cells)


def columns_of(found: Found) -> list[Column]:
    """Return the columns, with the roles and types that their headings state."""
    sheet, columns = found.sheet, list[Column]()
    for number in sorted({c for row in (found.header, *found.rows) for c in sheet.rows[row]}):
        header, cells = (
            sheet.cell(found.header, number),
            [sheet.cell(r, number) for r in found.rows],
        )
        texts = [cell.text for cell in cells]
        counts = any(texts == [str(n + i) for n in range(len(texts))] for i in (0, 1))
        if not columns and counts and header.text.lower() in ("", "id", "no"):
            columns.append(
                Column(header, cells, header.text, "rule" * (texts[0] == "1") or "index")
            )
        elif header.value is None or header.spanned:
            if stray := next((c for c in cells if c.value is not None and not c.spanned), None):
                advice = f"name it in {header.address}"
                if sheet.separator:
                    advice += (
                        f", or put a cell with {spell_value(sheet.separator)} in double quotes"
                    )
                raise stray.error(f"{stray.shown} stands in a column without a heading; {advice}")
        else:
            columns.append(_column(header, cells, found))
    return columns


def _column(header: Cell, cells: list[Cell], found: Found) -> Column:
    column = Column(header, cells, header.text)
    if marked := _MARKED.fullmatch(column.name):
        word = marked[1].lower()
        if found.title or marked[1] != "With":  # "With insurance" is an ordinary name.
            column.role = INPUT if word in ("if", "when") else OUTPUT
            column.name, column.is_extra = marked[2], word == "with"
    if typed := _TYPED.fullmatch(column.name):
        column.name, column.kind = typed[1], Type(typed[2])
    if found.title and column.role:
        with suppress(Doubt):
            expr = expression(column.name)
            if isinstance(expr, tree.Name):
                column.name = expr.name
            elif column.role == INPUT:
                column.expr = expr
            return column
    column.name = " ".join(column.name.split())
    own = (role for role, words in _OWN.items() if re.fullmatch(words, column.name, re.I))
    column.role = column.role or next(own, found.band(header.column))
    return column


def find(name: str, columns: Iterable[Column], flag: str) -> list[Column]:
    """Return the columns that a flag names."""
    columns = list(columns)
    found = [c for c in columns if fold(name) in (fold(c.name), fold(c.header.text))]
    if not found:
        hint = suggest(name, [column.name for column in columns])
        raise UsageError(f"{flag} names {spell_value(name)}, but there is no such column; {hint}")
    return found


def settle_roles(
    found: Found, columns: list[Column], outputs: Sequence[str], known: Mapping[str, str]
) -> bool:
    """Give each column a role. Returns whether the outputs were chosen by the default.

    `known` has the role of each folded name that the existing rules use.
    """
    for name in outputs:
        find(name, columns, "--outputs")[-1].role = OUTPUT
    for column in columns:
        column.role = column.role or (INPUT if outputs else known.get(fold(column.name), ""))
    if sum(c.role in ("", INPUT, OUTPUT) for c in columns) < 2 and not found.title:
        for column in columns:  # As in a table of codes and their descriptions.
            column.role = "" if column.role in ("rule", "comment") else column.role
    unknown = [c for c in columns if c.role in ("", INPUT) and fold(c.name) not in known]
    _pair_ends(found, unknown)
    data = [column for column in columns if column.role in ("", INPUT, OUTPUT)]
    first = next((at for at, column in enumerate(data) if column.role == OUTPUT), None)
    for at, column in enumerate(data):
        if first is not None:
            column.role = column.role or (INPUT if at < first else OUTPUT)
    if first is None and data:
        start = _first_output(data)
        for at, column in enumerate(data):
            column.role = column.role or (INPUT if at < start else OUTPUT)
    if not any(column.role == OUTPUT for column in columns):
        raise columns[-1].header.error("no column is an output; name one with --outputs")
    for column in () if found.title else unknown:
        operator, name = end_of(column.name, _LIMITS)
        if column.role == INPUT and not column.operator and name and _holds_limits(column):
            column.name, column.operator = name, operator
    return first is None


def _first_output(columns: list[Column]) -> int:
    """The first column of plain numbers after those that tell the rows apart, or the last."""
    for at, column in enumerate(columns[:-1]):
        before, after = columns[:at], columns[at:]
        keys = [*zip(*([cell.text for cell in c.cells] for c in before), strict=True)]
        has_tests = any(c.operator or c.has_tests or _holds_limits(c) for c in before)
        # No input is likely to be tested for being just 4.90.
        is_amount = at and any(re.search(r"\d[.,]\d|[$€£¥%]", c.text) for c in column.cells)
        is_result = not any(c.role or c.has_tests for c in after)
        is_keyed = len({*keys}) == len(keys)
        if _holds_limits(column) and not column.role:
            if at and is_keyed and is_result and not _holds_limits(before[-1]):
                raise column.header.error(
                    f"{column.header.shown} may be a limit of an input, or a result; name the "
                    "columns of results with --outputs"
                )
            continue
        is_value = (has_tests or is_amount) and column.is_plain_numbers
        if is_value and is_result and is_keyed:
            return at
        # The rows differ without this column, as they do without the approver of each amount.
        is_spare = has_tests and is_keyed and len(keys) > 1 and _may_be_result(column, after[-1])
        if is_spare and is_result and not any(map(_holds_limits, after[:-1])):
            raise column.header.error(
                f"{column.header.shown} may be an input or a result; name the columns of results "
                "with --outputs"
            )
    is_test = any(re.match(r"[<>≤≥]|\S*\d\.\.", cell.text) for cell in columns[-1].cells)
    if is_test and not (columns[0].operator or columns[0].has_tests):
        raise columns[-1].header.error(
            "this last column seems to hold tests; name the columns of results with --outputs"
        )
    return len(columns) - 1


def _may_be_result(column: Column, last: Column) -> bool:
    """Whether each cell is one value. Yes or no before an amount is likely to be a condition."""
    if any(is_any(cell) or re.search(r"[,;]", cell.text) for cell in column.cells):
        return False
    return not (last.is_plain_numbers and all(cell.text.lower() in BOOLS for cell in column.cells))


def _holds_limits(column: Column) -> bool:
    """Whether its heading is like "Max weight", and its cells are bare numbers or dates."""
    texts = [cell.text for cell in column.cells if not is_open_end(cell)]
    is_bare = all(re.match(r"[^\w=]{0,2}\d", text) for text in texts) and not column.has_tests
    return bool(texts and is_bare and end_of(column.name, _LIMITS)[0])


def end_of(name: str, ends: Mapping[str, str] = _ENDS) -> tuple[str, str]:
    """Return `>=` and "Weight (kg)" for "Weight from (kg)", or two empty texts."""
    hump = r"(?-i:(?<=[a-z])(?=[A-Z]))"  # As in MinAge.
    for operator, words in ends.items():
        word = rf"(?:^|[ _]|{hump})\(?(?:{words})\)?(?:$|(?=[ _])|{hump})"
        if re.search(word, name, re.I):
            return operator, re.sub(word, "", name, count=1, flags=re.I).strip(" _")
    return "", ""


def _pair_ends(found: Found, columns: list[Column]) -> None:
    """Make two columns such as "Weight from" and "Weight to" the ends of one input's range."""
    for low, high in pairwise(columns):
        (above, name), (below, other) = end_of(low.name), end_of(high.name)
        if above[:1] + below[:1] != "><" or (other and fold(name) != fold(other)) or found.title:
            continue
        if all(is_open_end(c) or re.search(r"\d", c.text) for c in (*low.cells, *high.cells)):
            heading = found.above.get(low.header.column)
            is_named = heading and not found.band(low.header.column)
            name = name or (heading.text if heading and is_named else "value")
            for column, operator in ((low, above), (high, below)):
                column.name, column.operator, column.role = name, operator, INPUT


def settle_type(column: Column, conventions: Conventions) -> Type:
    """Return the type that most cells have, and note how they write numbers and dates."""
    cells = [c for c in column.cells if not (is_open_end if column.operator else is_any)(c)]
    telling = [c for c in cells if not re.fullmatch(r"(?is)(is )?(not )?missing|\{.*\}", c.text)]
    has_order = any(
        re.search(r"^[<>≤≥]|\d ?\.\.|^[\[(\]]-?[\d.,]+[,;] ?-?\d", cell.text) for cell in telling
    )
    has_order = column.role == INPUT and (has_order or bool(column.operator))
    is_code = any(re.search(r"(?:^|[;,] |not )0\d+(?:$|[;,])", cell.text) for cell in telling)
    if column.kind:
        kinds: Sequence[Type] = [column.kind]
    elif telling and all(re.fullmatch(r"(?i)(is |not )?(true|false)", c.text) for c in telling):
        return Type.BOOL
    else:
        kinds = () if is_code and not has_order else _GUESSED
    best, most, sides = Type.TEXT, 0, set[int]()
    for kind in kinds:
        reader = Reader(kind, conventions, probing=True)
        fitting = sum(_fits(cell, column, reader) for cell in telling)
        # Beside a range of numbers, dates are what Excel made of other ranges.
        if kind is Type.NUMBER and fitting and any(map(looks_like_test, telling)):
            fitting += sum(not isinstance(c.value, str | float | int) for c in telling)
        if fitting > most:
            best, most, sides = kind, fitting, reader.sides
        if most == len(telling):
            break
    if not column.kind and not (most and (has_order or 2 * most >= len(telling))):
        return Type.TEXT if telling or column.role == INPUT else Type.NUMBER
    conventions.sides.setdefault(Type.DATE if best is Type.TIMESTAMP else best, set()).update(sides)
    return column.kind or best


def _fits(cell: Cell, column: Column, reader: Reader) -> bool:
    try:
        if column.role == INPUT and (not column.operator or looks_like_test(cell)):
            read_test(cell, column.subject, reader)
        else:
            read_result(cell, reader)
    except Misfit as misfit:
        return isinstance(misfit, Doubt) or (
            reader.kind is Type.NUMBER and "Excel made" in str(misfit)
        )
    return True
