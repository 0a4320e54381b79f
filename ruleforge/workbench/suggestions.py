"""The edits of `tune`, taken apart so that each can be accepted on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

import ruleforge
from ruleforge.data.data_comment import Scoring
from ruleforge.evaluation.labelled import LabelledFile
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.includes import first_file
from ruleforge.language.program import Program
from ruleforge.learners.options import REGRESSION
from ruleforge.tuning.patches import Patch, add_rule, drop_rule
from ruleforge.workbench.edits import applied, is_own, with_comments
from ruleforge.workbench.records import field_text
from ruleforge.workbench.results import Result
from ruleforge.workbench.rows import Data
from ruleforge.workbench.version import Json, Version

# `tune` tries each test on each row, so it sees no more training rows than these.
_MOST_ROWS = 100_000
_BOUNDS = ("min", "max")

# The decision, or "" for a let, and the name.
_Key = tuple[str, str]
_Editable = tree.Branch | tree.Let | tree.Attribute


def _editable(program: Program) -> dict[_Key, _Editable]:
    found: dict[_Key, _Editable] = {}
    for node in program.definitions.values():
        if isinstance(node, tree.Let):
            found["", node.name] = node
        elif isinstance(node, tree.Decision):
            found |= {(node.name, tree.full_name(*pair)): pair[1] for pair in node.branches()}
            found |= {(node.name, f"({n.name})"): n for n in node.attributes if n.name in _BOUNDS}
    return {key: node for key, node in found.items() if is_own(program, node)}


def _expressions(node: _Editable) -> list[tree.Expr]:
    if isinstance(node, tree.Attribute):
        return []
    if isinstance(node, tree.Let):
        return [node.expr]
    return [node.condition, node.result] if isinstance(node, tree.Rule) else [node.result]


def _printed(node: _Editable | None) -> str:
    if isinstance(node, tree.Attribute):
        return f"{node.name} {field_text(node.value)}"
    parts = [*map(print_expression, _expressions(node))] if node else []
    return "if {} then {}".format(*parts) if len(parts) == 2 else "".join(parts)


@dataclass(frozen=True)
class Suggestion:
    """A rule, let or bound that `tune` changed, dropped or added. It is found again by its name."""

    key: _Key
    old: _Editable | None
    new: _Editable | None
    tuned: Program

    def to_dict(self) -> Json:
        action = "Change" if self.old and self.new else "Add" if self.new else "Drop"
        texts = {"old": _printed(self.old), "new": _printed(self.new)}
        return {"action": action, "name": self.key[1]} | texts

    def is_open(self, program: Program) -> bool:
        """Whether it still applies: its rule is as it was, and has not been locked."""
        now = _editable(program).get(self.key)
        if self.new is None and not self.key[0]:  # A let that is left unread does no harm.
            return False
        if now is None:
            return self.old is None and self.key[0] in program.decisions
        is_locked = isinstance(now, tree.Named) and now.has("locked")
        return _printed(now) == _printed(self.old) and not is_locked

    def accepted(self, program: Program) -> str:
        """Return the text with this edit, which must be open."""
        now = _editable(program).get(self.key)
        if self.new is None:
            assert isinstance(now, tree.Rule)
            return applied(program, drop_rule(program, now))
        if isinstance(now, tree.Attribute):
            return applied(program, Patch(now.span, self._of(self.new)))
        holder = program.definitions[self.key[0] or self.key[1]]
        if now is None:
            assert isinstance(holder, tree.Decision)
            patches = [add_rule(program, holder, self._place(holder), self._of(self.new))]
        else:
            pairs = zip(_expressions(now), _expressions(self.new), strict=True)
            patches = [Patch(a.span, self._of(b)) for a, b in pairs if a != b]
        if lets := "".join(f"{self._of(let)}\n" for let in self._new_lets(program)):
            start = with_comments(program, holder).start
            patches.append(Patch(tree.Span(start, start), f"{lets}\n"))
        return applied(program, *patches)

    def _new_lets(self, program: Program) -> list[tree.Named]:
        """Return the lets that `tune` wrote for this edit to read, and that the text lacks."""
        exprs = _expressions(self.new) if self.new else []
        steps = self.tuned.steps([name.name for expr in exprs for name in tree.names_in(expr)])
        return [s for s in steps if isinstance(s, tree.Let) and s.name not in program.definitions]

    def _of(self, node: tree.Node) -> str:
        return self.tuned.source.text[node.span.start : node.span.end]

    def _place(self, block: tree.Decision) -> int:
        """Return the place after the last member that precedes the new rule in the tuned text."""
        tuned = [member.name for member in self.tuned.decisions[block.name].members]
        earlier = tuned[: tuned.index(self.key[1])]
        return max((n for n, m in enumerate(block.members, 1) if m.name in earlier), default=0)


def between(old: Program, tuned: Program) -> Iterator[Suggestion]:
    before, after = _editable(old), _editable(tuned)
    for key in before | after:
        is_new_let = not key[0] and key not in before  # It comes with the rules that read it.
        if not is_new_let and _printed(before.get(key)) != _printed(after.get(key)):
            yield Suggestion(key, before.get(key), after.get(key), tuned)


def costs(result: Result, miss_cost: float) -> dict[Any, dict[Any, float]]:
    """Return the cost matrix in which a missed positive costs that much, and other mistakes 1."""
    if result.score is None or result.positive is None:
        return {}
    others = (label for label in result.score.label_rows if label != result.positive)
    return {result.positive: dict.fromkeys(others, miss_cost)}


def tune(
    version: Version, data: Data, flags: Scoring, rows: pd.Index, **asked: Any
) -> tuple[str, list[str]]:
    """Return the text that `tune` makes from these rows, and its notes."""
    source = LabelledFile(data.dataset.table, version.rules, flags.target, flags.decision)
    if asked.get("extend"):
        barred = [flags.weights] if flags.weights else []
        frame, labels, beside, _ = source.with_other_columns(barred, flags.weights, flags.task)
    else:
        frame, labels, beside = source.whole_with(flags.positive, flags.weights, task=flags.task)
    frame, notes = frame.assign(**{str(labels.name): labels}).loc[rows], []
    if any(asked.values()) and len(frame) > _MOST_ROWS:
        frame = frame.sample(_MOST_ROWS, random_state=0)
        notes.append(f"The suggestions come from a sample of {_MOST_ROWS:,} training rows.")
    chosen: Json = {"target": labels.name, "decision": flags.decision, "positive": flags.positive}
    if flags.task == REGRESSION and beside.weights is not None:  # Classes cannot be weighted.
        chosen["weights"] = beside.weights.loc[frame.index]
    tuned = ruleforge.tune(version.rules, frame, task=flags.task, **chosen, **asked)
    return first_file(tuned.rules._program.source).text, notes + tuned.to_dict()["notes"]
