"""Narrows down where two computed results can differ, from how each is made."""

from collections.abc import Hashable, Iterator
from functools import cache

from ruleforge.engine.solver import symbols
from ruleforge.engine.solver.formulas import FALSE, TRUE, Formula, any_of, differ
from ruleforge.engine.solver.space import Space
from ruleforge.engine.solver.strategies import Entry
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.variables import Variable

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
