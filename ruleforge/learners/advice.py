"""Says where learned rules fall short of what was asked, and which options would help."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Floats
from ruleforge.language.spelling import listing, shorten, spell_value
from ruleforge.language.tree import Value
from ruleforge.learners.dataset import Dataset
from ruleforge.learners.goals import positive_label
from ruleforge.learners.model import Ensemble, Model, predict
from ruleforge.learners.options import METHOD, Options

# The share of the alert rate by which the rules may miss it without a note.
_NEAR = 0.1
_LOW_RECALL = 0.1
# With fewer positive rows, a short list of alert rules mostly fits chance.
_FEW_POSITIVES = 150
# A longer cost matrix is not worth printing.
_MOST_COSTS = 60

Prices = Mapping[tuple[Value, Value], float]


@dataclass(frozen=True)
class Advice:
    notes: tuple[str, ...] = ()
    # The classes that no rule or `otherwise` gives.
    unruled: tuple[Value, ...] = ()
    # Ways to learn again that would help, each as keywords of `ruleforge.learn`.
    remedies: tuple[Mapping[str, Any], ...] = ()


def advise(
    method: str, options: Options, costs: Prices, data: Dataset, committee: Ensemble
) -> Advice:
    """Return advice on any class without a rule, a missed alert rate, or an idle option."""
    models = [member.model for member in committee.members]
    given = {rule.label for model in models for rule in (*model.rules, model.default)}
    unruled = [label for label in range(len(data.classes)) if label not in given]
    notes = _goal_notes(options, data, models[0])
    if not unruled:
        return Advice(notes)
    rows = np.bincount(data.target.labels, data.target.expansion, len(data.classes)).astype(float)
    full = sum(len(model.rules) for model in models) == options.max_rules
    names = listing([shorten(spell_value(data.classes[label])) for label in unruled], "or")
    they, them = ("it is", "it") if len(unruled) == 1 else ("together they are", "one of them")
    share = f"{they} {_percent(rows[unruled].sum() / len(data))} of the rows"
    remedies: list[dict[str, Any]] = []
    if not data.features:
        cause = "there is no input that a rule could test."
    elif options.alert_rate is not None:
        cause = (
            f"no condition was found that flags about {_percent(options.alert_rate)} of the rows. "
            "Raise alert_rate, or rank the rows with the scorecard method."
        )
        remedies = [{"method": "scorecard", "positive": options.positive}]
    elif full:
        cause = f"max_rules={options.max_rules} leaves no room for one. Raise it."
        more = 2 * len(data.classes) + len(models[0].rules)
        remedies = [{"method": method, "max_rules": more, "costs": _nested(costs) or None}]
    elif method == "oner" and len(data.classes) > 2:
        cause = f"{share}, and oner tests only one column. Try the {METHOD} method."
        remedies = [{"method": METHOD, "costs": _nested(costs) or None}]
    else:
        better = "the cheaper answer" if data.target.costs else "the likelier class"
        cure, remedies = _cure(method, options, costs, data, rows, unruled)
        cause = f"{share}, and no condition was found that reliably makes {them} {better}. {cure}"
    classes = tuple(data.classes[label] for label in unruled)
    return Advice((*notes, f"No rule gives {names}: {cause}"), classes, tuple(remedies))


def advise_on_cut_off(recall: float, options: Options, data: Dataset) -> Advice:
    """Return advice on a scorecard whose cut-off nobody chose, and which catches little."""
    if options.alert_rate is not None or data.target.costs or recall >= _LOW_RECALL:
        return Advice()
    rate, positive = _fitting_rate(options, data), data.classes[positive_label(data, options)]
    name = shorten(spell_value(positive))
    catch = f"catches only {_percent(recall)} of {name}" if recall else f"catches no row of {name}"
    note = (
        f"At even odds the cut-off {catch}. To flag the riskiest rows, lower it, or give costs or "
        f"an alert rate such as {rate:g}."
    )
    remedy = {"method": "scorecard", "alert_rate": rate, "positive": options.positive}
    return Advice((note,), (), (remedy,))


def _fitting_rate(options: Options, data: Dataset) -> float:
    """Return the positive class's share of the rows, to one digit."""
    share = data.target.share(data.target.labels == positive_label(data, options))
    return min(max(float(f"{share:.1g}"), 0.001), 0.5)


def _cure(
    method: str, options: Options, costs: Prices, data: Dataset, rows: Floats, unruled: list[int]
) -> tuple[str, list[dict[str, Any]]]:
    """Return what to do about classes that are nowhere the best answer, in words and keywords."""
    classes = data.classes
    if len(classes) == 2:
        rate = _fitting_rate(options, data)
        text = (
            f"To flag the likeliest rows, use {METHOD} with alert_rate={rate:g}. "
            "To rank them all too, use the scorecard method."
        )
        goal = {"alert_rate": rate, "positive": options.positive}
        return text, [goal, {"method": "scorecard", **goal}]
    text = "Give costs that make a miss dearer than a false alarm."
    if len(costs) + len(unruled) * (len(classes) - 1) > _MOST_COSTS:
        return text, []
    matrix = _nested(costs)
    for label in unruled:
        # This gives the class as much weight in all as the heaviest has.
        factor, truth = max(data.target.totals.max() / data.target.totals[label], 2), classes[label]
        matrix[truth] = {
            other: float(f"{factor * costs.get((truth, other), 1):.2g}")
            for other in classes
            if other != truth
        }
    return text, [{"method": method, "costs": matrix}]


def _nested(costs: Prices) -> dict[Value, dict[Value, float]]:
    matrix: dict[Value, dict[Value, float]] = {}
    for (truth, predicted), amount in costs.items():
        matrix.setdefault(truth, {})[predicted] = amount
    return matrix


def _goal_notes(options: Options, data: Dataset, model: Model) -> tuple[str, ...]:
    rate = options.alert_rate
    if rate is None:
        if options.positive is None or options.monotone:
            return ()
        return ("Naming the positive class changed no rule. To favour it, give an alert rate.",)
    notes = ["The costs changed no rule: the alert rate settles how many rows are flagged."]
    notes = notes if data.target.costs else []
    if (
        positives := int((data.target.labels == positive_label(data, options)).sum())
    ) < _FEW_POSITIVES:
        notes.append(
            f"With only {positives} positive rows, these rules may fit chance. Check them on "
            "held-out rows, and try the scorecard method."
        )
    flagged = data.target.share(predict(data, model, 0) != model.default.label)
    if flagged and abs(flagged - rate) > max(_NEAR * rate, 1 / len(data)) + 1e-12:
        share, wanted = _percent(flagged), _percent(rate)
        notes.append(f"The rules flag {share} of these rows: none were found nearer to {wanted}.")
    return tuple(notes)


def _percent(share: float) -> str:
    """Return a share with one decimal, or with two significant digits if it is below 1%."""
    return f"{share:.1%}" if share >= 0.01 else f"{float(f'{100 * share:.2g}'):g}%"
