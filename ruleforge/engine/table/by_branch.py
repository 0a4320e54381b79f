"""Evaluates the result, or an extra, of the branch that applies to each row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ruleforge.engine.table.encoding import Codebook, Indexes, promoted
from ruleforge.engine.table.expressions import Chunk
from ruleforge.engine.table.lists import as_lists, full, scatter, take
from ruleforge.language import tree

# Beyond this many computed results, sorting the rows is quicker than a search for each.
_MOST_SEARCHED = 8


class ByBranch:
    """An expression for each branch: its result, or one of its extras."""

    def __init__(
        self, exprs: Sequence[tree.Expr | None], codebook: Codebook, lists: bool = False
    ) -> None:
        literals = [e.value if isinstance(e, tree.Literal) else None for e in [*exprs, None]]
        self.literals, self.lists = codebook.encode_all(literals), lists
        self.computed = {i: e for i, e in enumerate(exprs) if e and not isinstance(e, tree.Literal)}

    def at(self, chunk: Chunk, branches: Indexes, rows: Indexes | None = None) -> Any:
        """Evaluate each branch on its row. By default there is a branch for every row."""
        values, parts = self.literals[branches], []
        for number, places in self._places(branches):
            line = full(chunk.evaluate(self.computed[number]), chunk.size)
            if rows is not None or len(places) < chunk.size:
                line = take(line, places if rows is None else rows[places])
            if self.lists:
                parts.append((places, line))
            else:
                values = promoted(values, line)
                values[places if len(places) < len(values) else slice(None)] = line
        return as_lists(scatter(parts, len(branches)), len(branches)) if self.lists else values

    def _places(self, branches: Indexes) -> Iterator[tuple[int, Indexes]]:
        """Yield each computed branch that occurs, with where it does."""
        if len(self.computed) <= _MOST_SEARCHED:
            found = [(number, np.flatnonzero(branches == number)) for number in self.computed]
        else:
            order = np.argsort(branches, kind="stable")
            numbers, starts = np.unique(branches[order], return_index=True)
            found = [*zip(numbers.tolist(), np.split(order, starts)[1:], strict=True)]
        return ((n, places) for n, places in found if len(places) and n in self.computed)
