"""The compiled loop that every learner shares, and the decorator that compiles the others."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ruleforge.engine.table.codes import Floats, Indexes
from ruleforge.learners.dataset import Codes

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, and keep the result on disk.

    The cache watches only the kernel's own file: after editing `tally`, clear `__pycache__`.
    """
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # No directory for the cache is writable.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


@kernel
def tally(
    column: Codes, size: int, rows: Indexes, labels: Codes, weights: Floats, classes: int
) -> tuple[Indexes, Floats]:
    """The codes among `rows`, ascending, and the weight of each class at each.

    `labels` and `weights` are in step with `rows`. The missing code always comes last.
    """
    if size * classes > 40 * len(rows) + 200:  # Sorting a few rows beats a long histogram.
        keys = np.empty(len(rows), np.int64)
        for i in range(len(rows)):
            keys[i] = np.int64(column[rows[i]]) << 32 | i
        keys.sort()
        present = np.empty(min(len(rows), size) + 1, np.intp)
        counts, last = np.zeros((len(present), classes)), -1
        for key in keys:
            if last < 0 or present[last] != key >> 32:
                last += 1
                present[last] = key >> 32
            counts[last, labels[key & 0xFFFFFFFF]] += weights[key & 0xFFFFFFFF]
        found = last + (last < 0 or present[last] != size)
        present[found] = size
        return present[: found + 1], counts[: found + 1]
    present, counts, found = np.empty(size + 1, np.intp), np.zeros((size + 1, classes)), 0
    for i in range(len(rows)):
        counts[column[rows[i]], labels[i]] += weights[i]
    for code in range(size + 1):
        total = 0.0
        for label in range(classes):
            total += counts[code, label]
            counts[found, label] = counts[code, label]
        present[found] = code
        found += total > 0 or code == size
    return present[:found], counts[:found]
