"""Finds the thresholds that may move, those that move as one, and how far each may go."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from typing import Any

from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.includes import include_at
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.spelling import shorten
from ruleforge.tuning.clock import is_clock, spell_like
from ruleforge.tuning.edit_evaluator import EditEvaluator
from ruleforge.tuning.patches import Proposal, patchable, set_literal


@dataclass(frozen=True)
class Cut:
    """Literals that stand for one threshold on `subject`, and so move as one."""

    subject: tree.Expr
    # Whether the threshold itself is on the low side, as with `<=` and `>`.
    low_side: bool
    literals: tuple[tree.Literal, ...]
    # The numbers of the rules, and the names of the lets, that hold the literals.
    owners: tuple[int | str, ...]
    # For each literal, how far above the threshold it stands, as in `<= 39` beside `>= 40`.
    offsets: tuple[int, ...] = (0,)

    def placed(self, threshold: tree.Value) -> list[tuple[tree.Literal, tree.Value]]:
        values = (_plus(threshold, offset) for offset in self.offsets)
        return list(zip(self.literals, values, strict=True))

    def action(self, threshold: tree.Value) -> str:
        first = self.literals[0]
        old, new = spell_like(first, first.value), spell_like(first, threshold)
        return f"move {shorten(print_expression(self.subject))} from {old} to {new}"

    def proposal(self, program: Program, threshold: tree.Value) -> Proposal:
        patches = [set_literal(program, *pair) for pair in self.placed(threshold)]
        return Proposal(self.action(threshold), patches)


def cuts(evaluator: EditEvaluator) -> list[list[Cut]]:
    """Return the cuts, grouped by subject, side and value, as the ends of two bands are."""
    program, lets = evaluator.program, _free_lets(evaluator)
    exprs: dict[int | str, tree.Expr] = {name: let.expr for name, let in lets.items()}
    exprs |= {n: test for n, test in evaluator.tests.items() if n in evaluator.unlocked}
    own = {id(node) for expr in exprs.values() for node in patchable(program, expr)}
    found, named = [], defaultdict(list)
    for owner, expr in exprs.items():
        for subject, low_side, bound in bounds(program, expr):
            if isinstance(bound, tree.Literal) and id(bound) in own:
                found.append(Cut(subject, low_side, (bound,), (owner,)))
            elif isinstance(bound, tree.Name):
                named[bound.name].append((subject, low_side))
    uses = Counter(use.name for expr in exprs.values() for use in tree.names_in(expr))
    for name, places in named.items():
        literal = lets[name].expr if name in lets else None
        is_alone = places.count(places[0]) == uses[name]
        if isinstance(literal, tree.Literal) and id(literal) in own and is_alone:
            found.append(Cut(*places[0], (literal,), (name,)))
    alike = defaultdict(list)
    for cut in found:
        alike[cut.subject, cut.low_side, cut.literals[0].value].append(cut)
    for subject, low_side, value in [*alike]:
        if low_side and _is_whole(value):
            alike[subject, True, value] += alike.pop((subject, False, _plus(value, 1)), [])
    return list(alike.values())


def joined(alike: list[Cut]) -> Cut:
    first = alike[0]
    literals = tuple(literal for cut in alike for literal in cut.literals)
    owners = tuple(owner for cut in alike for owner in cut.owners)
    offsets = tuple(int(cut.low_side != first.low_side) for cut in alike)
    return Cut(first.subject, first.low_side, literals, owners, offsets)


def shared_thresholds(evaluator: EditEvaluator) -> Iterator[str]:
    """The lets and decisions behind this one that hold a threshold, and are not free to change."""
    program, free = evaluator.program, _free_lets(evaluator)
    for step in program.steps([evaluator.name])[:-1]:
        exprs = tree.expressions_of(step)
        bounded = any(True for expr in exprs for _ in bounds(program, expr))
        if step.name not in free and (bounded or _is_fixed(program, tree.Name(step.name))):
            yield step.name


def held_thresholds(evaluator: EditEvaluator) -> Iterator[str]:
    """Yield the functions, and the lets of included files, that hold a threshold of its tests."""
    program, lets = evaluator.program, _free_lets(evaluator)
    holders: list[tree.Named] = [*program.file.functions()]
    holders += (let for let in lets.values() if include_at(program.source, let.span.start))
    exprs = [*evaluator.tests.values(), *(let.expr for let in lets.values())] if holders else []
    literals = [program.resolve(bound) for expr in exprs for *_, bound in bounds(program, expr)]
    for holder in holders:
        if any(holder.span.start <= each.span.start < holder.span.end for each in literals):
            yield holder.name


def _is_whole(value: tree.Value) -> bool:
    if is_clock(value):
        return False
    return value.is_integer() if isinstance(value, float) else value != date.max


def _plus(value: Any, steps: int) -> Any:
    if not steps:
        return value
    return value + (timedelta(steps) if isinstance(value, date) else steps)


def bounds(program: Program, expr: tree.Expr) -> Iterator[tuple[tree.Expr, bool, tree.Expr]]:
    """Yield each comparison's subject, side and threshold. `a > 0.8 * b` has the subject a / b."""
    for node in tree.walk(expr, bodies=False):
        match node:
            case tree.Compare():
                yield from (found[:3] for found in _ends(program, node))
            case tree.Call(function="any" | "all", operands=[tree.Comprehension() as loop]):
                yield from _loop_bounds(program, loop, node.function == "any")


def _ends(
    program: Program, node: tree.Compare
) -> Iterator[tuple[tree.Expr, bool, tree.Expr, bool]]:
    """Yield as `bounds` does, and also whether the test holds above the threshold."""
    for operator, a, b in zip(node.operators, node.operands, node.operands[1:], strict=False):
        low_side, above = operator in ("<=", ">"), operator[0] == ">"
        for subject, side, bound, up in ((a, low_side, b, above), (b, not low_side, a, not above)):
            if operator[0] not in "<>" or _is_fixed(program, subject):
                continue
            if _is_fixed(program, bound):
                yield subject, side, bound, up
            elif isinstance(bound, tree.Arithmetic) and bound.operators == ("*",):
                for factor, base in (bound.operands, bound.operands[::-1]):
                    if _is_fixed(program, factor) and not _is_fixed(program, base):
                        yield tree.Arithmetic((subject, base), ("/",)), side, factor, up


def _loop_bounds(
    program: Program, loop: tree.Comprehension, is_any: bool
) -> Iterator[tuple[tree.Expr, bool, tree.Expr]]:
    """`any(i.price > 5 ...)` is settled by its most extreme item, so the subject is a `max`."""
    tests = tree.conjuncts(loop.result) if is_any else (loop.result,)
    for test in (t for t in tests if isinstance(t, tree.Compare) and len(t.operators) == 1):
        others = (*loop.body[1:], *(other for other in tests if other is not test))
        for subject, side, bound, up in _ends(program, test):
            known = tree.IsMissing((subject,), negated=True)
            items = replace(loop, body=(subject, tree.And((*others, known)) if others else known))
            yield tree.Call((items,), "max" if up == is_any else "min"), side, bound


def _is_fixed(program: Program, expr: tree.Expr) -> bool:
    if isinstance(expr, tree.Name) and isinstance(let := program.definitions[expr.name], tree.Let):
        expr = let.expr
    return isinstance(expr, tree.Literal) and isinstance(expr.value, float | date | time)


def _free_lets(evaluator: EditEvaluator) -> dict[str, tree.Let]:
    """Return the lets that only the conditions of this decision's unlocked rules depend on."""
    program, name = evaluator.program, evaluator.name
    fixed = []
    for number, branch in enumerate(evaluator.table.branches):
        if evaluator.node.formula and number in evaluator.unlocked:
            continue
        fixed += [branch.result, *(extra.expr for extra in branch.extras)]
        fixed += filter(None, [branch.confidence_name])
        if isinstance(branch, tree.Rule) and number not in evaluator.unlocked:
            fixed.append(branch.condition)
    reads = [use.name for expr in fixed for use in tree.names_in(expr)]
    reads += [read for other in program.decisions if other != name for read in program.reads[other]]
    # A later decision is meant to follow this one, whatever that comes to be.
    taken = set(dependency_order({**program.reads, name: ()}, reads))
    steps = program.steps([name])
    return {s.name: s for s in steps if isinstance(s, tree.Let) and s.name not in taken}


def movable(evaluator: EditEvaluator, only: Collection[str] | None = None) -> list[Cut]:
    """Return each cut, and each set of equal ones as one. `only` names the rules to look in."""
    names = evaluator.table.names
    # Where rules must not overlap, the ends of two bands stay together.
    together = evaluator.node.strategy.exclusive or evaluator.objective.banded
    found = []
    for alike in cuts(evaluator):
        if only is not None:
            alike = [
                c for c in alike if isinstance(c.owners[0], int) and names[c.owners[0]] in only
            ]
        found += [joined(alike)] if len(alike) > 1 else []
        found += alike if len(alike) == 1 or not together else []
    return found


def neighbours(evaluator: EditEvaluator, cut: Cut) -> tuple[float, float]:
    """Return the nearest other cut-offs below and above, which a band's end must stay between."""
    if not evaluator.objective.banded:
        return -math.inf, math.inf
    program, encode = evaluator.program, evaluator.codebook.encode
    exprs = [*evaluator.tests.values(), *(let.expr for let in evaluator.lets)]
    own, reads = {*map(id, cut.literals)}, {use.name for use in tree.names_in(cut.subject)}
    others = []
    for expr in exprs:
        # In a sum, a rule that tests other things too is no band.
        names = {use.name for use in tree.names_in(expr) if not _is_fixed(program, use)}
        for subject, _, bound in (
            () if evaluator.node.strategy.adds and names - reads else bounds(program, expr)
        ):
            literal = program.resolve(bound)
            if (
                subject == cut.subject
                and isinstance(literal, tree.Literal)
                and id(literal) not in own
            ):
                others.append(
                    encode(evaluator.chunk.overrides.get(id(literal), literal.value)).real
                )
    old = encode(cut.literals[0].value).real
    below = max((value for value in others if value < old), default=-math.inf)
    return below, min((value for value in others if value > old), default=math.inf)
