"""What `diff` gives: the edits between two rulesets and what they do, as data and as text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ruleforge.analysis.semantic_diff import Answer, Change, compare
from ruleforge.analysis.structural_diff import Edit, edits, edits_lines
from ruleforge.engine.outcome import jsonable
from ruleforge.engine.reasons import show
from ruleforge.errors import UsageError
from ruleforge.evaluation.changes import change_lines
from ruleforge.evaluation.text_tables import (
    ERROR_TITLES,
    amount,
    columns,
    error_text,
    percent,
    quantity,
    quoted,
)
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.spelling import counted, listing, shorten, spell_name, suggest, visible
from ruleforge.ruleset import Ruleset

_MOST_SHOWN = 30
# The flips of a number with more values than this are summarised, as those of a sum are.
_MOST_VALUES = 12
# A number with more digits than a person would write is rounded.
_WRITTEN_DIGITS = 12


@dataclass(frozen=True, repr=False)
class Difference:
    """How two rulesets differ. Print it, or take `to_dict()`."""

    _edits: list[Edit]
    _changes: list[Change]
    _undecided: list[str]
    # The decisions that only one of the two has.
    _unshared: list[str]
    # The decisions by `sum`, whose value no one rule gives.
    _sums: frozenset[str]
    # By decision, what the rows of a table showed.
    _data: Mapping[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def equivalent(self) -> bool | None:
        """Whether every record gets the same values and extras. None if that is not known."""
        flipped = any(found["flipped"] for found in self._data.values())
        if self._changes or self._unshared or flipped:
            return False
        return None if self._undecided else True

    def to_dict(self) -> dict[str, Any]:
        found = {
            "equivalent": self.equivalent,
            "edits": [asdict(edit) for edit in self._edits],
            "changes": [asdict(change) for change in self._changes],
            "undecided": list(self._undecided),
        }
        data = {"data": dict(self._data)} if self._data else {}
        return dict(jsonable(found | data))

    def __repr__(self) -> str:
        parts = [edits_lines(self._edits) or ["No rule was edited."], self._behaviour_lines()]
        for name in sorted(self._data, key=self._place):
            found = self._data[name]
            parts.append(_data_lines(name, found, self._summary(name, found)))
        return "\n\n".join("\n".join(map(visible, lines)) for lines in parts)

    def _place(self, name: str) -> tuple[bool, bool]:
        """Decisions with labels come first, and sums last."""
        return "labelled" not in self._data.get(name, ()), name in self._sums

    def _summary(self, name: str, found: Mapping[str, Any]) -> list[str]:
        """Return the lines that stand for the flips of a many-valued number, or else none."""
        values = [flip[side]["value"] for flip in found["flips"] for side in ("old", "new")]
        if not values or "movement" not in found:
            return []
        is_few = {*values} != {None} and (len({*values}) <= _MOST_VALUES or "fixed" in found)
        if name not in self._sums and is_few:
            return []
        own = (e for e in self._edits if e.decision == name and e.change != "measured")
        edited = [shorten(f"{edit.kind} {edit.name}", 40) for edit in own]
        named = [f"Edited in {spell_name(name)}: {listing(edited, most=6)}."] if edited else []
        return [*_movement_lines(found["movement"]), *named]

    def _behaviour_lines(self) -> list[str]:
        changes, lines = sorted(self._changes, key=lambda c: self._place(c.decision)), []
        if self.equivalent:
            lines.append("The files are equivalent: every record gets the same values and extras.")
        lines += [f"Only one of the files decides {spell_name(name)}." for name in self._unshared]
        if changes:
            lines.append(f"{counted(len(changes), 'kind')} of change, each with an example:")
        for change in changes[:_MOST_SHOWN]:
            lines += _change_lines(change, change.decision in self._sums)
        if changes[_MOST_SHOWN:]:
            lines.append(f"  and {len(changes) - _MOST_SHOWN:,} more, which --json lists")
        return lines + [f"{text[0].upper()}{text[1:]}." for text in self._undecided]


def shared_decisions(old: Ruleset, new: Ruleset, decision: str | None) -> list[str]:
    shared = [name for name in new.decisions if name in old.decisions]
    if decision is not None and decision not in shared:
        message = f"the rulesets do not both have a decision named {spell_name(str(decision))}"
        raise UsageError(f"{message}; {suggest(str(decision), shared)}".rstrip("; "))
    return shared if decision is None else [decision]


@collector_paused()
def difference(
    old: Ruleset,
    new: Ruleset,
    decision: str | None,
    seconds: float | None,
    data: Mapping[str, dict[str, Any]],
) -> Difference:
    names = shared_decisions(old, new, decision)
    unshared = [name for name in (*old.decisions, *new.decisions) if name not in names]
    found = edits(old._program, new._program)
    if decision is not None:
        found, unshared = [edit for edit in found if edit.decision in (None, decision)], []
    sums = frozenset(
        name
        for name in names
        if all(side._program.decisions[name].strategy.adds for side in (old, new))
    )
    return Difference(found, *compare(old, new, names, seconds), unshared, sums, data)


def _rounded(value: Any, other: Any = None) -> str:
    """Format a value. A computed number is rounded, but not so far that it looks like `other`."""

    def to(number: Any, places: int) -> Any:
        if not isinstance(number, float) or number == float(f"{number:.{_WRITTEN_DIGITS}g}"):
            return number
        return round(number, places) if abs(number) >= 1 else float(f"{number:.{places}g}")

    apart = (n for n in range(3, 18) if value == other or to(value, n) != to(other, n))
    return show(to(value, next(apart, 17)))


def _movement_lines(movement: Mapping[str, Any]) -> Iterator[str]:
    """Yield how many rows rise and how many fall, and by how much."""
    for verb in ("rises", "falls"):
        if total := movement[verb]["rows"]:
            least, most, mean = (_rounded(movement[verb][k]) for k in ("least", "most", "mean"))
            size = least if least == most else f"{least} to {most}, and {mean} on average"
            yield f"It {verb} in {counted(total, 'row')}, by {size}."
    if rest := movement["one_missing"]:
        yield f"In {counted(rest, 'row')}, one of the files gives it no value."


def _change_lines(change: Change, is_sum: bool) -> Iterator[str]:
    def told(answer: Answer, other: Answer) -> str:
        if answer.error is not None:
            return f"an error ({answer.error})"
        extras = (
            f"{spell_name(name)} = {_rounded(value, other.extras.get(name))}"
            for name, value in answer.extras.items()
        )
        shown = f" with {', '.join(extras)}" if change.kind == "extras" and answer.extras else ""
        rule = f" by {answer.rule}" if answer.rule and not is_sum else ""
        return _rounded(answer.value, other.value) + shown + rule

    old, new = change.old, change.new
    yield f"  {spell_name(change.decision)}: {told(old, new)} -> {told(new, old)}"
    yield f"    {json.dumps(change.example, ensure_ascii=False)}"


def _data_lines(name: str, found: Mapping[str, Any], summary: Sequence[str]) -> list[str]:
    rows, flips = found["rows"], found["flips"]
    share = f" ({percent(found['flipped'] / rows)})" if rows else ""
    verb = "changes" if summary else "flips"
    title = f"{spell_name(name)} {verb} in {found['flipped']:,} of {counted(rows, 'row')}{share}"
    if "fixed" in found:
        title += f": {found['fixed']:,} fixed, {found['broken']:,} broken"
    elif found.get("flipped_positive_rate") is not None:
        own, overall = (percent(found[key]) for key in ("flipped_positive_rate", "positive_rate"))
        title += f". Of those {own} are {quoted(found['positive'])}, against {overall} of all"
    lines = [f"{title}.", *summary]
    if intervals := found.get("intervals"):
        figures = {key: [*found[key].values()] for key in intervals}
        leading = found["positive"] if found["rare"] else None
        lines += change_lines(figures, intervals, leading, found["low_first"])
    if found.get("baseline_rmse") is not None:
        rmse, mae = (quantity(found[f"baseline_{key}"]) for key in ("rmse", "mae"))
        lines.append(f"Always giving the mean gets an RMSE of {rmse}, and an MAE of {mae}.")
    lines += found.get("notes", ())
    if found["refused"]:
        lines.append(f"Both files refuse {counted(found['refused'], 'row')}; `run` says why.")
    if flips and not summary:
        lines += _flips_table(found).split("\n")
    if flips[_MOST_SHOWN:] and not summary:
        lines.append(f"and {len(flips) - _MOST_SHOWN:,} more, which --json lists")
    if flips and "outcomes" in found:
        lines += ["", *_outcomes_table(found).split("\n")]
    if found.get("by") and (flips or intervals):
        lines += ["", *_groups_table(found).split("\n")]
    return lines


def _rate_title(found: Mapping[str, Any]) -> str:
    return f"Rate of {shorten(show(found['positive']), 40)}"


def _flips_table(found: Mapping[str, Any]) -> str:
    flips = found["flips"][:_MOST_SHOWN]
    keys = [key for key in ("rows", "fixed", "broken") if key in flips[0]]
    rated = [_rate_title(found)] if "positive_rate" in flips[0] else []
    lines = [["From", "By", "To", "By", *map(str.capitalize, keys), *rated, "First row"]]
    for flip in flips:
        sides = flip["old"], flip["new"]
        old, new = (
            (shorten(_rounded(side["value"], other["value"]), 40), side["rule"] or "-")
            for side, other in (sides, sides[::-1])
        )
        figures = [
            *(f"{flip[k]:,}" for k in keys),
            *(percent(flip["positive_rate"]) for _ in rated),
        ]
        lines.append([*old, *new, *figures, str(flip["first_row"])])
    return columns(lines, left=4)


def _outcomes_table(found: Mapping[str, Any]) -> str:
    lines, (old, new) = [["Outcome", "Rows", _rate_title(found)]], found["outcomes"].values()
    for value in new | old:
        sides = [side.get(value, {"rows": 0, "positive_rate": None}) for side in (old, new)]
        rows = " -> ".join(f"{side['rows']:,}" for side in sides)
        rates = " -> ".join(percent(side["positive_rate"]) for side in sides)
        lines.append([shorten(value, 40), rows, rates])
    return columns(lines)


def _groups_table(found: Mapping[str, Any]) -> str:
    main = ("recall", "precision") if found.get("rare") else ("accuracy",)
    keys = [key for key in (*main, "cost", "auc", *ERROR_TITLES) if key in found]

    def shown(key: str, figure: float | None) -> str:
        if key in ERROR_TITLES:
            return error_text(key, figure)
        if figure is None or key not in ("cost", "auc"):
            return percent(figure)
        return amount(1 - figure if key == "auc" and found["low_first"] else figure)

    rated = [f"{_rate_title(found)} in those"] if "outcomes" in found else []
    titles = ({"auc": "AUC", **ERROR_TITLES}.get(key, key.capitalize()) for key in keys)
    lines = [[shorten(found["by_column"], 40), "Rows", "Flipped", *rated, *titles]]
    for name, group in found["by"].items():
        rates = (percent(group.get("flipped_positive_rate")) for _ in rated)
        cells = (" -> ".join(shown(k, v) for v in group.get(k, {}).values()) or "-" for k in keys)
        lines.append(
            [shorten(name, 40), f"{group['rows']:,}", f"{group['flipped']:,}", *rates, *cells]
        )
    return columns(lines)
