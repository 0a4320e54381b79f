"""The columns as they were understood, and rulesets of several sizes learned from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ruleforge.data.data_comment import data_comment
from ruleforge.data.declarations import from_reading
from ruleforge.data.training import read_training
from ruleforge.errors import UsageError
from ruleforge.evaluation import holdout
from ruleforge.evaluation.compare import other_sizes
from ruleforge.evaluation.cross_validation import learned_size
from ruleforge.evaluation.metrics import Score
from ruleforge.evaluation.splits import Splitter
from ruleforge.evaluation.text_tables import percent
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type
from ruleforge.learners.leakage import GIVES_AWAY
from ruleforge.learners.options import CLASSIFICATION, HOLDOUT, REGRESSION, Progress
from ruleforge.learners.tasks import is_quantity, number_counts
from ruleforge.workbench.figures import Figure, of_score, quantity, shown
from ruleforge.workbench.records import field_text
from ruleforge.workbench.rows import Data
from ruleforge.workbench.version import Json

# By goal: the method, the task, and the figure that the sizes are compared by.
GOALS = {
    "accuracy": ("forge", CLASSIFICATION, "Accuracy"),
    "scorecard": ("scorecard", CLASSIFICATION, "AUC"),
    "alerts": ("forge", CLASSIFICATION, "Recall"),
    "quantity": ("forge", REGRESSION, "RMSE"),
}
_MOST_CLASSES, _MOST_EXAMPLES, _MOST_PREVIEWED = 30, 4, 5000
# A last sentence that names a flag of `learn`, which the page does not have.
_FLAG_ADVICE = re.compile(r"(?<=\.) [^.]* --\w[^.]*\.$")


def describe(data: Data) -> Json:
    """Return each column's type, gaps and values, and what `learn` would note of them."""
    table = data.dataset.table
    read = read_training(table, None)
    columns = [_column(name, read.frame[name], kind) for name, kind in read.types.items()]
    notes = [*table.notes, *read.notes, *read.warnings]
    return {"rows": len(read.frame), "columns": columns, "notes": notes, "target": table.target}


def _column(name: str, cells: pd.Series, kind: Type) -> Json:
    counts = cells.value_counts()
    values = counts.index[:_MOST_CLASSES].tolist()
    if kind.ordered and len(counts) > _MOST_EXAMPLES:
        ends = counts.index.min(), counts.index.max()
        spell = quantity if cells.dtype.kind == "f" else field_text
        summary = " to ".join(map(spell, ends))
    else:
        summary = ", ".join(map(shown, values[:_MOST_EXAMPLES]))
        summary += ", …" * (len(counts) > _MOST_EXAMPLES)
    shares = (counts / counts.sum()).tolist() if len(counts) <= _MOST_CLASSES else []
    return {
        "name": name,
        "type": str(kind),
        "missing": percent(float(cells.isna().mean())) if cells.hasnans else "",
        "distinct": len(counts),
        "summary": summary,
        # The commonest first.
        "classes": [[field_text(v), share] for v, share in zip(values, shares, strict=False)],
        "is_quantity": is_quantity(number_counts(cells, kind, None)),
    }


@dataclass(frozen=True)
class Candidate:
    # With the comment that names its data.
    text: str
    rules: int
    tests: int
    training: Figure
    held_out: Figure
    notes: Sequence[str]
    # The columns that give the answer away, each with the note that says so.
    leaks: Sequence[tuple[str, str]]

    def to_dict(self) -> Json:
        parts = {"training": self.training, "held_out": self.held_out}
        figures = {name: {"value": each.value, "text": each.text} for name, each in parts.items()}
        # A slope is a rule that may have no test.
        unit = "rules" if self.held_out.unit == "amount" else "tests"
        size = {"rules": self.rules, "tests": self.tests, "unit": unit}
        preview = self.text[self.text.index("\ndecide ") + 1 :][:_MOST_PREVIEWED]
        words = {"title": self.held_out.title, "notes": self.notes, "preview": preview}
        return size | figures | words | {"leaks": self.leaks}


@dataclass(frozen=True)
class Request:
    target: str
    goal: str
    ignore: Sequence[str] = ()
    positive: str | None = None
    alert_rate: float | None = None


def _leaks(notes: Sequence[str], columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the column and the note, for each note on a column that gives the answer away."""
    for note in (note for note in notes if GIVES_AWAY in note):
        for name in columns:
            if re.match(rf"The (column|test( not)?) {re.escape(spell_name(name))} ", note):
                yield name, note


def candidates(data: Data, path: Path, request: Request, progress: Progress) -> Iterator[Candidate]:
    """Yield the learner's own choice, and then the other sizes that `compare --frontier` tries."""
    if request.goal not in GOALS:
        raise UsageError(f"the goal must be one of {', '.join(GOALS)}")
    method, task, title = GOALS[request.goal]
    options = {"task": task, "positive": request.positive, "alert_rate": request.alert_rate}
    plan = holdout.Trial(method, options, (), HOLDOUT, False).plan  # Bad options fail early.
    read = read_training(data.dataset.table, request.target, request.ignore)
    declarations = from_reading(read)
    # Numbers can be classes or a quantity, and the text alone does not always tell which.
    scored_as = task if read.types[read.target] is Type.NUMBER else None
    comment = data_comment(data.path, data.options, path, positive=request.positive, task=scored_as)

    def figure(score: Score) -> Figure:
        found = [*of_score(score)]
        return next((each for each in found if each.title == title), Figure(title, None, "share"))

    def learn(size: dict[str, Any], report: Progress) -> Candidate:
        trial = holdout.Trial(method, options | size, (), HOLDOUT, False)
        table = read.frame, read.target, read.weights, Splitter()
        with read.rows.naming_rows():
            result = trial.run(*table, (), read.types, report, read.rows.source)
        rules = result.learned.rules
        text = str(rules) if declarations.is_empty else declarations.written_into(rules._program)
        training, held = (figure(result.scores[p]) for p in (holdout.TRAINING, holdout.HELD_OUT))
        count, tests = learned_size(rules, method)
        notes = [_FLAG_ADVICE.sub("", note) for note in result.learned.notes]
        leaks = [*_leaks(notes, [*read.types])]
        notes = [note for note in notes if note not in dict(leaks).values()]
        return Candidate(f"{comment}\n{text}", count, tests, training, held, notes, leaks)

    def stage(start: float, width: float, share: float) -> None:
        progress(start + width * share)

    yield (first := learn({}, partial(stage, 0, 0.3)))
    sizes, seen = [*other_sizes(plan, first.rules)], {(first.tests, first.training)}
    for number, size in enumerate(sizes):
        width = 0.7 / len(sizes)
        progress(0.3 + number * width)
        found = learn(size, partial(stage, 0.3 + number * width, width))
        if (key := (found.tests, found.training)) not in seen:
            seen.add(key)
            yield found
