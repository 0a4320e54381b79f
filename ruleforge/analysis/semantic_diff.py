"""How two rulesets differ over all records, with a witness record for each kind of change."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, product
from random import Random
from typing import Any, Literal

from ruleforge.analysis.change_impact import (
    changed_regions,
    redeclared_lists,
    refuse_other_long_numbers,
    unmatched,
)
from ruleforge.analysis.result_changes import ResultChanges
from ruleforge.analysis.scheduler import (
    Question,
    budget_for,
    cannot_start,
    run_questions,
    undecided_notes,
)
from ruleforge.engine.outcome import as_example
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.formulas import FALSE, TRUE, Formula, all_of
from ruleforge.engine.solver.guesses import Hints, in_turns, variations
from ruleforge.engine.solver.search import Budget, BudgetExhausted, Undecided
from ruleforge.engine.solver.space import COMPUTED, Space, Witness
from ruleforge.engine.solver.strategies import BlockEncoding, Entry
from ruleforge.engine.solver.terms import named
from ruleforge.engine.solver.variables import Variable, bits
from ruleforge.errors import RecordError
from ruleforge.language import tree
from ruleforge.language.types import Type
from ruleforge.ruleset import Ruleset

_MOST_VARIATIONS = 300
_SAMPLES = 200


@dataclass(frozen=True)
class Answer:
    """What a ruleset gave for a record, or why it refused it."""

    value: Any
    rule: str | None
    extras: dict[str, Any]
    error: str | None


@dataclass(frozen=True)
class Change:
    decision: str
    # What differs: the value, only the extras, or whether the record is refused.
    kind: Literal["value", "extras", "error"]
    example: dict[str, Any]
    old: Answer
    new: Answer


class Side:
    def __init__(self, rules: Ruleset, encoder: Encoder, name: str) -> None:
        self.decide, self.encoder = partial(rules.decide, decision=name), encoder
        self.encoding = encoder.blocks[name]
        # Then its one rule is not in the file, and goes unnamed.
        self.is_formula = encoder.program.decisions[name].formula
        # The records that are not refused for their inputs, and those not refused at all.
        self.readable = encoder.accepted(name)
        self.answers = self.readable & ~self.encoding.conflict
        # By an answer of the other side, the entries here that have an example beside it.
        self.seen: defaultdict[Hashable, int] = defaultdict(int)

    def run(self, record: dict[str, Any]) -> Answer:
        try:
            outcome = self.decide(record)
        except RecordError as error:
            return Answer(None, None, {}, str(error))
        return Answer(
            outcome.value, None if self.is_formula else outcome.rule, outcome.extras, None
        )

    def own(self, entries: Iterable[Entry]) -> list[tree.Branch]:
        return [e.branch for e in entries if e.branch and e in self.encoding.places]


class ChangeFinder:
    def __init__(self, name: str, old: Side, new: Side) -> None:
        self.name, self.old, self.new, self.space = name, old, new, old.encoder.space
        self.space.start_away_from(new.encoding.index)
        self.found: dict[Hashable, Change] = {}
        self.both_answer = old.answers & new.answers
        # Combinations of firing rules that have been run, and changed nothing.
        self.tried: list[Formula] = []
        # Whether the current question found a difference that no record confirmed.
        self.unconfirmed = False
        self.random = Random(0)
        self.results = ResultChanges(self.space)

    def questions(self) -> Iterator[Question]:
        old, new, ask = self.old.encoding, self.new.encoding, partial(Question, self.name)
        if old.by_rank and new.by_rank:
            for encoding, entry in unmatched(old, new):
                rule = "" if self.old.is_formula or self.new.is_formula else entry.name
                yield ask("changes", rule, partial(self._decided_by, encoding, entry))
        elif old.has_winner and new.has_winner:
            for rule, region in self._regions:
                for mask in old.by_answer.values():
                    yield ask("changes", rule, partial(self._given_by, mask, region))
        else:
            for rule, region in self._regions:
                yield ask("changes", rule, partial(self._any_change, rule, region))
        if lists := redeclared_lists(self.old.encoder, self.new.encoder, self.name):
            yield ask("refusals", "", partial(self._list_refusals, lists))
        for answering, refusing in ((self.old, self.new), (self.new, self.old)):
            unreadable = ~refusing.readable
            yield ask("refusals", "", partial(self._refusal, answering, "input", unreadable))
            if marks := self._own_text_marks(answering, refusing):
                yield ask("refusals", "", partial(self._marked, answering, marks))
            for rule, region in () if refusing.encoding.conflict is FALSE else self._regions:
                clashes = all_of([refusing.readable, region, refusing.encoding.conflict])
                yield ask("refusals", rule, partial(self._refusal, answering, "clash", clashes))

    @cached_property
    def _regions(self) -> list[tuple[str, Formula]]:
        return list(changed_regions(self.old.encoder, self.new.encoder, self.name))

    @cached_property
    def _reached(self) -> Formula:
        """Each side has terms of its own, which the search would let differ for no reason."""
        if not self.space.terms:
            return TRUE
        return self.results.upstream(self.old.encoder, self.new.encoder, self.name)

    def _decided_by(self, encoding: BlockEncoding, entry: Entry, budget: Budget) -> None:
        self._pairs(encoding, entry, encoding.decides(entry), budget)

    def _given_by(self, mask: int, region: Formula, budget: Budget) -> None:
        old = self.old.encoding
        try:
            self._pairs(old, old.entries[next(bits(mask))], old.decided_by(mask) & region, budget)
        except BudgetExhausted:
            self._sample(region, Budget(deadline=budget.deadline))
            raise

    def _sample(self, region: Formula, budget: Budget) -> None:
        """Try random starting points, which find a close call in a large vote sooner."""
        cells = {variable: [*bits(variable.domain & ~1)] for variable in self.space.inputs}
        for _ in range(_SAMPLES):
            origin = {v: v.value_in(self.random.choice(options)) for v, options in cells.items()}
            budget.steps = _SAMPLES
            if example := self.space.find([self.both_answer, region], budget, origin):
                old, new = (side.encoding.deciding(example.state) for side in (self.old, self.new))
                key = (old.answer, new.answer)
                if key[0] != key[1] and key not in self.found and self._record(key, example.record):
                    self.new.seen[old.answer] |= self.new.encoding.by_answer[new.answer]

    def _pairs(self, block: BlockEncoding, entry: Entry, region: Formula, budget: Budget) -> None:
        """Find each different answer of the other side, in a region where `entry`'s is given."""
        side, other = (self.old, self.new) if block is self.old.encoding else (self.new, self.old)
        answers = other.encoding.by_answer
        while True:
            known = answers.get(entry.answer, 0) | other.seen[entry.answer]
            example = self._example(region & other.encoding.decided_by(~known), [entry], budget)
            if example is None:
                break
            rival = other.encoding.deciding(example.state)
            same_kind = region & other.encoding.decided_by(answers[rival.answer])
            key = (entry.answer, rival.answer)[:: 1 if side is self.old else -1]
            if entry.literal and rival.literal:
                is_shown = self._confirm(key, example, same_kind, [entry, rival])
                self.unconfirmed |= not is_shown
            else:
                pair = [entry, rival][:: 1 if side is self.old else -1]
                is_shown = self._computed(key, same_kind, pair, budget)
            if is_shown:
                side.seen[rival.answer] |= block.by_answer[entry.answer]
            other.seen[entry.answer] |= answers[rival.answer]
        self._raise_if_unconfirmed()

    def _computed(self, key: Hashable, region: Formula, pair: list[Entry], budget: Budget) -> bool:
        """Show each way in which two computed answers differ. Return whether all are shown."""
        are_shown = True
        for way, differs in self.results.ways(*pair):
            if (key, way) in self.found or differs is FALSE:
                continue
            try:
                example = self._example(region & differs, pair, budget)
            except BudgetExhausted:
                raise
            except Undecided:
                are_shown, self.unconfirmed = False, True
                continue
            if not (example and self._confirm((key, way), example, region & differs, pair)):
                are_shown = False
                self.unconfirmed |= example is not None
        return are_shown

    def _any_change(self, rule: str, region: Formula, budget: Budget) -> None:
        """For lists and sums, try one combination of firing rules after another."""
        blocks = (self.old.encoding, self.new.encoding)
        while example := self._example(all_of([region, *self.tried]), [], budget):
            fired = [e for c in blocks for e in c.entries if example.state.holds(e.fires)]
            combination = all_of(encoding.fires_only(fired) for encoding in blocks)
            if self._confirm(rule, example, combination, fired):
                break
            self.unconfirmed |= not all(entry.literal for entry in fired)
            self.tried.append(~combination)
        self._raise_if_unconfirmed()

    def _refusal(self, answering: Side, cause: str, refused: Formula, budget: Budget) -> None:
        if (answering, cause) not in self.found:
            preferences = answering.encoder.preferences([self.name]) if cause == "clash" else []
            example = self.space.example([answering.answers, refused], preferences, budget)
            if example and not self._record((answering, cause), example.record):
                raise Undecided(COMPUTED)

    def _list_refusals(self, lists: list[Variable], budget: Budget) -> None:
        """Try items that one side may refuse or read as missing. That proves no equivalence."""
        for variable, side in product(lists, (self.old, self.new)):
            layout = side.encoder.layouts.get(variable.name)
            example = self.space.find([side.answers, self.space.present(variable)], budget)
            if example and layout and variable.layout:
                for items in layout.probes(variable.layout.sample()):
                    budget.spend(0.1)
                    if self._record((side, "items"), example.record | {variable.name: items}):
                        break
        if not any(key in self.found for key in product((self.old, self.new), ["items"])):
            raise Undecided("the items of a list are read differently")

    def _own_text_marks(self, side: Side, other: Side) -> list[tuple[Variable, str]]:
        """Return the text marks of non-text inputs that only `side` has. No cell models them."""
        own, theirs = (each.encoder.program.missing_marks for each in (side, other))
        return [
            (variable, mark)
            for variable in (side.encoder.inputs([self.name]) if own else ())
            for mark in own.get(variable.name, ())
            if isinstance(mark, str) and variable.type is not Type.TEXT and not variable.is_list
            if mark not in theirs.get(variable.name, ())
        ]

    def _marked(self, side: Side, marks: list[tuple[Variable, str]], budget: Budget) -> None:
        for variable, mark in marks:
            example = self.space.find([side.answers, ~self.space.present(variable)], budget)
            if example and self._record((side, "mark"), example.record | {variable.name: mark}):
                return

    def _raise_if_unconfirmed(self) -> None:
        unconfirmed, self.unconfirmed = self.unconfirmed, False
        if unconfirmed:
            raise Undecided(COMPUTED)

    def _example(self, goal: Formula, entries: Sequence[Entry], budget: Budget) -> Witness | None:
        """Find a witness, if possible with a value for each input that the entries read."""

        def preferences() -> Iterator[Formula]:
            parts = []
            for side in (self.old, self.new):
                namesakes = filter(None, (side.encoding.named.get(e.name) for e in entries))
                exprs = [b.condition for b in side.own(namesakes) if isinstance(b, tree.Rule)]
                parts.append(side.encoder.preferences(_names(exprs)))
            yield from map(all_of, zip(*parts, strict=True))

        return self.space.example([self.both_answer, self._reached, goal], preferences(), budget)

    def _confirm(
        self, key: Hashable, example: Witness, region: Formula, entries: Sequence[Entry]
    ) -> bool:
        """Run the example and its neighbours, since computed results may agree on it by chance."""
        inputs, hints = list[Variable](), list[Hints]()
        for side in (self.old, self.new):
            own = [e for b in side.own(entries) for e in (b.result, *(x.expr for x in b.extras))]
            inputs += side.encoder.inputs(_names(own))
            hints.append(Hints(side.encoder.program, own))
        nearby = islice(
            in_turns(variations(example.values, inputs, h) for h in hints), _MOST_VARIATIONS
        )
        goal = self.both_answer & region
        inside = (values for values in nearby if self.space.state_at(values).holds(goal))
        return any(self._record(key, named(values)) for values in inside)

    def _record(self, key: Hashable, record: dict[str, Any]) -> bool:
        old, new = self.old.run(record), self.new.run(record)
        differences: dict[Literal["value", "extras", "error"], bool] = {
            "error": (old.error is None) != (new.error is None),
            "value": repr(old.value) != repr(new.value),
            "extras": _given(old.extras) != _given(new.extras),
        }
        kind = next((kind for kind, differs in differences.items() if differs), None)
        if kind:
            self.found.setdefault(key, Change(self.name, kind, as_example(record), old, new))
        return kind is not None


def _given(extras: dict[str, Any]) -> dict[str, Any]:
    """Return the extras without lists of only None, which `collect` and `sum` give if unset."""
    return {
        name: value
        for name, value in extras.items()
        if not isinstance(value, list) or any(item is not None for item in value)
    }


def _names(exprs: Iterable[tree.Expr]) -> list[str]:
    return [use.name for expr in exprs for use in tree.names_in(expr)]


def compare(
    old: Ruleset, new: Ruleset, names: Sequence[str], seconds: float | None
) -> tuple[list[Change], list[str]]:
    """Return the changes in decisions that both have, and notes on what stayed undecided."""
    budget = budget_for([old._program, new._program], seconds)
    space = Space(budget)
    try:
        sides = [(rules, Encoder(space, rules._program, names)) for rules in (old, new)]
        each = [ChangeFinder(name, *(Side(*side, name) for side in sides)) for name in names]
        questions = [question for changes in each for question in changes.questions()]
    except (Undecided, RecursionError) as error:
        return [], [cannot_start(error)]
    left = run_questions(questions, budget)
    # Several edits may share one example.
    found = {repr(change): change for changes in each for change in changes.found.values()}
    undecided = [text for _, text in undecided_notes(left)]
    if old._program.spellings != new._program.spellings:
        undecided.append(
            "a data file may be read differently, since decimal or date_format differs"
        )
    if old._program.units != new._program.units:
        undecided.append("a data file may be read differently, since an input's unit differs")
    if not (found or undecided) and refuse_other_long_numbers(old._program, new._program, names):
        undecided.append("the files may differ in which numbers of 16 or more digits they refuse")
    return list(found.values()), undecided
