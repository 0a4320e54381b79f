"""Finds the numbers of a formula that may be fitted: its coefficients, and the knots of hinges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.types import Type
from ruleforge.tuning.cuts import Cut, cuts, joined
from ruleforge.tuning.edit_evaluator import EditEvaluator, Overrides
from ruleforge.tuning.patches import patchable

# The functions whose arguments may hold coefficients.
_PASSING = ("min", "max", "abs", "round", "floor", "ceil", "coalesce", "exp")


class Coefficient(NamedTuple):
    literal: tree.Literal
    value: float
    # The number of the branch, or the name of the let, that holds it.
    owner: int | str
    # The branches whose results depend on it.
    branches: tuple[int, ...]


class Hinge(NamedTuple):
    """A slope that starts from 0 at a knot. Its literals, in tests and results, move as one."""

    subject: tree.Expr
    # Each with -1 if it is the knot's negative, as in `x + 5`, and otherwise 1.
    literals: tuple[tuple[tree.Literal, int], ...]
    owners: tuple[int | str, ...]

    def placed(self, knot: tree.Value) -> list[tuple[tree.Literal, tree.Value]]:
        return [
            (literal, sign * knot + 0.0 if isinstance(knot, float) else knot)
            for literal, sign in self.literals
        ]

    def overrides(self, knot: tree.Value) -> Overrides:
        return {id(literal): value for literal, value in self.placed(knot)}


def is_sum(expr: tree.Expr) -> bool:
    return isinstance(expr, tree.Arithmetic) and expr.operators[0] in "+-"


def coefficients(evaluator: EditEvaluator) -> list[Coefficient]:
    """Return the amounts that are added, and one factor of each product, in unlocked results.

    Limits such as the 300 of `max(x, 300)`, and centres such as the 50 of `2 * (x - 50)`, are not.
    """
    finder, found = _Finder(evaluator), dict[int, Coefficient]()
    for number, branch in evaluator.unlocked.items():
        for literal, owner in finder.within(branch.result, number):
            assert isinstance(literal.value, float)
            known = found.get(id(literal), Coefficient(literal, literal.value, owner, ()))
            found[id(literal)] = known._replace(branches=(*{*known.branches, number},))
    return list(found.values())


def base_of(evaluator: EditEvaluator, found: Sequence[Coefficient]) -> int | None:
    """Return the place of the coefficient that is added for every record, if there is one."""
    node = evaluator.node
    for place, each in enumerate(found):
        for branch in (evaluator.table.branches[number] for number in each.branches):
            is_rule = isinstance(branch, tree.Rule) and branch.condition == tree.Literal(True)
            always = is_rule and node.strategy.adds and any(m is branch for m in node.members)
            result = branch.result
            parts = tree.children(result) if is_sum(result) else (result,)
            if (always or node.formula) and any(
                evaluator.program.resolve(part) is each.literal for part in parts
            ):
                return place
    return None


def hinges(evaluator: EditEvaluator) -> list[Hinge]:
    """Return those written as `if x > 5 then 2 * (x - 5)`, and as `max(x - 5, 0)`."""
    knots: dict[int | str, list[tuple[tree.Expr, tree.Literal, int]]] = defaultdict(list)
    found = []
    exprs: dict[int | str, tree.Expr] = {n: b.result for n, b in evaluator.unlocked.items()}
    exprs |= {name: let.expr for name, let in _free_lets(evaluator).items()}
    for owner, expr in exprs.items():
        nodes = patchable(evaluator.program, expr)
        own = {*map(id, nodes)}
        for node in nodes:
            knots[owner] += (knot for knot in _knots(node) if id(knot[1]) in own)
            clips = isinstance(node, tree.Call) and node.function in ("min", "max")
            if clips and tree.Literal(0.0) in tree.children(node):
                inner = (knot for operand in tree.children(node) for knot in _knots(operand))
                found += [Hinge(x, ((k, s),), (owner,)) for x, k, s in inner if id(k) in own]
    for cut in map(joined, cuts(evaluator)):
        at = (knot for owner in dict.fromkeys(cut.owners) for knot in knots[owner])
        if tied := [(k, sign) for x, k, sign in at if _is_at(cut, x, k, sign)]:
            tests = ((literal, 1) for literal in cut.literals)
            found.append(Hinge(cut.subject, (*tests, *tied), cut.owners))
    return found


def _is_at(cut: Cut, subject: tree.Expr, knot: tree.Literal, sign: int) -> bool:
    value = sign * knot.value if isinstance(knot.value, float) else knot.value
    return subject == cut.subject and all(literal.value == value for literal in cut.literals)


def _knots(node: tree.Expr) -> Iterator[tuple[tree.Expr, tree.Literal, int]]:
    if isinstance(node, tree.Arithmetic) and node.operators in (("-",), ("+",)):
        for subject, knot in (node.operands, node.operands[::-1]):
            if isinstance(knot, tree.Literal) and not isinstance(subject, tree.Literal):
                yield subject, knot, 1 if node.operators == ("-",) else -1


def _free_lets(evaluator: EditEvaluator) -> dict[str, tree.Let]:
    """Return the lets that only the results of this decision's unlocked rules depend on."""
    program, name = evaluator.program, evaluator.name
    results = {id(branch.result) for branch in evaluator.unlocked.values()}
    fixed = (expr for expr in evaluator.node.expressions() if id(expr) not in results)
    reads = [use.name for expr in fixed for use in tree.names_in(expr)]
    reads += [read for other in program.decisions if other != name for read in program.reads[other]]
    taken = set(dependency_order({**program.reads, name: ()}, reads))
    return {let.name: let for let in evaluator.lets if let.name not in taken}


_Found = list[tuple[tree.Literal, int | str]]


class _Finder:
    def __init__(self, evaluator: EditEvaluator) -> None:
        self.program: Program = evaluator.program
        self.lets: dict[str, _Found] = {}
        for name, let in _free_lets(evaluator).items():  # Each comes after those that it reads.
            self.lets[name] = self.within(let.expr, name)

    def within(self, expr: tree.Expr, owner: int | str) -> _Found:
        own = {*map(id, patchable(self.program, expr))}

        def visit(node: tree.Expr, inner: list[_Found]) -> _Found:
            if isinstance(node, tree.Literal):
                return [(node, owner)] * (isinstance(node.value, float) and id(node) in own)
            if isinstance(node, tree.Name):
                return self.lets.get(node.name, [])
            if self.program.type_of(node) is not Type.NUMBER:
                return []
            kept = self._kept(node, inner)
            return list({id(each[0]): each for part in kept for each in part}.values())

        return tree.fold(expr, visit)

    def _kept(self, node: tree.Expr, inner: list[_Found]) -> list[_Found]:
        """Return what was found in those operands whose numbers are coefficients."""
        pairs = list(zip(tree.children(node), inner, strict=False))
        if isinstance(node, tree.Call):
            passing = pairs[: 1 if node.function == "round" else None] * (node.function in _PASSING)
            return [found for part, found in passing if not self._is_plain(part)]
        if not isinstance(node, tree.Arithmetic) or is_sum(node):
            return inner if isinstance(node, tree.Operation) and node.operands else []
        signs = ("*", *node.operators)
        numbers = [
            (sign, f) for sign, (p, f) in zip(signs, pairs, strict=True) if self._is_number(p)
        ]
        factors = [found for sign, found in numbers if sign == "*"]
        divisors = [found for sign, found in numbers if sign == "/"]
        others = [found for part, found in pairs if not self._is_plain(part)]
        return [*(factors or ([] if any(others) else divisors))[:1], *others]

    def _is_number(self, expr: tree.Expr) -> bool:
        return isinstance(self.program.resolve(expr), tree.Literal)

    def _is_plain(self, expr: tree.Expr) -> bool:
        """Whether it is a number, or an input that is only shifted by one."""
        expr = self.program.resolve(expr)
        if not is_sum(expr):
            return isinstance(expr, tree.Literal)
        parts = [self.program.resolve(part) for part in tree.children(expr)]
        has_own = any(isinstance(part, tree.Arithmetic | tree.Conditional) for part in parts)
        return len(parts) == 2 and any(map(self._is_number, parts)) and not has_own
