"""A score, laid out for reading."""

from ruleforge.cli.terminal import amount, columns, percent
from ruleforge.data.costs import Costs
from ruleforge.language.spelling import counted, shorten, spell_name, spell_value
from ruleforge.tuning.scoring import Score, class_name

# With more classes the matrix is too wide to read, and its largest errors are listed.
_MOST_COLUMNS = 12
_MOST_LISTED = 20


def accuracy_text(score: Score) -> str:
    majority = score.majority
    return (
        f"{percent(score.accuracy)} ({score.right:,} of {counted(score.rows, 'row')}); "
        f"always saying {shorten(spell_value(majority.value))} gets "
        f"{percent(majority.rows / score.rows)}"
    )


def cost_text(score: Score, costs: Costs) -> str:
    value, least = score.cheapest(costs)
    return (
        f"{amount(score.cost(costs))} a record; "
        f"always saying {shorten(spell_value(value))} costs {amount(least)}"
    )


def score_text(score: Score, costs: Costs | None) -> str:
    classes = [
        [_name(s.value), f"{s.rows:,}", percent(s.precision), percent(s.recall)]
        for s in score.by_class
    ]
    rules = [
        [name, f"{covers:,}", f"{errors:,}", percent(1 - errors / covers if covers else None)]
        for name, (covers, errors) in score.rules.items()
    ]
    parts = [
        f"Accuracy of {spell_name(score.decision)}: {accuracy_text(score)}."
        + ("" if costs is None else f"\nCost: {cost_text(score, costs)}."),
        _confusion(score),
        columns([["Class", "Rows", "Precision", "Recall"], *classes]),
        columns([["Rule", "Covers", "Errors", "Right"], *rules]),
    ]
    return "\n\n".join(parts)


def _confusion(score: Score) -> str:
    decided = score.decided
    if len(score.classes) <= _MOST_COLUMNS:
        rows = [
            [_name(label), *(f"{score.pairs[label, value]:,}" for value in decided)]
            for label in score.classes
        ]
        return columns([["Label \\ decided", *map(_name, decided)], *rows])
    errors = [(pair, rows) for pair, rows in score.pairs.most_common() if pair[0] != pair[1]]
    listed = [[*map(_name, pair), f"{rows:,}"] for pair, rows in errors[:_MOST_LISTED]]
    table = columns([["Label", "Decided", "Rows"], *listed], left=2)
    return f"The commonest errors (--json has the whole confusion matrix):\n{table}"


def _name(value: object) -> str:
    return shorten(class_name(value), 40)
