"""Writes the source that decides one decision on the record path.

A few rules become a chain of `if`s. Many are looked up in an index, which gives the members that
may fire as the bits of an integer. A rule of predicates and literals then needs no code, only a
precomputed candidate. Other members stay in short chains, which run if one of them may fire.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from math import floor
from typing import Any

from ruleforge.engine import strategies
from ruleforge.engine.predicates import Predicate, predicates_of
from ruleforge.engine.record import index
from ruleforge.engine.record.expressions import Writer
from ruleforge.engine.strategies import TOLERANCE, Candidate, Verdict
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.times import ticks
from ruleforge.language.tree import Decision
from ruleforge.language.types import Type


def voter(decision: Decision) -> Callable[[list[Candidate]], Verdict]:
    """Return a fast `vote` for a non-empty list of candidates that share one priority."""
    places = {literal.value: place for place, literal in enumerate(decision.values)}

    def vote(fired: list[Candidate]) -> Verdict:
        totals: dict[Any, float] = {}
        weights = top = 0.0
        for c in fired:
            value = c.value
            total = totals[value] = totals.get(value, 0.0) + c.weight * c.confidence
            weights += c.weight
            if total > top:
                top = total
        if len(totals) > 1:
            # Without declared values all have the place 0, and the earliest to fire stays.
            least, earliest = top - TOLERANCE, len(places) + 1
            for option in totals:
                if totals[option] >= least and places.get(option, 0) < earliest:
                    value, earliest = option, places.get(option, 0)
        voters, top = [], 0.0
        for c in fired:
            if c.value == value:
                voters.append(c)
                if c.weight * c.confidence > top:
                    top = c.weight * c.confidence
        for deciding in voters:
            if deciding.weight * deciding.confidence >= top - TOLERANCE:
                break
        return Verdict(value, deciding, voters, totals[value] / weights)

    return vote


Member = tree.Rule | tree.Group
# Converts a candidate to what its block stores: a verdict, or its group's candidate.
Keep = Callable[[Candidate], Any]

# A look-up takes as long as a chain takes to try this many rules.
_RULES_PER_LOOKUP = 6
# Finding a chain takes about as long as trying its members, so a weak index does little harm.
_CHAIN_LENGTH = 16


class BlockWriter:
    def __init__(self, out: Writer, program: Program, decision: tree.Decision) -> None:
        self.out, self.program, self.decision = out, program, decision
        # With an index: by a block's identity, the code for the bits of its members, and the
        # identities of the rules whose whole condition it settles.
        self.possible: dict[int, str] = {}
        self.settled: set[int] = set()
        blocks = [decision, *(m for m in decision.members if isinstance(m, tree.Group))]
        self.members = {id(block): self._in_order(block) for block in blocks}
        self._index([b for b in blocks if any(isinstance(m, tree.Rule) for m in b.members)])

    def _in_order(self, block: tree.Block) -> Sequence[Member]:
        if not block.strategy.ranked:
            return block.members
        return [block.members[place] for place in self.program.ranking(block)]

    def _index(self, blocks: list[tree.Block]) -> None:
        """One index serves all the blocks. A block's first member has its highest bit."""
        members = [m for block in blocks for m in reversed(self.members[id(block)])]
        split = [_split(member) for member in members]
        pages = [
            index.build_indexes([tests for tests, _ in split[start : start + index.PAGE]])
            for start in range(0, len(members), index.PAGE)
        ]
        # A chain that stops at the first hit tries about half of its rules.
        tried = sum(len(b.members) / (1 + (b.strategy.ranked)) for b in blocks)
        if not all(pages) or tried < _RULES_PER_LOOKUP * (sum(map(len, pages)) + len(blocks)):
            return
        out, possible = self.out, ""
        for page in reversed(pages):
            bits = out.assign(self._lookup(page[0]))
            for lookup in page[1:]:
                out.line(f"{bits} &= {self._lookup(lookup)}")
            possible = out.assign(f"{possible} << {index.PAGE} | {bits}") if possible else bits
        start = 0
        for block in blocks:
            own = f"{possible} >> {start} & {out.constant((1 << len(block.members)) - 1)}"
            self.possible[id(block)] = own if len(blocks) > 1 else possible
            start += len(block.members)
        self.settled = {id(m) for m, (_, whole) in zip(members, split, strict=True) if whole}

    def _lookup(self, lookup: index.ThresholdIndex | index.HashIndex) -> str:
        out, value = self.out, self.out.variables[lookup.name]
        if isinstance(lookup, index.HashIndex):
            return out.call(lookup.keys.get, out.or_none(value), out.constant(lookup.other))
        number = value if self.program.types[lookup.name] is Type.NUMBER else out.call(ticks, value)
        step = out.call(bisect_left, out.constant(lookup.cuts), number)
        missing = out.constant(lookup.missing)
        exact = f"{out.constant(lookup.steps)}[{step}] if {out.present(value)} else {missing}"
        if value not in out.number_inputs or not (binned := lookup.bins()):
            return exact
        scale, bins, low, high = map(out.constant, (*binned, lookup.cuts[0], lookup.cuts[-1]))
        place = out.call(floor, f"({value} - {low}) * {scale}")
        return f"{low} <= {value} and {value} <= {high} and {bins}[{place}] or ({exact})"

    def block(self, block: tree.Block) -> str:
        """Write a decision or a group, and name the variable that holds its verdict."""
        if block.strategy.ranked:
            nothing = strategies.resolve(self.decision, block, [], None)
            return self._first_hit(block, strategies.sole, nothing)
        out = self.out
        fired = out.assign("[]")
        self._each(block, None, lambda kept: f"{fired}.append({kept})")
        otherwise = self._candidate(block.otherwise, None) if block.otherwise else "None"
        verdict = out.call(partial(strategies.resolve, self.decision, block), fired, otherwise)
        if block.strategy.votes and len({m.priority for m in block.members}) == 1:
            verdict = f"{out.call(voter(self.decision), fired)} if {fired} else {verdict}"
        return out.assign(verdict)

    def _first_hit(self, block: tree.Block, keep: Keep, nothing: object) -> str:
        """The members' rank is fixed, so try them in that order and stop at one that fires."""
        out = self.out
        result = out.variable()

        def otherwise() -> None:
            default = block.otherwise and self._candidate(block.otherwise, keep)
            out.line(f"{result} = {default or out.constant(nothing)}")

        if id(block) in self.possible:
            self._each(block, keep, lambda kept: f"{result} = {kept}; break")
            with out.nested("else:"):
                otherwise()
        else:
            with out.nested("while True:"):
                self._each(block, keep, lambda kept: f"{result} = {kept}; break")
                otherwise()
                out.line("break")
        return result

    def _each(self, block: tree.Block, keep: Keep | None, use: Callable[[str], str]) -> None:
        """Emit the statement `use(candidate)` for each member that fires, in order."""
        out, members = self.out, self.members[id(block)]
        if id(block) not in self.possible:
            for member in members:
                self._member(member, keep, use)
            return
        # A member's number is the length of an integer whose highest bit is the member's.
        fixed = [None, *(self._fixed(member, keep) for member in reversed(members))]
        chains = sorted({n - n % _CHAIN_LENGTH for n, kept in enumerate(fixed[1:]) if kept is None})
        for below in chains:
            fixed[below + 1 : below + 1 + _CHAIN_LENGTH] = [None] * _CHAIN_LENGTH
        bits = out.assign(self.possible[id(block)])

        def search(chains: list[int]) -> None:
            """Emit a binary search for the chain. Each is keyed by the count of later members."""
            if half := len(chains) // 2:
                with out.nested(f"if {number} <= {chains[half]}:"):
                    search(chains[:half])
                with out.nested("else:"):
                    search(chains[half:])
                return
            end = len(members) - chains[0]
            for member in members[max(0, end - _CHAIN_LENGTH) : end]:
                self._member(member, keep, use)
            out.line(f"{bits} &= {out.constant((1 << chains[0]) - 1)}")

        with out.nested(f"while {bits}:"):
            number = out.assign(f"{bits}.bit_length()")
            kept = out.assign(f"{out.constant(fixed)}[{number}]")
            with out.nested(f"if {kept} is not None:"):
                out.line(use(kept))
                out.line(f"{bits} ^= 1 << {number} - 1")
            if chains:
                with out.nested("else:"):
                    search(chains)

    def _fixed(self, member: Member, keep: Keep | None) -> Any:
        """Return the precomputed candidate of a rule that the index fully decides, or None."""
        if isinstance(member, tree.Group) or id(member) not in self.settled:
            return None
        candidate = _literal_candidate(member)
        return keep(candidate) if keep and candidate else candidate

    def _member(self, member: Member, keep: Keep | None, use: Callable[[str], str]) -> None:
        out = self.out
        if isinstance(member, tree.Group):
            candidate = self._group(member)
            kept = out.call(keep, candidate) if keep else candidate
            out.line(f"if {candidate} is not None: {use(kept)}")
            return
        with ExitStack() as tests:
            # Predicates go first, since the other tests may need values computed.
            parts = [(part, bool(predicates_of(part))) for part in tree.conjuncts(member.condition)]
            for wanted in (True, False):
                codes = [f"({out.condition(part)})" for part, plain in parts if plain == wanted]
                if codes:
                    tests.enter_context(out.nested(f"if {' and '.join(codes)}:"))
            out.line(use(self._candidate(member, keep)))

    def _group(self, group: tree.Group) -> str:
        """The variable with the candidate that a group gives its decision, or None."""
        out, promote = self.out, partial(strategies.group_candidate, group)
        if group.strategy.ranked:
            return self._first_hit(group, promote, None)
        literal = filter(None, (_literal_candidate(branch) for _, branch in group.branches()))
        promoted = {candidate.name: promote(candidate) for candidate in literal}
        deciding = out.assign(f"{self.block(group)}.deciding")
        known = out.call(promoted.get, f"{deciding}.name")
        return out.assign(f"{deciding} and ({known} or {out.call(promote, deciding)})")

    def _candidate(self, branch: tree.Branch, keep: Keep | None) -> str:
        out = self.out
        if candidate := _literal_candidate(branch):
            return out.constant(keep(candidate) if keep else candidate)
        value = out.value(branch.result)
        items = ", ".join(f"{out.constant(e.name)}: {out.value(e.expr)}" for e in branch.extras)
        confidence = out.value(branch.computed_confidence or tree.Literal(branch.confidence))
        rest = map(out.constant, (branch.weight, branch.priority, 0))
        code = out.call(
            Candidate, value, f"{{{items}}}", out.constant(branch.name), confidence, *rest
        )
        return out.call(keep, code) if keep else code


def _split(member: Member) -> tuple[list[Predicate], bool]:
    """Return a member's predicates, and whether they are its whole condition."""
    if isinstance(member, tree.Group):
        return [], False
    found = list(map(predicates_of, tree.conjuncts(member.condition)))
    return [test for tests in found if tests for test in tests], all(found)


def _literal_candidate(branch: tree.Branch) -> Candidate | None:
    """Return a branch's candidate if it is the same for every record, or else None."""
    extras = {e.name: e.expr.value for e in branch.extras if isinstance(e.expr, tree.Literal)}
    is_fixed = len(extras) == len(branch.extras) and not branch.confidence_name
    if isinstance(branch.result, tree.Literal) and is_fixed:
        return strategies.candidate(branch, branch.result.value, extras, 0)
    return None
