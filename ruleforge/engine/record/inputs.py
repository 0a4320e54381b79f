"""Writes the source that reads a record's inputs. Whatever is unusual goes to the InputReader."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from datetime import UTC, date, datetime
from functools import partial
from math import nan
from operator import itemgetter

from ruleforge.engine.fields import Record, as_record
from ruleforge.engine.inputs import Fault, InputReader
from ruleforge.engine.record.expressions import Writer
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.types import Type, field_path

# By type, the test that sends a value, `{0}`, down the slow path.
NEEDS_CONVERSION = {
    Type.NUMBER: "type({0}) is not float or {0} != {0}",
    Type.TEXT: "type({0}) is not str",
    Type.BOOL: "type({0}) is not bool",
    Type.DATE: "type({0}) is not date",
    Type.TIMESTAMP: "type({0}) is not datetime or {0}.tzinfo is not UTC",
    Type.TIME: "True",
}
_MOST_LEARNED_KEYS = 10_000


class _CaseGuard:
    """Refuses a record that has a key such as `Amount` in place of the input `amount`."""

    def __init__(
        self, names: Sequence[str], known: Collection[str], refuse: Callable[[Record], object]
    ) -> None:
        self.known, self.refuse = known, refuse
        self.by_folded: dict[str, list[str]] = {}
        for name in (name for name in names if "." not in name):  # `fetch` checks the others.
            self.by_folded.setdefault(name.casefold(), []).append(name)
        # A cache of keys that are not misspellings. Records mostly repeat their keys.
        self.harmless: set[object] = set(known)

    def check(self, record: Record) -> None:
        for key in set(record.keys()) - self.harmless:
            if isinstance(key, str) and (names := self.by_folded.get(key.casefold())):
                if not all(name in record for name in names):
                    try:
                        self.refuse(record)
                    except RecordError as error:  # Without the KeyError that led here.
                        raise error from None
            elif len(self.harmless) < len(self.known) + _MOST_LEARNED_KEYS and len(str(key)) < 200:
                self.harmless.add(key)


class InputWriter:
    def __init__(
        self, out: Writer, reader: InputReader, refuse: Callable[[Record], object]
    ) -> None:
        self.out, self.reader, self.program, self.refuse = out, reader, reader.program, refuse
        out.constants |= {"date": date, "datetime": datetime, "UTC": UTC}

    def fetch(self, fields: list[tree.Input]) -> None:
        """Only a plain dict is indexed, since another mapping might make up an absent value."""
        out, names = self.out, [field.name for field in fields]
        out.variables |= {name: out.variable() for name in names}
        variables = ", ".join(out.variables.values())
        guard = _CaseGuard(names, self.program.field_names, self.refuse)

        def one_by_one() -> None:
            out.line(f"[{variables}] = map(record.get, {out.constant(names)})")
            are_harmless = out.call(guard.harmless.issuperset, "record.keys()")
            out.line(f"if not {are_harmless}: {out.call(guard.check, 'record')}")

        with out.nested("if type(record) is not dict:"):
            out.line(f"record = {out.call(as_record, 'record')}")
            one_by_one()
        if names:
            with out.nested("else:"):
                out.line(f"try: {variables} = {out.call(itemgetter(*names), 'record')}")
                with out.nested("except KeyError:"):
                    one_by_one()

    def read(self, field: tree.Input) -> None:
        out, variable = self.out, self.out.variables[field.name]
        absent = f"missing.append({out.constant(field.name)})"
        if self.program.types[field.name] is Type.NUMBER:
            out.number_inputs.add(variable)
            absent += f"; {variable} = {out.constant(nan)}"
        slowly = out.call(partial(self.reader.read, field), "record")
        slow = [f"{variable} = {slowly}", f"if {variable} is None: {absent}"]
        if field.depth:
            self._list(field, variable, slow)
            return
        # Other names may yet be found in a nested mapping, or under an integer.
        is_plain = not (field.has("required") or "." in field.name or field.name.isdecimal())
        self._scalar(field, variable, slow, absent * is_plain)

    def _scalar(self, field: tree.Input, variable: str, slow: list[str], absent: str = "") -> None:
        """`slow` has the lines for an unusual value, and `absent` may have one for None."""
        out, kind = self.out, self.program.scalar_types[field.name]
        test = NEEDS_CONVERSION[kind].format(variable)
        if field.has("closed"):
            test += f" or {variable} not in {out.constant({v.value for v in field.values})}"
        marks = self.program.missing_marks.get(field.name, ())
        if odd := frozenset(marks).union(self.reader.rounded.get(field.name, ())):
            test += f" or {variable} in {out.constant(odd)}"
        shortcuts = []
        if kind is Type.NUMBER and not (marks or field.has("closed")):
            small = f"-{EXACT_INTEGERS} < {variable} < {EXACT_INTEGERS}"
            shortcuts.append(f"type({variable}) is int and {small}: {variable} = float({variable})")
        if absent:
            shortcuts.append(f"{variable} is None: {absent}")
        with out.nested(f"if {test}:"):
            for place, shortcut in enumerate(shortcuts):
                out.line(f"{'elif' if place else 'if'} {shortcut}")
            with out.nested("else:") if shortcuts else nullcontext():
                for line in slow:
                    out.line(line)

    def _list(self, field: tree.Input, variable: str, slow: list[str]) -> None:
        """A list with a fault is read again the slow way, which names the place."""
        out, limit = self.out, self.program.item_limit
        items, item = out.assign("None"), out.variable()
        with out.nested(f"if type({variable}) is list and len({variable}) <= {limit}:"):
            room = out.assign(f"[{limit} - len({variable})]")
            out.line(f"{items} = []")
            with out.nested("try:"), out.nested(f"for {item} in {variable}:"):
                self._item(field, item, room)
                out.line(f"{items}.append({item})")
            out.line(f"except {out.constant(Fault)}: {items} = None")
        out.line(f"if {items} is not None: {variable} = tuple({items})")
        with out.nested("else:"):
            for line in slow:
                out.line(line)

    def _item(self, field: tree.Input, item: str, room: str) -> None:
        out = self.out
        read = partial(self.reader.item, field, field.depth - 1)
        slow = f"{item} = {out.call(read, item, room)}"
        if field.depth > 1:
            out.line(slow)
        elif not field.fields:
            self._scalar(field, item, [slow])
        else:
            out.line(f"if type({item}) is not dict: {slow}")
            with out.nested("else:"):
                entries = [self._member(field, inner.name, item, room) for inner in field.fields]
                out.line(f"{item} = {{{', '.join(entries)}}}")

    def _member(self, field: tree.Input, name: str, item: str, room: str) -> str:
        """Read one field of a dict, and return the source of its key and value."""
        out, inner = self.out, self.program.fields[field_path(field.name, name)]
        key, slowly = (
            out.constant(name),
            out.call(partial(self.reader.member, field, name), item, room),
        )
        value = out.assign(slowly if inner.depth else f"{item}.get({key})")
        if not inner.depth:
            self._scalar(inner, value, [f"{value} = {slowly}"])
        return f"{key}: {value}"
