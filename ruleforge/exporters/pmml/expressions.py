"""Turns the language's expressions, with their three-valued logic, into PMML's."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, assert_never

from ruleforge.exporters.pmml import functions, instants, lists
from ruleforge.exporters.pmml.arithmetic import calculate
from ruleforge.exporters.pmml.builder import (
    FALSE,
    TRUE,
    Constant,
    Field,
    Fields,
    Term,
    absent,
    all_of,
    any_of,
    compare,
    condition,
    constant,
    negation,
    negative,
    number,
    present,
    when,
)
from ruleforge.exporters.pmml.lists import Collected
from ruleforge.exporters.registry import refusal
from ruleforge.language import tree
from ruleforge.language.arithmetic import WHOLE_FLOATS
from ruleforge.language.builtins import MIRRORED, OPPOSITES
from ruleforge.language.program import Program
from ruleforge.language.types import Type, scalar_type

# How often the bodies of loops may be written out.
_MOST_UNROLLED = 500


@dataclass(frozen=True)
class Truth:
    """A bool as two conditions, which are both false where it is missing."""

    holds: Term
    fails: Term

    def negated(self, really: bool = True) -> "Truth":
        return Truth(self.fails, self.holds) if really else self


Meaning = Term | Truth | Collected


class Scope:
    """What each name that has been defined so far means."""

    def __init__(self, program: Program, fields: Fields) -> None:
        self.program, self.fields = program, fields
        self.names: dict[str, Meaning] = {}
        # By the name of a loop's variable.
        self._items: dict[str, Meaning] = {}
        self._unrolled = 0
        # The conditions under which a `mod` that has been translated is not exact.
        self._inexact: list[Term] = []

    def inexact(self, step: tree.Named) -> Term:
        """Whether a `mod` in the step has a number that is too large for it."""
        self._inexact = []
        for expr in tree.expressions_of(step):
            if any(isinstance(n, tree.Call) and n.function == "mod" for n in tree.walk(expr)):
                tree.fold(expr, self._visit)
        return any_of(self._inexact)

    def define(self, let: tree.Let) -> None:
        meaning = tree.fold(let.expr, self._visit)
        if isinstance(meaning, Term | Truth):
            meaning = self.fields.share(_value(meaning), let.name)
        self.names[let.name] = meaning

    def value(self, expr: tree.Expr) -> Term:
        return self._shared(tree.fold(expr, self._visit))

    def holds(self, expr: tree.Expr) -> Term:
        return _truth(tree.fold(expr, self._visit)).holds

    def is_missing(self, let: tree.Let) -> Term:
        meaning = self.names[let.name]
        return (
            absent(_value(meaning))
            if isinstance(meaning, Term | Truth)
            else negation(meaning.known)
        )

    def _shared(self, meaning: Term | Truth) -> Term:
        return self.fields.share(_value(meaning))

    def _item(self, meaning: Meaning) -> Term | Collected:
        return meaning if isinstance(meaning, Collected) else self._shared(meaning)

    def _visit(self, node: tree.Expr, operands: list[Any]) -> Any:
        match node:
            case tree.Literal():
                return constant(node.value)
            case tree.ListOf():
                return Collected(TRUE, tuple((TRUE, constant(value)) for value in node.values))
            case tree.ListExpr():
                return Collected(TRUE, tuple((TRUE, self._item(item)) for item in operands))
            case tree.Missing():
                kind = self.program.type_of(node)
                return Constant(None, kind) if isinstance(kind, Type) else Collected(FALSE, ())
            case tree.Variable():
                return self._items[node.name]
            case tree.Comprehension():
                return self._unroll(node, operands[0])
            case tree.Conditional():
                truths = [*(_truth(truth).holds for truth in operands[:-1:2]), TRUE]
                return self._first(list(zip(truths, [*operands[1::2], operands[-1]], strict=True)))
            case tree.Expansion():
                return operands[0]
            case tree.Name():
                return self.names[node.name]
            case tree.And():
                return self._all([_truth(operand) for operand in operands])
            case tree.Or():
                return self._all([_truth(operand).negated() for operand in operands]).negated()
            case tree.Not():
                return _truth(operands[0]).negated()
            case tree.IsMissing() if isinstance(among := operands[0], Collected):
                return Truth(negation(among.known), among.known).negated(node.negated)
            case tree.IsMissing():
                value = self._shared(operands[0])
                return Truth(absent(value), present(value)).negated(node.negated)
            case tree.Compare():
                sides = [self._shared(operand) for operand in operands]
                return self._all(list(map(self._compare, sides, node.operators, sides[1:])))
            case tree.In():
                return self._member(self._shared(operands[0]), operands[1]).negated(node.negated)
            case tree.Negate():
                return self.fields.shallow(negative(operands[0]))
            case tree.Arithmetic():
                steps = zip(node.operators, operands[1:], strict=True)
                return reduce(lambda left, step: self._arithmetic(left, *step), steps, operands[0])
            case tree.Call():
                return self._call(node, operands)
            case _:
                assert_never(node)

    def _first(self, options: list[tuple[Term, Any]]) -> Meaning:
        """The meaning after the first condition that is true. The last one is."""
        if isinstance(options[0][1], Collected):
            return lists.choice(self.fields, options)
        result = _value(options[-1][1])
        for truth, meaning in reversed(options[:-1]):
            result = self.fields.shallow(when(truth, _value(meaning), result))
        return result

    def _unroll(self, loop: tree.Comprehension, source: Collected) -> Collected:
        outer, items = self._items, []
        for listed, item in source.items:
            self._unrolled += 1
            if self._unrolled > _MOST_UNROLLED:
                raise refusal(self.program, loop, "PMML", "loops over so many items")
            self._items = outer | {loop.variable: item}
            kept = all_of([listed, self.holds(loop.condition) if loop.condition else TRUE])
            items.append((self.fields.share(kept), self._item(tree.fold(loop.result, self._visit))))
        self._items = outer
        return Collected(source.known, tuple(items))

    def _all(self, truths: list[Truth]) -> Truth:
        holds, fails = all_of(t.holds for t in truths), any_of(t.fails for t in truths)
        return Truth(self.fields.shallow(holds), self.fields.shallow(fails))

    def _compare(self, left: Term, operator: str, right: Term) -> Truth:
        if operator not in ("=", "!="):
            left, right = instants.as_numbers(self.fields, left, right)
        if isinstance(left, Constant):
            left, operator, right = right, MIRRORED[operator], left
        return Truth(compare(left, operator, right), compare(left, OPPOSITES[operator], right))

    def _member(self, value: Term, among: Collected) -> Truth:
        literals = [item for listed, item in among.items if listed == TRUE and _is_literal(item)]
        if among.known == TRUE and 0 < len(literals) == len(among.items) and type(value) is Field:
            return Truth(
                condition("isIn", value, *literals), condition("isNotIn", value, *literals)
            )
        found = any_of(all_of([listed, compare(value, "=", item)]) for listed, item in among.items)
        others = (
            any_of([negation(listed), compare(value, "!=", item)]) for listed, item in among.items
        )
        holds, fails = (self.fields.share(truth) for truth in (found, all_of(others)))
        return Truth(all_of([among.known, holds]), all_of([among.known, fails]))

    def _arithmetic(self, left: Term, operator: str, right: Term) -> Term:
        if left.type is Type.DATE:
            result = number(
                "-", *instants.as_numbers(self.fields, self._shared(left), self._shared(right))
            )
        else:
            result = calculate(left, operator, right)
        return self.fields.shallow(result)

    def _call(self, node: tree.Call, operands: list[Any]) -> Meaning:
        if isinstance(among := operands[0], Collected):
            if node.function == "coalesce":
                return self._first([(option.known, option) for option in operands])
            kind = scalar_type(self.program.type_of(node))
            return when(among.known, lists.FUNCTIONS[node.function](self.fields, among, kind))
        values = [self._shared(operand) for operand in operands]
        if node.function == "mod":
            size = when(present(values[0]), number("abs", values[0]))
            self._inexact.append(compare(size, ">=", constant(WHOLE_FLOATS)))
        return functions.call(self.fields, node.function, values)


def _is_literal(item: Term | Collected) -> bool:
    return isinstance(item, Constant) and item.value is not None


def _truth(meaning: Term | Truth) -> Truth:
    if isinstance(meaning, Truth):
        return meaning
    if isinstance(meaning, Constant):
        return Truth(constant(meaning == TRUE), constant(meaning == FALSE))
    return Truth(compare(meaning, "=", TRUE), compare(meaning, "=", FALSE))


def _value(meaning: Term | Truth) -> Term:
    if isinstance(meaning, Truth):
        return when(meaning.holds, TRUE, when(meaning.fails, FALSE))
    return meaning
