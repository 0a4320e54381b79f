"""What `tune` gives: the edited ruleset, what changed, and the scores before and after."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

from ruleforge.analysis.structural_diff import Edit, edits_lines
from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    accuracy_change,
    cost_change,
    error_change,
    error_text,
    percent,
    quantity,
    quoted,
)
from ruleforge.language.includes import first_file
from ruleforge.language.spelling import counted, shorten, visible
from ruleforge.ruleset import Ruleset

_PARTS = {"all": "all {}", "fitted": "the {} fitted", "held_out": "the {} held out"}
_MOST_CLASSES = 12
_TITLES = {
    "recall": "Recall",
    "precision": "Precision",
    "flagged": "Flagged",
    "auc": "AUC",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "cost": "Cost",
    **ERROR_TITLES,
}
_SHARES = ("recall", "precision", "flagged", "accuracy")

Change = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Tuned:
    """`rules` is the edited ruleset. Print this for the changes, or take `to_dict()`."""

    rules: Ruleset
    _edits: Sequence[Edit]
    # By part of the rows, the figures before and after.
    _scores: Mapping[str, Mapping[str, Any]]
    _notes: Sequence[str]
    # Whether the positive class's figures come before accuracy.
    _leads: bool
    # The key of the figure that the edits were made for, if any were asked for.
    _goal: str | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "edits": [asdict(edit) for edit in self._edits],
            "scores": deepcopy(dict(self._scores)),
            "notes": list(self._notes),
            "text": first_file(self.rules._program.source).text,
        }

    def __repr__(self) -> str:
        parts = [edits_lines(self._edits) or ["Nothing changed."], [*self._notes, *self._lines()]]
        return "\n\n".join("\n".join(map(visible, lines)) for lines in parts)

    def _lines(self) -> Iterator[str]:
        for part, found in self._scores.items():
            rows = _PARTS[part].format(counted(found["rows"], "row"))
            if self._leads:
                yield f"On {rows}:"
                yield from _leading_lines(found)
                if (baseline := found.get("baseline_rmse")) is not None:
                    yield f"  Always giving the mean gets an RMSE of {quantity(baseline)}."
            else:
                yield _line("accuracy", found["accuracy"], f"Accuracy on {rows}")
                yield from _recall_lines(found["recall"])
                yield from (_line(key, found[key], "  AUC") for key in {"auc"} & found.keys())
            if "cost" in found:
                yield _line("cost", found["cost"], f"Cost on {rows}")
        yield from self._verdict()

    def _verdict(self) -> Iterator[str]:
        """Say so if the held-out rows do not tell the change in the goal from chance."""
        found = _single(self._scores.get("held_out", {}))
        key = "auc" if self._goal == "log_loss" and "log_loss" not in found else self._goal
        low, high = found.get(key or "", {}).get("interval", (0, 0))
        if key and low < high and low <= 0 <= high:
            name = _TITLES[key] if _TITLES[key].isupper() else _TITLES[key].lower()
            yield f"On the held-out rows, the change in {name} may be chance."


def _single(found: Mapping[str, Any]) -> dict[str, Change]:
    """Return the figures in the order of `_TITLES`, with the recall of the positive class alone."""
    own = [each for each in found.get("recall", ()) if each["value"] == found.get("positive")]
    figures = {**found, "recall": own[0] if own else None}
    return {key: figures[key] for key in _TITLES if figures.get(key)}


def _leading_lines(found: Mapping[str, Any]) -> Iterator[str]:
    for key, change in _single(found).items():
        title = f"Recall of {quoted(change['value'])}" if key == "recall" else _TITLES[key]
        if key != "cost":
            yield _line(key, change, f"  {title}")
    if len(recalls := found.get("recall", ())) > 2:
        yield from _recall_lines([r for r in recalls if r["value"] != found.get("positive")])
    for name, sides in found.get("outcomes", {}).items():
        rows = " -> ".join(percent(side["rows"] / found["rows"]) for side in sides.values())
        rates = " -> ".join(percent(side["positive_rate"]) for side in sides.values())
        positive = quoted(found["positive"])
        yield f"  {shorten(name)}: {rows} of the rows, of which {rates} are {positive}."


def _line(key: str, change: Change, title: str) -> str:
    old, new = change["old"], change["new"]
    unit, spec = (100, ".2f") if key in _SHARES else (1, ".3f")
    if old is None or new is None:
        sides = (
            "none" if n is None else f"{n * unit:{spec}}{'%' * (unit > 1)}" for n in (old, new)
        )
        return f"{title}: {' -> '.join(sides)}."
    if key in ERROR_TITLES:
        ends = [error_text(key, end, max(old, new), "+") for end in change.get("interval", ())]
        interval = f", 95% interval {' to '.join(ends)}" if len({*ends}) > 1 else ""
        return f"{title}: {error_change(key, old, new)}{interval}."
    if key in _SHARES:
        text = accuracy_change(old, new)
    else:
        text = (
            cost_change(old, new) if key == "cost" else f"{old:.3f} -> {new:.3f} ({new - old:+.3f})"
        )
    low, high = (end * unit for end in change.get("interval", (0, 0)))
    interval = f", 95% interval {low:+{spec}} to {high:+{spec}}" if low < high else ""
    return f"{title}: {text}{interval}."


def _recall_lines(recalls: Sequence[Change]) -> Iterator[str]:
    """Yield a line for each class or, if there are many, for those that fared worst."""
    if hidden := len(recalls[_MOST_CLASSES:]):
        recalls = sorted(recalls, key=lambda found: found["new"] - found["old"])[:_MOST_CLASSES]
    for found in recalls:
        change = accuracy_change(found["old"], found["new"])
        yield f"  Recall of {quoted(found['value'])}: {change}."
    if hidden:
        yield f"  --json has {counted(hidden, 'more class', 'more classes')}."
