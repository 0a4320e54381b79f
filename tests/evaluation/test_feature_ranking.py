import pandas as pd
import pytest

import ruleforge
from tests.support import weather


def rank(frame, target):
    return list(ruleforge.rank(frame, target).to_frame().itertuples())


def test_the_weather():
    merits = {m.column: (m.gain, m.gain_ratio, m.gini_decrease) for m in rank(weather(), "class")}
    assert list(merits) == ["outlook", "humidity", "windy", "temperature"]
    assert merits == {
        "outlook": pytest.approx((0.2467, 0.1564, 0.1163), abs=5e-5),
        "temperature": pytest.approx((0.0292, 0.0188, 0.0187), abs=5e-5),
        "humidity": pytest.approx((0.1518, 0.1518, 0.0918), abs=5e-5),
        "windy": pytest.approx((0.0481, 0.0488, 0.0306), abs=5e-5),
    }


def test_numbers_gaps_constants_and_identifiers():
    frame = pd.DataFrame({"id": list("abcdefghijkl"), "x": range(12), "same": 1, "empty": None})
    frame = frame.assign(half=frame.x.where(frame.x % 6 < 3), y=frame.x > 5)
    assert [(m.column, m.split, m.gain, m.gain_ratio, m.names_rows) for m in rank(frame, "y")] == [
        ("x", "x <= 5", pytest.approx(1), pytest.approx(1), False),
        ("half", "half <= 4", pytest.approx(0.5), pytest.approx(1 / 3), False),
        ("same", "1 value", 0, 0, False),
        ("empty", "0 values", 0, 0, False),
        ("id", "12 values", pytest.approx(1), pytest.approx(0.2789, abs=1e-4), True),
    ]


@pytest.mark.parametrize("values", [[3.5, 1.0, 9.0, 2.0], list("abab"), [True] * 4])
def test_a_column_that_is_filled_for_one_class_has_its_whole_gain(values):
    frame = pd.DataFrame({"closed": values + [None] * 4, "y": [True] * 4 + [False] * 4})
    (merit,) = rank(frame, "y")
    assert merit.split == "closed is missing"
    assert (merit.gain, merit.gain_ratio, merit.gini_decrease) == pytest.approx((1, 1, 0.5))


def test_a_quantity_is_ranked_by_its_quartiles():
    rows = pd.Series(range(1200))
    frame = pd.DataFrame({"make": (rows % 30).astype(str), "year": rows // 600, "y": rows * 1.5})
    frame.loc[len(frame)] = ["0", 0, None]
    year, make = rank(frame, "y")
    assert (year.column, year.gain, make.gain) == ("year", pytest.approx(1), pytest.approx(0))
    assert frame.y.max() == 1199 * 1.5
