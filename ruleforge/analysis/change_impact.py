"""Narrows down where two versions of a decision can differ, from what is written differently."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import TypeVar

from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.formulas import TRUE, Formula, differ
from ruleforge.engine.solver.lists import Layout
from ruleforge.engine.solver.strategies import BlockEncoding, Entry
from ruleforge.engine.solver.symbols import Total
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree
from ruleforge.language.number_flow import calculated_inputs, rounded_literals
from ruleforge.language.program import Program, fields_within

H = TypeVar("H", bound=Hashable)


@dataclass(frozen=True)
class _Branch:
    name: str = field(compare=False)
    fires: Formula
    # Everything else that affects the value.
    rest: Hashable


def unmatched(old: BlockEncoding, new: BlockEncoding) -> Iterator[tuple[BlockEncoding, Entry]]:
    """Yield the entries outside the common subsequence. Ranked blocks differ only by these."""
    before, after = ([(e.fires, e.answer) for e in encoding.entries] for encoding in (old, new))
    for was, now in _differences(before, after):
        yield from ((new, entry) for entry in new.entries[now])
        yield from ((old, entry) for entry in old.entries[was])


def changed_regions(old: Encoder, new: Encoder, name: str) -> Iterator[tuple[str, Formula]]:
    """Yield rule names with formulas, which together cover all records where the two differ."""
    first, second = old.blocks[name], new.blocks[name]
    other_ties = first.strategy.votes and first.declared != second.declared
    other_limits = old.program.decisions[name].limits != new.program.decisions[name].limits
    if first.strategy != second.strategy or other_ties or other_limits:
        yield "", TRUE
        return
    before, after = (list(_branches(side, name)) for side in (old, new))
    if _adds_in_any_order(old, name) and _adds_in_any_order(new, name):
        order = {branch: place for place, branch in enumerate(before)}
        after.sort(key=lambda branch: order.get(branch, len(order)))
    for was, now in _differences(before, after):
        if [b.rest for b in before[was]] == [b.rest for b in after[now]]:
            pairs = zip(before[was], after[now], strict=True)
            yield from ((b.name, differ(a.fires, b.fires)) for a, b in pairs)
        else:
            yield from ((branch.name, branch.fires) for branch in before[was] + after[now])


def redeclared_lists(old: Encoder, new: Encoder, name: str) -> list[Variable]:
    """Return the list inputs that the sides read differently. No cell models their items."""
    sides = (old, new)
    before, after = (
        {v: side.layouts[v.name] for v in side.inputs([name]) if v.is_list} for side in sides
    )
    same_limit = len({side.program.item_limit for side in sides}) == 1

    def is_alike(variable: Variable, layout: Layout) -> bool:
        if variable in before and variable in after:
            return same_limit and before[variable] == after[variable]
        return not layout.is_strict

    return [v for v, layout in (before | after).items() if not is_alike(v, layout)]


def refuse_other_long_numbers(old: Program, new: Program, names: Sequence[str]) -> bool:
    """Whether one side alone refuses a long number, for its arithmetic or for lost digits."""

    def refused(program: Program, name: str) -> tuple[object, ...]:
        read = {f.name for node in program.inputs([name]) for f in (node, *fields_within(node))}
        rounded = {n: floats for n, floats in rounded_literals(program).items() if n in read}
        return calculated_inputs(program, [name]), rounded

    return any(refused(old, name) != refused(new, name) for name in names)


def _differences(before: Sequence[H], after: Sequence[H]) -> list[tuple[slice, slice]]:
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(slice(i, j), slice(k, m)) for tag, i, j, k, m in steps if tag != "equal"]


def _adds_in_any_order(encoder: Encoder, name: str) -> bool:
    whole = isinstance(encoder.names[name], Total)
    return whole and not encoder.program.decisions[name].extra_names


def _branches(encoder: Encoder, name: str) -> Iterator[_Branch]:
    encoding = encoder.blocks[name]
    weighted = encoding.strategy.weighted

    def branch(
        entry: Entry, prefix: str = "", holder: Hashable = None, scored: bool = weighted
    ) -> _Branch:
        score = (entry.score, entry.confidence) if scored else None
        rest = (entry.answer, entry.branch is None, entry.priority, entry.tests, score, holder)
        return _Branch(prefix + entry.name, entry.fires, rest)

    for member in encoding.block.members:
        if isinstance(member, tree.Rule):
            yield branch(encoding.named[member.name])
            continue
        group = encoder.groups[name, member.name]
        holder = (member.name, member.attributes, group.strategy, group.declared)
        scored = weighted or group.strategy.weighted
        entries = group.in_file_order
        yield from (branch(entry, f"{member.name}.", holder, scored) for entry in entries)
    yield branch(encoding.entries[-1])
