"""The files of C4.5 and C5.0: NAME.names describes the columns of NAME.data and NAME.test."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ruleforge.data.formats.source import Source
from ruleforge.data.tables import Batch, Field, Row, Table, declared_fields, in_batches
from ruleforge.errors import DataError
from ruleforge.language.spelling import shorten, spell_name
from ruleforge.language.types import Type

_BEFORE_COMMENT = re.compile(r"(?:[^|\\]|\\.?)*+")
_TYPES = {"continuous": Type.NUMBER, "date": Type.DATE, "timestamp": Type.DATE, "time": Type.TIME}
_DATA_SUFFIXES = (".data", ".test", ".cases")
_WEIGHT = "case weight"
_CHOICES = ("attributes excluded", "attributes included")


def has_names(source: Source) -> bool:
    """Whether a names file beside it declares its columns. Most of UCI's are prose instead."""
    names = _beside(source, ".names")
    if _unzipped(source.path).suffix not in _DATA_SUFFIXES or not names.path.is_file():
        return False
    declared = [bool(_declaration(entry)[2]) for _, entry in _entries(names)][1:]
    # A slip in a true names file must still be reported.
    return any(declared) and declared.count(False) <= max(1, len(declared) // 5)


def companions(path: Path) -> list[Path]:
    """The files that `read` may open besides this one."""
    path = _unzipped(path)
    return [path.with_suffix(suffix) for suffix in (".names", ".data") if path.name]


def _unzipped(path: Path) -> Path:
    return Path(str(path).removesuffix(".gz"))


def _beside(source: Source, suffix: str) -> Source:
    path = _unzipped(source.path).with_suffix(suffix)
    return replace(source, name=str(path), path=path)


def read(source: Source) -> Table:
    names = _beside(source, ".names")
    data = _beside(source, ".data") if source.path.suffix == ".names" else source
    declared, target, notes = _describe(names)
    headers = [field.name for field in declared]

    def rows() -> Iterator[Row]:
        for number, line in _lines(data):
            yield number, _values(re.sub(r"(?<!\\)\.$", "", line)), len(line)

    def batches() -> Iterator[Batch]:
        return in_batches(data.name, headers, rows(), f" in {names.name}")

    fields = declared_fields(declared)
    weights = (f.name for f in fields if f.name.lower() == _WEIGHT and f.type is Type.NUMBER)
    return Table(
        data.name,
        headers,
        fields,
        batches,
        data.notes + notes,
        decimal=".",
        target=target,
        weights=next(weights, None),
        as_weights=_as_weights,
    )


def _as_weights(numbers: pd.Series) -> pd.Series:
    """Replace each weight that is unknown or not above 0 with the mean, as C5.0 does."""
    known = numbers > 0
    return numbers.where(known, numbers[known].mean() if known.any() else 1.0)


def _describe(names: Source) -> tuple[list[Field], str, list[str]]:
    entries = _entries(names)
    _, first = next(entries, (1, ""))
    fields: list[Field] = []
    notes = []
    for line, entry in entries:
        name, colon, kind = _declaration(entry)
        if not colon or not kind:
            raise DataError(
                f"{names.name}: line {line} should be `NAME: TYPE.`, but is {shorten(entry)}; "
                "if the file only describes the data, name the data, with --format csv"
            )
        if kind.startswith("="):
            notes.append(f"Did not use {spell_name(name)}: formulas in {names.name} are not read.")
        elif name.lower() in _CHOICES:
            listed, wanted = set(_values(kind)), name.lower() == _CHOICES[1]
            fields = [replace(f, unused=f.unused or (f.name in listed) != wanted) for f in fields]
        else:
            unused = kind.lower() in ("ignore", "label") or name.lower() == _WEIGHT
            type_ = None if kind.lower() == "ignore" else _TYPES.get(kind.lower(), Type.TEXT)
            fields.append(Field(name, len(fields), type=type_, unused=unused))
    target, *others = _values(first)
    if (
        not fields
        or (not others and target not in [field.name for field in fields])
        or _declaration(first)[1]
    ):
        raise DataError(
            f"{names.name} must start with the list of classes, or with the name of the attribute "
            "that holds them, and then declare the attributes"
        )
    if others:  # The classes stand in a last column, which has no name.
        fields.append(Field("class", len(fields), type=Type.TEXT))
        target = declared_fields(fields)[-1].name
    return fields, target, notes


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.lines(), 1):
        if text := _BEFORE_COMMENT.findall(line)[0].strip():
            yield number, text


def _entries(names: Source) -> Iterator[tuple[int, str]]:
    """Yield the entries. Each ends at a full stop and a space, or a line that does not run on."""
    pending = ""
    for number, line in _lines(names):
        *entries, pending = re.split(r"(?<!\\)\.(?:\s+|$)", f"{pending} {line}")
        if not pending.endswith((",", ":", ":=")):
            entries, pending = [*entries, pending], ""
        yield from ((number, entry.strip()) for entry in entries if entry.strip())
    if pending:
        yield number, pending.strip()


def _declaration(entry: str) -> tuple[str, str, str]:
    name, colon, kind, *_ = *re.split(r"(?<!\\)(:)", entry, maxsplit=1), "", ""
    return _plain(name), colon, kind.strip()


def _values(text: str) -> list[str]:
    return [_plain(value) for value in re.findall(r"((?:[^,\\]|\\.?)*+),", text + " ,")]


def _plain(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", " ".join(name.split()))
