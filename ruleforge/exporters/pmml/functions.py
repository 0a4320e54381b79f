"""The language's functions of scalars in PMML. Each may repeat its arguments."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import reduce

from ruleforge.exporters import regexes
from ruleforge.exporters.pmml import instants
from ruleforge.exporters.pmml.arithmetic import calculate, corrected
from ruleforge.exporters.pmml.builder import (
    TRUE,
    Apply,
    Constant,
    Fields,
    Term,
    all_of,
    any_of,
    compare,
    condition,
    constant,
    floor,
    negation,
    negative,
    number,
    present,
    replaced,
    when,
)
from ruleforge.language import builtins
from ruleforge.language.arithmetic import ROUNDING_ERROR, WHOLE_FLOATS
from ruleforge.language.texts import SPACES
from ruleforge.language.types import Type

_SPECIAL = r"([\\^$.|?*+()\[\]{}])"
_SPACE = "[" + "".join(f"\\u{ord(space):04X}" for space in sorted(SPACES)) + "]"
_ZERO = constant(0)


def call(fields: Fields, function: str, values: Sequence[Term]) -> Term:
    """Return a function's result. The values must be cheap to repeat."""
    result = FUNCTIONS[function](fields, *values)
    if builtins.FUNCTIONS[function].takes_missing:
        return result
    return fields.share(when(all_of(map(present, values)), result), function)


def _round(fields: Fields, x: Term, digits: Term | None = None) -> Term:
    places = digits.value if isinstance(digits, Constant) else 0.0
    assert isinstance(places, float)
    scale = 10.0**places
    scaled = fields.share(calculate(when(present(x), number("abs", x)), "*", scale))
    size = fields.share(number("/", floor(fields, number("+", scaled, 0.5)), scale))
    rounded = when(compare(x, "<", constant(0)), negative(size), size)
    return when(compare(scaled, "<", constant(WHOLE_FLOATS)), rounded, x)


def _sqrt(_: Fields, x: Term) -> Term:
    return calculate(when(compare(x, ">=", _ZERO), number("sqrt", x)), "*", 1)


def _power(fields: Fields, base: Term, exponent: Term) -> Term:
    def is_infinite(x: Term) -> Term:
        return compare(when(present(x), number("abs", x)), ">", constant(sys.float_info.max))

    is_root = all_of([compare(base, "<", _ZERO), compare(exponent, "!=", floor(fields, exponent))])
    divides = all_of([compare(base, "=", _ZERO), compare(exponent, "<", _ZERO)])
    undefined = any_of(
        all_of([fault, negation(is_infinite(x))])
        for fault, x in ((is_root, base), (divides, exponent))
    )
    # Java has no value for 1 to an infinite power.
    is_one = all_of([compare(number("abs", base), "=", constant(1)), is_infinite(exponent)])
    result = when(is_one, constant(1), number("pow", base, exponent))
    return calculate(when(negation(undefined), result), "*", 1)


def _mod(fields: Fields, a: Term, b: Term) -> Term:
    """For a whole `b`, and an `a` below 2**52. Its multiple of `b` is then exact."""
    rest = fields.share(number("-", a, number("*", floor(fields, number("/", a, b)), b)))
    # The quotient may have been rounded up to a whole number.
    rest = fields.share(when(compare(number("*", rest, b), "<", _ZERO), number("+", rest, b), rest))
    size = number("max", number("abs", a), number("abs", b))
    near = fields.share(when(present(rest), corrected(rest, size)))
    gap, slack = number("abs", number("-", near, b)), number("*", size, ROUNDING_ERROR)
    decimal = when(compare(gap, "<=", slack), _ZERO, near)
    return when(compare(a, "=", floor(fields, a)), rest, decimal)


def _extreme(function: str, beats: str) -> Callable[..., Term]:
    def extreme(fields: Fields, *values: Term) -> Term:
        def better(best: Term, rival: Term) -> Term:
            left, right = instants.as_numbers(fields, rival, best)
            return fields.share(when(compare(left, beats, right), rival, best))

        if values[0].type is not Type.NUMBER or len(values) == 1:
            return reduce(better, values)
        return number(function, *values)

    return extreme


def _lower(_: Fields, text: Term) -> Term:
    # Java's own gives two code points for İ, and ς at the end of a word. I depends on the locale.
    return Apply("lowercase", (replaced(replaced(text, "[Iİ]", "i"), "Σ", "σ"),), Type.TEXT)


def _trim(_: Fields, text: Term) -> Term:
    # The look behind keeps the search from scanning a run of spaces from each of its places.
    return replaced(text, rf"\A{_SPACE}+|(?<!{_SPACE}){_SPACE}++\z", "")


def _text(_: Fields, value: Term) -> Term:
    if value.type is Type.BOOL:
        return when(compare(value, "=", TRUE), constant("true"), constant("false"))
    return (
        Apply("concat", (value, constant("")), Type.TEXT) if value.type is not Type.TEXT else value
    )


def _matches(_: Fields, text: Term, pattern: Constant) -> Term:
    regex = regexes.spell(regexes.simplified(str(pattern.value)), regexes.JAVA)
    return condition("matches", text, constant(regex))


def _length(_: Fields, text: Term) -> Term:
    # Java counts some code points as two characters, but its patterns match them as one.
    return number("stringLength", replaced(text, "[^x]", "x"))


def _matcher(before: str, after: str) -> Callable[[Fields, Term, Term], Term]:
    def matches(_: Fields, text: Term, part: Term) -> Term:
        if isinstance(part, Constant):
            escaped = re.sub(_SPECIAL, r"\\\1", str(part.value))
            return condition("matches", text, constant(before + escaped + after))
        pieces = constant(before), replaced(part, _SPECIAL, r"\\$1"), constant(after)
        return condition("matches", text, Apply("concat", pieces, Type.TEXT))

    return matches


def _coalesce(fields: Fields, *values: Term) -> Term:
    return reduce(lambda rest, x: fields.shallow(when(present(x), x, rest)), reversed(values))


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "abs": lambda _, x: number("abs", x),
    "floor": floor,
    "ceil": lambda fields, x: negative(floor(fields, negative(x))),
    "round": _round,
    "exp": lambda _, x: number("exp", x),
    "ln": lambda _, x: when(compare(x, ">", constant(0)), number("ln", x)),
    "sqrt": _sqrt,
    "power": _power,
    "mod": _mod,
    "min": _extreme("min", "<"),
    "max": _extreme("max", ">"),
    "coalesce": _coalesce,
    "lower": _lower,
    "trim": _trim,
    "concat": lambda _, *parts: Apply("concat", parts, Type.TEXT) if parts[1:] else parts[0],
    "text": _text,
    "matches": _matches,
    "length": _length,
    "contains": _matcher("(", ")"),
    "starts_with": _matcher(r"\A(", ")"),
    "ends_with": _matcher("(", r")\z"),
    **instants.FUNCTIONS,
}
