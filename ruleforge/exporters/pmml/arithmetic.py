"""Arithmetic that gives the decimal answer, as functions that a document defines for itself.

They take the steps of `language/arithmetic.py`, and give missing if an argument is missing.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ruleforge.exporters.pmml.builder import (
    Apply,
    Field,
    Term,
    choose,
    compare,
    constant,
    number,
    present,
    when,
)
from ruleforge.language.arithmetic import DECADES, ROUNDING_ERROR, SCALES
from ruleforge.language.types import Type

_FUNCTION_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_A, _B, _RESULT, _SIZE, _NEAREST, _SCALE = (
    Field(name, Type.NUMBER) for name in ("a", "b", "result", "size", "nearest", "scale")
)


@dataclass(frozen=True)
class Function:
    parameters: tuple[Field, ...]
    body: Term


def calculate(left: Term | float, operator: str, right: Term | float) -> Term:
    return number(f"decimal_{_FUNCTION_NAMES[operator]}", left, right)


def corrected(result: Term, size: Term) -> Term:
    """Return the nearby decimal at the precision of that size. Neither may be missing."""
    return number("decimal_corrected", result, size)


def _operation(result: Term, *operands: Term) -> Function:
    """Define a corrected operation. The largest of result and operands sets the precision."""
    first, *others = (number("abs", term) for term in (result, *operands))
    size = number("max", first, *others) if others else first
    return Function((_A, _B), when(present(result), corrected(result, size)))


def _corrected() -> Term:
    rounded = number("decimal_rounded", _RESULT, number("decimal_scale", _SIZE))
    small = compare(_SIZE, "<", constant(DECADES[0]))
    large = compare(_SIZE, ">=", constant(DECADES[-1]))
    return when(
        small, _RESULT, when(large, _RESULT, number("decimal_if_near", rounded, _RESULT, _SIZE))
    )


def _if_near() -> Term:
    distance = number("abs", number("-", _NEAREST, _RESULT))
    return when(compare(distance, "<=", number("*", _SIZE, ROUNDING_ERROR)), _NEAREST, _RESULT)


# Each comes after those that it calls. A search finds the scale, since `log10` may be inexact.
DEFINITIONS = {
    "decimal_scale": Function(
        (_SIZE,), choose(_SIZE, zip(DECADES[:-1], map(constant, SCALES[1:-1]), strict=True))
    ),
    "decimal_rounded": Function(
        (_RESULT, _SCALE), number("/", number("rint", number("*", _RESULT, _SCALE)), _SCALE)
    ),
    "decimal_if_near": Function((_NEAREST, _RESULT, _SIZE), _if_near()),
    "decimal_corrected": Function((_RESULT, _SIZE), _corrected()),
    "decimal_add": _operation(number("+", _A, _B), _A, _B),
    "decimal_subtract": _operation(number("-", _A, _B), _A, _B),
    "decimal_multiply": _operation(number("*", _A, _B)),
    "decimal_divide": _operation(when(compare(_B, "!=", constant(0)), number("/", _A, _B))),
}


def functions_called(terms: Iterable[Term]) -> dict[str, Function]:
    """The functions that the terms call, and those that these call in turn."""
    called, stack = set(), list(terms)
    while stack:
        if isinstance(term := stack.pop(), Apply):
            stack += term.arguments
            if term.function in DEFINITIONS and term.function not in called:
                called.add(term.function)
                stack.append(DEFINITIONS[term.function].body)
    return {name: function for name, function in DEFINITIONS.items() if name in called}
