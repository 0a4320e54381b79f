"""Timestamps and times of day on the table path, to the microsecond and in every year."""

from datetime import UTC, date, datetime, time, timedelta
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ruleforge
from ruleforge.engine.table.arrow import column_of
from tests.engine.test_paths_agree import hold_table
from tests.engine.test_table_lists import hold_cells
from tests.generate import ACCOUNT, CHANGES

TICK = timedelta(microseconds=1)
FIRST, LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
SAME = "inputs { x: timestamp } decide d = x"
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("zone", "changes"),
    [
        # From the sun's time in 1893, and by today's rule long after the tables end.
        ("Europe/Berlin", [*CHANGES[:2], "1893-03-31T23:06:32Z", "9000-03-30T01:00Z"]),
        ("America/New_York", [CHANGES[2], "1883-11-18T17:00Z", "2500-11-07T06:00Z"]),
        ("Australia/Lord_Howe", [CHANGES[3]]),
        ("Pacific/Apia", ["2011-12-30T10:00Z"]),  # It left out a day.
        ("Africa/Monrovia", ["1972-01-07T00:44:30Z"]),
    ],
)
def test_changes_of_the_clock(zone, changes):
    changes = [datetime.fromisoformat(str(change)) for change in changes]
    for change in changes:
        assert len({t.astimezone(ZoneInfo(zone)).utcoffset() for t in (change - TICK, change)}) == 2
    steps = [-TICK, timedelta(), timedelta(hours=-2), timedelta(hours=23)]
    cells = [change + step for change in changes for step in steps]
    cells += [FIRST, FIRST + timedelta(hours=13), LAST, LAST - timedelta(hours=13), None]
    parts = (
        f'{part}(x, "{zone}")' for part in ("year", "month", "day", "weekday", "hour", "minute")
    )
    hold_cells(
        f"""inputs {{ x: timestamp }} decide d by first {{ otherwise: [{", ".join(parts)}]
          with on = date(x, "{zone}"), at = time(x, "{zone}") }}""",
        cells,
    )


def test_the_calendar_in_every_year():
    rules = ruleforge.loads("""inputs { a: timestamp  b: timestamp  n: number }
    decide d by first {
      rule late: if a >= timestamp("9999-12-31T23:59:59.999999Z") then a
      rule early: if a < timestamp("0001-01-01T00:00:00.000001Z") then b
      otherwise: max(a, b) with
        seconds = seconds_between(a, b), years = years_between(a, b), spelled = text(a),
        days = add_days(a, n), months = add_months(a, n), day = add_months(date(a), n),
        age = years_between(date(a), date(b))
    }""")
    random, leap = Random(0), datetime(2024, 2, 29, 12, tzinfo=UTC)
    moments = [FIRST + random.randrange((LAST - FIRST) // TICK) * TICK for _ in range(12)]
    moments += [FIRST, FIRST + TICK, LAST, LAST - TICK, leap, leap - TICK, None]
    moments += [leap.replace(2025, 2, 28), leap.replace(2025, 3, 1), leap.replace(2028)]
    steps = [0, 1, -1, 12, 0.5, -24_000, 3_652_058, 1e300, None]
    records = [{"a": a, "b": b, "n": random.choice(steps)} for a in moments for b in moments]
    hold_table(rules, records, pa.Table.from_pylist(records).to_pandas())


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin"])
def test_every_unit_and_zone(unit, zone):
    counts = [-1, 1_792_890_001, None, 2**61 if unit == "ns" else 253_402_200_000]
    array = pa.array(counts, pa.timestamp(unit, zone))
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    records = [{"x": n and epoch + n * 10**6 // per_second * TICK} for n in counts]
    for column in (array.to_pandas(), column_of(array)):
        hold_table(ruleforge.loads(SAME), records, pd.DataFrame({"x": column}))
        assert ruleforge.loads(SAME).apply(column.to_frame("x"))["d"].dtype == "datetime64[us, UTC]"


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_year_past_9999_is_a_bad_row(zone):
    array = pa.array([253_402_300_799, 253_402_300_800, -62_135_596_801], pa.timestamp("s", zone))
    for column in (array.to_pandas(), column_of(array)):
        errors = ruleforge.loads(SAME).apply(column.to_frame("x"), errors="record")["error"]
        assert errors.str.startswith("x must be a timestamp").tolist() == [None, True, True]


TEXTS = ["2026-03-29T03:00:00+02:00", "2026-10-25 00:59:59.999999", "2026-01-01T10:00", None]
TEXTS += ["2026-01-01T10:00Z", "2026-01-01t10:00:00.1234567z", "0001-01-01", "2026-01-01 10:00 UTC"]
TEXTS += ["9999-12-31T23:59:59.999999Z", "1000-01-01T00:00:00.5-23:59", "2026-01-01T10:00+0530"]
WRONG = ["9999-12-31T23:59:59-01:00", "2026-01-01T24:00:00Z", "2026-01-01T10:00:60Z", "", "10:00"]


@pytest.mark.parametrize("make", [list, pa.array])
@pytest.mark.parametrize("wrong", [[], WRONG, ["2026-02-30T10:00:00Z", "2026-01-01T10:00Z\n"]])
def test_iso_text(make, wrong):
    assert hold_cells(SAME, make(TEXTS + wrong))["error"].notna().sum() == len(wrong)


def test_objects():
    twice = [datetime(2026, 10, 25, 2, 30, tzinfo=BERLIN, fold=fold) for fold in (0, 1)]
    others = [pd.Timestamp("1969-12-31 23:59:59.999999999"), np.datetime64("2026-01"), pd.NaT, 5]
    edges = [datetime.min, datetime.max, datetime.min.replace(tzinfo=BERLIN), None]
    for more in (edges, [date(2026, 1, 1)], others):
        answers = hold_cells(SAME, twice + more)["d"]
        assert answers[1] - answers[0] == timedelta(hours=1)


def test_times_of_day():
    text = 'inputs { x: time } decide d = if x < time("9:30") then x else time("23:59:59.999999")'
    times = [time(0), time(9, 29, 59), time(9, 30), None]
    for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")):
        assert hold_cells(text, pa.array(times, kind))["d"].tolist() == [
            *times[:2],
            *[time.max] * 2,
        ]
    hold_cells(text, [*times, "9:29", time(1, tzinfo=UTC), 1])


def test_long_numbers_keep_their_digits_in_mod_and_text():
    text = "inputs { x: number } decide d = [text(x), text(mod(x, 97)), text(mod(x, -1e17))]"
    hold_cells(text, [ACCOUNT, -ACCOUNT, 10**18, 1e20, 0.3, None])
    hold_cells(text, pa.array([ACCOUNT, 10**18, 5, None]))
