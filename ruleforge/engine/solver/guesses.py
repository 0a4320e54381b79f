"""Values worth trying for an input, where its cells do not say what a computed value needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar, assert_never

from ruleforge.engine.solver.lists import put
from ruleforge.engine.solver.variables import DAY, HOUR, MINUTE, SECOND, Variable, bits, to_number
from ruleforge.language import patterns, tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_bare
from ruleforge.language.tree import Value
from ruleforge.language.types import ListType, RecordType, Type, is_number, type_of

T = TypeVar("T")

_NUMBERS = (1.0, 0.0, 2.0, 10.0, 100.0, 1000.0, 0.5, -1.0, 1e6, -1e6, 1e-3)
_FACTORS = (0.8, 1.25, 0.5, 2, 0.1, 10)
_DAYS = (0, 1, -1, 2, 3, 4, 5, 6, -31, *range(31, 366, 31), 366, -366, 4000, -4000, 40_000, -40_000)
_HOURS = (1, -1, 12, 6, 18, 3, 9, 15, 21, 23, -12)
_MOST_LITERALS = 60


@dataclass(frozen=True, eq=False)
class Hints:
    """What some expressions, and the lets and formulas that they read, suggest trying."""

    program: Program
    exprs: Sequence[tree.Expr]

    @cached_property
    def _nodes(self) -> list[tree.Expr]:
        steps = self.program.steps(use.name for expr in self.exprs for use in tree.names_in(expr))
        plain = (step for step in steps[::-1] if getattr(step, "formula", True))
        inner = (node for step in plain for node in tree.nodes_in(step))
        return [*(node for expr in self.exprs for node in tree.walk(expr)), *inner]

    @cached_property
    def literals(self) -> list[Value]:
        found = (value for node in self._nodes for value in self._suggested(node))
        return [*islice(_distinct(found), _MOST_LITERALS)]

    @cached_property
    def by_field(self) -> dict[str, list[Value]]:
        """By the path of each field of a list that is read, the literals that it is tested for."""
        found = defaultdict[str, list[Value]](list)
        for node in self._nodes:
            if isinstance(node, tree.Variable):
                found[node.path] += []
            elif isinstance(node, tree.Compare | tree.In | tree.Call):
                sides = [node, *map(self.program.resolve, node.operands)]
                if values := [value for side in sides for value in self._suggested(side)]:
                    for field in (n for n in tree.walk(node) if isinstance(n, tree.Variable)):
                        found[field.path] += values
        return dict(found)

    def _suggested(self, node: tree.Expr) -> Sequence[Value]:
        if isinstance(node, tree.Call) and node.function == "matches":
            pattern = self.program.resolve(node.operands[1])
            if isinstance(pattern, tree.Literal):
                return [_matching(patterns.parse_pattern(str(pattern.value)))]
        if isinstance(node, tree.ListOf):
            return node.values[:_MOST_LITERALS]
        return [node.value] if isinstance(node, tree.Literal) else []


def _matching(pattern: patterns.Pattern) -> str:
    """Return a short text that the pattern is likely to match."""
    match pattern:
        case patterns.Characters(ranges=ranges):
            liked = (c for c in "a1A -" if any(low <= ord(c) <= high for low, high in ranges))
            lows = (chr(low) for low, _ in ranges if not 0xD800 <= low <= 0xDFFF)
            return next(chain(liked, lows), "")
        case patterns.Anchor():
            return ""
        case patterns.Repeat():
            return _matching(pattern.part) * pattern.fewest
        case patterns.Choice():
            return "".join(map(_matching, pattern.options[0]))
        case _:
            assert_never(pattern)


def in_turns(lines: Iterable[Iterator[T]]) -> Iterator[T]:
    """Yield the first of each line, then the second of each, and so on."""
    waiting = list(lines)
    while waiting:
        for line in waiting[:]:
            if not (taken := list(islice(line, 1))):
                waiting.remove(line)
            yield from taken


def variations(
    values: dict[Variable, Any], inputs: Sequence[Variable], hints: Hints
) -> Iterator[dict[Variable, Any]]:
    """Yield nearby records: with missing inputs filled in, then with one input changed."""
    filled = values | {v: v.some_value() for v in inputs if values[v] is None}
    yield from (filled, values)
    known = [*(filled[v] for v in inputs), *hints.literals]

    def line(variable: Variable) -> Iterator[dict[Variable, Any]]:
        return (
            filled | {variable: new} for new in others(variable, filled[variable], known, hints)
        )

    yield from in_turns(map(line, dict.fromkeys(inputs)))


def others(variable: Variable, value: Any, known: Sequence[Any], hints: Hints) -> Iterator[Any]:
    """Yield other values for an input. Those for a list are small edits of it."""
    if variable.layout is None:
        return iter(guesses(variable, [value, *known]))

    def line(path: Any, layout: Any, old: Any) -> Iterator[Any]:
        if layout.depth:
            options = [*layout.resized(old, known, hints.by_field), None]
        else:
            options = [None] if layout.fields else guesses(layout.scalar, [old, *known])
            options = [*filter(layout.allows, options)]
        return (put(value, path, new) for new in options if new is not None or not layout.required)

    return in_turns(line(*place) for place in variable.layout.places(value))


def guesses(variable: Variable, known: Sequence[Any]) -> list[Any]:
    """Return heuristic values to try for a scalar, derived from its cells and `known` values."""
    cells = [variable.value_in(cell) for cell in islice(bits(variable.domain & ~1), 20)]
    known = [value for value in known if value is not None and type(value) is not tuple]
    alike = [value for value in known if type_of(value) is variable.type]
    numbers = [value for value in known if is_number(value) and abs(value) < 1e300]
    more: list[Value] = []
    match variable.type:
        case Type.NUMBER:
            more = [*_NUMBERS, *(number + step for number in numbers for step in (1, -1))]
            more += [float(f"{n * factor:.2g}") for n in numbers[:3] for factor in _FACTORS]
        case Type.DATE:
            steps = sorted({*_DAYS, *numbers, *(-number for number in numbers)}, key=abs)
            more = _shifted(variable, (alike or cells)[:3], steps)
        case Type.TIMESTAMP | Type.TIME:
            steps = [hours * HOUR for hours in _HOURS]
            steps += [days * DAY for days in _DAYS if variable.type is Type.TIMESTAMP]
            units = (HOUR, MINUTE, SECOND, -SECOND)
            steps += [int(n) * unit for n in numbers[:4] for unit in units] + [30 * MINUTE]
            more = _shifted(variable, (alike or cells)[:2], steps)
        case Type.TEXT:
            texts = [str(value) for value in alike]
            more = [*map(str.upper, texts), *(a + b for a in texts[:6] for b in texts[:6]), ""]
            more += ["x" * (int(n) + k) for n in numbers if 0 <= n < 1000 for k in (0, 1)]
            more += [spell_bare(n + step) for n in [*numbers[:3], 0.0] for step in (0, 1, -1)]
            more += [f" {text}" for text in texts[:2]]
        case Type.BOOL | ListType() | RecordType():
            pass  # Its cells hold all that can be said.
        case _:
            assert_never(variable.type)
    return _distinct([*alike, *cells, *more, None])


def _shifted(variable: Variable, starts: Sequence[Any], steps: Sequence[float]) -> list[Value]:
    return [
        variable.from_number(to_number(start) + step)
        for step in steps
        for start in dict.fromkeys(starts)
    ]


def _distinct(values: Iterable[Any]) -> list[Any]:
    return [value for _, value in dict.fromkeys((type(v) is bool, v) for v in values)]
