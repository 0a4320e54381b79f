"""Replaces the counts and confidences of rules learned from a sample by the whole table's."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ruleforge.data.checksum import with_checksum
from ruleforge.data.costs import Costs, among
from ruleforge.engine.table.coverage import Coverage
from ruleforge.evaluation.metrics import Score
from ruleforge.evaluation.population import Population
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from ruleforge.language.spelling import visible
from ruleforge.learners.goals import positive_label
from ruleforge.learners.model import laplace
from ruleforge.learners.monotone import in_order
from ruleforge.learners.registry import Learned, Plan
from ruleforge.ruleset import Ruleset, from_printed

# By decision, rule and attribute.
Numbers = Mapping[str, Mapping[str, Mapping[str, float]]]


def recount(
    learned: Learned, plan: Plan, target: str, whole: Population, positive: Any
) -> tuple[Learned, Score]:
    """Return the rules with new attributes and a note in their header, and their score."""
    rules = learned.rules
    score, coverage = whole.measure(rules, target, positive, rules.decisions, plan.task)
    decision = rules._program.decisions[target]
    weighs = {tree.full_name(*pair): tree.weighs(decision, *pair) for pair in decision.branches()}
    measured = "The counts and confidences were measured on the whole table."
    if votes := {r: c for r, c in _confidences(learned, plan, score).items() if weighs[r]}:
        # These confidences change decisions, so new ones must prove themselves.
        tried = _with_numbers(rules, {target: {r: {"confidence": c} for r, c in votes.items()}})
        again = whole.measure(tried, target, positive, rules.decisions, plan.task)
        if _loss(again[0], plan.costs) <= _loss(score, plan.costs):
            rules, (score, coverage) = tried, again
        else:
            measured = (
                "The counts were measured on the whole table. The confidences that vote are the "
                "sample's, which did better there."
            )
    numbers = {name: {r: _counts(c) for r, c in each.items()} for name, each in coverage.items()}
    if not learned.committee.members:
        measured = "The counts were measured on the whole table."
    for rule, confidence in _confidences(learned, plan, score).items():
        if not weighs[rule]:
            numbers[target][rule]["confidence"] = confidence
            score.totals.tallies.clear()  # They rank the rows by the old confidences.
    if plan.options.alert_rate is not None:
        measured += f" The rules flag {100 * (score.flagged or 0):.3g}% of it."
    note = f"Learned from {whole.sampling}. {measured}"
    rules = with_comments(_with_numbers(rules, numbers), textwrap.wrap(visible(note), 98))
    return replace(learned, rules=rules, notes=(*learned.notes, note)), score


def with_comments(rules: Ruleset, comments: Iterable[str]) -> Ruleset:
    """Return learned rules with more lines at the end of their opening comments."""
    lines = str(rules).split("\n")
    end = next(place for place, line in enumerate(lines) if not line.startswith("#"))
    lines[end:end] = (f"# {visible(line)}" for line in comments)
    return from_printed(with_checksum("\n".join(lines)))


def _counts(coverage: Coverage) -> dict[str, float]:
    return {name: float(count) for name, count in coverage._asdict().items()}


def _loss(score: Score, costs: Costs) -> float:
    return score.cost(among(costs, score.classes)) if costs else 1 - score.accuracy


def _confidences(learned: Learned, plan: Plan, score: Score) -> dict[str, float]:
    """Return each rule's Laplace estimate, with weights scaled to a mean of 1.

    A scorecard has none, since it computes them. Alerts and monotone rules keep theirs in order.
    """
    if not learned.committee.members:
        return {}
    covers, errors = np.array([*score.rules.values()], float).T * score.rows / score.weight
    options, model = plan.options, learned.committee.members[0].model
    if options.alert_rate is None and not options.monotone:
        rules = zip(score.rules, covers.tolist(), errors.tolist(), strict=True)
        return {name: laplace(rows - wrong, rows) for name, rows, wrong in rules if rows}
    positive = positive_label(learned.data, options)
    flags = [rule.label == positive for rule in (*model.rules, model.default)]
    chances = (np.where(flags, covers - errors, errors) + 1) / (covers + 2)
    model = in_order(model, positive, chances, covers + 1, 3 if options.alert_rate is None else 4)
    confidences = (rule.confidence for rule in (*model.rules, model.default))
    return dict(zip(score.rules, confidences, strict=True))


def _with_numbers(rules: Ruleset, numbers: Numbers) -> Ruleset:
    """Return the rules with new values for those of the attributes that they have."""

    def edited(node: Any, own: Mapping[str, Mapping[str, float]], group: Any = None) -> Any:
        if isinstance(node, tree.Block):
            inner = node if isinstance(node, tree.Group) else None
            members = tuple(edited(member, own, inner) for member in node.members)
            otherwise = node.otherwise and edited(node.otherwise, own, inner)
            return replace(node, members=members, otherwise=otherwise)
        new = own.get(tree.full_name(group, node), {})
        attributes = (replace(a, value=new.get(a.name, a.value)) for a in node.attributes)
        return replace(node, attributes=tuple(attributes))

    file = rules._program.file
    declarations = (
        edited(node, numbers.get(node.name, {})) if isinstance(node, tree.Decision) else node
        for node in file.declarations
    )
    return from_printed(print_file(replace(file, declarations=tuple(declarations))))
