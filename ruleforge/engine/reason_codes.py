"""Reason codes: the characteristics that add most to a `sum` of points.

A characteristic is all the rules that read the same inputs, or that give the same `reason`. It is
measured from the fewest points that it can give, as in the "points below maximum" method.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ruleforge.engine.reference import evaluate
from ruleforge.engine.solver.variables import Variable, bits
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, spell_name
from ruleforge.language.types import ListType, Type, is_number, type_of

# Totals are rounded to this, which removes the error of adding floats.
DECIMALS = 9
# Finding the range of a characteristic takes time in the square of its rules.
_MOST_MEASURED = 200


@dataclass(frozen=True)
class Characteristic:
    reason: str
    # The places of its rules among the decision's branches.
    branches: list[int]
    # The fewest and the most points that they can give. A written reason is measured from 0.
    least: float = 0.0
    most: float = 0.0


def scored_by(program: Program, targets: Sequence[str]) -> tree.Decision:
    """Return the one `sum` among the targets or, failing that, among the decisions they read."""
    steps = program.steps(targets)
    sums = [step for step in steps if isinstance(step, tree.Decision) and step.strategy.adds]
    chosen = [decision for decision in sums if decision.name in targets] or sums
    if not chosen:
        raise UsageError(
            "reasons are the rules of a `sum`, such as a scorecard's points, and there is none "
            "here; the rule that decided a row is in its column NAME_rule"
        )
    if len(chosen) > 1:
        names = listing([spell_name(decision.name) for decision in chosen], "or")
        raise UsageError(f"name the decision to give reasons for: {names}")
    return chosen[0]


def characteristics(program: Program, decision: tree.Decision) -> list[Characteristic]:
    """Return the characteristics of a `sum` in file order. Base points belong to none."""
    branches = [branch for _, branch in decision.branches()]
    places: dict[str | frozenset[str], list[int]] = {}
    for place, branch in enumerate(branches):
        if key := _written_reason(branch) or frozenset(_names(branch)):
            places.setdefault(key, []).append(place)
    # Groups and priorities can silence a rule, so then its points cannot be counted on.
    levels = {m.priority if isinstance(m, tree.Rule) else None for m in decision.members}
    is_measured = len(levels) == 1 and None not in levels and len(branches) <= _MOST_MEASURED
    # A slope has no fewest points, and reasons that are measured in two ways cannot be ranked.
    is_measured = is_measured and not any(tree.names_in(branch.result) for branch in branches)
    found = []
    for key, own in places.items():
        if isinstance(key, str):
            found.append(Characteristic(key, own))
            continue
        rules = [branches[place] for place in own]
        totals = [*_totals(program, rules)] if is_measured else [0.0]
        found.append(Characteristic(listing(_names(rules[0])), own, min(totals), max(totals)))
    return found


def reasons_of(
    program: Program, decision: tree.Decision, added: Mapping[str, Any]
) -> list[tuple[str, float]]:
    """Return one record's reasons and their points, most first. `added` has its rules' results."""
    amounts = [added.get(tree.full_name(*pair), 0.0) for pair in decision.branches()]
    found = [
        (each.reason, round(sum(amounts[place] for place in each.branches) - each.least, DECIMALS))
        for each in characteristics(program, decision)
        if all(amounts[place] is not None for place in each.branches)
    ]
    return sorted((pair for pair in found if pair[1] > 0), key=lambda pair: -pair[1])


def _written_reason(branch: tree.Branch) -> str | None:
    for extra in branch.extras:
        match extra:
            case tree.Extra(name="reason", expr=tree.Literal(value=str(text))):
                return text
    return None


def _names(branch: tree.Branch) -> list[str]:
    """Return what a rule tests, and then what its points are computed from."""
    parts = (branch.condition, branch.result) if isinstance(branch, tree.Rule) else ()
    return [*dict.fromkeys(use.name for part in parts for use in tree.names_in(part))]


def _totals(program: Program, branches: Sequence[tree.Branch]) -> Iterator[float]:
    """Yield totals of the rules' literal points, among which are the least and the greatest."""
    rules = [
        (branch.condition, branch.result.value)
        for branch in branches
        if isinstance(branch, tree.Rule) and isinstance(branch.result, tree.Literal)
        if is_number(branch.result.value)
    ]
    name, *others = _names(branches[0])
    if others or isinstance(program.types[name], ListType):  # Taken to be independent.
        yield from (sum(end(points, 0.0) for _, points in rules) for end in (min, max))
        return
    for value in _probes(program.scalar_types[name], [condition for condition, _ in rules]):
        yield sum(points for condition, points in rules if evaluate(condition, {name: value}))


def _probes(kind: Type, conditions: Sequence[tree.Expr]) -> list[Any]:
    """Return a value from each stretch into which the conditions' literals cut a type."""
    nodes = [node for condition in conditions for node in tree.walk(condition)]
    nodes += [item for node in nodes if isinstance(node, tree.ListOf) for item in node.items]
    values = (node.value for node in nodes if isinstance(node, tree.Literal))
    variable = Variable(0, kind, literals={v for v in values if type_of(v) is kind})
    return [variable.value_in(cell) for cell in bits(variable.domain & ~1)]
