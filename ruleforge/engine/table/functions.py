"""The built-in functions of scalars, on arrays."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.table import arithmetic, times
from ruleforge.engine.table.encoding import Codebook, Indexes
from ruleforge.engine.table.lists import Lists, take, unless
from ruleforge.engine.table.times import Moments
from ruleforge.language import builtins
from ruleforge.language.arithmetic import WHOLE_FLOATS
from ruleforge.language.types import Type

# Any other function runs its scalar code once for each distinct argument. So do `exp`, `ln` and
# `power`, since NumPy's own may differ in the last bit.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": arithmetic.round_half_up,
    "sqrt": lambda x: arithmetic.multiply(np.sqrt(x), 1.0),
    "min": lambda *operands: reduce(np.minimum, operands),
    "max": lambda *operands: reduce(np.maximum, operands),
}


def call(
    name: str, operands: list[Any], kind: Callable[[], Any], codebook: Codebook, size: int
) -> Any:
    """Return a function's result. `kind` gives the type of its first argument."""
    if name in times.PARTS:
        moments = Moments.of(operands[0], kind())
        if operands[1:]:
            moments = times.in_zone(moments, codebook.texts[int(operands[1])])
        return unless(moments.missing, times.PARTS[name](moments.counts))
    if name in times.SPANS:
        return times.SPANS[name](*(Moments.of(operand, kind()) for operand in operands))
    if name in times.SHIFTS:
        return times.SHIFTS[name](Moments.of(operands[0], kind()), operands[1])
    builtin = builtins.FUNCTIONS[name]
    if builtin.calculates:
        operands = [operand.real for operand in operands]
    if name in FUNCTIONS:
        return FUNCTIONS[name](*operands)
    if name == "mod" and not np.any(np.abs(operands[1]) >= WHOLE_FLOATS):
        return arithmetic.mod(operands[0], operands[1].real)
    of = Type.TEXT if builtin.on_texts else kind()
    if name == "text" and of is Type.NUMBER and np.iscomplexobj(number := operands[0]):
        # The float 1e20 is spelled so, and the equal whole number with all its digits.
        is_float = (number.imag == 0) & ~np.signbit(number.imag)
        sides = (unless(~is_float, number.real), unless(is_float, number))
        return np.fmax(*(_on_distinct(name, [side], of, codebook, size) for side in sides))
    return _on_distinct(name, operands, of, codebook, size)


def _on_distinct(name: str, operands: list[Any], kind: Type, codebook: Codebook, size: int) -> Any:
    columns = [np.broadcast_to(operand, size) for operand in operands]
    present = np.flatnonzero(~reduce(np.logical_or, map(np.isnan, columns)))
    varying = [operand[present] for operand in operands if np.ndim(operand)]
    where, examples = _distinct_rows(varying, len(present))
    arguments = (codebook.decode(column[present[examples]], kind) for column in columns)
    answers = [*map(builtins.FUNCTIONS[name].scalar, *arguments)]
    places = np.full(size, len(answers))  # After the answers comes a missing one.
    places[present] = where
    if name == "split":
        lengths = np.array([*(len(answer or ()) for answer in answers), 0])
        items = codebook.encode_texts([*chain.from_iterable(filter(None, answers))])
        return take(Lists(lengths, lengths == 0, items), places)
    encode = codebook.encode_texts if {*map(type, answers)} == {str} else codebook.encode_all
    return np.append(encode(answers), np.nan)[places]


def _distinct_rows(columns: Sequence[Any], size: int) -> tuple[Indexes, Indexes]:
    """Number the distinct rows. Return the number of each row, and a row with each number."""
    where = np.zeros(size, np.intp)
    for place, column in enumerate(columns):
        codes, distinct = pd.factorize(column)
        where = pd.factorize(where * len(distinct) + codes)[0] if place else codes
    examples = np.empty(where.max(initial=-1) + 1, np.intp)
    examples[where] = np.arange(size)
    return where, examples
