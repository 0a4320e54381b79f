"""Learns one more rule for the rows that are still wrong, and finds its place among the others."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from ruleforge.engine.fields import CONVERTERS
from ruleforge.engine.table.encoding import Floats, Indexes
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import spell_value
from ruleforge.language.strategies import FIRST
from ruleforge.language.tree import Value
from ruleforge.learners.dataset import Codes, Dataset, Feature, Features, Target, Tests
from ruleforge.learners.encoding import encode_column
from ruleforge.learners.forge.description_length import Measure
from ruleforge.learners.forge.search import Search
from ruleforge.learners.identifiers import Identifier, identifier
from ruleforge.learners.model import Model, Rule, merge_tests, round_bounds
from ruleforge.learners.to_ruleset import conditions
from ruleforge.tuning.edit_evaluator import EditEvaluator, Objective, z_score
from ruleforge.tuning.monotone import Monotone
from ruleforge.tuning.patches import Proposal, add_rule

# Annealing steps for one rule. More find no better one.
_STEPS = 150
# A column offers about this many tests that are unlike each other.
_CUTS = 10


@dataclass(frozen=True)
class _Slot:
    """Where a rule would go: before the member at `place`, with a priority."""

    place: int
    priority: float


def usable_features(evaluator: EditEvaluator, names: list[str], others: list[str]) -> Features:
    """Encode what a new rule may test: the ruleset's own `names`, and `others` of the table."""
    chunk, frame, types = evaluator.chunk, evaluator.objective.frame, evaluator.program.scalar_types
    encoded = [encode_column(evaluator.column(name), name, types[name]) for name in names]
    encoded += [encode_column(frame[name], name, None) for name in others]
    truth = loss.classes if (loss := evaluator.objective.loss) else evaluator.truth
    labels = pd.factorize(truth, use_na_sentinel=False)[0].astype(np.int32)
    read = evaluator.program.input_names([evaluator.name])

    def is_identifier(feature: Feature, codes: Codes) -> bool:
        kind = identifier(feature, codes, labels, alone=len(encoded) == 1)
        # Numbers that the rules already test are meant, though they look like row numbers.
        return kind is not None and not (kind is Identifier.ROW_NUMBERS and feature.name in read)

    kept = [(f, codes) for f, codes in encoded if np.ptp(codes) and not is_identifier(f, codes)]
    codes = np.array([codes for _, codes in kept], np.int32).reshape(len(kept), chunk.size)
    return Features(tuple(feature for feature, _ in kept), codes)


def free_name(evaluator: EditEvaluator, used: Collection[str]) -> str:
    taken = {*used, *(member.name for member in evaluator.node.members)}
    return next(name for number in count(1) if (name := f"learned{number}") not in taken)


def extensions(
    evaluator: EditEvaluator, features: Features, name: str, monotone: Monotone | None
) -> Iterator[Proposal]:
    """Yield new rules that gain more than chance would, the best first."""
    found, objective = [], evaluator.objective
    for value in objective.results or _results(evaluator):
        gains = evaluator.gains(evaluator.codebook.encode(value), evaluator.rows)
        slots = _slots(evaluator, value)
        for slot in dict.fromkeys([slots[0], slots[-1]]):
            rows = np.flatnonzero(_takes(evaluator, slot) & (gains != 0))
            for worth, tests in _grown(objective, features, rows, gains, monotone, value):
                found.append((worth, tests, value))
            # With costs, the cheapest answer for all the rows that are left may be another one.
            # No search chose this rule, so one standard error will do.
            pooled = objective.pooled(gains[rows], rows)
            if objective.prices and slot == slots[0] and z_score(pooled) > 1:
                found.append((gains[rows].sum() - _price(features, (), pooled), (), value))
    for _, tests, value in sorted(dict.fromkeys(found), key=lambda option: -option[0]):
        slots = _slots(evaluator, value)
        slot = _best_slot(evaluator, slots, features.covered(tests), value) if tests else slots[0]
        yield _proposal(evaluator, features, name, slot, tests, value)


def additions(
    evaluator: EditEvaluator,
    features: Features,
    name: str,
    monotone: Monotone | None,
    amounts: Collection[float],
) -> Iterator[Proposal]:
    """Yield new rules for a sum, each with one of `amounts`, that gain more than chance would."""
    found, members = [], evaluator.node.members
    for amount in amounts:
        gains = evaluator.gains(evaluator.values + amount, evaluator.rows)
        grown = _grown(
            evaluator.objective, features, np.flatnonzero(gains), gains, monotone, amount
        )
        found += [(worth, tests, amount) for worth, tests in grown]
    slot = _Slot(len(members), min((member.priority for member in members), default=0.0))
    for _, tests, amount in sorted(found, key=lambda option: -option[0]):
        yield _proposal(evaluator, features, name, slot, tests, amount)


def _proposal(
    evaluator: EditEvaluator, features: Features, name: str, slot: _Slot, tests: Tests, value: Value
) -> Proposal:
    rank = f" (priority {spell_value(slot.priority)})" if slot.priority else ""
    test = print_expression(conditions(features, [tests])[0]) if tests else "true"
    rule = f"rule {name}{rank}: if {test} then {spell_value(value)}"
    return Proposal(
        f"add `{rule}`", [add_rule(evaluator.program, evaluator.node, slot.place, rule)]
    )


def _results(evaluator: EditEvaluator) -> list[Value]:
    """The labels of the rows that are wrong, if the decision may give them."""
    truth, declared = evaluator.truth, evaluator.table.declared
    wrong = np.unique(truth[(evaluator.values != truth) & evaluator.objective.fitting])
    wrong = wrong[np.isfinite(wrong) & (np.isin(wrong, declared) | (not evaluator.node.values))]
    return [*map(CONVERTERS[evaluator.type], evaluator.codebook.decode(wrong, evaluator.type))]


def _slots(evaluator: EditEvaluator, value: Value) -> list[_Slot]:
    """Return a new rule's places, lowest rank first. None outranks a locked rule that differs."""
    members, result = evaluator.node.members, tree.Literal(value)
    guarded = [
        (place, member.priority)
        for place, member in enumerate(members)
        if any(branch.result != result for branch in _locked(member))
    ]
    priorities = [member.priority for member in members] or [0.0]
    if evaluator.node.strategy is FIRST:
        priority = min([0.0, *(level for _, level in guarded)])
        highest = max((place + 1 for place, level in guarded if level == priority), default=0)
        return [_Slot(place, priority) for place in range(len(members), highest - 1, -1)]
    # Elsewhere order settles little, so the rule gets a priority of its own.
    ceiling = min((level for _, level in guarded), default=math.inf)
    levels = [min(priorities) - 1, max(priorities) + 1]
    return [_Slot(len(members), level) for level in levels if level < ceiling]


def _locked(member: tree.Rule | tree.Group) -> list[tree.Branch]:
    branches = [b for _, b in member.branches()] if isinstance(member, tree.Group) else [member]
    return [branch for branch in branches if member.has("locked") or branch.has("locked")]


def _takes(evaluator: EditEvaluator, slot: _Slot) -> np.ndarray:
    """The rows that a rule in the slot would decide, where it fires."""
    places = {id(member): place for place, member in enumerate(evaluator.node.members)}
    members = (group or branch for group, branch in evaluator.node.branches())
    yields = [
        id(m) not in places or (-m.priority, places[id(m)]) >= (-slot.priority, slot.place)
        for m in members
    ]
    return np.array([*yields, True])[evaluator.branches]


def _grown(
    objective: Objective,
    features: Features,
    rows: Indexes,
    all_gains: Floats,
    monotone: Monotone | None,
    result: Value,
) -> Iterator[tuple[float, Tests]]:
    """Yield a rule from forge's search, after its worth. A row is positive if it would gain."""
    gains, seed = all_gains[rows], objective.seed
    if (gains > 0).sum() < 2 or not features:
        return
    labels, weights = (gains > 0).astype(np.int32), np.abs(gains) / np.abs(gains[gains > 0]).mean()
    data = Dataset(features.take(rows), Target((False, True), labels, weights))
    measure, nothing = Measure(data, penalty=1), Model((), Rule((), 0))
    search = Search(data, most_rules=1, least_steps=_STEPS)
    for rule in search.improve(nothing, measure.prices(measure(nothing)), [seed]).rules:
        tests = merge_tests(rule.tests)
        tests = monotone.oriented(features, tests, result) if monotone else tests
        covered = data.features.covered(tests)
        price = _price(features, tests, objective.pooled(gains[covered], rows[covered]))
        if tests and (worth := gains[covered].sum() - price) > 0:
            yield worth, round_bounds(data.features, tests)


def _price(features: Features, tests: Tests, gains: Floats) -> float:
    """The gain that chance alone gives the best of all rules with that many tests."""
    ranges = sum(
        isinstance(codes, range) and 0 < codes.start < codes.stop < features[feature].size
        for feature, codes, _ in tests
    )
    choices = (len(tests) + ranges) * math.log(max(len(features), _CUTS)) + math.log(_CUTS)
    return math.sqrt(2 * choices * float(np.square(gains).sum()))


def _best_slot(evaluator: EditEvaluator, slots: list[_Slot], rows: Indexes, value: Value) -> _Slot:
    """Return the slot where a rule that covers `rows` gains most. Ties go to the lowest."""
    gains = evaluator.gains(evaluator.codebook.encode(value), rows)
    return max(slots, key=lambda slot: round(gains[_takes(evaluator, slot)[rows]].sum(), 6))
