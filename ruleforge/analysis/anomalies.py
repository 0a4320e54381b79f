"""Finds gaps, conflicts and dead rules in a decision, each with a proof or a confirmed example."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from ruleforge.analysis.redundancy import (
    changed_without,
    redundant_test_warning,
    redundant_tests,
    tests_are_independent,
)
from ruleforge.analysis.scheduler import Question
from ruleforge.engine.outcome import as_example
from ruleforge.engine.solver import symbols
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.formulas import TRUE, Formula, all_of
from ruleforge.engine.solver.search import Budget, BudgetExhausted, Undecided
from ruleforge.engine.solver.space import COMPUTED, Witness
from ruleforge.engine.solver.strategies import BlockEncoding, Entry
from ruleforge.errors import ConflictError, InputError
from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.spelling import listing, short_name, shorten
from ruleforge.ruleset import Ruleset

_MOST_SHADOWING = 4
_STEPS_FOR_A_SHORT_CUT = 30
_UNCONFIRMED = "no example held up when it was run"


def _is_open(block: tree.Block) -> bool:
    """Whether it has no value where no rule fires."""
    return not (block.otherwise or block.strategy.aggregates)


class AnomalyFinder:
    def __init__(self, rules: Ruleset, encoder: Encoder, name: str) -> None:
        self.rules, self.encoder, self.name = rules, encoder, name
        self.encoding, self.space = encoder.blocks[name], encoder.space
        self.decide = partial(rules.decide, decision=name)
        self.accepted = encoder.accepted(name)
        self.space.start_away_from(self.encoding.index)
        self.found: dict[object, Diagnostic] = {}
        # Sets of entries: those that could be deleted, and those that conflict.
        self.removable = self.conflicting = 0
        # By entry, the rivals that have been reported, and the question that ran out of steps.
        self.met: dict[Entry, int] = {}
        self.stuck: dict[Entry, object] = {}

    def questions(self) -> Iterator[Question]:
        """Yield the solver queries. Of two mutually redundant rules, the later one is reported."""
        rules = [e for e in self.encoding.written if isinstance(e.branch, tree.Rule)]
        if _is_open(self.encoding.block):
            yield Question(self.name, "gap", "", self._gap)
        rivals = list(filter(self.encoding.rivals, self.encoding.written))
        topics: list[tuple[str, Callable[[Entry, Budget], None], list[Entry]]] = [
            ("contradiction", self._contradiction, rules),
            ("conflict", self._conflicts, rivals),
            ("unreachable", self._unreachable, rules),
            ("redundant", self._tests, rules),
            ("redundant", self._redundant, rules[::-1]),
        ]
        for topic, answer, entries in topics:
            for entry in entries:
                yield Question(self.name, topic, entry.name, partial(self._ask, answer, entry))

    def _ask(self, answer: Callable[[Entry, Budget], None], entry: Entry, budget: Budget) -> None:
        """Run a rule's questions strictly in order, so that it is reported for its worst fault."""
        if self.stuck.get(entry, answer) != answer:
            raise BudgetExhausted
        try:
            self.stuck.pop(entry, None)
            if not self.removable & self._bit(entry):
                answer(entry, budget)
        except BudgetExhausted:
            self.stuck[entry] = answer
            raise

    def _bit(self, entry: Entry) -> int:
        return 1 << self.encoding.places[entry]

    def _find(self, goal: Formula, budget: Budget) -> Witness | None:
        return self.space.any_witness([self.accepted, goal], budget)

    def _example(self, goal: Formula, budget: Budget) -> Witness | None:
        return self.space.example([self.accepted, goal], self._preferences, budget)

    @cached_property
    def _preferences(self) -> list[Formula]:
        return self.encoder.preferences([self.name])

    def _report(
        self, span: tree.Span, code: str, message: str, hint: str, example: Witness | None = None
    ) -> None:
        fault = self.rules._program.source.diagnose(span, code, message, hint, "warning")
        record = as_example(example.record) if example else None
        self.found[span, message] = replace(fault, example=record)

    def _report_removable(self, entry: Entry, code: str, what: str, hint: str) -> None:
        assert entry.branch
        self.removable |= self._bit(entry)
        self._report(entry.branch.name_span, code, f"{shorten(entry.name)} {what}", hint)

    def _run(self, example: Witness) -> str | None:
        """Run the example in the engine. Return the deciding rule, or "" for a conflict."""
        try:
            return self.decide(example.record).rule
        except ConflictError:
            return ""
        except InputError:
            raise Undecided(_UNCONFIRMED) from None

    def _gap(self, budget: Budget) -> None:
        # A gap of its own says more than one that an earlier decision hands on.
        earlier = self._earlier
        settled = all_of(symbols.present(self.space, self.encoder.names[name]) for name in earlier)
        preferences = self._preferences
        if settled is not TRUE:
            preferences = [settled & preferences[0], *preferences]
        goals = [self.accepted, self.encoding.no_match]
        if example := self.space.example(goals, preferences, budget):
            if self._run(example) is not None:
                raise Undecided(_UNCONFIRMED)
            message = f"no rule of {short_name(self.name)} decides some records"
            hint = "add a rule or an `otherwise`"
            lacking = [n for n in earlier if self.rules.decide(example.record, n).value is None]
            if lacking:
                hint += f", or see to {short_name(lacking[0])}, which is missing in the example"
            elif len(example.record) < len(self.encoder.inputs([self.name])):
                hint += ", or make the inputs that the example lacks `required`"
            self._report(self.encoding.block.name_span, "gap", message, hint, example)

    @cached_property
    def _earlier(self) -> list[str]:
        """The decisions that this one depends on, and that can have a gap."""
        steps = self.encoder.program.steps([self.name])[:-1]
        return [step.name for step in steps if isinstance(step, tree.Decision) and _is_open(step)]

    def _contradiction(self, entry: Entry, budget: Budget) -> None:
        assert isinstance(entry.branch, tree.Rule)
        condition = self.encoder.truth(entry.branch.condition).true
        if not self._find(condition, budget):
            hint = "no record can meet its condition"
            if self.space.any_witness([condition], budget):
                hint = "`required`, `closed` or a conflict refuses each record that meets it"
            self._report_removable(entry, "contradiction", "can never be true", hint)

    def _conflicts(self, entry: Entry, budget: Budget) -> None:
        encoding, index = self.encoding, self.encoding.index
        earlier = encoding.rivals(entry) & self._bit(entry) - 1
        while left := earlier & ~self.met.get(entry, 0):
            example = self._example(encoding.counted(entry) & ~index.none_of(left), budget)
            if example is None:
                return
            if self._run(example) != "":
                raise Undecided(_UNCONFIRMED)
            rival = encoding.entries[index.first_match(example.state, left)]
            self.met[entry] = self.met.get(entry, 0) | self._bit(rival)
            self.conflicting |= self._bit(entry) | self._bit(rival)
            how = "can disagree" if encoding.strategy.may_agree else "can both fire"
            names = f"{shorten(rival.name)} and {shorten(entry.name)}"
            assert entry.branch
            message = f"{names} {how}, which `{encoding.strategy}` does not allow"
            hint = "narrow one of them, or give it a higher priority"
            self._report(entry.branch.name_span, "conflict", message, hint, example)

    def _unreachable(self, entry: Entry, budget: Budget) -> None:
        encoding = self.encoding
        if self.conflicting & self._bit(entry) or self._wins_alone(entry, budget):
            return
        is_exact = encoding.has_winner or encoding.strategy.aggregates
        if not self._find(self._takes_part(entry), budget):
            hint = self._shadowing_hint(entry, budget)
            self._report_removable(entry, "unreachable", "can never decide", hint)
        elif not (is_exact or self._find(encoding.fires_only([entry]), budget)):
            raise Undecided(COMPUTED)

    def _wins_alone(self, entry: Entry, budget: Budget) -> bool:
        """Counting votes is slow, and a rule that can be the only one to fire needs no count."""
        if self.encoding.strategy.votes and entry.member is entry.branch:
            with suppress(Undecided):
                brief = Budget(_STEPS_FOR_A_SHORT_CUT, budget.deadline)
                return bool(self._find(self.encoding.fires_only([entry]), brief))
        return False

    def _takes_part(self, entry: Entry) -> Formula:
        """Return a formula for: the rule has an effect. An outvoted group still counts."""
        encoding = self.encoding
        if not isinstance(entry.member, tree.Group):
            if encoding.by_rank:
                return encoding.decides(entry, self.removable)
            return encoding.supports(entry)
        group, own = self._within(entry)
        if not encoding.by_rank:
            return group.supports(own) & encoding.none_above(entry.priority)
        return group.supports(own) & encoding.decided_by(self._members[id(entry.member)])

    @cached_property
    def _members(self) -> dict[int, int]:
        return self.encoding.masks_by(lambda entry: id(entry.member))

    def _within(self, entry: Entry) -> tuple[BlockEncoding, Entry]:
        """The block that a rule is written in, and its entry there."""
        if not isinstance(entry.member, tree.Group):
            return self.encoding, entry
        group = self.encoder.groups[self.name, entry.member.name]
        return group, group.named[entry.name.partition(".")[2]]

    def _shadowing_hint(self, entry: Entry, budget: Budget) -> str:
        encoding, own = self._within(entry)
        if encoding is not self.encoding and self._find(encoding.supports(own), budget):
            encoding, own = self.encoding, entry
        if encoding.strategy.votes and self._find(encoding.counted(own), budget):
            return "wherever it fires, another value wins the vote"
        shadowing, names = 0, list[str]()
        while found := self._find(own.fires & encoding.index.none_of(shadowing), budget):
            place = encoding.index.first_match(found.state)
            if len(names) == _MOST_SHADOWING or encoding.entries[place] is own:
                return "wherever it fires, other rules take precedence"
            shadowing |= 1 << place
            names.append(shorten(encoding.entries[place].name))
        return f"wherever it fires, {listing(names, 'or') or 'another rule'} takes precedence"

    def _tests(self, entry: Entry, budget: Budget) -> None:
        assert isinstance(entry.branch, tree.Rule)
        if self.encoding.strategy.by_specificity and entry.member is entry.branch:
            return  # Each test raises the rule's rank.
        if tests_are_independent(self.encoder, entry.branch, self.accepted):
            return
        for span in redundant_tests(self.encoder, entry.branch, lambda f: self._find(f, budget)):
            self.found[span] = redundant_test_warning(self.rules._program.source, span, entry.name)

    def _redundant(self, entry: Entry, budget: Budget) -> None:
        assert entry.branch
        block, _ = self._within(entry)
        # Two measured confidences are equal only by chance, and data can judge such a rule.
        measured = entry.branch.has("covers") and entry.branch.has("confidence")
        meant = measured or entry.branch.has("locked") or self.conflicting & self._bit(entry)
        if meant or block.strategy.aggregates or block.strategy.votes:
            return
        # It must be safe to delete both alone, and with those that have been named already.
        for gone in dict.fromkeys([0, self.removable]):
            tries = changed_without(self.encoder, self.name, entry, gone)
            if any(self._find(goal, budget) for goal in tries):
                return
        hint = "without it, every good record gets the same value, confidence and extras"
        self._report_removable(entry, "redundant", "changes nothing", hint)
