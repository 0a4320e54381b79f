"""Narrows down where two computed results can differ, from how each is made."""

from collections.abc import Hashable, Iterator
from functools import cache

from ruleforge.engine.solver import symbols
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.formulas import FALSE, TRUE, Formula, any_of, differ
from ruleforge.engine.solver.space import Space
from ruleforge.engine.solver.strategies import Entry
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree

_MOST_PAIRS = 400


class ResultChanges:
    """Its formulas hold wherever the results differ, and may hold elsewhere too."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._differ = cache(self._differ_at)
        self._outcomes = cache(self._outcomes_of)

    def ways(self, old: Entry, new: Entry) -> Iterator[tuple[Hashable, Formula]]:
        """Yield each pair of results that two entries may give, and then their extras."""
        yield from self._pairs(old.result, new.result)
        before, after = dict(old.extras), dict(new.extras)
        if before.keys() != after.keys():
            yield "extras", TRUE
        else:
            yield "extras", any_of(self._differ(before[n], after[n]) for n in sorted(before))

    def upstream(self, old: Encoder, new: Encoder, name: str) -> Formula:
        """Return a formula for: an edit reaches the decision, or lies in it."""
        edited: dict[str, Formula] = {}
        # By name: something that it reads differs, or it is written differently.
        reached: dict[str, Formula] = {}
        for read in old.program.input_names([name]):
            edited[read] = FALSE if old.names[read] is new.names.get(read) else TRUE
        for step in old.program.steps([name]):
            own = step.name
            # Under `specific`, even the way that a let is written counts.
            is_ranked = isinstance(step, tree.Decision) and step.strategy.by_specificity
            if is_ranked or step != new.program.definitions.get(own):
                reached[own] = TRUE
            elif isinstance(step, tree.Projection):
                reached[own] = reached[step.decision]
            else:
                reached[own] = any_of(edited[read] for read in old.program.reads[own])
            edited[own] = reached[own]
            is_plain = isinstance(step, tree.Let) and reached[own] is not TRUE
            is_shared = own in new.names and old.program.types[own] == new.program.types[own]
            if is_shared and own != name and not is_plain:
                edited[own] &= self._differ(old.names[own], new.names[own])
        return reached[name]

    def _pairs(self, old: Symbol, new: Symbol) -> Iterator[tuple[Hashable, Formula]]:
        if old is new:
            return
        before, after = self._outcomes(old), self._outcomes(new)
        if len(before) * len(after) > _MOST_PAIRS:
            same = any_of(where & after[leaf] for leaf, where in before.items() if leaf in after)
            yield "value", ~same
            return
        for a, where in before.items():
            for b, there in after.items():
                yield (a, b), where & there & self._leaves_differ(a, b)

    def _differ_at(self, old: Symbol, new: Symbol) -> Formula:
        return any_of(formula for _, formula in self._pairs(old, new))

    def _outcomes_of(self, symbol: Symbol) -> dict[Symbol, Formula]:
        """Return what a symbol can come to once its cases are settled, and where it does."""
        if isinstance(symbol, Truth):
            ways = {True: symbol.true, False: symbol.false, None: ~symbol.true & ~symbol.false}
            return {self.space.constant(value): where for value, where in ways.items()}
        if not isinstance(symbol, Cases):
            return {symbol: TRUE}
        found: dict[Symbol, Formula] = {}
        for result in symbol.results:
            for leaf, where in self._outcomes(result).items():
                found[leaf] = found.get(leaf, FALSE) | symbol.where([result]) & where
        return found

    def _leaves_differ(self, old: Symbol, new: Symbol) -> Formula:
        if old is new:
            return FALSE
        for one, other in ((old, new), (new, old)):
            if isinstance(one, Constant) and _has_cell_for(other, one.value):
                if one.value is None:
                    return symbols.present(self.space, other)
                return ~symbols.test(self.space, other, "=", one.value).true
        match old, new:
            case Variable(term=a), Variable(term=b) if a and b and a.shape and a.shape == b.shape:
                return any_of(map(self._differ, a.operands, b.operands))
            case Total(amounts=x), Total(amounts=y) if [n for _, n in x] == [n for _, n in y]:
                return any_of(differ(p[0], q[0]) for p, q in zip(x, y, strict=True))
            case Collected(items=v), Collected(items=w) if [i for _, i in v] == [i for _, i in w]:
                return any_of(differ(p[0], q[0]) for p, q in zip(v, w, strict=True))
        return symbols.present(self.space, old) | symbols.present(self.space, new)


def _has_cell_for(symbol: Symbol, value: object) -> bool:
    """Whether the symbol can be tested for the value, now that the cells are fixed."""
    if isinstance(symbol, Variable) and value is not None:
        return any(type(bound) is type(value) and bound == value for bound in symbol.bounds)
    return value is None or (isinstance(symbol, Total) and type(value) is float)
