"""The functions of numbers in SQL that take more than one template."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ruleforge.exporters.sql.arithmetic import calculate, corrected
from ruleforge.exporters.sql.builder import Binding, Term
from ruleforge.language import tree
from ruleforge.language.arithmetic import ROUNDING_ERROR, WHOLE_FLOATS
from ruleforge.language.numbers import EXACT_INTEGERS

if TYPE_CHECKING:
    from ruleforge.exporters.sql.expressions import Function, Translator


def _round(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    sql, number, compact = translator.sql, translator.sql.shared(operands[0]), translator.compact
    places = next((p.value for p in node.operands[1:] if isinstance(p, tree.Literal)), 0.0)
    assert isinstance(places, float)
    size, scale = sql.fill("abs", number), translator.number(10.0**places)
    scaled = calculate(sql, size, [("*", scale)], compact)
    scaled = scaled if compact else sql.column(scaled, "scaled")
    whole = sql.fill("floor of small size", sql.add([scaled, translator.number(0.5)]))
    rounded = sql.chain(whole, [("/", scale), ("*", sql.fill("sign", number))], Binding.PRODUCT)
    bare = sql.chain(size, [("*", scale)], Binding.PRODUCT)
    has_places = sql.compare(bare, "<", Term(str(int(WHOLE_FLOATS))))
    return sql.case([(has_places, rounded)], number.double)


def _as_decimal(translator: Translator, result: Term) -> Term:
    return calculate(translator.sql, result, [("*", translator.number(1.0))], compact=True)


def _sqrt(translator: Translator, _: tree.Call, operands: list[Term]) -> Term:
    return _as_decimal(translator, translator.sql.fill("sqrt", *operands))


def _power(translator: Translator, _: tree.Call, operands: list[Term]) -> Term:
    sql = translator.sql
    base, exponent = (sql.shared(operand) for operand in operands)
    whole, infinity = sql.fill("floor", exponent), sql.column(sql.fill("infinity"), "infinity")
    return _as_decimal(translator, sql.fill("power", base, exponent, whole, infinity))


def _mod(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    """Takes the steps of `arithmetic.mod`. A divisor from 2**53 up fails the query."""
    sql, zero = translator.sql, translator.number(0.0)
    number, given = (sql.shared(operand) for operand in operands)
    a, b = number.double, given.double

    def below(term: Term, limit: Term) -> Term:
        return sql.compare(sql.fill("abs", term), "<", limit)

    def is_whole(term: Term) -> Term:
        return sql.compare(term, "=", sql.fill("floor", term))

    infinity = sql.fill("infinity")
    error = translator.fail("mod() cannot divide by this here: ", b, node)
    usable = sql.case([(below(b, Term(str(EXACT_INTEGERS))), b), (below(b, infinity), error)])
    b = sql.column(sql.fill("not zero", usable), "divisor")
    a = sql.column(sql.case([(below(a, infinity), a)]), "dividend")
    rest = sql.fill("remainder", a, b)
    if number.exact:
        is_long = sql.all(sql.is_null(number.exact, negated=True), is_whole(b))
        rest = sql.case([(is_long, sql.fill("whole remainder", number.exact, b))], rest)
    rest = sql.column(rest, "rest")
    signs = sql.chain(sql.fill("sign", rest), [("*", sql.fill("sign", b))], Binding.PRODUCT)
    shift = sql.case([(sql.compare(signs, "<", Term("0")), b)], zero)
    rest = sql.column(sql.add([rest, shift]), "rest")
    size = sql.extreme("max", [sql.fill("abs", a), sql.fill("abs", b)])
    near = sql.column(corrected(sql, rest, size), "near")
    gap = sql.fill("abs", sql.chain(near, [("-", b)], Binding.SUM))
    slack = sql.chain(size, [("*", translator.number(ROUNDING_ERROR))], Binding.PRODUCT)
    cases = [(sql.all(is_whole(a), is_whole(b)), rest), (sql.compare(gap, "<=", slack), zero)]
    return sql.case(cases, near)


FUNCTIONS: dict[str, Function] = {"round": _round, "sqrt": _sqrt, "power": _power, "mod": _mod}
