"""Turns a graph's `tests` into `test` blocks."""

import math
import time
from bisect import bisect_left
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from ruleforge.engine import reference
from ruleforge.engine.outcome import plain
from ruleforge.errors import RecordError
from ruleforge.importers.zen.refusal import Refusal, quoted
from ruleforge.importers.zen.shapes import (
    BOOL,
    DATE,
    LIST,
    NUMBER,
    OBJECT,
    TIME,
    TIMESTAMP,
    Path,
    Shape,
)
from ruleforge.importers.zen.values import ITEMS
from ruleforge.language import times, tree
from ruleforge.language.numbers import parse_finite
from ruleforge.language.program import Program
from ruleforge.language.types import is_number


def block(
    title: str,
    test: dict[str, Any],
    inputs: list[tuple[tree.Input, Shape]],
    outputs: dict[str, tuple[Path, Shape]],
) -> tree.Test:
    """Return a test that gives the declared inputs, and expects every output."""
    expectations = (
        tree.Expectation(name, _example(name, _fetch(test.get("output"), path), shape, ()))
        for name, (path, shape) in outputs.items()
    )
    return tree.Test(title, _givens(test.get("input"), inputs), tuple(expectations))


def _values(test: tree.Test, program: Program, more: dict[str, Any]) -> dict[str, Any]:
    """Return what the rules give for each expectation. It is empty if they refuse the record."""
    record = {given.name: tree.value_of(given.value) for given in test.givens}
    names = [expected.name for expected in test.expectations]
    try:
        values = reference.run(program, record | more, names).values
    except RecordError:
        return {}
    return {name: plain(values[name]) for name in names}


def with_time(test: tree.Test, clock: str, program: Program) -> tree.Test:
    """Return the test with a time, since ZEN's tests record none.

    That is the start of today or, if an expected number follows the clock, the first second at
    which it is right, by bisection.
    """
    wanted = {expected.name: tree.value_of(expected.value) for expected in test.expectations}

    def found(second: int) -> dict[str, Any]:
        return _values(test, program, {clock: datetime.fromtimestamp(second, UTC)})

    def wrong(second: int) -> list[str]:
        return [name for name, value in found(second).items() if not _is_near(value, wanted[name])]

    def reaching(name: str, sign: int) -> int:
        def excess(second: int) -> float:
            return sign * float((found(second).get(name) or 0) - wanted[name])

        return bisect_left(range(today), 0.0, key=excess)

    today = int(time.time()) // 86400 * 86400
    numbers = [name for name in wrong(today) if is_number(wanted[name])]
    tries = chain([today], (reaching(name, sign) for name in numbers[:3] for sign in (1, -1)))
    second = next((second for second in tries if not wrong(second)), today)
    given = tree.Given(clock, tree.Literal(datetime.fromtimestamp(second, UTC)))
    return replace(test, givens=(given, *test.givens))


def with_floats(test: tree.Test, program: Program) -> tree.Test:
    """Return the test with the rules' own last digits, where ZEN's 28 digits round differently."""

    def change(example: tree.Example, value: Any) -> tree.Example:
        if isinstance(example, tree.ListExample) and _is_near(value, tree.value_of(example)):
            return tree.ListExample(tuple(map(change, example.items, value)))
        is_rounded = isinstance(value, float) and _is_near(value, tree.value_of(example))
        return tree.Literal(value) if is_rounded else example

    found = _values(test, program, {})
    changed = (replace(e, value=change(e.value, found.get(e.name))) for e in test.expectations)
    return replace(test, expectations=tuple(changed))


def _is_near(value: Any, wanted: Any) -> bool:
    if isinstance(value, list) and isinstance(wanted, list):
        return len(value) == len(wanted) and all(map(_is_near, value, wanted))
    is_float = isinstance(value, float) and is_number(wanted)
    return math.isclose(value, wanted, rel_tol=1e-13) if is_float else bool(value == wanted)


def _fetch(value: Any, path: Path) -> Any:
    for at, key in enumerate(path):
        if key == ITEMS:
            return [_fetch(v, path[at + 1 :]) for v in value] if isinstance(value, list) else None
        value = value.get(key) if isinstance(value, dict) else None
    return value


def fields_of(inputs: tuple[tree.Input, ...], shape: Shape) -> list[tuple[tree.Input, Shape]]:
    """Pair declarations with the shapes of an object's fields."""
    pairs = []
    for declared in inputs:
        inner = shape
        for key in _keys(declared.name, shape):
            inner = inner.member(key)
        pairs.append((declared, inner))
    return pairs


def _keys(name: str, shape: Shape) -> Path:
    return (name,) if name in shape.fields else tuple(name.split("."))


def _givens(record: Any, inputs: list[tuple[tree.Input, Shape]]) -> tuple[tree.Given, ...]:
    givens = []
    for declared, shape in inputs:
        value = _fetch(record, (declared.name,))
        value = _fetch(record, tuple(declared.name.split("."))) if value is None else value
        if value is not None:
            givens.append(
                tree.Given(declared.name, _example(declared.name, value, shape, declared.fields))
            )
    return tuple(givens)


def _example(name: str, value: Any, shape: Shape, fields: tuple[tree.Input, ...]) -> tree.Example:
    kind = shape.kind
    match value:
        case None:
            return tree.Literal(None)
        case list() if kind == LIST:
            return tree.ListExample(tuple(_example(name, v, shape.item, fields) for v in value))
        case dict() if kind == OBJECT:
            return tree.RecordExample(_givens(value, fields_of(fields, shape)))
        case bool() if kind == BOOL:
            return tree.Literal(value)
        case int() | float() if kind == NUMBER and not isinstance(value, bool):
            if (number := parse_finite(str(value))) is not None:
                return tree.Literal(number)
        case "Invalid date" if kind == DATE:
            return tree.Literal(None)
        case str() if kind in (DATE, TIMESTAMP):
            if instant := times.parse_timestamp(value):
                return tree.Literal(instant)
        case str() if kind == TIME:
            if clock := times.parse_time(value):
                return tree.Literal(clock)
        case str() if kind not in (NUMBER, BOOL, LIST, OBJECT):
            return tree.Literal(value)
    raise Refusal(f"its {quoted(name)} is not {shape.noun}")
