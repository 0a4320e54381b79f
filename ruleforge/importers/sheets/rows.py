"""Reads the rows of a table as the rules of a decision."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ruleforge.data.cell_parsers import BOOLS
from ruleforge.importers.decision_table import DecisionTable, Row, to_decision
from ruleforge.importers.sheets.cells import is_open_end, read_result, read_test
from ruleforge.importers.sheets.columns import INPUT, OUTPUT, Column
from ruleforge.importers.sheets.grid import Cell
from ruleforge.importers.sheets.layout import Found
from ruleforge.importers.sheets.values import Doubt, Misfit, Reader, expression
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, spell_name, spell_value, unquote
from ruleforge.language.types import Type
from ruleforge.language.validation import ATTRIBUTES

# The key of the decision's own value among a row's results. An extra may have any other name.
_VALUE = "rule"


@dataclass
class Entry:
    row: Row
    first: Cell
    group: str = ""
    # The strategy, in the row that opens a group.
    by: str = ""
    # The cell of each test, and of each result and attribute by its name.
    places: dict[tree.Expr | str, Cell] = field(default_factory=dict)


@dataclass
class Read:
    decision: tree.Decision
    # By the full name of each rule and group.
    comments: dict[str, str] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)

    def cell_of(self, key: str, part: tree.Expr | str | None) -> Cell:
        """Return the cell of a rule's test, extra or attribute, or under None of its result."""
        entry = self.entries[key]
        return entry.places.get(_VALUE if part is None else part, entry.first)


def read_decision(
    found: Found, columns: list[Column], readers: list[Reader], head: tree.Decision
) -> Read:
    """`head` has the decision's name, values and strategy."""
    entries = [_entry(found, columns, readers, at) for at in range(len(found.rows))]
    extras = [column.name for column in columns if column.role == OUTPUT and column.is_extra]
    read = Read(head)
    opened = {entry.row.name: entry for entry in entries if entry.by}
    for entry in entries:
        if entry.group and entry.group not in opened:
            name = spell_name(entry.group)
            raise entry.first.error(f"no row opens the group {name}, by giving its (by)")
        if entry.by and opened[entry.row.name] is not entry:
            raise entry.first.error("another row opens this group too")

    def block(group: str, strategy: str) -> tree.Decision:
        own = [entry for entry in entries if entry.group == group]
        defaults = [entry for entry in own if entry.row.name == "otherwise"]
        if defaults[1:]:
            raise defaults[1].first.error(f"row {defaults[0].first.row} is the `otherwise` already")
        own = [*_uniquely_named([e for e in own if e.row.name != "otherwise"])]
        default = defaults[0].row if defaults else None
        table = DecisionTable("", [_VALUE, *extras], [e.row for e in own], strategy, default)
        made, comments = to_decision(table)
        members = []
        for entry, part in zip(own + defaults, made.parts(), strict=True):
            key = f"{group}.{part.name}" if group else part.name
            read.comments[key], read.entries[key] = comments["", part.name], entry
            if entry.by:
                inner = block(part.name, entry.by)
                part = tree.Group(
                    part.name, inner.by, inner.members, inner.otherwise, attributes=part.attributes
                )
            members += [part] if isinstance(part, tree.Rule | tree.Group) else []
        return replace(made, members=tuple(members))

    body = block("", head.by.text)
    read.decision = replace(head, members=body.members, otherwise=body.otherwise)
    return read


def _uniquely_named(entries: list[Entry]) -> Iterator[Entry]:
    """A copied row keeps the name of its original, so it gets a suffix."""
    names = UniqueNames(entry.row.name for entry in entries)
    seen = {entry.row.name for entry in entries if entry.by}
    for entry in entries:
        if (name := entry.row.name) and name in seen and not entry.by:
            entry.row = replace(entry.row, name=names.fresh(name))
        seen.add(name)
        yield entry


def _entry(found: Found, columns: list[Column], readers: list[Reader], at: int) -> Entry:
    number = found.rows[at]
    entry = Entry(Row((), {}), found.sheet.first(number))
    conditions: list[tree.Expr] = []
    results: dict[str, tree.Expr] = {}
    attributes, comments, label = [], [found.sections.get(number, "")], ""
    for column, reader in zip(columns, readers, strict=True):
        cell = column.cells[at]
        try:
            is_error = cell.format == "error" or re.fullmatch(r"#(?:[A-Z/0]+[!?]|N/A)", cell.text)
            if is_error and column.role != "comment":
                raise Doubt(f"this holds the error {cell.text}")
            if column.role == OUTPUT:
                entry.places[key := column.name if column.is_extra else _VALUE] = cell
                if (result := read_result(cell, reader)) is not None:
                    results[key] = result
            elif column.role in (INPUT, "also"):
                if (test := _test(cell, column, reader)) is not None:
                    if column.operator and conditions and (whole := _range(conditions[-1], test)):
                        entry.places[whole] = entry.places[conditions.pop()]
                        conditions.append(whole)
                    else:
                        conditions.append(test)
                    entry.places |= dict.fromkeys(tree.conjuncts(test), cell)
            elif column.role in ATTRIBUTES[tree.Rule][1]:
                attributes += _attribute(column.role, cell, reader)
                entry.places[f"({column.role})"] = cell
        except Misfit as misfit:
            raise cell.error(f"{misfit}{_advice(misfit, column, reader)}") from None
        comments += [cell.text.removeprefix("# ")] * (column.role == "comment")
        label = cell.text if column.role == "rule" else label
        entry.group = (_name(cell.text) or cell.text) if column.role == "group" else entry.group
        entry.by = cell.text.lower() if column.role == "by" else entry.by
    tests = [column.cells[at].text.lower() for column in columns if column.role == INPUT]
    name = "otherwise" if label.lower() == "otherwise" and not found.title else _name(label)
    if entry.by:
        if conditions or results or label or not entry.group or not entry.by.isidentifier():
            raise entry.first.error("a row with (by) opens a (group), and holds no rule itself")
        name, entry.group = entry.group, ""
    elif name == "otherwise" and conditions:
        place = entry.places[tree.conjuncts(conditions[0])[0]]
        raise place.error("the row `otherwise` takes no test; give the row another name")
    elif entry.places[_VALUE].value is None:
        raise entry.places[_VALUE].error("this row has no result; write - if it is to give none")
    elif not conditions and not name and {*tests} & {"otherwise", "else"}:
        name = "otherwise"
    comment = "\n".join(filter(None, comments))
    entry.row = Row(conditions, results, "" if name else label, comment, tuple(attributes), name)
    return entry


def _test(cell: Cell, column: Column, reader: Reader) -> tree.Expr | None:
    if column.role == "also":
        return None if cell.text in ("", "-") else expression(cell.text)
    if column.operator and is_open_end(cell):
        return None
    if not column.operator or re.match(r"[<>≤≥]", cell.text):
        return read_test(cell, column.subject, reader)
    value = read_result(cell, reader)
    return value and tree.Compare((column.subject, value), (column.operator,))


def _range(low: tree.Expr, high: tree.Expr) -> tree.Expr | None:
    """Return `18 <= age <= 29` for `age >= 18` and `age <= 29`."""
    match low, high:
        case tree.Compare((x, a), (">=" | ">" as above,)), tree.Compare((y, b), ("<=" | "<",)):
            if x == y:
                return tree.Compare((a, x, b), (above.replace(">", "<"), *high.operators))
    return None


def _attribute(name: str, cell: Cell, reader: Reader) -> list[tree.Attribute]:
    if name == "locked":
        is_set = {"": False, "-": False, "x": True, **BOOLS}.get(cell.text.lower())
        if is_set is None:
            raise Doubt(f"{cell.shown} is neither yes nor no")
        return [tree.Attribute(name)] * is_set
    match read_result(cell, reader):
        case None:
            return []
        case tree.Literal(value):
            return [tree.Attribute(name, value)]
        case tree.Name() as let:
            return [tree.Attribute(name, let)]
    raise Doubt(f"{cell.shown} is neither a number nor the name of a let")


def _name(text: str) -> str:
    """Return the text as a rule's name, or nothing if it is only a label."""
    if re.fullmatch(r"`(?:[^`\\]|\\[^u]|\\u[0-9a-f]{4})*`", text):
        try:
            return unquote(text)
        except ValueError:
            return ""
    return text if text.isidentifier() and spell_name(text) == text else ""


def _advice(misfit: Misfit, column: Column, reader: Reader) -> str:
    if isinstance(misfit, Doubt) or column.kind or column.role not in (INPUT, OUTPUT):
        return ""
    if column.role == INPUT and str(misfit).lower().startswith(('"n/a"', '"na"', '"none"')):
        return "; for any value write -, and for no value write missing"
    if reader.kind is Type.TEXT or column.has_tests or "is not" not in str(misfit):
        return ""
    flag = spell_value(f"{column.name}=text")
    return f", unlike the rest of its column; if all are text, give --type {flag}"
