"""Values worth trying for an input, where its cells do not say what a computed value needs."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import assert_never

from ruleforge.engine.solver.terms import Values
from ruleforge.engine.solver.variables import Variable, bits, to_number
from ruleforge.language.tree import Value
from ruleforge.language.types import Type, is_number, type_of

_NUMBERS = (1.0, 0.0, 2.0, 10.0, 100.0, 1000.0, 0.5, -1.0, 1e6, -1e6, 1e-3)
_FACTORS = (0.8, 1.25, 0.5, 2, 0.1, 10)
_DAYS = (0, 1, -1, 2, 3, 4, 5, 31, -31, 100, 200, 366, -366, 4000, -4000, 40_000, -40_000)


def variations(
    values: Values, inputs: Sequence[Variable], literals: Sequence[Value]
) -> Iterator[Values]:
    """Yield nearby records: with missing inputs filled in, then with one input changed."""
    filled = values | {v: guesses(v, [])[0] for v in inputs if values[v] is None}
    yield from (filled, values)
    known = [*(filled[v] for v in inputs), *literals]
    lines = [[filled | {v: guess} for guess in guesses(v, known)] for v in dict.fromkeys(inputs)]
    yield from filter(None, chain.from_iterable(zip_longest(*lines)))


def guesses(variable: Variable, known: Sequence[Value]) -> list[Value]:
    """Return heuristic values to try for an input, derived from its cells and `known` values."""
    cells = [variable.value_in(cell) for cell in islice(bits(variable.domain & ~1), 20)]
    alike = [value for value in known if value is not None and type_of(value) is variable.type]
    numbers = [value for value in known if is_number(value)]
    more: list[Value] = []
    match variable.type:
        case Type.NUMBER:
            more = [*_NUMBERS, *(number + step for number in numbers for step in (1, -1))]
            more += [float(f"{n * factor:.2g}") for n in numbers[:3] for factor in _FACTORS]
        case Type.DATE:
            steps = sorted({*_DAYS, *numbers, *(-number for number in numbers)}, key=abs)
            starts = [to_number(value) for value in (alike or cells)[:3]]
            more = [variable.from_number(day + step) for day in starts for step in steps]
        case Type.TEXT:
            texts = [str(value) for value in alike]
            more = [*(a + b for a in texts[:6] for b in texts[:6]), *map(str.upper, texts)]
            more += ["x" * (int(n) + k) for n in numbers if 0 <= n < 1000 for k in (0, 1)] + [""]
        case Type.BOOL:
            pass  # Its cells hold both values.
        case _:
            assert_never(variable.type)
    return list(dict.fromkeys([*alike, *cells, *more, None]))
