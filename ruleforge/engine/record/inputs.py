"""Writes the source that reads a record's inputs. Whatever is unusual goes to the InputReader."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from datetime import UTC, date, datetime
from functools import partial
from math import nan
from operator import itemgetter

from ruleforge.engine.fields import Record, as_record
from ruleforge.engine.inputs import Fault, InputReader
from ruleforge.engine.record.expressions import Item, Writer
from ruleforge.engine.record.loops import STARTS, Gatherer
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.times import parse_date, parse_time, parse_timestamp
from ruleforge.language.types import RecordType, Type, field_path

# By type, the test that sends a value, `{0}`, down the slow path.
NEEDS_CONVERSION = {
    Type.NUMBER: "type({0}) is not float or {0} != {0}",
    Type.TEXT: "type({0}) is not str",
    Type.BOOL: "type({0}) is not bool",
    Type.DATE: "type({0}) is not date",
    Type.TIMESTAMP: "type({0}) is not datetime or {0}.tzinfo is not UTC",
    Type.TIME: "True",
}
_PARSERS = {Type.DATE: parse_date, Type.TIMESTAMP: parse_timestamp, Type.TIME: parse_time}
_MOST_LEARNED_KEYS = 10_000
# Later ones wait until their rule is tried, which it may never be.
_MOST_EARLY_LOOPS = 8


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
        # The inputs that have been read so far, but for lists.
        self._scalars: set[str] = set()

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
        if field.depth:
            self._list(field, variable, slowly, absent)
            return
        self._scalars.add(field.name)
        slow = [f"{variable} = {slowly}", f"if {variable} is None: {absent}"]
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
            small = f"{variable}.bit_length() <= {EXACT_INTEGERS.bit_length() - 1}"
            shortcuts.append(f"type({variable}) is int and {small}: {variable} += 0.0")
        if kind in _PARSERS and not (marks or field.has("closed")):
            parsed = f"(parsed := {out.call(_PARSERS[kind], variable)})"
            shortcuts.append(f"type({variable}) is str and {parsed}: {variable} = parsed")
        if absent:
            shortcuts.append(f"{variable} is None: {absent}")
        with out.nested(f"if {test}:"):
            for place, shortcut in enumerate(shortcuts):
                out.line(f"{'elif' if place else 'if'} {shortcut}")
            with out.nested("else:") if shortcuts else nullcontext():
                for line in slow:
                    out.line(line)

    def _list(self, field: tree.Input, variable: str, slowly: str, absent: str) -> None:
        """One pass reads the items and runs the loops that need nothing else."""
        out, limit = self.out, self.program.item_limit
        loops, is_kept = _early_loops(self.program, self.reader.targets, field, self._scalars)
        gatherers = [Gatherer(out, loop, gives) for gives, loop in loops]
        out.gathered |= {id(gatherer.loop): gatherer.result for gatherer in gatherers}
        out.line(
            f"if type({variable}) is not list or len({variable}) > {limit}: {variable} = {slowly}"
        )
        out.line(f"if {variable} is None: {absent}")
        with out.nested("else:"):
            room, items = out.assign(f"[{limit} - len({variable})]"), out.assign("[]")
            for gatherer in gatherers:
                gatherer.start()
            raw = out.variable()
            with out.nested("try:"), out.nested(f"for {raw} in {variable}:"):
                item = self._item(field, raw, room)
                if is_kept:
                    out.line(f"{items}.append({self._whole(item, raw)})")
                for gatherer in gatherers:
                    gatherer.step(item, alone=False)
            # Read again, it raises the error that names the place.
            out.line(f"except {out.constant(Fault)}: {items} = None")
            out.line(f"{variable} = {slowly} if {items} is None else tuple({items})")
            for gatherer in gatherers:
                gatherer.finish()

    def _item(self, field: tree.Input, raw: str, room: str) -> Item:
        out = self.out
        read = partial(self.reader.item, field, field.depth - 1)
        slow = f"{raw} = {out.call(read, raw, room)}"
        if field.depth > 1:
            out.line(slow)
            return raw
        if not field.fields:
            self._scalar(field, raw, [slow])
            return raw
        members = {inner.name: out.variable() for inner in field.fields}
        with out.nested(f"if type({raw}) is dict:"):
            for name, value in members.items():
                inner = self.program.fields[field_path(field.name, name)]
                slowly = out.call(partial(self.reader.member, field, name), raw, room)
                out.line(
                    f"{value} = {slowly if inner.depth else f'{raw}.get({out.constant(name)})'}"
                )
                if not inner.depth:
                    self._scalar(inner, value, [f"{value} = {slowly}"])
        with out.nested("else:"):
            out.line(slow)
            for name, value in members.items():
                out.line(f"{value} = {raw} and {raw}[{out.constant(name)}]")
        return members

    def _whole(self, item: Item, raw: str) -> str:
        if isinstance(item, str):
            return item
        entries = (f"{self.out.constant(name)}: {value}" for name, value in item.items())
        return f"None if {raw} is None else {{{', '.join(entries)}}}"


def _early_loops(
    program: Program, targets: Sequence[str], field: tree.Input, scalars: Collection[str]
) -> tuple[list[tuple[str, tree.Comprehension]], bool]:
    """Return the loops to run as a list is read, and whether anything else uses the list."""
    loops, uses = [], 0
    for step in program.steps(targets):
        for expr in tree.expressions_of(step) if field.name in program.reads[step.name] else ():
            uses += sum(use.name == field.name for use in tree.names_in(expr))
            for node in tree.walk(expr, bodies=False):
                match node:
                    case tree.Call(
                        operands=[tree.Comprehension(operands=[tree.Name(name)]) as loop]
                    ):
                        is_over_it = name == field.name and node.function in STARTS
                        if is_over_it and _needs_only(loop, scalars):
                            loops.append((node.function, loop))
    early = loops[:_MOST_EARLY_LOOPS]
    return early, uses > len(early)


def _needs_only(loop: tree.Comprehension, names: Collection[str]) -> bool:
    """Whether its body reads no other name, and no record as a whole."""
    return not any(
        (isinstance(node, tree.Name) and node.name not in names)
        or (isinstance(node, tree.Variable) and isinstance(node.type, RecordType))
        for part in loop.body
        for node in tree.walk(part)
    )
