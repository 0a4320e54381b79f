"""Sample values for list inputs, and small edits of them. Lists have too many values for cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, product
from typing import Any, Self, TypeAlias

from ruleforge.engine.solver.variables import Variable, bits
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.types import Type, field_path, is_number, type_of

# The places of items and the names of fields that lead to a value within a list.
Path: TypeAlias = tuple[int | str, ...]

MOST_ITEMS = 60
_MOST_EDITED = 4
_MOST_NEW_ITEMS = 40


@dataclass(frozen=True)
class Layout:
    """What a list input, or a field of its items, is declared to hold."""

    name: str = field(compare=False)
    depth: int
    # None for records.
    type: Type | None
    required: bool
    closed: frozenset[tree.Value]
    marks: frozenset[tree.Value]
    listed: tuple[tree.Value, ...] = field(compare=False)
    fields: Mapping[str, "Layout"]

    @classmethod
    def of(cls, program: Program, node: tree.Input) -> "Layout":
        listed = tuple(literal.value for literal in node.values)
        fields = {
            inner.name: cls.of(program, program.fields[field_path(node.name, inner.name)])
            for inner in node.fields
        }
        return cls(
            node.name,
            node.depth,
            program.scalar_types.get(node.name),
            node.has("required") and node.name in program.fields,
            frozenset(listed if node.has("closed") else ()),
            frozenset(program.missing_marks.get(node.name, ())),
            listed,
            fields,
        )

    def merged(self, other: "Layout") -> "Layout":
        """Return a layout with the fields of both, for values that two rulesets will read."""
        shared = {n: f.merged(other.fields[n]) for n, f in self.fields.items() if n in other.fields}
        closed = self.closed & other.closed or self.closed or other.closed
        fields = {**self.fields, **other.fields, **shared}
        required, marks = self.required or other.required, self.marks | other.marks
        return replace(self, required=required, closed=closed, marks=marks, fields=fields)

    @cached_property
    def scalar(self) -> Variable:
        """A variable like its innermost values, which gives guesses for them."""
        literals = {v for v in (*self.listed, *self.marks) if type_of(v) is self.type}
        return Variable(0, self.type or Type.TEXT, literals=literals)

    @cached_property
    def item(self) -> Self:
        required = self.depth == 1 and any(inner.required for inner in self.fields.values())
        return replace(self, depth=self.depth - 1, required=required)

    @property
    def is_strict(self) -> bool:
        """Whether it refuses any value of the right type."""
        return self.required or bool(self.closed) or any(f.is_strict for f in self.fields.values())

    def allows(self, value: Any) -> bool:
        """Whether the value is accepted, and is read as itself."""
        if value is None:
            return not self.required
        return value not in self.marks and (not self.closed or value in self.closed)

    def sample(self) -> Any:
        """Return a value with one item in each list, and with no field missing."""
        if self.depth:
            return (self.item.sample(),)
        if self.fields:
            return {name: inner.sample() for name, inner in self.fields.items()}
        usual = Variable(0, self.scalar.type).some_value()
        return next(filter(self.allows, chain(self.listed, [usual], self._one_of_each())), None)

    def _one_of_each(self) -> Iterator[Any]:
        """Yield the listed values and the marks, and a value between each two."""
        return map(self.scalar.value_in, bits(self.scalar.domain & ~1))

    def places(self, value: Any, path: Path = ()) -> Iterator[tuple[Path, "Layout", Any]]:
        """Yield the value and its parts, each with its path and layout. Of a list, the last few."""
        yield path, self, value
        if self.depth and isinstance(value, tuple):
            for place in range(len(value))[: -_MOST_EDITED - 1 : -1]:
                yield from self.item.places(value[place], (*path, place))
        elif isinstance(value, dict):
            for name, inner in self.fields.items():
                yield from inner.places(value.get(name), (*path, name))

    def resized(
        self, items: tuple[Any, ...] | None, known: Sequence[Any], hints: Mapping[str, list[Any]]
    ) -> Iterator[tuple[Any, ...]]:
        """Yield lists with other items. `hints` has the literals that each field is tested for."""
        items = items or ()
        if len(items) >= MOST_ITEMS:
            return
        last = items[-1] if items else self.item.sample()
        yield from ((*items, last), ())
        for item in islice(self.item._hinted(hints), _MOST_NEW_ITEMS):
            yield (*items[:-1], item)
            yield from [(*items, item)] if items else ()
        yield from (
            items[:place] + items[place + 1 :] for place in range(len(items))[:_MOST_EDITED]
        )
        counts = (
            int(n) + more for n in known if is_number(n) and 0 < n < MOST_ITEMS for more in (0, 1)
        )
        for count in dict.fromkeys(counts) if items else ():
            yield (*items, *[last] * count)[:count]

    def probes(self, sample: Any) -> Iterator[Any]:
        """Yield edits of a sample that this layout accepts, and that a stricter one may not."""
        yield sample
        for path, inner, _ in self.places(sample):
            options = [None, *sorted(inner.marks, key=repr)]
            if inner.type and not inner.depth:
                options += islice(inner._one_of_each(), MOST_ITEMS)
            yield from (put(sample, path, option) for option in options if path)

    def _hinted(self, hints: Mapping[str, list[Any]]) -> Iterator[Any]:
        """Yield values that meet the tests of several fields at once."""
        if self.depth:
            yield from ((item,) for item in self.item._hinted(hints))
        elif self.fields:
            options = [[*islice(inner._hinted(hints), 6)] for inner in self.fields.values()]
            yield from (dict(zip(self.fields, row, strict=True)) for row in product(*options))
        else:
            own = [v for v in hints.get(self.name, ()) if type_of(v) is self.type]
            if self.type is Type.BOOL and self.name in hints:
                own = [True, False]
            elif self.scalar.ordered:
                near = (Variable(0, self.scalar.type, literals={value}) for value in own[:2])
                own = [v.value_in(c) for v in near for c in (3, 2, 1) if v.domain >> c & 1]
            yield from dict.fromkeys([*filter(self.allows, own), self.sample()])


def put(whole: Any, path: Path, value: Any) -> Any:
    """Return a copy with the value at the path."""
    if not path:
        return value
    step = path[0]
    if isinstance(step, str):
        return whole | {step: put(whole.get(step), path[1:], value)}
    return (*whole[:step], put(whole[step], path[1:], value), *whole[step + 1 :])
