"""Lists on the table path: every way that a column holds them, their faults, and memory."""

import math
import tracemalloc
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from random import Random
from types import MappingProxyType
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ruleforge
from ruleforge.engine.table import inputs, lists
from ruleforge.engine.table.arrow import cells_of, column_of
from ruleforge.engine.table.coverage import measure
from ruleforge.engine.table.frames import Run
from ruleforge.engine.table.replay import redecide
from tests.engine.test_paths_agree import hold_table
from tests.generate import ACCOUNT

CART = ruleforge.loads("""
inputs { items: [{ sku: text  price (required): number  kind: text  tags: [text] }] }
decide total = sum(i.price for i in items if i.kind != "gift")
decide toys by first {
  rule some: if any(i.kind = "toy" and "red" in i.tags for i in items)
    then [i for i in items if i.kind = "toy"] with tags = [i.tags for i in items]
}""")
ITEMS = [
    [
        {"sku": "a", "price": 0.1, "kind": "toy", "tags": ["red", None]},
        {"sku": "b", "price": 0.2, "kind": None, "tags": None},
    ],
    None,
    [],
    [None, {"sku": "c", "price": 19.99, "kind": "gift", "tags": []}],
    [{"sku": "d", "price": 1.0, "kind": "toy", "tags": ["red"]}, {"sku": "e", "price": None}],
]
FIELDS = {"sku": pa.string(), "price": pa.float64(), "kind": pa.string()}
FIELDS |= {"tags": pa.list_(pa.string())}


@dataclass
class Item:
    sku: str
    price: float
    kind: str | None = None
    tags: list | None = None


def in_arrow(outer=pa.list_, **fields):
    return pa.array(ITEMS, outer(pa.struct(FIELDS | fields)))


def each_item(make, outer=list):
    cells = [cart and outer(item and make(item) for item in cart) for cart in ITEMS]
    return pd.Series(cells, dtype=object)


COLUMNS = {
    "dicts": lambda: each_item(dict),
    "dataclasses in tuples": lambda: each_item(lambda item: Item(**item), tuple),
    "other mappings": lambda: each_item(MappingProxyType),
    "NumPy arrays": lambda: in_arrow().to_pandas(),
    "Arrow": lambda: column_of(in_arrow()),
    "large": lambda: column_of(in_arrow(pa.large_list, kind=pa.large_string())),
    "views": lambda: column_of(in_arrow(pa.list_view, kind=pa.string_view())),
    "narrow": lambda: column_of(in_arrow(price=pa.float32())),
    "coded": lambda: column_of(in_arrow(kind=pa.dictionary(pa.int8(), pa.string()))),
    "slices": lambda: column_of(pa.chunked_array([in_arrow()[:2], in_arrow()[:0], in_arrow()[2:]])),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_every_kind_of_column(name):
    frame = pd.DataFrame({"items": COLUMNS[name]()})
    hold_table(CART, [{"items": cart} for cart in ITEMS], frame)
    assert CART.apply(frame[:0]).shape == (0, 7)
    with pytest.raises(ruleforge.InputError, match=r"row 3: items\[0\] is required"):
        CART.apply(frame)


def test_a_list_of_records():
    records = [{"items": cart} for cart in ITEMS]
    hold_table(CART, records, records)


def hold_cells(text, cells):
    """The cells are a list of objects or an Arrow array."""
    is_arrow = not isinstance(cells, list)
    column = column_of(cells) if is_arrow else pd.Series(np.fromiter(cells, object), dtype=object)
    records = [{"x": cell} for cell in (cells_of(cells) if is_arrow else cells)]
    rules = ruleforge.loads(text)
    hold_table(rules, records, pd.DataFrame({"x": column}))
    return rules.apply(pd.DataFrame({"x": column}), errors="record")


NUMBERS = 'inputs { x (missing "none"): [number] } decide d = [sum(x), max(x), length(x)]'
FIELD = (
    "inputs { x: [{ a.b: number  n: number }] } decide d = [i.a.b + coalesce(i.n, 0) for i in x]"
)


@pytest.mark.parametrize(
    ("text", "cells", "errors"),
    [
        (NUMBERS, [np.array([1, 2]), np.array([0.1], "f4"), {3}, "none", math.nan, pd.NA], 0),
        (NUMBERS, [np.array([0.1, 0.2], "f4"), np.array([], "f4"), None], 0),
        (NUMBERS, [np.array(1), np.eye(2), [True], ["1"], "[1]", {"a": 1}, 5, [ACCOUNT], [1]], 8),
        (NUMBERS, [[Decimal("0.1"), 10**400], [Decimal("0.1"), "none"]], 1),
        (NUMBERS, pa.array([[1, 2], None, [ACCOUNT, 0]], pa.list_(pa.int64(), 2)), 1),
        (NUMBERS, pa.array([[Decimal("0.10")], [None]]), 0),
        (NUMBERS, pa.array([[], None, [None]]), 0),
        (NUMBERS, pa.array([["1"], [], ["none"]]), 1),
        (NUMBERS, pa.array([[[1]], [None]]), 1),
        (NUMBERS, pa.array([1, None]), 1),
        (FIELD, [[{"a.b": 1}, {"a": {"b": 2}}, {}], [{"N": 1}], [{"a": 1}], [1], [[]]], 4),
        (FIELD, pa.array([[{"a": {"b": 1}}, {"a": None}]]), 0),
        (FIELD, pa.array([[{"a.b": 1, "N": 1}], []]), 1),
        (FIELD, pa.array([[{"a": 1}], [{"a": None}]]), 1),
        (FIELD, pa.array([[{"a.b": 1}], [{"N": 2}]], pa.list_(pa.map_("string", "int8"))), 1),
    ],
)
def test_odd_cells(text, cells, errors):
    assert hold_cells(text, cells)["error"].notna().sum() == errors


def test_a_field_that_no_rule_reads_is_checked_but_not_converted():
    text = "inputs { x: [{ n: number  note: text  at: timestamp }] } decide d = sum(i.n for i in x)"
    items = pa.array([[{"n": 1, "note": "a", "at": datetime(2026, 1, 1, tzinfo=UTC)}]])
    with patch.object(inputs, "reader", wraps=inputs.reader) as reader:
        ruleforge.loads(text).apply(pd.DataFrame({"x": column_of(items)}))
    assert {call.args[1] for call in reader.mock_calls} == {"number", "timestamp"}
    assert "x[0].note must be text" in hold_cells(text, pa.array([[{"note": 1}]]))["error"][0]


def test_text_is_searched_and_then_encoded():
    counts = ", ".join(
        f'count(i.t = "{t}" for i in x), count(i.t != "{t}" for i in x)' for t in "abcdef"
    )
    cells = pa.array([[{"t": t} for t in [*text, None]] for text in ("aab", "", "fez")])
    answers = hold_cells(f"inputs {{ x: [{{ t: text }}] }} decide d = [{counts}]", cells)
    assert answers["d"][0][:4] == [2, 1, 1, 2]


@pytest.mark.parametrize("make", [list, pa.array])
def test_the_item_limit_counts_inner_items(make):
    text = "inputs { x: [[number]] } decide d = sum(length(a) * sum(sum(b) for b in x) for a in x)"
    limit = ruleforge.loads(text)._program.item_limit
    cells = make([[[1] * (limit - 1)], [[1] * (limit - 2), [1]], [[]] * (limit + 1), [[2]]])
    assert hold_cells(text, cells)["error"].notna().tolist() == [False, True, True, False]


def test_a_huge_row_is_refused_without_reading_it():
    rules = ruleforge.loads("inputs { x: [[number]] } decide d = length(x)")
    with pytest.raises(ruleforge.InputError, match=r"row 0: x\[0\] has more items than the limit"):
        rules.apply([{"x": [[0] * 100_000] * 100_000}])


def test_sums_are_those_of_the_reference_to_the_last_bit():
    random = Random(0)
    makers = [
        lambda: round(random.uniform(-100, 100), 2),
        lambda: round(random.uniform(0, 1), 8),
        lambda: random.choice([0.1, 1 / 3, 1e-10]),
        lambda: round(random.uniform(0, 3e10), 2),
        lambda: random.choice([1e13, 0.5, math.inf, -math.inf, None]),
    ]
    for count in range(1, len(makers) + 1):
        carts = [random.choice(makers[:count]) for _ in range(120)]
        cells = [[make() for _ in range(random.choice([0, 2, 9, 30]))] for make in carts]
        hold_cells("inputs { x: [number] } decide d = sum(x)", cells)


@pytest.mark.parametrize(
    "formula",
    [
        "sum(count(a < b for b in y) for a in x)",
        "count(a in y for a in x)",
        "sum(sum(row) for row in [[a * b for b in y] for a in x])",
    ],
)
def test_nested_loops_keep_memory_bounded(formula):
    rules = ruleforge.loads(f"inputs {{ x: [number]  y: [number] }} decide d = {formula}")
    record = {"x": [*range(100)], "y": [*range(50, 150)]}
    frame = pa.Table.from_pylist([record] * 200).to_pandas(types_mapper=pd.ArrowDtype)
    with patch.object(lists, "ITEM_ROOM", 1 << 15):
        tracemalloc.start()
        answers = rules.apply(frame)["d"]
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert answers.tolist() == [rules.decide(record).value] * 200
    assert peak < 8 * 100 * 100 * 200 / 3  # A third of one float for each pair.


def test_coverage_reasons_and_replay_read_lists():
    rules = ruleforge.loads("""inputs { x: [number] }
    decide d by sum {
      rule big: if any(n > 5 for n in x) then 10
      rule long: if length(x) > 1 then 3
    }
    decide e by first {
      rule many: if d > 10 then length(x)
      otherwise: sum(x)
    }""")
    frame = pd.DataFrame({"x": [[9, 1], [7], [1, 1], []], "e": [2, 7, 0, 0]})
    reasons = rules.reasons(frame, "d", top=1)
    assert reasons["reason_1_points"].fillna(0).tolist() == [13, 10, 3, 0]
    assert measure(rules._program, frame, "e", frame["e"]) == {"many": (1, 0), "otherwise": (3, 1)}
    run = Run(rules._program, frame, ["e"])
    [(chunk, _)], rows = run.chunks(True), np.array([0, 1, 0])
    values, _ = redecide(chunk, run.decisions["e"], np.zeros((2, 4), bool), rows)
    assert values.tolist() == [10, 7, 10]
