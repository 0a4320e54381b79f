"""A checkout with lists and times: `decide` beside zen-engine, and `apply` beside DuckDB.

DuckDB reads the same Arrow table as `apply`, and answers with one. Its floats are not corrected
to the decimal answer, so its query rounds each sum to the cent.
"""

import argparse
import json
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import zen
from suite import against_target, markdown, print_results

import ruleforge
from rulesets import race

CARTS, RECORDS, ITEMS = 1_000_000, 500, 20
# The most that our time may be of the peer's.
DECIDE_TARGET, APPLY_TARGET = 0.5, 1.0
# By title, the fewest and the most items in a cart of the table.
SIZES = {"1 to 9": (1, 9), str(ITEMS): (ITEMS, ITEMS)}
CATEGORIES = ["books", "toys", "garden", "kitchen", "clothing", "electronics", "gift card"]
SHARES = [0.25, 0.15, 0.1, 0.15, 0.2, 0.14, 0.01]
TAGS = ["newsletter", "vip", "student", "app", "returning"]

RULES = """
inputs {
  items: [{ sku: text  price: number  qty: number  category: text }]
  tags: [text]
  ordered: timestamp
}

let subtotal = sum(i.price * i.qty for i in items)
let toys = sum(i.price * i.qty for i in items if i.category = "toys")
let evening = hour(ordered, "Europe/Berlin") >= 18

decide off by first {
  rule gift_cards: if any(i.category = "gift card" for i in items) then 0
  rule toy_night: if evening and toys > 0 then min(toys, 15)
  rule regular: if "vip" in tags and subtotal >= 30 then 5
  otherwise: 0
}

decide total = subtotal - off + (if subtotal >= 50 then 0 else 4.9)
"""
ZEN = {
    "subtotal": "sum(map(items, #.price * #.qty))",
    "toys": 'sum(map(filter(items, #.category == "toys"), #.price * #.qty))',
    "off": """some(items, #.category == "gift card") ? 0
        : d(ordered).tz("Europe/Berlin").hour() >= 18 and $.toys > 0 ? min([$.toys, 15])
        : "vip" in tags and $.subtotal >= 30 ? 5 : 0""",
    "total": "$.subtotal - $.off + ($.subtotal >= 50 ? 0 : 4.9)",
}
QUERY = """
WITH sums AS (
  SELECT
    round(list_sum([i.price * i.qty FOR i IN items]), 2) AS subtotal,
    round(list_sum([i.price * i.qty FOR i IN items IF i.category = 'toys']), 2) AS toys,
    list_contains([i.category FOR i IN items], 'gift card') AS gift_cards,
    hour(timezone('Europe/Berlin', ordered)) >= 18 AS evening,
    list_contains(tags, 'vip') AS vip
  FROM carts
)
SELECT round(
  subtotal
  - CASE
      WHEN gift_cards THEN 0
      WHEN evening AND toys > 0 THEN least(toys, 15)
      WHEN vip AND subtotal >= 30 THEN 5
      ELSE 0
    END
  + CASE WHEN subtotal >= 50 THEN 0 ELSE 4.9 END, 2) AS total
FROM sums
"""


def carts(rows: int, fewest: int, most: int) -> pa.Table:
    """Orders spread over a year, in batches as a Parquet file gives them."""
    random = np.random.default_rng(0)
    skus = pa.array([f"SKU-{number:06}" for number in range(50_000)])

    def lists(lengths: Any, items: pa.Array) -> pa.Array:
        return pa.ListArray.from_arrays(np.r_[0, np.cumsum(lengths)], items)

    def batch(size: int) -> pa.RecordBatch:
        lengths, tagged = random.integers(fewest, most + 1, size), random.integers(0, 3, size)
        count = lengths.sum()
        fields = {
            "sku": skus.take(random.integers(0, len(skus), count)),
            "price": np.ceil(random.lognormal(7, 1, count)) / 100,
            "qty": random.geometric(0.7, count),
            "category": pa.array(CATEGORIES).take(random.choice(len(SHARES), count, p=SHARES)),
        }
        moments = np.datetime64("2026-01-01", "us") + random.integers(0, 365 * 86400 * 10**6, size)
        columns = {
            "items": lists(lengths, pa.StructArray.from_arrays([*fields.values()], [*fields])),
            "tags": lists(tagged, pa.array(TAGS).take(random.integers(0, len(TAGS), tagged.sum()))),
            "ordered": pa.array(moments, pa.timestamp("us", "UTC")),
        }
        return pa.record_batch(columns)

    return pa.Table.from_batches(batch(min(1 << 17, rows - at)) for at in range(0, rows, 1 << 17))


def with_zen() -> list[Callable[[dict[str, Any]], Any]]:
    """Both of its ways to run a model. The faster one counts."""
    lines = [{"id": key, "key": key, "value": " ".join(text.split())} for key, text in ZEN.items()]
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "e", "name": "e", "type": "expressionNode", "content": {"expressions": lines}},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "e"), ("e", "out"))]
    model = {"nodes": nodes, "edges": edges}
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"rules": model}}})
    decision = engine.create_decision(json.dumps(model))
    return [
        lambda record: engine.evaluate("rules", record)["result"]["total"],
        lambda record: decision.evaluate(record)["result"]["total"],
    ]


def per_record(rules: ruleforge.Ruleset) -> dict[str, float]:
    # Through JSON, as in a service, so both engines also parse the timestamp.
    text = json.dumps(carts(RECORDS, ITEMS, ITEMS).to_pylist(), default=datetime.isoformat)
    records, peers = json.loads(text), with_zen()
    expected = [rules.decide(record).value for record in records]
    if any([*map(decide, records)] != expected for decide in peers):
        raise AssertionError("zen-engine gives other answers")
    runners = {
        str(place): lambda decide=decide: deque(map(decide, records), 0)
        for place, decide in enumerate([rules.decide, *peers])
    }
    ours, *theirs = (seconds / RECORDS for seconds in race(runners, 15).values())
    return {"cart/ruleforge": ours, "cart/zen-engine": min(theirs)}


def per_table(rules: ruleforge.Ruleset, title: str, rows: int) -> dict[str, float]:
    table, connection = carts(rows, *SIZES[title]), duckdb.connect()
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    connection.register("carts", table)
    runners = {
        f"carts/{title}/ruleforge": lambda: rules.apply(frame, "total")["total"],
        f"carts/{title}/DuckDB": lambda: connection.sql(QUERY).to_arrow_table()["total"],
    }
    if not np.array_equal(*(run().to_numpy() for run in runners.values())):
        raise AssertionError("DuckDB gives other answers")
    return race(runners, 7)


def measure(rows: int = CARTS) -> dict[str, float]:
    """Seconds."""
    rules = ruleforge.loads(RULES)
    figures = per_record(rules)
    for title in SIZES:
        figures |= per_table(rules, title, rows)
    return figures


def tables(figures: dict[str, float]) -> dict[str, str]:
    ours, theirs = figures["cart/ruleforge"], figures["cart/zen-engine"]
    record = [str(ITEMS), f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"{ours / theirs:.2f}"]
    rows = []
    for title in SIZES:
        ours, theirs = (figures[f"carts/{title}/{name}"] for name in ("ruleforge", "DuckDB"))
        rows.append([title, *(f"{figure:.2f}" for figure in (ours, theirs, ours / theirs))])
    return {
        "decide-cart": markdown(["Items", "ruleforge, µs", "zen-engine, µs", "Ratio"], [record]),
        "apply-carts": markdown(["Items in a cart", "ruleforge, s", "DuckDB, s", "Ratio"], rows),
    }


def targets(figures: dict[str, float]) -> list[str]:
    ratio = figures["cart/ruleforge"] / figures["cart/zen-engine"]
    lines = [against_target(f"decide, a cart of {ITEMS} items, / zen-engine", ratio, DECIDE_TARGET)]
    for title in SIZES:
        ratio = figures[f"carts/{title}/ruleforge"] / figures[f"carts/{title}/DuckDB"]
        lines.append(
            against_target(f"apply, carts of {title} items, / DuckDB", ratio, APPLY_TARGET)
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--carts", type=int, default=CARTS, help="the rows of each table")
    figures = measure(parser.parse_args().carts)
    print_results(tables(figures).values(), targets(figures))


if __name__ == "__main__":
    main()
