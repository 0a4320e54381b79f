"""Scores a file's rules on the data that it names, as `score` would, and at nearby thresholds."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ruleforge.data.data_comment import Scoring, read_data_comment
from ruleforge.data.polling import Poller
from ruleforge.engine.table.encoding import DAY, Floats, as_number
from ruleforge.errors import DataError
from ruleforge.evaluation.labelled import LabelledFile, labelled_decisions
from ruleforge.evaluation.labels import BesideReader, LabelReader
from ruleforge.evaluation.metrics import Score, ScoreAccumulator
from ruleforge.evaluation.outcomes import Shape, class_name
from ruleforge.evaluation.paired import paired
from ruleforge.evaluation.rule_stats import ScoredBatch
from ruleforge.evaluation.text_tables import columns
from ruleforge.language import tree
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import RuleforgeError, Source
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.includes import Spliced
from ruleforge.language.program import Program
from ruleforge.language.spelling import (
    decimal_places,
    listing,
    spell_name,
    visible,
)
from ruleforge.live import datasets
from ruleforge.live.captions import change_caption, decision_caption, hover_columns, rule_caption
from ruleforge.live.snapshot import Snapshot
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.clock import UNITS, decoded, is_clock, spell_like
from ruleforge.tuning.cuts import bounds
from ruleforge.tuning.patches import Proposal, patchable, patched, set_literal


class Measured(NamedTuple):
    score: Score
    # What the observer made of each chunk of rows.
    seen: list[Any]
    warnings: list[str]
    # The inputs, labels and weights.
    rows: tuple[pd.DataFrame, pd.Series, pd.Series | None]


@dataclass(frozen=True)
class NamedData:
    """The data as one `# data:` comment means it."""

    dataset: datasets.Dataset
    flags: Scoring

    def decisions(self, program: Program) -> list[str]:
        """Return the decision that the flags choose, or else all that have a column of labels."""
        columns = (column.name for column in self.dataset.table.fields)
        if named := labelled_decisions(Ruleset(program), columns, *self.flags[:2]):
            return named
        names = listing([*map(spell_name, program.decisions)], "or")
        advice = "name the column of labels by adding --target COLUMN here"
        raise DataError(f"{self.dataset.table.name} has no column {names}; {advice}")

    def measure(
        self, program: Program, name: str, observe: Callable[[ScoredBatch], Any] = lambda _: None
    ) -> Measured:
        rules, rows, seen = Ruleset(program), self.dataset.rows, list[Any]()
        target, _, positive, weighing, task = self.flags
        source = LabelledFile(self.dataset.table, rules, target, name)
        inputs, label = source.inputs, source.label
        inputs.reader = datasets.CachingReader(self.dataset, inputs.reader.declared)
        columns = {n: inputs.column(rows, column, n) for n, column in inputs.fields.items()}
        frame, reader = (
            pd.DataFrame(columns, rows.index),
            LabelReader(inputs, label, name, positive),
        )
        labels, (weights, _) = (
            reader.read(rows),
            BesideReader(inputs, weighing, None).read(rows, frame),
        )
        accumulator = ScoreAccumulator(
            rules,
            name,
            observers=[lambda part: seen.append(observe(part))],
            positive=positive,
            task=task,
        )
        with rows.naming_rows():
            accumulator.add(frame, labels, weights=weights)
        score = accumulator.score(label.name)
        score.check()
        if score.kind != "classes":
            reader.expect_other_values()
        warnings = [*inputs.table.notes, *inputs.warnings(), *score.doubts()]
        return Measured(score, seen, warnings, (frame, labels, weights))

    def scored(self, program: Program) -> Iterator[tuple[str, Measured, "NamedData"]]:
        """Yield each decision that has labels, and the points that it cuts, as a ranking."""
        names = self.decisions(program)
        for name in names:
            if not any(program.decisions[name].branches()):
                continue  # Nothing tells yet what type its labels have.
            measured = self.measure(program, name, ScoredBatch.deciding_counts)
            yield name, measured, self
            score, cut = measured.score, Shape.of(program, name).cut
            if cut and cut.name in program.decisions.keys() - names and score.positive is not None:
                flags = self.flags._replace(target=score.label, positive=class_name(score.positive))
                with suppress(RuleforgeError):
                    data = NamedData(self.dataset, flags)
                    yield (
                        cut.name,
                        data.measure(program, cut.name, ScoredBatch.deciding_counts),
                        data,
                    )


@dataclass(frozen=True)
class Figures:
    # Why there are none or, with `data`, what `score` would warn of.
    message: str
    data: NamedData | None = None
    # By where the rule's or decision's name starts.
    captions: dict[int, str] = field(default_factory=dict)


_Saved = tuple[Ruleset | None, dict[str, Measured]]


class LiveScorer:
    """Measures one file, again and again, on one thread."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        # Follows the files behind the last figures.
        self.poller = Poller([])
        self.dataset: datasets.Dataset | None = None
        # The saved text and the data, and the rules and each decision's score with those.
        self._saved: tuple[object, _Saved] = None, (None, {})

    def figures(
        self, snapshot: Snapshot, comment: str, saved: Source, roots: list[Path]
    ) -> Figures:
        if self.path is None:
            return Figures("no live figures: save this file first, since the path starts from it")
        folder = self.path.parent.resolve()

        def short(message: str) -> str:
            return visible(message.replace(f"{folder}{os.sep}", ""))

        # A file that was opened on its own has its folder for a workspace.
        inside = any(folder.is_relative_to(root.resolve()) for root in roots)
        captions, warnings = dict[int, str](), list[str]()
        try:
            data = self._open(snapshot, comment, folder, roots if inside else [folder])
            if (program := snapshot.program) and program.decisions:
                for name, measured, own in data.scored(program):
                    decision, warnings = program.decisions[name], warnings + measured.warnings
                    captions.update(_rule_captions(decision, measured))
                    caption = self._caption(measured, snapshot, saved, data, own.flags.positive)
                    captions[decision.name_span.start] = caption
        except RuleforgeError as error:
            return Figures(f"no live figures: {short(str(error))}")
        captions = {start: text for start, text in captions.items() if snapshot.is_own(start)}
        return Figures(short(" ".join(dict.fromkeys(warnings))), data, captions)

    def _open(self, snapshot: Snapshot, comment: str, folder: Path, roots: list[Path]) -> NamedData:
        self.poller = Poller([])
        name, options, flags = read_data_comment(comment)
        self.poller = Poller(datasets.files_of(folder / name))
        wanted = [*snapshot.definitions, *filter(None, [flags.target])]
        self.dataset = datasets.load(self.poller, options, wanted, roots)
        if self.dataset.problem:
            raise DataError(self.dataset.problem)
        return NamedData(self.dataset, flags)

    def _caption(
        self,
        now: Measured,
        snapshot: Snapshot,
        saved: Source,
        data: NamedData,
        positive: str | None,
    ) -> str:
        score, parts = now.score, [decision_caption(now.score)]
        rules, scores = (
            (None, {})
            if saved.text == snapshot.source.text
            else self._before(snapshot, saved, data)
        )
        if rules and snapshot.program and (before := scores.get(score.decision)):
            changes = {}
            if score.leads or score.kind in ("ranking", "regression"):
                (frame, labels, weights), name, task = now.rows, score.decision, data.flags.task
                frame = frame.assign(
                    **{str(n): c for n, c in before.rows[0].items() if n not in frame}
                )
                both = rules, Ruleset(snapshot.program)
                with suppress(RuleforgeError):
                    pair = paired(
                        *both, frame, name, labels, positive=positive, weights=weights, task=task
                    )
                    changes = pair.changes()
            if change := change_caption(before.score, score, changes):
                parts.append(f"{change} since saved")
        if not snapshot.is_sound:
            parts.append("leaving out what has errors")
        return visible(", ".join(parts))

    def _before(self, snapshot: Snapshot, saved: Source, data: NamedData) -> _Saved:
        """Score the saved text, with the files that it includes as they are now."""
        insertions = snapshot.whole.insertions if isinstance(snapshot.whole, Spliced) else ()
        included = [snapshot.whole.text[a:b] for _, (a, b) in insertions]
        if self._saved[0] != (key := (saved.text, included, data)):
            rules, found = None, {}
            with suppress(RuleforgeError):
                rules = Ruleset(load_program(saved, snapshot.files.includer(snapshot.source)))
                for name, measured, _ in data.scored(rules._program):
                    found[name] = measured
            self._saved = key, (rules, found)
        return self._saved[1]


def _rule_captions(decision: tree.Decision, measured: Measured) -> Iterator[tuple[int, str]]:
    counts = zip(measured.score.rules, np.sum(measured.seen, axis=0), strict=True)
    for (_, branch), (name, decided) in zip(decision.branches(), counts, strict=True):
        yield branch.name_span.start, visible(rule_caption(measured.score, name, decided))


_STEPS_EACH_WAY = 3


def nearby_scores(snapshot: Snapshot, offset: int, data: NamedData) -> str | None:
    """Return a table of the score at nearby values, or None if no threshold is at the offset."""
    if not (program := snapshot.program):
        return None
    for name in data.decisions(program):
        for literal, subject in thresholds_of(program, name):
            if literal.span.start <= offset <= literal.span.end:
                table = columns([*_rows(snapshot, program, name, literal, subject, data)])
                return f"# {spell_name(name)}, if this threshold moves\n{table}"
    return None


def thresholds_of(program: Program, decision: str) -> Iterator[tuple[tree.Literal, tree.Expr]]:
    """Yield each threshold, in a comparison or a let, with the expression that it bounds."""
    exprs = [expr for step in program.steps([decision]) for expr in tree.expressions_of(step)]
    own = {id(node) for expr in exprs for node in patchable(program, expr)}
    for subject, _, bound in (found for expr in exprs for found in bounds(program, expr)):
        if isinstance(literal := program.resolve(bound), tree.Literal) and id(literal) in own:
            yield literal, subject


def _rows(
    snapshot: Snapshot,
    program: Program,
    name: str,
    literal: tree.Literal,
    subject: tree.Expr,
    data: NamedData,
) -> Iterator[list[str]]:
    now, subjects, *_ = data.measure(program, name, lambda part: part.chunk.evaluate(subject))
    titles, cells = zip(*hover_columns(now, now), strict=True)
    yield [print_expression(subject), *titles]
    for value in _nearby(literal, np.hstack(subjects).real):
        if value == literal.value:
            yield [spell_like(literal, value) + " (now)" * ("now" not in cells), *cells]
            continue
        move = Proposal("move", [set_literal(program, literal, value)])
        moved = snapshot.with_text(patched(snapshot.source.text, [move])).program
        assert moved
        try:
            score = data.measure(moved, name).score
        except DataError:
            yield [spell_like(literal, value), "rules clash", *[""] * (len(cells) - 1)]
        else:
            yield [spell_like(literal, value), *(cell for _, cell in hover_columns(score, now))]


def _nearby(literal: tree.Literal, subjects: Floats) -> Iterator[tree.Value]:
    """Yield values around it, in round steps of about 1/20 of the 5-95 percentile range."""
    old, subjects = literal.value, subjects[np.isfinite(subjects)]
    low, high = np.percentile(subjects, [5, 95]) if len(subjects) else (0, 0)
    rough = float(high - low) / 20 if 1e-300 < high - low < 1e300 else 1
    power = math.floor(math.log10(rough))
    step = max(size for digit in (1, 2, 5) if (size := float(f"{digit}e{power}")) <= rough * 1.01)
    if (subjects == subjects.round()).all():
        step = max(step, 1.0)
    if is_clock(old):
        unit = next((unit for unit in UNITS if unit <= rough), 1)
        step = unit * max(1, rough // unit) if unit == DAY else unit
    for count in range(-_STEPS_EACH_WAY, _STEPS_EACH_WAY + 1):
        if isinstance(old, time):
            if 0 <= (place := as_number(old) + count * step) < DAY:
                yield decoded(literal, place)
        elif isinstance(old, date):
            with suppress(OverflowError):
                yield old + timedelta(**{"microseconds" if is_clock(old) else "days": count * step})
        elif isinstance(old, float):
            yield round(old + count * step, max(decimal_places(old), decimal_places(step)))
