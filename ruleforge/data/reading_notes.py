"""Says how columns of digits were read, where a person might have read them the other way."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ruleforge.data.column_matching import fold
from ruleforge.data.tables import Field
from ruleforge.data.type_inference import argument
from ruleforge.language.spelling import listing, shorten, spell_name

_POSTCODE = re.compile(
    r"zip|post(al)?(code|nr|num)|plz|postleitzahl|codepostal|c.digopostal|pincode|^(cep|cap|cp|npa)$"
)


def unit_notes(units: Mapping[Field, str]) -> Iterator[str]:
    names = defaultdict(list)
    for field, unit in units.items():
        names[unit].append(spell_name(field.name))
    for unit, each in names.items():
        yield f"Read {listing(each, most=6)} as numbers in {unit}."


def code_notes(codes: Mapping[str, str]) -> Iterator[str]:
    """`codes` has a cell with a leading zero for each column of digits that is read as text."""
    for name, code in [*codes.items()][:1]:
        yield (
            f"Read {listing([*map(spell_name, codes)], most=6)} as text, for codes such as "
            f"{shorten(code, 40)}. For a measure, give --type {argument(f'{name}=number')}."
        )


def postcode_notes(fields: Sequence[Field], columns: Mapping[str, pd.Series]) -> Iterator[str]:
    """`fields` are those that were taken for numbers."""
    if names := [f.name for f in fields if _may_be_postcodes(f.name, columns[f.name])]:
        yield (
            f"Read {listing([*map(spell_name, names)], most=6)} as numbers, so rules test ranges. "
            f"For postcodes or other codes, give --type {argument(f'{names[0]}=text')}."
        )


def _may_be_postcodes(name: str, column: pd.Series) -> bool:
    """Whether they are whole, and are named so or all have five digits or all have six."""
    first = column.to_numpy()[:1000].astype(float)
    first = first[np.isfinite(first)]
    if not len(first) or (first % 1).any() or first.min() < 0:
        return False
    if _POSTCODE.search(fold(name)):
        return True
    # Amounts that happen to be of one length are mostly round.
    lengths = {len(str(int(end))) for end in (first.min(), first.max())}
    return lengths in ({5}, {6}) and len(first) >= 20 and (first % 100).any()
