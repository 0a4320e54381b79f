"""Conflict resolution in SQL. A strategy finds the deciding rule's name, and the rest follows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from ruleforge.engine.strategies import TOLERANCE
from ruleforge.exporters.sql import arrays
from ruleforge.exporters.sql.builder import NULL, Binding, Term
from ruleforge.exporters.sql.expressions import Translator
from ruleforge.language import tree
from ruleforge.language.types import ListType, Type, ValueType

# Beyond this many rules, a condition is repeated where it is needed, and gets no column.
_MOST_CONDITION_COLUMNS = 300

Read = Callable[[tree.Group | None, tree.Branch], Term]


@dataclass(frozen=True)
class Candidate:
    member: tree.Rule | tree.Group
    fires: Term
    # The name that the outcome would give.
    name: Term
    group: Block | None


class Block:
    """A decision, or with `group` one of its groups."""

    def __init__(
        self, translator: Translator, decision: tree.Decision, group: tree.Group | None = None
    ) -> None:
        self.translator, self.sql = translator, translator.sql
        self.decision, self.group, self.block = decision, group, group or decision
        self.label = f"{decision.name} {group.name}" if group else decision.name
        # Of the rules' results.
        self.kind = kind = translator.program.types[decision.name]
        if decision.strategy.collects and isinstance(kind, ListType):
            self.kind = kind.item
        self.members = [self._candidate(member) for member in self.block.members]
        # These stay as they are unless the strategy has a use for them.
        self.conflict, self.share = self.sql.false, NULL
        strategy = self.block.strategy
        resolve = _ranked if strategy.ranked else STRATEGIES[strategy.name]
        picks = resolve(self) if self.members else []
        otherwise = self.block.otherwise
        default = self._name(group, otherwise) if otherwise else NULL
        self.rule = self.sql.shared(self._case(picks, default, Type.TEXT), f"{self.label} rule")

    def _name(self, group: tree.Group | None, branch: tree.Branch) -> Term:
        return self.translator.text(tree.full_name(group, branch), branch)

    def _candidate(self, member: tree.Rule | tree.Group) -> Candidate:
        if isinstance(member, tree.Rule):
            fires = self.translator.expression(member.condition)
            return Candidate(member, fires, self._name(self.group, member), None)
        inner = Block(self.translator, self.decision, member)
        fires = self.sql.true if member.otherwise else self.sql.is_null(inner.rule, negated=True)
        return Candidate(member, fires, inner.rule, inner)

    def _case(
        self,
        pairs: Sequence[tuple[Term, Term]],
        default: Term,
        kind: ValueType,
        of: Term | None = None,
    ) -> Term:
        found = self.sql.case(pairs, default, of)
        return arrays.null(self.sql, kind) if found == NULL else found

    def look_up(self, read: Read, kind: ValueType) -> Term:
        """Return a CASE on the deciding rule's name, with `read` of each branch as its result."""
        pairs = [
            (self._name(group or self.group, branch), read(group or self.group, branch))
            for group, branch in self.block.branches()
        ]
        default = pairs[-1][1] if self.block.otherwise else NULL
        if len({term for _, term in pairs}) == 1 and pairs[0][1] != default:
            return self.sql.case([(self.sql.is_null(self.rule, negated=True), pairs[0][1])])
        return self._case([pair for pair in pairs if pair[1] != default], default, kind, self.rule)

    def result(self, _: tree.Group | None, branch: tree.Branch) -> Term:
        return self.translator.expression(branch.result)

    def confidence(self, group: tree.Group | None, branch: tree.Branch) -> Term:
        if computed := branch.computed_confidence:
            return self.translator.expression(computed)
        own = branch.confidence
        return self.translator.number(group.number("confidence", own) if group else own)

    def offered(self, candidate: Candidate, read: Read, kind: ValueType, label: str) -> Term:
        """Return `read` of a rule, or of a group's deciding rule."""
        if group := candidate.group:
            return self.sql.shared(group.look_up(read, kind), f"{group.label} {label}")
        assert isinstance(candidate.member, tree.Rule)
        return read(self.group, candidate.member)

    @cached_property
    def values(self) -> list[Term]:
        return [self.offered(c, self.result, self.kind, "value") for c in self.members]

    @cached_property
    def scores(self) -> list[Term]:
        def read(group: tree.Group | None, branch: tree.Branch) -> Term:
            return self.translator.number(_score(None if self.group else group, branch))

        return [self.offered(c, read, Type.NUMBER, "score") for c in self.members]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The members, each firing only if none of a higher priority does."""
        sql, members = self.sql, self.members
        rules = sum(1 for d in self.translator.program.decisions.values() for _ in d.branches())
        if rules <= _MOST_CONDITION_COLUMNS:
            labels = (f"{self.label} {c.member.name}" for c in members)
            members = [replace(c, fires=sql.shared(c.fires, next(labels))) for c in members]
        levels = sorted({c.member.priority for c in members})
        if len(levels) < 2:
            return members
        level = {priority: Term(str(number)) for number, priority in enumerate(levels)}
        above = sorted(members, key=lambda c: c.member.priority, reverse=True)
        pairs = [
            (c.fires, level[c.member.priority]) for c in above if c.member.priority > levels[0]
        ]
        top = sql.column(sql.case(pairs, level[levels[0]]), f"{self.label} priority")
        return [
            replace(c, fires=sql.all(sql.compare(top, "=", level[c.member.priority]), c.fires))
            for c in members
        ]

    def total(self, terms: Iterable[tuple[Term, Term]]) -> Term:
        """The sum, in order, of the numbers whose tests are true."""
        zero = self.translator.number(0.0)
        parts = [
            n if test == self.sql.true else self.sql.case([(test, n)], zero) for test, n in terms
        ]
        return self.sql.add(parts or [zero])

    def tie_floor(self, numbers: Sequence[Term], label: str) -> Term:
        """Return a column with the lowest number that still ties with the highest."""
        top = self.sql.extreme("max", numbers)
        floor = self.sql.chain(top, [("-", self.translator.number(TOLERANCE))], Binding.SUM)
        return self.sql.column(floor, f"{self.label} {label}")


# A strategy gives tests, of which the first that is true names the deciding rule.
Picks = list[tuple[Term, Term]]


def _score(group: tree.Group | None, branch: tree.Branch) -> float:
    if group:
        return group.weight * group.number("confidence", branch.confidence)
    return branch.weight * branch.confidence


def _offers(member: tree.Rule | tree.Group) -> list[tuple[tree.Group | None, tree.Branch]]:
    if isinstance(member, tree.Rule):
        return [(None, member)]
    return [(member, branch) for _, branch in member.branches()]


def _picks(candidates: Iterable[Candidate]) -> Picks:
    return [(c.fires, c.name) for c in candidates]


def _ranked(block: Block) -> Picks:
    return _picks(block.members[place] for place in block.translator.program.ranking(block.block))


def _highest_score(block: Block, candidates: Sequence[Candidate]) -> Picks:
    sql = block.sql
    if not any(c.group for c in candidates):
        ranked = sorted(candidates, key=lambda c: _score(*_offers(c.member)[0]), reverse=True)
        scores = [_score(*_offers(c.member)[0]) for c in ranked]
        # Unless unequal scores tie, the order is known beforehand.
        if all(b == a or b < a - TOLERANCE for a, b in pairwise(scores)):
            return _picks(ranked)
    pairs, none = list(zip(candidates, block.scores, strict=True)), block.translator.number(0.0)
    floor = block.tie_floor([sql.case([(c.fires, score)], none) for c, score in pairs], "top score")
    return [(sql.all(sql.compare(score, ">=", floor), c.fires), c.name) for c, score in pairs]


def _vote(block: Block) -> Picks:
    sql, translator = block.sql, block.translator
    # For each value, whether each candidate votes for it and with what score. All in file order.
    ballots: dict[Term, list[tuple[Term, Term]]] = {
        translator.literal(value): [] for value in block.decision.values
    }
    order = []
    for candidate, offered, score in zip(block.candidates, block.values, block.scores, strict=True):
        for value in dict.fromkeys(block.result(*offer) for offer in _offers(candidate.member)):
            same = sql.true if offered == value else sql.compare(offered, "=", value)
            ballots.setdefault(value, []).append((sql.all(candidate.fires, same), score))
            order.append((ballots[value][-1][0], value))
    ballots = {value: cast for value, cast in ballots.items() if cast}
    if not ballots:
        return []
    totals = {
        value: sql.column(block.total(cast), f"{block.label} votes {value.text}")
        for value, cast in ballots.items()
    }
    if block.decision.values:
        order = [(_voted(block, ballots[value], totals[value]), value) for value in ballots]
    floor = block.tie_floor(list(totals.values()), "top total")
    tied = [
        (sql.all(sql.compare(totals[value], ">=", floor), cast), value) for cast, value in order
    ]
    winner = sql.column(sql.case(tied), f"{block.label} winner")
    block.share = _share(block, winner, totals)
    voters = [
        replace(c, fires=sql.all(sql.compare(winner, "=", value), c.fires))
        for c, value in zip(block.candidates, block.values, strict=True)
    ]
    return _highest_score(block, voters)


def _voted(block: Block, ballots: Sequence[tuple[Term, Term]], total: Term) -> Term:
    """Whether a value has a vote. The total tells, unless a score may be 0."""
    if all(_score(*offer) > 0 for member in block.block.members for offer in _offers(member)):
        return block.sql.compare(total, ">", Term("0"))
    return block.sql.any(*(cast for cast, _ in ballots))


def _share(block: Block, winner: Term, totals: Mapping[Term, Term]) -> Term:
    """The confidence of a vote, or NULL if nothing fired."""
    weights = [(c.fires, block.translator.number(c.member.weight)) for c in block.candidates]
    weight = block.sql.fill("not zero", block.sql.shared(block.total(weights), "weight"))
    won = block.sql.case(totals.items(), subject=winner)
    return block.sql.chain(won, [("/", weight)], Binding.PRODUCT)


def _unique(block: Block) -> Picks:
    count = block.total((c.fires, block.translator.number(1.0)) for c in block.candidates)
    block.conflict = block.sql.compare(count, ">", Term("1"))
    return _picks(block.candidates)


def _any(block: Block) -> Picks:
    sql = block.sql
    pairs = [(c.fires, value) for c, value in zip(block.candidates, block.values, strict=True)]
    first = sql.column(sql.case(pairs), f"{block.label} first")
    block.conflict = sql.any(*(sql.all(f, sql.compare(v, "<>", first)) for f, v in pairs))
    return _picks(block.candidates)


def _extreme(block: Block) -> Picks:
    sql, function = block.sql, "max" if block.block.strategy.extreme > 0 else "min"
    pairs = list(zip(block.candidates, block.values, strict=True))
    infinity = sql.fill("infinity")
    worst = infinity if function == "min" else sql.negative(infinity)
    numbers = [sql.case([(c.fires, value)], worst) for c, value in pairs]
    extreme = sql.column(sql.extreme(function, numbers), f"{block.label} {function}")
    computed = [(c, value) for c, value in pairs if value.depth or value.reads]
    missing = [(sql.all(c.fires, sql.is_null(value)), c.name) for c, value in computed]
    return missing + [(sql.all(c.fires, sql.compare(v, "=", extreme)), c.name) for c, v in pairs]


STRATEGIES: dict[str, Callable[[Block], Picks]] = {
    "best": lambda block: _highest_score(block, block.candidates),
    "vote": _vote,
    "unique": _unique,
    "any": _any,
    "collect": lambda block: _picks(block.candidates),
    "sum": lambda block: _picks(block.candidates),
    "min": _extreme,
    "max": _extreme,
}
