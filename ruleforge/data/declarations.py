"""Writes what `learn` was told or found out about its data into the `inputs` block of the rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.data.checksum import with_checksum
from ruleforge.data.read_options import FLAGS, ReadOptions, parse_options
from ruleforge.data.training import TrainingData
from ruleforge.engine.fields import CONVERTERS, describe
from ruleforge.engine.table.columns import find_columns, read_column
from ruleforge.engine.table.encoding import Codebook
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.missing_marks import marks_for
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_bare, suggest
from ruleforge.language.tree import Value
from ruleforge.language.types import Type, type_of


@dataclass(frozen=True)
class Declarations:
    # The marks of missing values in every column, and by name those in one.
    everywhere: Sequence[Value]
    by_column: Mapping[str, Sequence[Value]]
    spellings: Mapping[str, str | None] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not any(
            (self.everywhere, self.units, *self.by_column.values(), *self.spellings.values())
        )

    def written_into(self, program: Program) -> str:
        """Return the text of learned rules, with these as attributes of the inputs."""
        common = _attributes(self.everywhere)
        common += tuple(tree.Attribute(name, text) for name, text in self.spellings.items() if text)

        def marked(node: tree.Input) -> tree.Input:
            unit = (
                [tree.Attribute("unit", self.units[node.name])] if node.name in self.units else []
            )
            return replace(
                node, attributes=(*_attributes(self.by_column.get(node.name, ())), *unit)
            )

        declarations = (
            replace(node, inputs=tuple(map(marked, node.inputs)), attributes=common)
            if isinstance(node, tree.Inputs)
            else node
            for node in program.file.declarations
        )
        return with_checksum(print_file(replace(program.file, declarations=tuple(declarations))))

    def masked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A copy of the frame in which each marked cell is missing."""
        find_columns(frame, [*self.by_column])
        frame = frame.copy()
        for place, (label, column) in enumerate(frame.items()):
            marked = _marked(column, [*self.everywhere, *self.by_column.get(str(label), ())])
            if marked.any():
                exact = column.convert_dtypes() if column.dtype.kind in "iub" else column
                frame.isetitem(place, exact.mask(marked).array)
        return frame


def from_reading(read: TrainingData) -> Declarations:
    """Return the declarations by which a file that was learned from reads the same again."""
    reader, types = read.reader, read.types
    marks, options, by_column = reader.marks, reader.options, {}
    for column in (column for column in reader.table.fields if column.name in types):
        # Only the file's own spelling gives a value to a mark such as -9,5 or 31/12/9999.
        plain = marks_for(marks.of(column), types[column.name])
        respelled = [m for m in reader.marks_of(column, types[column.name]) if m not in plain]
        own = (*marks.by_field.get(column, ()), *read.strays.get(column.name, ()))
        by_column[column.name] = [*map(_literal, own), *respelled]
    spellings = {"decimal": options.decimal, "date_format": options.date_format}
    units = {column.name: unit for column, unit in reader.units.items()}
    return Declarations([*map(_literal, marks.everywhere)], by_column, spellings, units)


def from_argument(missing: Any) -> Declarations:
    """Parse `missing=`, which is a mark, a list of marks, or either by column."""
    if isinstance(missing, Mapping):
        return Declarations([], {str(name): _values(marks) for name, marks in missing.items()})
    return Declarations(_values(missing), {})


def from_keywords(keywords: Mapping[str, Any]) -> ReadOptions:
    """Return the options that `read_table` was given, which are parsed as flags are."""
    if unknown := [name for name in keywords if name not in FLAGS]:
        raise UsageError(f"there is no option {unknown[0]}; {suggest(unknown[0], list(FLAGS))}")
    given = {name: [str(value)] for name, value in keywords.items() if value is not None}
    if "missing" in given:
        marks = from_argument(keywords["missing"])
        by_column = (
            f"{name}={spell_bare(m)}" for name, own in marks.by_column.items() for m in own
        )
        given["missing"] = [*map(spell_bare, marks.everywhere), *by_column]
    if isinstance(types := keywords.get("types"), Mapping):
        given["types"] = [f"{name}={kind}" for name, kind in types.items()]
    return parse_options(given)


def _values(marks: Any) -> list[Value]:
    values: list[Value] = []
    for mark in marks if isinstance(marks, list | tuple | set) else [marks]:
        value = next((v for kind in Type if (v := CONVERTERS[kind](mark)) is not None), None)
        if value is None or (isinstance(value, float) and not np.isfinite(value)):
            raise UsageError(f"a mark is text, a finite number or a date, not {describe(mark)}")
        values.append(value)
    return sorted(values, key=spell_bare) if isinstance(marks, set) else values


def _marked(column: pd.Series, marks: Sequence[Value]) -> Any:
    found, codebook = np.zeros(len(column), bool), Codebook()
    for kind in [Type.NUMBER] if column.dtype.kind in "iuf" else Type:
        if own := [mark for mark in marks_for(marks, kind) if type_of(mark) is kind]:
            found |= np.isin(read_column(column, kind, codebook)[0], codebook.encode_all(own))
    return found


def _attributes(marks: Iterable[Value]) -> tuple[tree.Attribute, ...]:
    return tuple(tree.Attribute("missing", mark) for mark in dict.fromkeys(marks))


def _literal(mark: str) -> Value:
    """Return a mark as a number if that prints the same, or else as text."""
    number = marks_for([mark], Type.NUMBER)[-1]
    return number if spell_bare(number) == mark else mark
