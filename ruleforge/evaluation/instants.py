"""Puts a column of times in order: numbers, dates, timestamps, months, quarters or weeks."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ruleforge.data.cell_parsers import (
    Readings,
    cell_text,
    date_readings,
    has_short_year,
    number_readings,
)
from ruleforge.data.cell_values import NO_READING, is_missing_cell
from ruleforge.data.clocks import timestamp_by_format, timestamp_readings
from ruleforge.engine.table.encoding import Indexes, Objects
from ruleforge.errors import CellError
from ruleforge.language.spelling import shorten, spell_name, spell_value

# A time of day anywhere in a text, with its offset, and then any abbreviation of a zone.
_CLOCK = re.compile(
    r"(?:t|[,:]? *)(?<!\d)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? *(?:[ap]\.?m\.?)? *"
    r"(?:z|utc|gmt)? *(?:[+-]\d\d?:?(?:\d\d)?)?)(?: *\(?(?-i:[A-Z]{2,5})\)?)?",
    re.I,
)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T\d")
_MONTH = re.compile(r"(\d{4})[-/. m年]{1,2}(\w{1,9}?)月?|(\w{1,9})[-/., ]{1,2}(\d{4})", re.I)
_QUARTER = re.compile(r"(\d{4})[-/ ]?q([1-4])|q([1-4])[-/ ]?(\d{4})", re.I)
_WEEK = re.compile(r"(\d{4})[-/ ]?w(\d\d?)", re.I)


class Instants(NamedTuple):
    # Each row's place among the distinct instants, earliest first. A missing time has -1.
    ranks: Indexes
    cells: pd.Series

    def spell(self, rank: int) -> str:
        """Return an instant as the first row that has it spells it."""
        text = cell_text(self.cells.iloc[int((self.ranks == rank).argmax())])
        return shorten(text.strip().removesuffix(" 00:00:00"), 40)


def read_instants(cells: pd.Series, pattern: str | None = None) -> Instants:
    """Rank the times. Raises CellError for one that is none, or whose day and month may swap.

    `pattern` is a `strptime` format for dates. An ordered categorical keeps its own order.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype) and not cells.cat.ordered:
        cells = cells.astype(object)
    if cells.dtype.kind in "iufmM" or isinstance(cells.dtype, pd.PeriodDtype | pd.CategoricalDtype):
        return Instants(pd.factorize(cells, sort=True)[0], cells)
    places, texts = pd.factorize(cells.map(_text).astype(object))

    def refuse(place: int, reason: str) -> CellError:
        found = f"{spell_name(str(cells.name))} is {shorten(spell_value(texts[place]))}"
        return CellError(f"{found}, {reason}", cells.index[int((places == place).argmax())])

    ranks = pd.factorize(_values(texts.tolist(), pattern, refuse), sort=True)[0]
    return Instants(np.append(ranks, -1)[places], cells)


def _text(cell: Any) -> str | None:
    return None if is_missing_cell(cell, ()) else cell_text(cell).strip()


def _values(
    texts: Sequence[str], pattern: str | None, refuse: Callable[[int, str], CellError]
) -> pd.Index | Objects:
    """Return values that sort as the times do."""
    if not pattern and all(map(_ISO_DAY.match, texts)):
        with suppress(ValueError):
            return pd.to_datetime(list(texts), format="ISO8601", utc=True)
    numeric = not pattern and any(number_readings(text) != NO_READING for text in texts[:100])
    pairs = [*map(number_readings, texts)] if numeric else []
    # 03.2026 is a month, though it reads as a number too.
    if not pairs or NO_READING in pairs or all(re.fullmatch(r"\d\d\.20\d\d", t) for t in texts):
        numbers, pairs = pairs, [_moments(text, pattern) for text in texts]
        if numbers and numbers.count(NO_READING) < pairs.count(NO_READING):
            pairs = numbers
    elif all(pair[0] is not None for pair in pairs):
        return np.array([pair[0] for pair in pairs], object)
    advice = 'spell it as 2026-03-31, or give --date-format, such as "%d/%m/%y"'
    if NO_READING in pairs:
        text = texts[place := pairs.index(NO_READING)]
        if has_short_year(text):
            raise refuse(place, f"a date whose year has no century; {advice}")
        raise refuse(place, "which is no date, timestamp, month or number like the other times")
    sides = [np.array(side, object) for side in zip(*pairs, strict=True) if None not in side]
    if not sides:
        place = next(place for place, pair in enumerate(pairs) if pair[0] is None)
        raise refuse(place, "but other rows are written in another order")
    if not np.array_equal(sides[0].argsort(), sides[-1].argsort()):
        place = next(place for place, pair in enumerate(pairs) if pair[0] != pair[1])
        raise refuse(place, f"whose day and month could be either way round; {advice}")
    return sides[0]


def _moments(text: str, pattern: str | None) -> Readings:
    """Return the moment in UTC with the day first, and with the month first.

    To put rows in order, a zone's abbreviation can be passed over, though no input may have one.
    """
    usual = text
    if clock := _CLOCK.search(text):
        usual = " ".join(f"{text[: clock.start()]} {text[clock.end() :]} {clock[1]}".split())
    for each in (text, usual) if pattern else ():
        if moment := timestamp_by_format(each, pattern or ""):
            return moment, moment
    first, second = timestamp_readings(usual)
    if not (first or second) and (start := _period_start(text)):
        first = second = datetime(start.year, start.month, start.day, tzinfo=UTC)
    # With dots, the day comes first wherever it can.
    return (first, first) if first and re.match(r"\d+\.", usual) else (first, second)


def _period_start(text: str) -> date | None:
    with suppress(ValueError):
        if found := _QUARTER.fullmatch(text):
            return date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
        if found := _WEEK.fullmatch(text):
            return date.fromisocalendar(int(found[1]), int(found[2]), 1)
    if found := _MONTH.fullmatch(text):
        start: date | None = date_readings(f"{found[1] or found[4]}/{found[2] or found[3]}/1")[0]
        return start
    return None
