import math

import pandas as pd
import pytest

import ruleforge
from ruleforge.engine import reference

RULES = ruleforge.loads("""
decide d: "low" | "high" by first {
  rule big (confidence 0.8): if a - b > 5 then "high" with gap = a - b
  otherwise: "low"
}""")


def on_every_path(rules, record):
    table = rules.apply(pd.DataFrame([record]))["d"].iloc[0]
    by_reference = reference.run(rules._program, record, ["d"]).outcome("d").value
    assert table == by_reference == rules.decide(record).value
    return table


def test_columns_bind_by_name_and_rows_keep_their_index():
    frame = pd.DataFrame({"other": "x", "b": [1, 1, 0], "a": [9, 2, 7]}, index=[7, 7, 3])
    result = RULES.apply(frame)
    assert list(result) == ["d", "d_rule", "d_confidence", "d_gap"]
    assert list(result["d"].items()) == [(7, "high"), (7, "low"), (3, "high")]
    assert RULES.probabilities(frame)["high"].tolist() == [0.8, 0, 0.8]


def test_the_first_bad_row_is_named_or_each_is_recorded():
    frame = pd.DataFrame({"a": [9, "9", True], "b": 1}, index=["x", "y", "z"])
    with pytest.raises(ruleforge.InputError, match=r'row y: .*\ba\b.* number.*"9"'):
        RULES.apply(frame)
    result = RULES.apply(frame, errors="record")
    assert result["error"].notna().tolist() == result["d"].isna().tolist() == [False, True, True]


def test_an_absent_column_is_an_error():
    with pytest.raises(ruleforge.DataError, match=r"no column.* b\b"):
        RULES.apply(pd.DataFrame({"a": [1]}))


def test_a_frame_without_rows():
    assert RULES.apply(pd.DataFrame({"a": [], "b": []})).shape == (0, 4)


@pytest.mark.parametrize("low", ["<", "<="])
@pytest.mark.parametrize("high", ["<", "<="])
def test_the_ends_of_a_range(low, high):
    rules = ruleforge.loads(
        f"decide d by first {{ rule r: if 200 {low} x {high} 750 then true  otherwise: false }}"
    )
    for end, closed, inwards in ((200, low == "<=", 1), (750, high == "<=", -1)):
        assert on_every_path(rules, {"x": end}) == closed
        assert on_every_path(rules, {"x": math.nextafter(end, inwards * math.inf)})
        assert not on_every_path(rules, {"x": math.nextafter(end, -inwards * math.inf)})


def test_a_rule_on_a_missing_field_abstains():
    rules = ruleforge.loads("""decide d by vote {
      rule a (confidence 0.9): if x != 1 then "a"
      rule b (confidence 0.6): if y > 0 then "b"
    }""")
    assert on_every_path(rules, {"x": None, "y": 1}) == "b"


def test_only_otherwise():
    rules = ruleforge.loads('decide d: "a" | "b" by first { otherwise (confidence 0.75): "b" }')
    assert on_every_path(rules, {"x": 1}) == "b"
    assert rules.probabilities(pd.DataFrame(index=[0])).to_numpy().tolist() == [[0.25, 0.75]]
    assert rules.to_frame().empty
