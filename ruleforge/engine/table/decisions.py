"""Decides a chunk of rows.

A decision's branches are numbered in file order, and -1 is none. Once the deciding branch of
each row is known, its name, confidence, result and extras are look-ups.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ruleforge.engine.table.codes import Codebook, Floats, Indexes, Mask
from ruleforge.engine.table.expressions import Chunk, Lists
from ruleforge.engine.table.strategies import STRATEGIES, Candidates, Pick, take
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.vocabulary import LISTING_STRATEGIES


@dataclass(frozen=True)
class Decided:
    branch: Indexes
    value: Floats | Lists
    confidence: Floats
    conflict: Mask
    candidates: Candidates
    # The branch through which each member fired.
    get_branches: Callable[[], Indexes]


class _ByBranch:
    """An expression for each branch: its result, or one of its extras."""

    def __init__(self, exprs: Sequence[tree.Expr | None], codebook: Codebook) -> None:
        literals = [e.value if isinstance(e, tree.Literal) else None for e in [*exprs, None]]
        self.literals = codebook.encode_all(literals)
        self.computed = {i: e for i, e in enumerate(exprs) if e and not isinstance(e, tree.Literal)}

    def at(self, chunk: Chunk, branches: Indexes) -> Floats:
        values: Floats = self.literals[branches]
        if self.computed:
            for line, numbers in zip(np.atleast_2d(values), np.atleast_2d(branches), strict=True):
                for number in self.computed.keys() & np.unique(numbers).tolist():
                    np.copyto(line, chunk.evaluate(self.computed[number]), where=numbers == number)
        return values


class TableDecision:
    def __init__(self, program: Program, decision: tree.Decision, codebook: Codebook) -> None:
        self.program, self.decision = program, decision
        pairs = list(decision.branches())
        self.names = [tree.full_name(*pair) for pair in pairs]
        self.branches = [branch for _, branch in pairs]
        places = {id(member): place for place, member in enumerate(decision.members)}
        self._member_places = [places.get(id(group or branch), -1) for group, branch in pairs]
        self._defaulting = {places[id(g)] for g, branch in pairs if g and branch is g.otherwise}
        self.declared = codebook.encode_all(literal.value for literal in decision.values)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._results = _ByBranch([branch.result for _, branch in pairs], codebook)
        written = [{extra.name: extra.expr for extra in branch.extras} for _, branch in pairs]
        self._extras = {
            name: _ByBranch([extras.get(name) for extras in written], codebook)
            for name in decision.extra_names
        }
        # Inside a group a rule has its own confidence; outside, the group's if it has one.
        self._inner = np.array([*(branch.confidence for _, branch in pairs), np.nan])
        outer = (
            (group or branch).number("confidence", branch.confidence) for group, branch in pairs
        )
        self._outer = np.array([*outer, np.nan])
        self._tests = np.zeros(len(decision.members), np.intp)
        if decision.strategy.text == "specific":
            tests = np.array([program.specificity(m) for m in decision.members], dtype=object)
            self._tests = np.unique(tests, return_inverse=True)[1]

    def decide(self, chunk: Chunk) -> Decided:
        branch, pick, candidates, get_branches = self._resolve(chunk, None)
        contested = candidates.fired.any(axis=0)
        value: Floats = self._results.at(chunk, branch)
        if self.decision.strategy.text == "sum":
            value[branch < 0] = 0.0
        confidence = self._outer[branch]
        for own, picked in ((value, pick.value), (confidence, pick.confidence)):
            if picked is not None:
                np.copyto(own, picked, where=contested)
        conflict = np.zeros(chunk.size, bool) if pick.conflict is None else pick.conflict
        if self.decision.strategy.text != "collect":
            return Decided(branch, value, confidence, conflict, candidates, get_branches)
        items, present = _listed(self._results, chunk, branch, candidates.fired, get_branches())
        lists = Lists(items, present, np.any(present & np.isnan(items), axis=0))
        return Decided(branch, lists, confidence, conflict, candidates, get_branches)

    def among(self, live: Indexes) -> "TableDecision":
        """For rows on which no rule fires but these branches. The numbers stay as they are."""
        inside: dict[int, list[Any]] = {p: [] for p in self._defaulting}
        for number in live.tolist():
            inside.setdefault(self._member_places[number], []).append(self.branches[number])
        places, narrowed = sorted(inside), copy(self)
        members = [self.decision.members[place] for place in places]
        kept = (
            replace(m, members=tuple(inside[place])) if isinstance(m, tree.Group) else m
            for place, m in zip(places, members, strict=True)
        )
        narrowed.decision = replace(self.decision, members=tuple(kept))
        narrowed._tests = self._tests[places]
        return narrowed

    def extra(self, chunk: Chunk, decided: Decided, name: str) -> Floats | Lists:
        extra, fired = self._extras[name], decided.candidates.fired
        if self.decision.strategy.text not in LISTING_STRATEGIES:
            return extra.at(chunk, decided.branch)
        items, present = _listed(extra, chunk, decided.branch, fired, decided.get_branches())
        return Lists(items, present, np.zeros(chunk.size, bool))

    def probabilities(self, decided: Decided) -> Floats:
        """A matrix with a row for each declared value."""
        backed = self.declared[:, None] == decided.value
        shares, confidence = backed * 1.0, decided.confidence
        if self.decision.strategy.text == "vote" and self.decision.members:
            c = decided.candidates
            voted, totals = c.voted(self.declared), c.totals(self.declared)
            backed |= voted
            shares = np.where(totals.sum(axis=0) > 0, totals, backed)
            highest = np.where(c.fired, c.get_confidences(), 0.0).max(axis=0)
            confidence = np.where(voted.any(axis=0), highest, confidence)
        shares = shares / shares.sum(axis=0)  # A missing outcome divides 0 by 0.
        others = (~backed).sum(axis=0)
        backing = np.where(others > 0, confidence, 1.0)
        result: Floats = shares * backing + ~backed * (1 - backing) / np.maximum(others, 1)
        return result

    def applied(self, chunk: Chunk, decided: Decided) -> Iterator[tuple[Indexes, Indexes, Floats]]:
        """Branches, each beside a row that it applies to and its result there.

        A branch applies to the rows that it decides within its own block. Where the strategy
        counts every rule that fires, it applies to all of those. Under `sum` only the total
        can be right or wrong, so that is its result.
        """
        for group in (None, *(m for m in self.decision.members if isinstance(m, tree.Group))):
            block, deciding, candidates = group or self.decision, decided.branch, decided.candidates
            if group:
                deciding, _, candidates, _ = self._resolve(chunk, group)
            # A member that is a group is counted in its own turn.
            own = np.array([*(name.rpartition(".")[0] for name in self.names), None], object)
            deciding = np.where((own == (group.name if group else ""))[deciding], deciding, -1)
            lines = [deciding]
            if block.strategy.text in ("vote", *LISTING_STRATEGIES):
                lines = [np.where(candidates.fired.any(axis=0), -1, deciding)]
                for member, fired in zip(block.members, candidates.fired, strict=True):
                    if isinstance(member, tree.Rule):
                        lines.append(np.where(fired, self._number(group, member), -1))
            for branches in lines:
                rows = np.flatnonzero(branches >= 0)
                results = self._results.at(chunk, branches)
                if self.decision.strategy.text == "sum" and not isinstance(decided.value, Lists):
                    results = decided.value
                yield branches[rows], rows, results[rows]

    def _number(self, group: tree.Group | None, branch: tree.Branch) -> int:
        return self._numbers[tree.full_name(group, branch)]

    def _resolve(
        self, chunk: Chunk, group: tree.Group | None
    ) -> tuple[Indexes, Pick, Candidates, Callable[[], Indexes]]:
        """The deciding branch of a group or, for None, of the whole decision."""
        block = group or self.decision
        fired = np.empty((len(block.members), chunk.size), bool)
        numbers = np.full(len(block.members), -1)
        through: dict[int, Indexes] = {}
        for place, member in enumerate(block.members):
            if isinstance(member, tree.Group):
                through[place] = self._resolve(chunk, member)[0]
                fired[place] = through[place] >= 0
            else:
                numbers[place] = self._number(group, member)
                fired[place] = chunk.holds(member.condition)
        _keep_top_priority(fired, np.array([member.priority for member in block.members]))

        def branches() -> Indexes:
            matrix = np.repeat(numbers[:, None], chunk.size, axis=1)
            for place, inner in through.items():
                matrix[place] = inner
            return matrix

        candidates = Candidates(
            fired,
            np.array([member.weight for member in block.members]),
            self._tests,
            self.declared,
            lambda: self._results.at(chunk, branches()),
            lambda: (self._inner if group else self._outer)[branches()],
        )
        default = self._number(group, block.otherwise) if block.otherwise else -1
        if not block.members:
            return np.full(chunk.size, default), Pick(numbers), candidates, branches
        pick = STRATEGIES[block.strategy.text](candidates)
        winner = take(branches(), pick.winner) if through else numbers[pick.winner]
        return np.where(fired.any(axis=0), winner, default), pick, candidates, branches


def _keep_top_priority(fired: Mask, priorities: Floats) -> None:
    levels = np.unique(priorities)[::-1]
    if len(levels) > 1:
        taken = np.zeros(fired.shape[1], bool)
        for level in levels:
            members = priorities == level
            fired[members] &= ~taken
            taken |= fired[members].any(axis=0)


def _listed(
    exprs: _ByBranch, chunk: Chunk, deciding: Indexes, fired: Mask, branches: Indexes
) -> tuple[Floats, Mask]:
    """What each member gives and whether it fired, then the same for `otherwise`."""
    by_default = ~fired.any(axis=0) & (deciding >= 0)
    branches = np.vstack([branches, np.where(by_default, deciding, -1)])
    return exprs.at(chunk, branches), np.vstack([fired, by_default])
