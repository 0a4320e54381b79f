"""A data file in memory, which all the rulesets that name it share."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import pandas as pd

from ruleforge.data.cell_values import Declared
from ruleforge.data.cells import Reader
from ruleforge.data.column_matching import bind
from ruleforge.data.formats import c50
from ruleforge.data.open_table import open_table
from ruleforge.data.polling import Poller
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.tables import Batch, Field
from ruleforge.errors import DataError
from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

# A cell takes about 70 bytes.
_MOST_CELLS = 20_000_000
_MOST_TEXTS = 100


class Dataset:
    """A file's rows. An error is kept in `problem`, so that it is not retried at each key."""

    def __init__(
        self, path: Path, options: ReadOptions, wanted: Iterable[str], most_cells: int = _MOST_CELLS
    ) -> None:
        self.problem = ""
        # By field and type: the declarations that it was parsed under, and the result.
        self.columns: dict[tuple[Field, Type], tuple[object, pd.Series]] = {}
        try:
            with open_table(path, options, wanted) as table:
                self.rows = rows = table.whole(most_cells)
            self.table = replace(table, batches=lambda: iter([rows]))
        except OSError as error:
            self.problem = f"{error.filename or path}: {error.strerror}"
        except RuleforgeError as error:
            self.problem = str(error)

    def texts(self, name: str) -> list[str]:
        """Return the commonest texts in the column of that name, if there is one."""
        with suppress(DataError):
            for field in () if self.problem else bind(self.table, [name]).values():
                column = Reader(self.table).read(self.rows, field, Type.TEXT)
                texts = column[column.map(type).isin([str])]  # A cell may be a list.
                return texts.value_counts().index[:_MOST_TEXTS].tolist()
        return []


class CachingReader(Reader):
    """Caches parsed columns in the dataset, since parsing takes far longer than scoring."""

    def __init__(self, dataset: Dataset, declared: Declared) -> None:
        super().__init__(dataset.table, declared)
        self.columns = dataset.columns

    def read(
        self, batch: Batch, field: Field, kind: Type, marks: Iterable[Value] = ()
    ) -> pd.Series:
        declared = self.declared if kind is Type.TEXT else replace(self.declared, texts={})
        said, known = (declared, {*marks}), self.columns.get((field, kind))
        if known is None or known[0] != said:
            batch = replace(batch, faults={})
            known = said, super().read(batch, field, kind, said[1])
            batch.check()
            self.columns[field, kind] = known
        return known[1]


# Each lives as long as an open file names it.
_loaded: WeakValueDictionary[object, Dataset] = WeakValueDictionary()


def files_of(path: Path) -> list[Path]:
    """Return every file that reading this path may open."""
    return [path, *(file for file in c50.companions(path) if os.path.lexists(file))]


def load(
    poller: Poller,
    options: ReadOptions,
    wanted: Iterable[str],
    roots: list[Path],
    most_cells: int = _MOST_CELLS,
) -> Dataset:
    """Return the cached dataset of the polled files, which must lie under one of `roots`.

    A file from a stranger must not make the editor show what lies outside its workspace.
    """
    for file in (files := poller.paths):
        real = Path(os.path.realpath(file))
        if not any(real.is_relative_to(os.path.realpath(root)) for root in roots):
            raise DataError(f"{file} leads outside the workspace")
        if not os.path.isfile(real):  # A pipe would never end.
            raise DataError(f"{file} {'is no file' if os.path.exists(real) else 'does not exist'}")
    path = files[0].parent.resolve() / files[0].name
    key = path, tuple(poller.handled), repr(options)
    dataset = _loaded[key] = _loaded.get(key) or Dataset(path, options, wanted, most_cells)
    return dataset
