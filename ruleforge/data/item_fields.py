"""Notices a field that the rules read, but that no item of a list in a file has."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from ruleforge.data.arrow_cells import arrow_of
from ruleforge.data.column_matching import is_like
from ruleforge.errors import DataError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, spell_name
from ruleforge.language.types import field_path


class ItemFields:
    def __init__(self, source: str, program: Program, targets: Iterable[str]) -> None:
        self.source, self.program = source, program
        nodes = (node for step in program.steps(targets) for node in tree.nodes_in(step))
        read = {node.path for node in nodes if isinstance(node, tree.Variable) and node.member}
        # The paths that no item has had yet, and those of them for which there have been items.
        self.unseen, self.absent = read, set[str]()

    def update(self, name: str, column: pd.Series) -> None:
        """Raises DataError if the items lack a field, but have another key that is like it."""
        if not any(path.startswith(field_path(name, "")) for path in self.unseen):
            return
        cells, found = arrow_of(column), set[str]()
        if cells is None:
            _add_keys(column.tolist(), name, found)
        else:
            found.update(_typed_keys(cells.type, name))
        self.unseen -= found
        for path in sorted(self.unseen):
            owner, _, field = path.rpartition("[].")
            keys = [key.rpartition("[].") for key in sorted(found)]
            others = [key for of, _, key in keys if of == owner]
            strays = (key for key in others if field_path(owner, key) not in self.program.fields)
            near = (
                key for key in strays if is_like(field, key) and not field.startswith(f"{key}.")
            )
            if like := next(near, None):
                raise DataError(
                    f"no item of {owner} in {self.source} has {spell_name(field)}; "
                    f"did you mean {spell_name(like)}?"
                )
            self.absent.update([path] if others else [])

    def warnings(self) -> Iterator[str]:
        if paths := sorted(self.absent & self.unseen):
            yield f"No item in {self.source} has {listing(paths, 'or')}, so that is missing."


def _add_keys(value: Any, path: str, found: set[str], depth: int = 0) -> None:
    """Add the path of each key within a column's cells, or within a part of one."""
    if depth > 20:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            found.add(f"{path}.{key}")
            if isinstance(inner, dict | list):
                _add_keys(inner, f"{path}.{key}", found, depth + 1)
    elif isinstance(value, list):
        inner_path = path if not depth or path.endswith("[]") else f"{path}[]"
        for item in value:
            _add_keys(item, inner_path, found, depth + 1)


def _typed_keys(of: pa.DataType, path: str) -> Iterator[str]:
    if pa.types.is_struct(of):
        for field in of:
            yield f"{path}.{field.name}"
            yield from _typed_keys(field.type, f"{path}.{field.name}")
    elif pa.types.is_nested(of) and not pa.types.is_map(of):
        yield from _typed_keys(of.field(0).type, path if path.endswith("[]") else f"{path}[]")
