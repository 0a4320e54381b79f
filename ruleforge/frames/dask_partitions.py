"""Summarises each partition of a Dask frame in a task, and merges the results in a tree of them."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import pandas as pd
from dask.base import compute
from dask.delayed import delayed

from ruleforge.frames.partitioned import FAN_IN, Partial, Partitioned, Task, merged, slices
from ruleforge.language.program import Program


class Frame(Partitioned):
    indexed = remote = True

    def __init__(self, frame: Any, _: Sequence[Program]) -> None:
        super().__init__([*map(str, frame.columns)])
        self.frame = frame

    def _run(self, places: Sequence[int], task: Task, returned: int) -> Partial[Any]:
        # Selecting first lets Dask read only those columns from storage.
        read = self.frame[[*dict.fromkeys(self.frame.columns[place] for place in places)]]

        def summarise(number: int, partition: pd.DataFrame) -> Partial[Any]:
            return task(number, slices(partition.rename(columns=str)))

        step = delayed(summarise, pure=False)
        parts = [step(*numbered) for numbered in enumerate(read.to_delayed())]
        while not returned and len(parts) > FAN_IN:
            runs = (parts[start : start + FAN_IN] for start in range(0, len(parts), FAN_IN))
            parts = [delayed(_merge, pure=False)(*run) for run in runs]
        return merged(compute(*parts))  # type: ignore[no-untyped-call]


def _merge(*parts: Partial[Any]) -> Partial[Any]:
    """Merge into copies, since Dask may run a task again on the same inputs."""
    return merged(map(deepcopy, parts))
