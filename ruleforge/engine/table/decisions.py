"""Decides a chunk of rows.

A decision's branches are numbered in file order, and -1 is none. Once the deciding branch of
each row is known, its name, confidence, result and extras are look-ups.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np

from ruleforge.engine.table import bitsets
from ruleforge.engine.table.bitsets import Bits, BitsetReducer
from ruleforge.engine.table.by_branch import ByBranch
from ruleforge.engine.table.encoding import Codebook, Floats, Indexes, Mask
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.lists import Lists, is_missing, take
from ruleforge.engine.table.matching import NEVER, Matcher
from ruleforge.engine.table.strategies import STRATEGIES, Candidates, Pick, Scoring, at_top, highest
from ruleforge.language import tree
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.number_flow import fixed_point_scale
from ruleforge.language.program import Program
from ruleforge.language.strategies import Strategy
from ruleforge.language.types import ListType


@dataclass(frozen=True)
class _Block:
    """A decision or a group. Its members are in order of rank, if that is all that matters."""

    strategy: Strategy
    # The branch of each member, which is -1 for a group, and then that of `otherwise`.
    numbers: Indexes
    # By their place among the members.
    groups: dict[int, "_Block"]
    # From the lines of the tests to those of the members.
    conditions: BitsetReducer
    # None if all priorities are equal. Both are None if the strategy is ranked.
    priorities: Floats | None
    scoring: Scoring | None


@dataclass(frozen=True)
class _Resolved:
    block: _Block
    branch: Indexes
    # Only a block that is not ranked has these, and `pick` only if anything fired.
    candidates: Candidates | None = None
    any_fired: Mask | None = None
    pick: Pick | None = None


@dataclass(frozen=True)
class Decided:
    branch: Indexes
    value: Floats | Lists
    confidence: Floats
    conflict: Mask
    # The groups, and last the decision itself.
    blocks: list[_Resolved]

    @property
    def candidates(self) -> Candidates:
        """The decision's own candidates. A ranked strategy has none."""
        candidates = self.blocks[-1].candidates
        assert candidates is not None
        return candidates


class TableDecision:
    @collector_paused()
    def __init__(self, program: Program, decision: tree.Decision, codebook: Codebook) -> None:
        self.program, self.decision = program, decision
        pairs = list(decision.branches())
        self.names = [tree.full_name(*pair) for pair in pairs]
        self.branches = branches = [branch for _, branch in pairs]
        self.declared = codebook.encode_all(literal.value for literal in decision.values)
        kind = program.types[decision.name]
        each = kind.item if decision.strategy.collects and isinstance(kind, ListType) else kind
        lists = isinstance(each, ListType)
        self._results = ByBranch([branch.result for branch in branches], codebook, lists)
        written = [{e.name: e.expr for e in b.extras} for b in branches if decision.extra_names]
        self._extras = {
            name: ByBranch(
                [extras.get(name) for extras in written],
                codebook,
                isinstance(program.extra_types[decision.name, name], ListType),
            )
            for name in decision.extra_names
        }
        conditions = (b.condition if isinstance(b, tree.Rule) else None for b in branches)
        self._matcher = Matcher(conditions, codebook)
        # Inside a group a rule has its own confidence; outside, the group's if it has one.
        self._inner = np.array([*(branch.confidence for branch in branches), np.nan])
        computed = [branch.computed_confidence for branch in branches]
        self._computed_confidences = ByBranch(computed, codebook)
        self._outer, self._outer_weights = self._inner.copy(), np.ones(len(self._inner))
        self._inner_weights = np.ones(len(self._inner))
        self._options, self._choices = self._vote_options()
        self._block = self._plan(decision, 0)
        self._blocks = [*self._block.groups.values(), self._block]

    def _vote_options(self) -> tuple[int, Indexes]:
        """The number of values that a vote could choose, and each branch's place among them."""
        results = self._results.literals
        options = self.declared if len(self.declared) else np.unique(results)
        order = np.argsort(options)
        places = np.searchsorted(options, results, sorter=order)
        return len(options), order.take(places, mode="clip")

    def _plan(self, node: tree.Block, start: int) -> _Block:
        """Compile a decision or a group. `start` is the number of its first branch."""
        strategy, outermost = node.strategy, node is self.decision
        ranked = strategy.ranked
        weights = self._outer_weights if outermost else self._inner_weights
        numbers, groups = [], {}
        for place, member in enumerate(node.members):
            if isinstance(member, tree.Group):
                groups[place] = self._plan(member, start)
                inside = slice(start, start := start + len(member.members) + bool(member.otherwise))
                weights[inside] = member.weight
                if member.has("confidence"):
                    self._outer[inside] = member.confidence
                numbers.append(-1)
            else:
                if not ranked:
                    weights[start] = member.weight
                numbers.append(start)
                start += 1
        priorities = scoring = None
        if ranked:
            order = self.program.ranking(node)
            numbers = [numbers[place] for place in order]
            groups = {rank: groups[place] for rank, place in enumerate(order) if place in groups}
        else:
            levels = [member.priority for member in node.members]
            priorities = np.array(levels) if len(set(levels)) > 1 else None
            confidences = self._outer if outermost else self._inner
            declared = bool(self.decision.values)
            scale = fixed_point_scale(self.decision) if strategy.adds else None
            scoring = Scoring(weights, confidences, self._choices, self._options, declared, scale)
        tests = [self._matcher.tests[number] if number >= 0 else [NEVER] for number in numbers]
        numbers.append(start if node.otherwise else -1)
        conditions = BitsetReducer(np.bitwise_and, tests)
        return _Block(strategy, np.array(numbers), groups, conditions, priorities, scoring)

    @property
    def row_bytes(self) -> int:
        """About the memory that deciding takes for each row, apart from the candidates."""
        lines = self._matcher.height + 3 * max(len(block.numbers) for block in self._blocks)
        floats = len(self._blocks) + len(self.declared)
        if not self.decision.values and any(block.strategy.votes for block in self._blocks):
            floats += self._options
        return lines // 8 + 8 * floats

    def fired(self, chunk: Chunk) -> Mask:
        """Return a matrix of where each branch fires. The line of an `otherwise` is all false."""
        passed, lines = self._matcher.passed(chunk), bitsets.empty(len(self.names) + 1, chunk.size)
        for block in self._blocks:
            lines[block.numbers[:-1]] = block.conditions.of(passed)
        return bitsets.unpack(lines[:-1], chunk.size)

    def decide(self, chunk: Chunk, room: float = inf) -> Decided:
        """Raises `TooManyMatches` if members fire more than `room` times."""
        passed = self._matcher.passed(chunk)
        return self._decide(chunk, lambda block: block.conditions.of(passed), room)

    def decide_as_if(self, chunk: Chunk, fired: Mask) -> Decided:
        lines = bitsets.pack(fired) if len(fired) else bitsets.empty(1, chunk.size)
        return self._decide(chunk, lambda block: lines[block.numbers[:-1]], inf)

    def _decide(self, chunk: Chunk, fired: Callable[[_Block], Bits], room: float) -> Decided:
        groups = {}
        for place, block in self._block.groups.items():
            group = groups[place] = self._resolve(chunk, block, fired(block), {}, room)
            room -= len(group.candidates.rows) if group.candidates else 0
        through = {place: group.branch for place, group in groups.items()}
        own = self._resolve(chunk, self._block, fired(self._block), through, room)
        branch, strategy = own.branch, self._block.strategy
        value: Any = None if strategy.collects else self._results.at(chunk, branch)
        confidence = self._outer[branch]
        if numbers := [*self._computed_confidences.computed]:
            computed = self._computed_confidences.at(chunk, branch).real
            confidence = np.where(np.isin(branch, numbers), computed, confidence)
        conflict = np.zeros(chunk.size, bool)
        if strategy.adds:
            value[branch < 0] = 0.0
        if pick := own.pick:
            assert own.any_fired is not None
            for line, picked in ((value, pick.value), (confidence, pick.confidence)):
                if picked is not None:
                    np.copyto(line, picked, where=own.any_fired)
            conflict = conflict if pick.conflict is None else pick.conflict
        if limits := self.decision.limits:
            value = np.minimum(np.maximum(value, limits[0]), limits[1])
        blocks = [*groups.values(), own]
        if strategy.collects:
            listed = _listed(self._results, chunk, own)
            value = Lists(listed.lengths, listed.count(is_missing(listed.items)) > 0, listed.items)
        return Decided(branch, value, confidence, conflict, blocks)

    def _resolve(
        self, chunk: Chunk, block: _Block, fired: Bits, through: dict[int, Indexes], room: float
    ) -> _Resolved:
        """Resolve one block. `through` has the deciding branches of its groups, by position."""
        size = chunk.size
        for place, inner in through.items():
            bitsets.store(fired[place], inner >= 0)
        if block.scoring is None:
            first = bitsets.earliest(fired, size)
            branch = block.numbers[first]
            for place, inner in through.items():
                np.copyto(branch, inner, where=first == place)
            return _Resolved(block, branch)
        members, rows = bitsets.pairs(fired, room)
        if block.priorities is not None:
            kept = at_top(block.priorities[members], rows, size)
            members, rows = members[kept], rows[kept]
        branches = block.numbers[members]
        for place, inner in through.items():
            own = slice(*np.searchsorted(members, [place, place + 1]))
            branches[own] = inner[rows[own]]
        results = partial(self._results.at, chunk, branches, rows)
        candidates = Candidates(size, rows, members, branches, block.scoring, results)
        if not len(rows):
            nowhere = np.zeros(size, bool)
            return _Resolved(block, np.full(size, block.numbers[-1]), candidates, nowhere)
        pick = STRATEGIES[block.strategy.name](candidates)
        any_fired = pick.winner < len(rows)
        branch = np.where(any_fired, branches.take(pick.winner, mode="clip"), block.numbers[-1])
        return _Resolved(block, branch, candidates, any_fired, pick)

    def extra(self, chunk: Chunk, decided: Decided, name: str) -> Floats | Lists:
        extra = self._extras[name]
        if self._block.strategy.aggregates:
            return _listed(extra, chunk, decided.blocks[-1])
        value: Floats | Lists = extra.at(chunk, decided.branch)
        return value

    def probabilities(self, decided: Decided) -> Floats:
        """Return a matrix with a line of probabilities for each declared value."""
        backed = self.declared[:, None] == decided.value
        shares, confidence = backed * 1.0, decided.confidence
        if self._block.strategy.votes:
            c = decided.candidates
            totals = c.totals()
            backed.ravel()[c.cells] = True  # Even by a candidate that scores 0.
            shares = np.where(totals.sum(axis=0) > 0, totals, backed)
            surest = highest(c.scoring.confidences[c.branches], c.rows, c.size)
            confidence = np.where(surest >= 0, surest, confidence)
        shares = shares / shares.sum(axis=0)  # A missing outcome divides 0 by 0.
        others = (~backed).sum(axis=0)
        backing = np.where(others > 0, confidence, 1.0)
        result: Floats = shares * backing + ~backed * (1 - backing) / np.maximum(others, 1)
        return result

    def applied(self, chunk: Chunk, decided: Decided) -> Iterator[tuple[Indexes, Indexes, Floats]]:
        """Yield parallel arrays: a branch, a row that it applies to, and its result there.

        A branch applies to the rows that it decides within its own block. Where the strategy
        counts every rule that fires, it applies to all of those. Under `sum` only the total
        can be right or wrong, so that is its result. A list equals no label, and is given as NaN.
        """
        for resolved in (decided.blocks[-1], *decided.blocks[:-1]):
            block, deciding, c = resolved.block, resolved.branch, resolved.candidates
            # A member that is a group is counted in its own turn.
            own = np.zeros(len(self.names) + 1, bool)
            own[block.numbers] = True
            own[-1] = False
            counts_all = block.strategy.pools
            if counts_all:
                own[block.numbers[:-1]] = False
            rows = np.flatnonzero(own[deciding])
            parts = [(deciding[rows], rows)]
            if c and counts_all:
                kept = block.numbers[c.members] >= 0 if block.groups else slice(None)
                parts.append((c.branches[kept], c.rows[kept]))
            for branches, rows in parts:
                if self._block.strategy.adds and not isinstance(decided.value, Lists):
                    yield branches, rows, decided.value[rows]
                elif self._results.lists:
                    yield branches, rows, np.full(len(rows), np.nan)
                else:
                    yield branches, rows, self._results.at(chunk, branches, rows)


def _listed(exprs: ByBranch, chunk: Chunk, resolved: _Resolved) -> Lists:
    """Return for each row the values of its candidates in file order, or that of `otherwise`."""
    c = resolved.candidates
    assert c is not None
    assert resolved.any_fired is not None
    defaults = np.flatnonzero(~resolved.any_fired & (resolved.branch >= 0))
    rows = np.concatenate([c.rows, defaults])
    values = exprs.at(chunk, np.concatenate([c.branches, resolved.branch[defaults]]), rows)
    items = take(values, np.argsort(rows, kind="stable"))
    return Lists(np.bincount(rows, minlength=chunk.size), np.zeros(chunk.size, bool), items)
