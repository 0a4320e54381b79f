"""How far a number moves between two versions of a decision."""

from typing import Any, Self

import numpy as np

from ruleforge.engine.outcome import plain
from ruleforge.engine.table.encoding import Floats


class Movement:
    """The rows in which it rises and falls, and by how much."""

    def __init__(self) -> None:
        # Each has one entry for the rises, and one for the falls.
        self.rows, self.totals, self.most = np.zeros((3, 2))
        self.least, self.one_missing = np.full(2, np.inf), 0

    @np.errstate(all="ignore")
    def add(self, old: Floats, new: Floats) -> None:
        self.one_missing += int((np.isnan(old) != np.isnan(new)).sum())
        for side, steps in enumerate((new - old, old - new)):
            if len(steps := steps[steps > 0]):
                self.rows[side] += len(steps)
                self.totals[side] += steps.sum()
                self.least[side] = min(self.least[side], steps.min())
                self.most[side] = max(self.most[side], steps.max())

    def merge(self, other: Self) -> None:
        self.rows, self.totals = self.rows + other.rows, self.totals + other.totals
        self.least = np.minimum(self.least, other.least)
        self.most = np.maximum(self.most, other.most)
        self.one_missing += other.one_missing

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for side, verb in enumerate(("rises", "falls")):
            found[verb] = {"rows": (rows := int(self.rows[side]))}
            if rows:
                sizes = {"least": self.least, "most": self.most, "mean": self.totals / rows}
                found[verb] |= {key: plain(float(each[side])) for key, each in sizes.items()}
        return found | {"one_missing": self.one_missing}
