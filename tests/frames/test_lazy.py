"""Polars, Dask and Spark frames get the reference interpreter's answers, from their own engine."""

import math
import pickle
import threading
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ruleforge
from ruleforge.engine.fields import CONVERTERS
from ruleforge.engine.table import frames
from ruleforge.engine.table.arrow import arrow_type
from ruleforge.frames import partitions
from ruleforge.language.times import iso_text
from ruleforge.language.types import ListType, RecordType, Type
from ruleforge.sklearn import RipperClassifier, RulesetClassifier
from tests.exporters import cases
from tests.generate import ACCOUNT
from tests.money import money_case
from tests.support import cell, conformance_cases, needs_shared

SIZE = ruleforge.loads("""decide size: "big" | "small" by first {
  rule big (confidence 0.75): if x > 5 then "big" with half = x / 2
  otherwise: "small"
}""")


@pytest.fixture(scope="module")
def spark(spark):
    """A session of its own. Generating code for each of these small queries would never pay."""
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    session.conf.set("spark.sql.codegen.wholeStage", "false")
    session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    return session


def typed(rules, records):
    """An Arrow table of the records, without the cells that their columns cannot hold."""
    kinds = {name: rules._program.types[name] for name in records[0]}
    columns = {n: [fitting(record[n], kind) for record in records] for n, kind in kinds.items()}
    return pa.table({name: pa.array(columns[name], arrow_type(kinds[name])) for name in kinds})


def fitting(value, kind):
    if isinstance(kind, ListType):
        return [fitting(item, kind.item) for item in value] if isinstance(value, list) else None
    if isinstance(kind, RecordType):
        fields = kind.fields if isinstance(value, dict) else ()
        return {name: fitting(value.get(name), of) for name, of in fields} or None
    value = CONVERTERS[kind](value)  # A number keeps its NaN.
    return float(value) if kind is Type.NUMBER and value is not None else value


def leaves(value):
    parts = value.values() if isinstance(value, dict) else value
    return [x for p in parts for x in leaves(p)] if isinstance(value, list | dict) else [value]


def spelled(value):
    """With text for each time of day, as Spark has them."""
    if isinstance(value, dict):
        return {name: spelled(field) for name, field in value.items()}
    if isinstance(value, list):
        return [*map(spelled, value)]
    return iso_text(value) if isinstance(value, time) else value


def wanted(rules, records, decision):
    """The rows that `apply` must give with errors="record"."""
    extras, rows = rules._program.decisions[decision].extra_names, []
    for record in records:
        got = cases.expected(rules, record, decision)
        if isinstance(got, Exception):
            rows.append([None] * (3 + len(extras)) + [got.message])
        else:
            rows.append([got.value, got.rule, got.confidence, *map(got.extras.get, extras), None])
    return rows


def hold(rows, expected):
    assert len(rows) == len(expected)
    for row, right in zip(rows, expected, strict=True):
        assert row[2] == pytest.approx(right[2], abs=1e-12)
        assert [*row[:2], *row[3:]] == [*right[:2], *right[3:]]


@cache
def generated(seed):
    rules, records = cases.generated(seed, records=12)
    table, name = typed(rules, records), rules.decisions[seed % len(rules.decisions)]
    rows = wanted(rules, table.to_pylist(), name)
    # Whether a column can hold a long whole number has tests of its own.
    table = table.filter(
        [all(type(n) is not int or float(n) == n for n in leaves(r)) for r in rows]
    )
    return rules, name, table, wanted(rules, table.to_pylist(), name)


@cache
def learned(name):
    rulesets, records = cases.learned(name)
    table = typed(rulesets[0], records[1::6])
    return [(r, "class", table, wanted(r, table.to_pylist(), "class")) for r in rulesets]


def rows_of(frame):
    return [[cell(value) for value in row] for row in frame.astype(object).to_numpy().tolist()]


def in_dask(table, parts=1):
    frame = table.to_pandas(types_mapper=pd.ArrowDtype) if isinstance(table, pa.Table) else table
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(frame, npartitions=parts)


def in_spark(spark, table):
    def timeless(kind):
        if pa.types.is_struct(kind):
            return pa.struct((field.name, timeless(field.type)) for field in kind)
        if pa.types.is_list(kind):
            return pa.list_(timeless(kind.value_type))
        return pa.string() if pa.types.is_time(kind) else kind

    schema = pa.schema((field.name, timeless(field.type)) for field in table.schema)
    return spark.createDataFrame(table.cast(schema)).coalesce(1)


def hold_polars(examples):
    for number, (rules, name, table, expected) in enumerate(examples):
        lazy = rules.apply(pl.from_arrow(table).lazy(), name, errors="record")
        answers = lazy.collect(engine="streaming")
        assert answers.schema == lazy.collect_schema()
        hold(answers.rows(), expected)
        if number % 8 == 0:
            eager = rules.apply(pl.from_arrow(table), name, errors="record")
            assert (eager.schema, eager.rows()) == (answers.schema, answers.rows())


def hold_dask(client, examples):
    lazy = [  # Some have several partitions, which share a worker's compiled rules.
        rules.apply(in_dask(table, 1 if number % 7 else 3), name, errors="record")
        for number, (rules, name, table, _) in enumerate(examples)
    ]
    for plan, answers, example in zip(lazy, client.compute(lazy, sync=True), examples, strict=True):
        assert answers.dtypes.to_dict() == plan.dtypes.to_dict()
        hold(rows_of(answers), example[-1])


def hold_spark(frame, examples):
    """One job for all. Each ruleset adds its columns to the frame, which has all their inputs."""
    width = len(frame.columns)
    for rules, name, _, _ in examples:
        frame = rules.apply(frame, name, errors="record")
    rows = [list(row.values())[width:] for row in frame.toArrow().to_pylist()]
    for *_, expected in examples:
        hold([row[: len(expected[0])] for row in rows], spelled(expected))
        rows = [row[len(expected[0]) :] for row in rows]


def test_generated_rulesets_on_polars():
    hold_polars(map(generated, range(50 * cases.SCALE)))


def test_generated_rulesets_on_dask(client):
    hold_dask(client, [*map(generated, range(30 * cases.SCALE))])


def test_generated_rulesets_on_spark(spark):
    for example in map(generated, range(8 * cases.SCALE)):
        hold_spark(in_spark(spark, example[2]), [example])


@cases.real_sets
def test_learned_rulesets_on_polars(name):
    hold_polars(learned(name))


@cases.real_sets
def test_learned_rulesets_on_dask(client, name):
    hold_dask(client, learned(name))


@cases.real_sets
def test_learned_rulesets_on_spark(spark, name):
    hold_spark(spark.createDataFrame(learned(name)[0][2]).coalesce(1), learned(name))


# Each type that a number, a day or a nested value can have. The last row is missing throughout.
AWKWARD = ruleforge.loads(
    """
inputs {
  long: number  single: number  exact: number  nan: number  day: date  moment: date
  s.a.b: number  s.c: number  s.C: number  s.both: number  `q``: number  X: number  x: number
  `*`: number  `^x$`: number
}
decide seen by collect {
  rule long: if long = 9007199254740993 then "long"
  rule single: if single = 0.1 then "single" with value = single
  rule exact: if exact = 0.3 then "exact"
  rule nan: if not nan > 0 or nan > 0 then "nan"
  rule day: if day = date("0001-01-01") then "day" with on = day
  rule moment: if moment = date("2026-03-01") then "moment"
  rule nested: if s.a.b = 1 and s.c = 2 and s.C = 3 and s.both = 5 then "nested"
  rule names: if `q`` = 1 and X = 2 and x = 3 and `*` = 4 and `^x$` = 5 then "names"
}""".replace("``", r"\``")
)
AWKWARD_TABLE = pa.table(
    {
        "long": [2**53 + 1, None],
        "single": pa.array([0.1, None], pa.float32()),
        "exact": pa.array([Decimal("0.3"), None], pa.decimal128(38, 30)),
        "nan": [math.nan, None],
        "day": [date.min, None],
        "moment": pa.array(
            [datetime(2026, 2, 28, 20, tzinfo=UTC), None], pa.timestamp("us", "Asia/Tokyo")
        ),
        "s": [{"a": {"b": 1}, "c": 2, "C": 3, "both": 4}, None],
        "s.both": [5, None],
        **{name: [n, None] for n, name in enumerate(["q`", "X", "x", "*", "^x$"], 1)},
    }
)
AWKWARD_RECORDS = AWKWARD_TABLE.to_pylist()
AWKWARD_RECORDS[0]["single"] = 0.1
AWKWARD_ROWS = wanted(AWKWARD, AWKWARD_RECORDS, "seen")
AWKWARD_CASE = [(AWKWARD, "seen", AWKWARD_TABLE, AWKWARD_ROWS)]
CONSTANT = ruleforge.loads("decide d: 1 | 2 by first { otherwise: 2 }")


def test_awkward_columns_on_polars():
    assert AWKWARD_ROWS[0][0] == ["long", "single", "exact", "day", "moment", "nested", "names"]
    hold_polars(AWKWARD_CASE)


def test_awkward_columns_on_dask(client):
    hold_dask(client, AWKWARD_CASE)


def test_awkward_columns_on_spark(spark):
    plain = AWKWARD_TABLE.rename_columns([f"c{n}" for n in range(AWKWARD_TABLE.num_columns)])
    frame = spark.createDataFrame(plain).coalesce(1).toDF(*AWKWARD_TABLE.column_names)
    assert AWKWARD.apply(frame).schema[: len(frame.columns)] == frame.schema
    hold_spark(frame, AWKWARD_CASE)


@pytest.fixture(params=["polars", "eager polars", "dask", "spark"])
def run(request):
    """Applies rules to an Arrow table in an engine, and gives the answers' columns as lists."""

    def run(rules, table, *decision, **options):
        if request.param == "spark":
            frame = request.getfixturevalue("spark").createDataFrame(table).coalesce(1)
            answers = rules.apply(frame, *decision, **options).toArrow()
            return answers.drop_columns(table.column_names).to_pydict()
        if request.param == "dask":
            plan = rules.apply(in_dask(table), *decision, **options)
            answers = plan.compute(scheduler="sync")
            assert answers.dtypes.to_dict() == plan.dtypes.to_dict()
            return {name: [*map(cell, column.astype(object))] for name, column in answers.items()}
        frame = pl.from_arrow(table)
        frame = frame.lazy() if request.param == "polars" else frame
        return rules.apply(frame, *decision, **options).lazy().collect().to_dict(as_series=False)

    run.engine = request.param
    return run


def test_lists_of_records_and_times_go_in_and_come_out(run):
    rules = ruleforge.loads("""
    inputs { items: [{ id: number  price: number  at: timestamp  on: date }] }
    decide d by first {
      otherwise: [i for i in items if i.price = 0.1] with
        last = max(i.at for i in items), clocks = [time(i.at, "Asia/Tokyo") for i in items]
    }""")
    late = datetime(2300, 2, 28, 20, 0, 0, 1, UTC)
    moment = pa.timestamp("us", "Asia/Tokyo")
    kind = pa.struct({"id": pa.int64(), "price": pa.float32(), "at": moment, "on": moment})
    item = {"id": 1, "price": 0.1, "at": late, "on": datetime(2026, 2, 28, 20, tzinfo=UTC)}
    carts = pa.array([[item], None, [item | {"id": ACCOUNT}]], pa.list_(kind))
    found = run(rules, pa.table({"items": carts}), errors="record")
    clock = "05:00:00.000001" if run.engine == "spark" else time(5, 0, 0, 1)
    assert found["d"] == [[item | {"on": date(2026, 3, 1)}], None, None]
    assert (found["d_last"], found["d_clocks"]) == ([late, None, None], [[clock], None, None])
    assert found["error"][2].endswith(f"would round: {ACCOUNT}")


def test_amounts_and_rates_give_the_answers_of_decimal(run):
    rules, records, answers = money_case(0, 500)
    table = pa.Table.from_pylist(records)
    table = table.set_column(0, "a", table["a"].cast(pa.string()).cast(pa.decimal128(38, 18)))
    table = table.set_column(3, "rate", table["rate"].cast(pa.float32()))
    found = run(rules, table)
    assert [{name: found[name][row] for name in answers[0]} for row in range(500)] == answers


@needs_shared
def test_the_conformance_cases_of_numbers(run):
    for case in (c for c in conformance_cases() if c.get("topic") == "numbers"):
        rules = ruleforge.loads(case["rules"])
        # Spark takes a second for each.
        for example in case["records"][:: 3 if run.engine == "spark" else 1]:
            name, record = example.get("decision", rules.decisions[0]), example["in"]
            keys = {key.lower() for key in record}
            names = rules._program.input_names([name])
            absent = {n: [None] for n in names if n.partition(".")[0] not in keys}
            table = pa.table({key: [value] for key, value in record.items()} | absent)
            if "raises" in example:
                with pytest.raises(Exception, match=r"no column|too many digits"):
                    run(rules, table, name)
            elif len(keys) == len(record) or run.engine != "spark":
                assert run(rules, table, name)[name] == [example["value"]]


def test_long_whole_numbers_are_read_exactly(run):
    top = 2**63 - 1 if run.engine == "spark" else 2**64 - 1
    table = pa.table(
        {
            "signed": [ACCOUNT, ACCOUNT + 1, None],
            "top": pa.array([top, top - 1, None], pa.int64() if top < 2**63 else pa.uint64()),
            "exact": pa.array([ACCOUNT, ACCOUNT + 1, None], pa.decimal128(30, 2)),
        }
    )
    rules = ruleforge.loads(f"""decide d by sum {{
      rule a: if signed = {ACCOUNT} then 1
      rule b: if top in [{top}] then 2
      rule c: if exact <= {ACCOUNT} then 4
    }}""")
    assert run(rules, table)["d"] == [7, 0, 0]


def test_long_literals_get_a_type_that_holds_them(run):
    big = 2**70 + 1
    rules = ruleforge.loads(f"""
      decide d: {ACCOUNT} | 1 by first {{ rule r: if x > 0 then {ACCOUNT} with big = {big} }}
      decide e by collect {{ rule r: if x > 0 then {big} with id = d  rule s: if x > 0 then 1e20 }}
    """)
    found = run(rules, pa.table({"x": [1, 0]}))
    assert (found["d"], found["d_big"]) == ([ACCOUNT, None], [big, None])
    assert (found["e"], found["e_id"]) == ([[big, 10**20], []], [[ACCOUNT, None], []])


def test_a_long_whole_number_is_passed_on_exactly_or_not_at_all(run):
    rules = ruleforge.loads("decide d by first { rule r: if x > 0 then x }")
    table = pa.table({"x": [5, None, ACCOUNT]})
    assert repr(run(rules, table[:2])["d"]) == "[5.0, None]"
    if run.engine == "eager polars":
        assert run(rules, table)["d"] == [5, None, ACCOUNT]
        return
    found = run(rules, table, errors="record")
    assert (found["d"], found["d_rule"]) == ([5, None, None], ["r", None, None])
    assert found["error"][:2] == [None, None]
    assert found["error"][2].endswith(f"would round: {ACCOUNT}")
    with pytest.raises(Exception, match=f"d must be text .* round: {ACCOUNT}"):
        run(rules, table)


def test_marks_of_missing_values(run):
    rules = ruleforge.loads("""
      inputs (missing -999, missing 0.1) { i: number  f: number  t (missing "n/a"): number }
      decide d by first { otherwise: coalesce(i, f, t, 7) }""")
    single = pa.array([0.1, 0.1, 0.2], pa.float32())
    table = pa.table({"i": [-999, 1, None], "f": single, "t": ["n/a", None, None]})
    assert run(rules, table)["d"] == [7, 1, 0.2]


def test_a_32_bit_float_in_a_struct_is_its_shortest_decimal(run):
    rules = ruleforge.loads("decide d by first { otherwise: s.f = 0.1 }")
    structs = pa.array([{"f": 0.1}, None], pa.struct({"f": pa.float32()}))
    assert run(rules, pa.table({"s": structs}))["d"] == [True, None]


def test_a_struct_can_be_tested_for_being_missing(run):
    rules = ruleforge.loads("decide d by first { otherwise: s != null and x != null }")
    table = pa.table({"s": [{"a": None}, None, {"a": 1}], "x": [1.0, 1.0, math.nan]})
    assert run(rules, table)["d"] == [True, False, False]


def test_a_nested_parent_of_the_wrong_type_is_an_error(run):
    rules = ruleforge.loads("decide d by first { otherwise: s.a.b > 1 }")
    with pytest.raises(Exception, match=r"no column s\.a\.b|s\.a is the text"):
        run(rules, pa.table({"s": [{"a": "x"}]}))


def test_learning_from_polars_rounds_nothing():
    frame = pl.DataFrame(
        {"x": [0.1, 0.2] * 20 + [0.1], "class": [ACCOUNT, ACCOUNT + 1] * 20 + [None]},
        {"x": pl.Float32, "class": pl.Int64},
    )
    rules = ruleforge.learn(frame, "class", method="oner")
    assert [rules.decide({"x": x}).value for x in (0.1, 0.2)] == [ACCOUNT, ACCOUNT + 1]
    assert ruleforge.score(rules, frame).accuracy == 1


def test_probabilities_keep_long_labels():
    rules = ruleforge.loads(f"decide d: {ACCOUNT} | 0.5 by first {{ rule r: if x > 0 then 0.5 }}")
    plan = rules.probabilities(in_dask(pd.DataFrame({"x": [1]})))
    assert [*plan.columns] == [*plan.compute(scheduler="sync").columns] == [ACCOUNT, 0.5]
    assert rules.probabilities(pl.DataFrame({"x": [1]})).columns == [str(ACCOUNT), "0.5"]


def test_spark_reads_padded_and_collated_columns(spark):
    spark.sql("""CREATE TABLE codes (c CHAR(5), learned CHAR(5), s VARCHAR(5),
      nested STRUCT<c: CHAR(5)>, l STRING COLLATE UTF8_LCASE)""")
    spark.sql("INSERT INTO codes VALUES ('ab', 'ab', 'ab ', struct('ab'), 'ab')")
    rules = ruleforge.loads("""decide d by first {
      otherwise: c = "ab" and learned = "ab   " and s != "ab" and nested.c = "ab" and l = "ab"
    }""")
    frame = spark.table("codes")
    answers = rules.apply(frame)
    rows = answers.select("c", "d").collect()
    spark.sql("DROP TABLE codes")
    assert rows == [("ab   ", True)]
    assert answers.columns == [*frame.columns, "d", "d_rule", "d_confidence"]


def test_spark_rounds_no_number_in_a_map(spark):
    rules = ruleforge.loads(f"decide d by first {{ otherwise: m.k = {ACCOUNT} and f.k = 0.1 }}")
    frame = spark.sql(f"SELECT map('k', {ACCOUNT}, 'gap', NULL) m, map('k', 0.1F) f")
    assert rules.apply(frame).first().d is True


def test_polars_reads_only_what_it_needs_and_only_when_asked(tmp_path):
    path = tmp_path / "rows.parquet"
    pl.DataFrame({"unread": ["a"] * 4, "x": [8, 7, None, 1]}).write_parquet(path, row_group_size=1)
    with patch.object(partitions.Job, "_answers", side_effect=AssertionError):
        lazy = SIZE.apply(pl.scan_parquet(path))
    assert "PROJECT 1/2 COLUMNS" in lazy.explain()
    assert lazy.filter(size="big").select("size_half").collect().rows() == [(4.0,), (3.5,)]
    assert lazy.slice(2, 1).collect().rows() == [("small", "otherwise", 1.0, None)]
    lazy.sink_parquet(tmp_path / "answers.parquet")
    assert pl.read_parquet(tmp_path / "answers.parquet").equals(lazy.collect(engine="in-memory"))
    assert SIZE.apply(pl.read_parquet(path).clear()).schema == lazy.collect_schema()
    assert SIZE.probabilities(pl.scan_parquet(path)).collect().row(0) == (0.75, 0.25)
    assert CONSTANT.apply(pl.scan_parquet(path)).collect()["d"].equals(pl.Series([2] * 4))


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame])
def test_mistakes_on_polars(make):
    with pytest.raises(ruleforge.DataError, match=r"no column x \(did you mean X\?\)"):
        SIZE.apply(make({"X": [1]}))
    with pytest.raises(ruleforge.DataError, match=r"no column s\.c;"):
        ruleforge.loads("decide d by sum { otherwise: s.c }").apply(make({"s": [1]}))
    with pytest.raises(ruleforge.InputError, match="row 1: x must be a number"):
        SIZE.apply(make({"x": [None, "7"]})).lazy().collect()


def test_dask_keeps_the_index_and_one_type_for_every_partition(client):
    frame = pd.DataFrame({"x": [8, 10, None, None, 7, 1, 0, 0], "unread": 0}, index=[*"abcdefgh"])
    table = (whole := in_dask(frame, 4))[whole.x != 0]
    answers = SIZE.apply(table)
    assert (answers.divisions, answers.npartitions) == (table.divisions, 4)
    parts = client.compute(answers.to_delayed(), sync=True)
    assert [part.dtypes.to_dict() for part in parts] == [answers.dtypes.to_dict()] * 4
    pd.testing.assert_frame_equal(pd.concat(parts), SIZE.apply(frame[:6]))
    pd.testing.assert_frame_equal(SIZE.probabilities(whole).compute(), SIZE.probabilities(frame))
    assert CONSTANT.apply(whole)["d"].compute().to_dict() == dict.fromkeys(frame.index, 2)


def test_mistakes_on_dask(client):
    table = in_dask(pd.DataFrame({"x": [1, "7"]}, index=[10, 20]), 2)
    failing = SIZE.apply(table)  # Nothing runs yet.
    with pytest.raises(ruleforge.InputError, match="row 20: x must be a number"):
        failing.compute()
    with pytest.raises(ruleforge.DataError, match="no column x"):
        SIZE.apply(table.rename(columns={"x": "y"}))
    with pytest.raises(ruleforge.UsageError, match="has no probabilities"):
        ruleforge.loads("decide d by sum { otherwise: x }").probabilities(table)
    for call in (
        ruleforge.compare,
        lambda rows: ruleforge.report(SIZE, rows),
        lambda rows: RipperClassifier().fit(rows, rows["x"]),
        lambda rows: RulesetClassifier(SIZE).fit(rows, rows["x"]),
        RulesetClassifier(SIZE).predict,
    ):
        with pytest.raises(ruleforge.DataError, match=r"Dask frame.*pass a sample"):
            call(table)


def test_spark_keeps_its_columns_and_starts_no_job(spark):
    frame = spark.sql("SELECT id + 5 x, 'own' Size, 1 big FROM range(0, 2, 1, 1)")
    spark.sparkContext.setJobGroup("the calls", "")
    answers = SIZE.probabilities(SIZE.apply(frame))
    assert spark.sparkContext.statusTracker().getJobIdsForGroup("the calls") == []
    assert answers.select(frame["x"]).columns == ["x"]
    assert answers.collect()[1].asDict() == {
        "x": 6,
        "Size": "own",
        "big": 1,
        "size_predicted": "big",
        "size_rule": "big",
        "size_confidence": 0.75,
        "size_half": 3,
        "big_probability": 0.75,
        "small": 0.25,
    }
    assert spark.sparkContext.statusTracker().getJobIdsForGroup("the calls") != []


def test_spark_reads_a_map_or_nothing(spark):
    keyed = ruleforge.loads("decide k by sum { otherwise: m.k }")
    frame = spark.sql("SELECT map('k', id) m FROM range(0, 2, 1, 1)")
    answers = keyed.apply(CONSTANT.apply(frame, errors="record"))
    assert [(row.d, row.k) for row in answers.collect()] == [(2, 0), (2, 1)]


def test_text_that_is_not_utf8_is_a_bad_row_on_spark(spark):
    rules = ruleforge.loads("decide d by first { otherwise: lower(t) }")
    frame = spark.sql("SELECT string(b) t FROM VALUES (x'e9'), (x'41'), (NULL) v(b)").coalesce(1)
    rows = rules.apply(frame, errors="record").select("d", "error").collect()
    assert rows == [(None, r"t must be text, but is b'\xe9' (bytes)"), ("a", None), (None, None)]


def test_spark_decides_no_row_that_a_join_has_dropped(spark):
    rules = ruleforge.loads("inputs { x (required): number } decide d by sum { otherwise: x }")
    frame = spark.sql("SELECT id, nullif(id, 0) x FROM range(0, 3, 1, 1)").join(
        spark.range(1, 3, 1, 1), "id"
    )
    assert [row.id for row in rules.apply(frame).filter("d > 1").collect()] == [2]


def test_mistakes_on_spark(spark):
    from pyspark.errors import PythonException

    frame = spark.sql("SELECT '7' x")
    failing = SIZE.apply(frame)
    with pytest.raises(
        PythonException, match='InputError: x must be a number, but is the text "7"'
    ):
        failing.collect()
    with pytest.raises(ruleforge.DataError, match="no column x"):
        SIZE.apply(frame.toDF("y"))
    with pytest.raises(ruleforge.DataError, match="2 columns named x"):
        SIZE.apply(frame.select("x", "x"))
    with pytest.raises(ruleforge.DataError, match=r"Spark frame.*pass a sample"):
        ruleforge.rank(frame)
    with pytest.raises(ruleforge.DataError, match=r"Spark frame.*pass a sample"):
        RipperClassifier().fit(frame, frame["x"])


def test_a_worker_compiles_once_and_starts_no_thread(monkeypatch):
    monkeypatch.setenv("RULEFORGE_THREADS", "4")
    sent = pickle.dumps(partitions.Job(SIZE._program, ("size",)))
    rows = pd.DataFrame({"x": np.arange(50_000)})
    first = pickle.loads(sent)(rows)
    with (
        patch.object(partitions, "load_program", side_effect=AssertionError),
        patch.object(frames, "TableDecision", side_effect=AssertionError),
        patch.object(threading, "Thread", side_effect=AssertionError),
    ):
        assert pickle.loads(sent)(rows).equals(first)


def test_a_worker_does_not_keep_every_text_that_it_meets(monkeypatch):
    monkeypatch.setattr(partitions, "_MOST_TEXTS", 5)
    job = partitions.Job(
        ruleforge.loads("decide d by first { otherwise: lower(t) }")._program, ("d",)
    )
    for number in range(20):
        assert job(pd.DataFrame({"t": [f"T{number}"]}))["d"].tolist() == [f"t{number}"]
    assert len(job._compiled.codebook.texts) < 10
