"""Finds the column that a name means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher

from ruleforge.data.tables import Field, Table
from ruleforge.engine.table.columns import absent_error
from ruleforge.errors import AbsentColumnError, DataError
from ruleforge.language.spelling import listing, spell_name


def fold(text: str) -> str:
    """Normalise text for matching: NFKC, case-folded, and without spaces or underscores."""
    return re.sub(r"[\s_\u200b\ufeff]", "", unicodedata.normalize("NFKC", text).casefold())


def bind(table: Table, names: Collection[str], known: Collection[str] = ()) -> dict[str, Field]:
    """Return each name's field, matched exactly or else by `fold`. `known` names compete too."""
    exact = {field.name: field for field in table.fields}
    claims = {name.strip() for name in (*names, *known)}
    free: defaultdict[str, list[Field]] = defaultdict(list)
    rivals: defaultdict[str, list[str]] = defaultdict(list)
    for field in table.fields:
        if field.name not in claims:
            free[fold(field.name)].append(field)
    for name in sorted(claims - exact.keys()):
        rivals[fold(name)].append(name)
    found = {}
    for name in names:
        key = fold(name)
        if name.strip() in exact:
            found[name] = exact[name.strip()]
        elif len(free[key]) == len(rivals[key]) == 1:
            found[name] = free[key][0]
        elif free[key]:
            columns = listing([spell_name(field.name) for field in free[key]], "or")
            raise DataError(
                f"{table.name} has no column {spell_name(name)}, and it is not clear whether "
                f"{columns} stands for {listing([*map(spell_name, rivals[key])], 'or')}; "
                "spell the header exactly"
            )
    if absent := [name for name in names if name not in found]:
        bound = {field.name for field in found.values()}
        raise absent_error(absent, [name for name in exact if name not in bound], table.name)
    return found


def bind_records(
    table: Table, names: Collection[str], optional: Collection[str], known: Collection[str]
) -> dict[str, Field]:
    """As `bind`, but in a file of records an `optional` name may be a key that none has.

    It may not if another key is like it, or if the file has none of several names.
    """
    absent: list[str] = []
    if table.keys is not None:
        others = [key for key in table.keys if key not in known]
        filled = [field.name for field in table.fields if table.holds[field.column]]
        absent = [
            name
            for name in optional
            if name not in table.keys
            and not any(
                is_like(name, other) for other in others if not name.startswith(f"{other}.")
            )
            and not any(name.startswith(f"{parent}.") for parent in filled)
        ]
    absent = [] if len(absent) == len(names) > 1 else absent
    found = bind(table, [name for name in names if name not in absent], known)
    return {name: found.get(name) or Field(name, 0, absent=True) for name in names}


def is_like(name: str, key: str) -> bool:
    """Whether the key may be the name misspelt, with more or fewer words, or at another depth."""
    one, other = (fold(text.rpartition(".")[2])[:80] for text in (name, key))
    if sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= 0.75:
        return True
    words = [{*map(fold, re.findall(r"[^\W_][^\W_A-Z]*", text))} for text in (name, key)]
    return fold(name) == fold(key) or words[0] <= words[1] or words[1] <= words[0]


def optional_field(
    table: Table, name: str, known: Collection[str], required: bool = False
) -> Field | None:
    """As `bind` for one name, but None for an absent column that is not `required`."""
    try:
        return bind(table, [name], known)[name]
    except AbsentColumnError:
        if required:
            raise
        return None


def renamed(table: Table, fields: Collection[Field]) -> list[str]:
    """Return a warning for each repeated header among those of the fields."""
    used, names = (
        {table.headers[f.column].strip() for f in fields if not f.absent},
        defaultdict(list),
    )
    for field in table.fields:
        if not field.path and (header := table.headers[field.column].strip()) in used:
            names[header].append(spell_name(field.name))
    return [
        f"{table.name} has {len(group)} columns named {group[0]}. "
        f"From the left, they are read as {listing(group)}."
        for group in names.values()
        if len(group) > 1
    ]
