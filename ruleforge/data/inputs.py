"""Reads a table as a ruleset's inputs, by their declared types, and counts what to warn of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import cell_text
from ruleforge.data.cell_values import Declared
from ruleforge.data.cells import Reader, sample
from ruleforge.data.checksum import has_checksum
from ruleforge.data.column_matching import bind_records, fold, renamed
from ruleforge.data.item_fields import ItemFields
from ruleforge.data.list_cells import read_lists
from ruleforge.data.tables import Batch, Field, Table
from ruleforge.data.units import PERCENT
from ruleforge.engine.table.columns import narrow_floats
from ruleforge.engine.table.float32 import widen
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import (
    counted,
    listing,
    shorten,
    spell_bare,
    spell_name,
    spell_value,
)
from ruleforge.language.types import ListType, Type, ValueType

_MOST_EXAMPLES = 3
MISSING_ADVICE = "; --missing adds a mark for no value"
KEEP_GOING_ADVICE = f"{MISSING_ADVICE}, and --keep-going goes on past bad rows"


class Inputs:
    def __init__(self, table: Table, program: Program, targets: Iterable[str]) -> None:
        self.table, self.program, targets = table, program, [*targets]
        self.item_fields = ItemFields(table.name, program, targets)
        types = {name: program.types[name] for name in program.input_names(targets)}
        _check_types(table.options.types, types)
        optional = [name for name in types if not program.definitions[name].has("required")]
        self.fields = bind_records(table, types, optional, program.field_names)
        self.reader = Reader(table, _declared(program, table))
        folded = {field.name.casefold(): (name, field) for name, field in self.fields.items()}
        self._case_twins = [
            (*folded[other.name.casefold()], other)
            for other in table.fields
            if other.name.casefold() in folded
            and other.name not in program.field_names
            and other not in self.fields.values()
        ]
        self.rows = self.incomplete = self.refused = 0
        self._first_refusal = ""
        self._fractions: dict[str, bool] = {}
        self.gaps: Counter[str] = Counter()
        # The rows with a value that is not listed, and the first few such values.
        self.unseen: Counter[Field] = Counter()
        self.examples: defaultdict[Field, list[str]] = defaultdict(list)

    def read(self, batch: Batch, coded: bool = False) -> pd.DataFrame:
        """Return the batch's inputs. If `coded`, text may be categorical."""
        columns = {name: self.column(batch, f, name, coded) for name, f in self.fields.items()}
        frame = pd.DataFrame(columns, index=batch.index, copy=False)
        for name, field, other in self._case_twins:
            batch.refuse_other_case(name, batch.cells(field), other.name, batch.cells(other))
        incomplete = np.zeros(len(frame), bool)
        for name, column in columns.items():
            incomplete |= (gaps := pd.isna(column.array))
            self.gaps[name] += int(np.count_nonzero(gaps))
        self.rows += len(frame)
        self.incomplete += int(np.count_nonzero(incomplete))
        return frame

    def column(self, batch: Batch, field: Field, name: str, coded: bool = False) -> pd.Series:
        """A field, read as the input or the decision of that name."""
        marks = self._marks(name)
        if name in self.program.field_names and isinstance(self.program.types[name], ListType):
            lists = read_lists(batch.cells(field), {*marks, *self.reader.marks.of(field)})
            self.item_fields.update(name, lists)
            return lists
        kind = self.program.scalar_types[name]
        if coded and kind is Type.TEXT:
            column = self.reader.categories(batch, field, marks)
        else:
            column = self.reader.read(batch, field, kind, marks)
        if self.reader.units.get(field) == PERCENT and not field.percent:
            self._watch_percentages(batch.cells(field), column, name)
        if listed := getattr(self.program.definitions[name], "values", ()):
            narrow = narrow_floats(column)
            cells = column if narrow is None else pd.Series(widen(narrow), column.index)
            values = pd.Series([literal.value for literal in listed], dtype=object)
            others = cells[~(pd.isna(cells.array) | cells.isin(values).to_numpy())]
            self.unseen[field] += len(others)
            examples = dict.fromkeys([*self.examples[field], *map(_shown, others.head(1000))])
            self.examples[field] = list(examples)[: _MOST_EXAMPLES + 1]
        return column

    def _watch_percentages(self, cells: pd.Series, numbers: pd.Series, name: str) -> None:
        """Note whether a column that should be in percent has had only bare numbers up to 1."""
        if self._fractions.get(name, True) and numbers.dtype.kind == "f" and numbers.notna().any():
            is_bare = not any(PERCENT in cell_text(cell) for cell in sample(cells, ()))
            self._fractions[name] = is_bare and 0 < numbers.abs().max() <= 1

    def count_refused(self, batch: Batch, errors: Mapping[Any, str]) -> None:
        """Count the rows that could not be decided, given each one's error."""
        self.refused += len(errors)
        if errors and not self._first_refusal:
            self._first_refusal = f"{batch.place(min(errors))}: {errors[min(errors)]}"

    def _marks(self, name: str) -> Iterable[tree.Value]:
        program = self.program
        is_label = name in program.decisions
        return program.label_marks(name) if is_label else program.missing_marks.get(name, ())

    def missing_text(self) -> str:
        each = [f"{spell_name(name)} in {rows:,}" for name, rows in self.gaps.items() if rows]
        rows = f"{counted(self.incomplete, 'row')} had missing inputs"
        return f"{rows} ({listing(each, most=6)})" if each else rows

    def warnings(self, effect: str = "") -> Iterator[str]:
        yield from renamed(self.table, self.fields.values())
        if absent := [spell_name(name) for name, field in self.fields.items() if field.absent]:
            yield f"No record of {self.table.name} has {listing(absent, 'or')}, so that is missing."
        yield from self.item_fields.warnings()
        for name in filter(self._fractions.get, self._fractions):
            yield (
                f"{spell_name(name)} is in %, but has only bare numbers up to 1, which were read "
                "as percentages. If they are fractions, multiply them by 100."
            )
        for name, field in self.fields.items():
            is_number = self.program.types[name] is Type.NUMBER
            if field.percent and is_number and field not in self.reader.units:
                yield (
                    f"The sheet shows {spell_name(name)} in %, but the rules name no unit, so 8.9% "
                    'was read as 0.089. For 8.9, give the input the attribute (unit "%").'
                )
        for field in self.reader.adopted:
            yield (
                f"Read {spell_name(field.name)} as numbers in {self.reader.units[field]}, though "
                "the rules name no unit for it."
            )
        for field, rows in (+self.unseen).items():
            examples = self.examples[field]
            shown = [*examples[:_MOST_EXAMPLES], *["others"] * (len(examples) > _MOST_EXAMPLES)]
            yield (
                f"In {counted(rows, 'row')}, {spell_name(field.name)} has a value that the rules "
                f"have never seen: {listing(shown)}."
            )
        if self.refused:
            count = counted(self.refused, "row")
            yield f"{count} could not be decided, {effect}. The first is {self._first_refusal}"


def _shown(value: object) -> str:
    return shorten(spell_value(value) if isinstance(value, str) else cell_text(value), 40)


def _check_types(given: Mapping[str, Type], declared: Mapping[str, ValueType]) -> None:
    """The flags that a file was learned with may be given again, but cannot overrule the rules."""
    folded = {fold(name): kind for name, kind in declared.items()}
    for name, kind in given.items():
        if (wanted := declared.get(name, folded.get(fold(name), kind))) is not kind:
            raise UsageError(
                f"--type makes {spell_name(name)} {kind.noun}, but the rules declare it as "
                f"{wanted.noun}; change their inputs block instead"
            )


def _declared(program: Program, table: Table) -> Declared:
    inputs = {fold(name): program.definitions[name] for name in program.field_names}
    nodes = {f: inputs[fold(f.name)] for f in table.fields if fold(f.name) in inputs}
    kinds = ((field, program.types[node.name]) for field, node in nodes.items())
    fields = frozenset((field, kind) for field, kind in kinds if isinstance(kind, Type))
    units = frozenset(
        (f, program.units[n.name]) for f, n in nodes.items() if n.name in program.units
    )
    marks = frozenset(spell_bare(mark) for each in program.missing_marks.values() for mark in each)
    decimal, date_format = map(program.spellings.get, ("decimal", "date_format"))
    is_learned = program.declares_inputs and has_checksum(program)
    return Declared(_written_texts(program), decimal, date_format, fields, marks, units, is_learned)


def _written_texts(program: Program) -> dict[str, str]:
    """The texts in a ruleset, also trimmed, and with their accents composed or not.

    Rules learned from a frame may test for `?`, or for a text with spaces around it. A cell
    that spells such a text is read as it.
    """
    leaves: list[tree.Expr] = []
    for node in program.definitions.values():
        leaves += [*getattr(node, "values", ()), *tree.nodes_in(node)]
    values = [leaf.value for leaf in leaves if isinstance(leaf, tree.Literal)]
    values += [value for leaf in leaves if isinstance(leaf, tree.ListOf) for value in leaf.values]
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    forms = {normalize(form, text.strip()): text for form in ("NFC", "NFD") for text in texts}
    return forms | {text.strip(): text for text in texts} | {text: text for text in texts}
