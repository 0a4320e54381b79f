"""Data-flow analysis of numbers: where they come from, and which ones must stay exact.

A long whole number stays exact while it is compared or passed on. Arithmetic would round it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_DOWN, Context
from typing import Any, assert_never

from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program, Step, fields_within
from ruleforge.language.spelling import decimal_places
from ruleforge.language.types import Type

# A sum of literals is kept in whole units if their sizes add up to at most 13 digits of those.
_MOST_UNITS = 10**13
_MOST_PLACES = 8
# Every long literal has such a run, and most rulesets have none.
_MANY_DIGITS = re.compile(r"\d{8}")


def sources(program: Program, exprs: Iterable[tree.Expr]) -> Iterator[tree.Input | tree.Literal]:
    """Yield the inputs, fields and literals whose value can reach an expression unchanged."""
    found = reaching(program, exprs)
    return (node for node in found if isinstance(node, tree.Input | tree.Literal))


def reaching(program: Program, exprs: Iterable[tree.Expr]) -> Iterator[tree.Input | tree.Expr]:
    """As `sources`, and also yield the operations whose result can."""
    pending, seen = list(exprs), set()
    while pending:
        match node := pending.pop():
            case tree.Literal():
                yield node
            case tree.Name() if node.name in seen:
                pass
            case tree.Name():
                seen.add(node.name)
                definition = program.definitions[node.name]
                if isinstance(definition, tree.Input):
                    yield definition
                elif isinstance(definition, tree.Let):
                    pending.append(definition.expr)
                elif isinstance(definition, tree.Projection):
                    branches = program.decisions[definition.decision].branches()
                    extras = (extra for _, branch in branches for extra in branch.extras)
                    pending += (extra.expr for extra in extras if extra.name == definition.extra)
                else:
                    pending += (branch.result for _, branch in definition.branches())
            case tree.Variable() if node.member:
                yield program.fields[node.path]
            case _:
                yield node
                pending += _operand_flow(node)[0]


def _operand_flow(node: tree.Expr) -> tuple[Sequence[tree.Expr], Sequence[tree.Expr]]:
    """Return the operands that a node may give unchanged, and those that it calculates with."""
    match node:
        case tree.ListOf():
            return node.items, ()
        case tree.Call():
            builtin = FUNCTIONS[node.function]
            return node.operands * builtin.chooses, node.operands * builtin.calculates
        case tree.Arithmetic() | tree.Negate():
            return (), node.operands
        case tree.ListExpr() | tree.Expansion():
            return node.operands, ()
        case tree.Conditional():
            return (*node.operands[1::2], node.operands[-1]), ()
        case tree.Comprehension():
            return (node.result,), ()
        case tree.Variable():
            return (node.source,) if node.source else (), ()
        case tree.Literal() | tree.Name() | tree.Compare() | tree.In() | tree.IsMissing():
            return (), ()
        case tree.And() | tree.Or() | tree.Not() | tree.Missing():
            return (), ()
        case _:
            assert_never(node)


def calculated_inputs(program: Program, targets: Iterable[str]) -> frozenset[str]:
    """Return the number inputs that reach arithmetic, in the targets or their dependencies."""
    operands: list[tree.Expr] = []
    for step in program.steps(targets):
        if isinstance(step, tree.Decision) and step.strategy.adds:
            operands.append(tree.Name(step.name))
        for node in tree.nodes_in(step):
            operands += _operand_flow(node)[1]
    return number_inputs(program, operands)


def number_inputs(program: Program, exprs: Iterable[tree.Expr]) -> frozenset[str]:
    """Return the number inputs whose value can reach one of the expressions unchanged."""
    names = (found.name for found in sources(program, exprs) if isinstance(found, tree.Input))
    return frozenset(name for name in names if program.scalar_types.get(name) is Type.NUMBER)


def rounded_literals(program: Program) -> dict[str, frozenset[float]]:
    """Return, by input, the float roundings of the long literals that it is tested to equal.

    An input with such a value may have been that literal before something made a float of it.
    """
    found: dict[str, frozenset[float]] = {}
    for step in program.definitions.values() if _MANY_DIGITS.search(program.source.text) else ():
        for node in tree.nodes_in(step):
            is_equality = isinstance(node, tree.Compare) and node.operators[0] in ("=", "!=")
            if isinstance(node, tree.Operation) and (is_equality or isinstance(node, tree.In)):
                leaves = list(sources(program, node.operands))
                values: list[Any] = [v.value for v in leaves if isinstance(v, tree.Literal)]
                if floats := {f for v in values if type(v) is int for f in _roundings(v)}:
                    for name in (leaf.name for leaf in leaves if isinstance(leaf, tree.Input)):
                        found[name] = found.get(name, frozenset()) | floats
    return found


def _roundings(number: int) -> Iterator[float]:
    """Yield the lossy forms of a long integer: its float, and what a spreadsheet saves.

    That is 6 digits as the cell shows them, or 15, rounded or cut off.
    """
    if float(number) != number:
        cut = Context(prec=15, rounding=ROUND_DOWN).create_decimal(number)
        rounded = (Context(prec=digits).create_decimal(number) for digits in (6, 15))
        yield from filter(is_long, [float(number), float(cut), *map(float, rounded)])


def fixed_point_scale(decision: tree.Decision) -> float | None:
    """Return the power of ten that makes each literal result of a `sum` whole, or None.

    Adding them as whole numbers and dividing once gives what decimal addition gives.
    """
    amounts = []
    for _, branch in decision.branches():
        if not (isinstance(branch.result, tree.Literal) and type(branch.result.value) is float):
            return None
        amounts.append(branch.result.value)
    places = max(map(decimal_places, amounts), default=0)
    fits = places <= _MOST_PLACES and sum(map(abs, amounts)) * 10**places < _MOST_UNITS
    return float(10**places) if fits else None


def in_units(branch: tree.Branch, scale: float) -> float:
    """Return a literal result as a whole number, given its decision's `fixed_point_scale`."""
    assert isinstance(branch.result, tree.Literal)
    assert isinstance(branch.result.value, float)
    return float(round(branch.result.value * scale))


def exact_inputs(program: Program, targets: Sequence[str]) -> frozenset[str]:
    """Return the number inputs that must not arrive rounded to a float.

    Against a float literal, such as 100, the rounded number compares as the true one does.
    """
    named_floats: set[str] = set()
    compared: list[tree.Expr] = []

    def is_float_literal(expr: tree.Expr) -> bool:
        if isinstance(expr, tree.ListOf):
            return all(map(is_float_literal, expr.items))
        if isinstance(expr, tree.Name):
            return expr.name in named_floats
        return isinstance(expr, tree.Literal) and type(expr.value) is float

    for step in program.steps(targets):
        if isinstance(step, tree.Let) and is_float_literal(step.expr):
            named_floats.add(step.name)
        for node in tree.nodes_in(step):
            if isinstance(node, tree.Call) and FUNCTIONS[node.function].exact:
                compared += node.operands
        for sides in _comparisons(step):
            others = [side for side in sides if not is_float_literal(side)]
            compared += others if len(others) > 1 else ()
    rounded = rounded_literals(program)
    listed = set()
    for field in (f for node in program.inputs(targets) for f in (node, *fields_within(node))):
        closed = [literal.value for literal in field.values if field.has("closed")]
        literals = [*closed, *program.missing_marks.get(field.name, ())]
        if field.name in rounded or int in map(type, literals):
            listed.add(field.name)
    listed = {name for name in listed if program.scalar_types.get(name) is Type.NUMBER}
    return calculated_inputs(program, targets) | number_inputs(program, compared) | listed


def _comparisons(step: Step) -> Iterator[Sequence[tree.Expr]]:
    """Each set of expressions that the step compares with one another."""
    if isinstance(step, tree.Decision) and step.strategy.extreme:
        yield [branch.result for _, branch in step.branches()]
    for node in tree.nodes_in(step):
        if isinstance(node, tree.Compare | tree.In) or (
            isinstance(node, tree.Call) and FUNCTIONS[node.function].compares
        ):
            # The items of a lone list are compared with each other.
            yield node.operands * 2 if len(node.operands) == 1 else node.operands
