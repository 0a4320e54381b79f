"""Converts the plain cells of a text column all at once, and says which cells are left."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleforge.data.arrow_cells import as_mask, bytes_of, holds_any, matching
from ruleforge.data.cell_parsers import MISSING
from ruleforge.data.locale_inference import POINT
from ruleforge.data.units import split_unit
from ruleforge.engine.table.arrow import is_text
from ruleforge.engine.table.encoding import Floats, Indexes, Mask, Objects
from ruleforge.language.numbers import EXACT_INTEGERS

# Arrow is slow to refuse a cast, so it is tried on this many cells first.
_FIRST_CELLS = 64
_ISO_DAY, _ISO_CLOCK = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_ISO_ZONE = r"(?:Z|[+-]\d\d(?::?\d\d)?)"


class Numbers(NamedTuple):
    # NaN for a cell that is missing or left.
    values: Floats
    left: Mask
    # The decimal mark, as its place in a pair of readings, and whether a cell has just that one.
    side: int
    shows_side: bool


def cast_numbers(
    texts: pa.Array,
    side: int,
    is_known: bool,
    is_shown: bool,
    unit: str | None,
    marks: Sequence[str],
) -> Numbers:
    """Convert the cells that `number_readings` would read without doubt under this decimal mark.

    Unless the mark `is_known`, marks between thousands are left. A cell such as 1.234 is left too,
    unless the mark `is_shown` by earlier cells or by these.
    """
    if marks:
        texts = _without(
            texts, as_mask(pc.is_in(pc.utf8_trim_whitespace(texts), _array(marks, texts)))
        )
    texts = _without(texts, np.diff(bytes_of(texts)[1]) == 0)
    present, mark, group = as_mask(texts.is_valid()), ".,"[side], ",."[side]
    values = _cast(texts) if side == POINT else None
    if values is None:
        texts = pc.ascii_trim_whitespace(texts)
        present &= ~as_mask(pc.is_in(pc.ascii_lower(texts), _array([*MISSING], texts)))
        texts = _without_unit(texts, unit) if unit else texts
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)" if is_known else r"\d+"
        texts = _without(texts, ~matching(texts, rf"\A-?{whole}(?:[{mark}]\d+)?\z"))
        digits = pc.replace_substring(texts, group, "") if holds_any(texts, group) else texts
        values = _cast(digits if side == POINT else pc.replace_substring(digits, ",", "."))
        assert values is not None
    left = present & ~(np.abs(values) < EXACT_INTEGERS)
    shows_side = False
    if not (is_known or is_shown) and holds_any(texts, mark):
        sure = (
            rf"\A[+-]?(?:(?:0\d*|\d{{4,}})?[{mark}]|\d*[{mark}](?:\d{{0,2}}|\d{{4,}}|.*[eE].*)\z)"
        )
        shows_side = bool(matching(texts[:_FIRST_CELLS], sure).any() or matching(texts, sure).any())
        if not shows_side:
            left |= as_mask(pc.match_substring(texts, mark))
    return Numbers(values, left, side, shows_side)


def _cast(texts: pa.Array) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        texts[:_FIRST_CELLS].cast(pa.float64())
        values: Floats = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values
    return None


def _without(texts: pa.Array, rows: Mask) -> pa.Array:
    return pc.if_else(rows, None, texts) if rows.any() else texts


def _without_unit(texts: pa.Array, unit: str) -> pa.Array:
    """Cut the unit from the cells that have it on the same side as the first does."""
    first = next((text for text in texts[:_FIRST_CELLS].to_pylist() if text and unit in text), "")
    number, _ = split_unit(first)
    before, found, after = first.partition(number)
    if not found or not (before or after) or (before and after) or "(" in before:
        return texts
    has_it = pc.starts_with(texts, before) if before else pc.ends_with(texts, after)
    cut = pc.utf8_slice_codeunits(texts, len(before), -len(after) if after else 2**31 - 1)
    return pc.if_else(has_it, cut, texts)


def cast_timestamps(cells: pa.Array) -> tuple[NDArray[np.datetime64], Mask]:
    """Convert timestamps, or texts in ISO 8601, to UTC. Also returns the rows that are left."""
    moments = np.full(len(cells), np.datetime64("NaT", "us"))
    if pa.types.is_timestamp(cells.type):
        moments = cells.to_numpy(zero_copy_only=False).astype("datetime64[us]")
    elif is_text(cells.type):
        for pattern, zone in ((f"(?:{_ISO_CLOCK})?", None), (_ISO_CLOCK + _ISO_ZONE, "UTC")):
            rows = matching(cells, rf"\A{_ISO_DAY}{pattern}\z")
            with suppress(pa.ArrowInvalid):  # Such as 30 February.
                moments[rows] = cells.filter(rows).cast(pa.timestamp("us", zone)).to_numpy()
    is_read = (moments >= np.datetime64(datetime.min)) & (moments <= np.datetime64(datetime.max))
    return moments, as_mask(cells.is_valid()) & ~is_read


def without_times(cells: pa.Array) -> pa.Array:
    """Cut the time from timestamps, or texts in ISO 8601, so that few distinct cells are left."""
    if pa.types.is_timestamp(cells.type):
        return cells.cast(pa.date32(), safe=False)
    if is_text(cells.type) and holds_any(cells, ":"):
        is_iso = matching(cells, rf"\A{_ISO_DAY}{_ISO_CLOCK}")
        return pc.if_else(is_iso, pc.utf8_slice_codeunits(cells, 0, 10), cells)
    return cells


def has_leading_zero(texts: pa.Array) -> bool:
    """Whether a cell may be a code such as 007. Only a text of digits that starts so is one."""
    data, ends = bytes_of(texts)
    if len(data) < 2:
        return False
    starts = ends[:-1][data.take(ends[:-1], mode="clip") <= ord("0")]
    seconds = data.take(starts + 1, mode="clip")
    suspect = ((seconds >= ord("0")) & (seconds <= ord("9"))) | (seconds == ord(" "))
    return bool(suspect.any() and matching(texts, r"\A\s*0\d+\s*\z").any())


def trimmed_texts(
    texts: pa.Array, special: Sequence[str]
) -> tuple[Indexes, Objects, dict[int, Any], int]:
    """Factorize a column, and trim its distinct cells.

    Returns the rows' codes, the trimmed cells, by code the cells that are null or `special` but
    for spaces, and the length of the longest.
    """
    codes = texts.dictionary_encode(null_encoding="encode")
    trimmed = pc.utf8_trim_whitespace(codes.dictionary)
    is_special = pc.is_in(trimmed, _array([None, *(text.strip() for text in special)], trimmed))
    places = np.flatnonzero(as_mask(is_special))
    left = dict(zip(places.tolist(), codes.dictionary.take(places).to_pylist(), strict=True))
    longest = pc.max(pc.utf8_length(trimmed)).as_py() or 0
    return codes.indices.to_numpy(), trimmed.to_numpy(False, True), left, longest


def _array(words: Sequence[str | None], like: pa.Array) -> pa.Array:
    return pa.array([word and word.encode(errors="replace") for word in words], like.type)
