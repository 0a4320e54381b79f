"""The type of a column of numbers, where it must be chosen before any row is read."""

from collections.abc import Collection
from decimal import Decimal

from ruleforge.engine.outcome import plain
from ruleforge.language import tree
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.types import is_number

TOO_LONG = "must be text in the rules to pass on this number, which a 64-bit float would round"


def number_type(program: Program, decision: tree.Decision, extra: str | None = None) -> type:
    """`float`, `int` or `Decimal`, for the value of a decision or for one of its extras.

    Whole numbers get `integer_type` if they are declared, or if they are literals and one is long.
    """
    if decision.values and extra is None:
        values = [literal.value for literal in decision.values]
    elif extra is None:
        values = _literals(program, [tree.Name(decision.name)])
    else:
        extras = (each for _, branch in decision.branches() for each in branch.extras)
        values = _literals(program, [each.expr for each in extras if each.name == extra])
    if int in map(type, values):
        return integer_type(values) or float
    declared = decision.values and extra is None
    return int if declared and {type(plain(value)) for value in values} == {int} else float


def integer_type(numbers: Collection[object]) -> type | None:
    """`int` if signed 64 bits hold them all, `Decimal` if 38 digits do, and None if not whole."""
    wholes = [n for n in numbers if is_number(n) and (type(plain(n)) is int or is_long(n))]
    if len(wholes) < len(numbers):
        return None
    return int if all(-(2**63) <= number < 2**63 for number in wholes) else Decimal


def _literals(program: Program, exprs: list[tree.Expr]) -> list[tree.Value]:
    """Every value that the expressions can have, or none unless all of those are literals."""
    values, seen = [], set()
    while exprs:
        expr = exprs.pop()
        step = program.definitions[expr.name] if isinstance(expr, tree.Name) else None
        if isinstance(expr, tree.Literal):
            values.append(expr.value)
        elif step is None or isinstance(step, tree.Input | tree.Projection):
            return []
        elif step.name not in seen:
            seen.add(step.name)
            if isinstance(step, tree.Let):
                exprs.append(step.expr)
            elif step.strategy.adds:
                return []
            else:
                exprs += (branch.result for _, branch in step.branches())
    return values
