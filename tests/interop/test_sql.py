"""Exported SQL gives the reference interpreter's answers in each real database."""

from math import inf, nextafter
from random import Random

import pytest

import ruleforge
from ruleforge.interop.sql import blocks, expressions, forms
from ruleforge.language import vocabulary
from ruleforge.language.spelling import spell_name, spell_value
from tests.generate import CELLS, LITERALS, Generator, LongGenerator
from tests.interop import cases
from tests.interop.databases import connected, hold, load
from tests.support import needs_shared


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def database(request):
    with connected(request) as found:
        yield found


def within_reach(kind, dialect):
    """Without NUL where text cannot hold it, and without overflow where that is an error."""

    def fits(value):
        if isinstance(value, str):
            return "\0" not in value or dialect in ("duckdb", "spark")
        extreme = isinstance(value, float) and (0 < abs(value) < 1e-99 or 1e99 < abs(value) < inf)
        return dialect != "postgres" or not extreme

    class Narrowed(kind):
        def __init__(self, random):
            self.LITERALS, self.CELLS = (
                {kind: list(filter(fits, pool)) for kind, pool in pools.items()}
                for pools in (LITERALS, CELLS)
            )
            super().__init__(random)

        def thresholds(self, random):
            return [cut for cut in super().thresholds(random) if cut and fits(cut)] or [0.5]

    return Narrowed


def test_generated_rulesets(database):
    kind = within_reach(Generator, database.dialect)
    for seed in range((20 if database.dialect == "spark" else 200) * cases.SCALE):
        hold(database, *cases.generated(seed, kind))


def test_long_blocks(database, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_CONDITION_COLUMNS", 50)
    kind = within_reach(LongGenerator, database.dialect)
    for seed in range((1 if database.dialect == "spark" else 8) * cases.SCALE):
        hold(database, *cases.generated(seed, kind))


@cases.real_sets
def test_learned_rulesets(database, name):
    rulesets, records = cases.learned(name)
    records = records[1::7]
    loaded = load(database, rulesets[0]._program, records)
    for rules in rulesets:
        hold(database, rules, records, loaded)


@needs_shared
def test_conformance(database):
    for rules, records in cases.conformance():
        hold(database, rules, records)


def test_every_strategy_and_function_is_written():
    assert set(blocks.STRATEGIES) == set(vocabulary.STRATEGIES)
    assert set(vocabulary.FUNCTIONS) <= {*forms.COMMON, *expressions.SPECIAL_FUNCTIONS}


def test_thresholds_are_exact(database):
    random = Random(0)
    # SQLite 3.40 reads the first two as their neighbours.
    cuts = [2.33406574, 778.561712, 5e-324, 1.7e308, 0.1 + 0.2, 2.0**63, -1e-7]
    cuts += [random.uniform(-1, 1) * 10.0 ** random.randint(-30, 30) for _ in range(20)]
    tests = (
        f"rule r{n}: if x = {spell_value(cut)} then {spell_value(cut)}"
        for n, cut in enumerate(cuts)
    )
    rules = ruleforge.loads(f"decide d by first {{ {' '.join(tests)} }}")
    near = [x for cut in cuts for x in (cut, nextafter(cut, inf), nextafter(cut, -inf))]
    hold(database, rules, [{"x": x} for x in near])


def test_names_and_text_stay_text(database):
    texts = ["'; DROP TABLE rows; --", "\\' OR 1=1 /*", "a\r\nb", "${env:HOME}", "%s ? :a $1 _0 {}"]
    names = ["true", "t", "select */ --", 'a"b`c\n', "_0"]
    inputs = " ".join(f"{spell_name(name)}: text" for name in names)
    lines = [
        f"rule {spell_name(text)}: if true and {spell_name(name)} = {spell_value(text)} "
        f"then {spell_value(text)}"
        for name, text in zip(names, texts, strict=True)
    ]
    rules = ruleforge.loads(
        f"inputs {{ {inputs} }} decide `from '` by collect {{ {' '.join(lines)} }}"
    )
    hold(database, rules, [dict.fromkeys(names, text) for text in [*texts, "a\nb", "0"]])


def test_scores_that_tie_without_being_equal(database):
    confidences = [0.5, 0.5000000008, 0.5000000016, 0]
    lines = [f"rule r{n} (confidence {c}): if x{n} then {n % 2}" for n, c in enumerate(confidences)]
    kinds = {"a": "by best", "b": "by vote", "c": ": 1 | 0 by vote"}
    text = "".join(f"decide {name} {kind} {{ {' '.join(lines)} }}" for name, kind in kinds.items())
    records = [{f"x{n}": bool(bits >> n & 1) for n in range(4)} for bits in range(16)]
    hold(database, ruleforge.loads(text), records)


def test_deep_and_long_expressions(database):
    deep, size = "x", 6 if database.dialect == "spark" else 45
    for _ in range(size):
        deep = f"min(y / ({deep} + x), 9)"
    rules = ruleforge.loads(f"""decide d by first {{
      rule a: if {" or ".join(f"x = {n}" for n in range(5, size * 25))} then {deep}
      rule b: if x in {list(range(12))} then {" + ".join(["x", "y"] * size * 12)}
      otherwise: max({", ".join(f"y + {n}" for n in range(size * 3))})
    }}""")
    hold(database, rules, [{"x": x, "y": 0.1} for x in (300, -0.0, 3, -1, None)])


def test_a_filter_or_total_does_not_paste_the_steps_into_each_other(database):
    """Pasted, the last let would have 3**20 parts."""
    lets = "".join(f"let a{n + 1} = a{n} + a{n} - a{n}\n" for n in range(20))
    rules = ruleforge.loads(lets + "decide d by first { otherwise: a20 * 2 }")
    load(database, rules._program, [{"a0": 1}, {"a0": 2}, {"a0": 3}])
    query = ruleforge.export(rules, "sql", dialect=database.dialect, table="rows")
    assert database.run(f"SELECT SUM(d) FROM ({query}) AS q WHERE d > 2")[1] == [(10,)]


TYPED = """inputs { n: number  f: number  s: text  d: date  b: bool }
decide out by collect {
  rule whole: if n / 2 = 2.5 then "whole"
  rule single: if f > 0.1 then "single"
  rule same: if s = "a" or s in ["a", "b"] or contains(s, "a") then "same"
  rule leap: if d = date("2024-02-29") and b then "leap"
}"""
COLUMNS = {
    "duckdb": "5 AS n, 0.1::FLOAT AS f, 'A' COLLATE NOCASE AS s,"
    " TIMESTAMP '2024-02-29 23:30' AS d, true AS b",
    "sqlite": "'5' AS n, 0.10000000149011612 AS f, 'A' COLLATE NOCASE AS s,"
    " '2024-02-29T23:30:00-08:00' AS d, 'True' AS b",
    "postgres": "5::numeric AS n, 0.1::real AS f, 'A'::varchar COLLATE \"POSIX\" AS s,"
    " '2024-02-29T23:30:00-08:00' AS d, true AS b",
    "spark": "5BD AS n, 0.1F AS f, 'A' COLLATE UTF8_LCASE AS s,"
    " TIMESTAMP_NTZ '2024-02-29 23:30' AS d, true AS b",
}


def test_a_view_with_other_types_and_the_decision_as_a_column(database):
    view = "`a_view`" if database.dialect == "spark" else '"a_view"'
    database.run(f"CREATE TEMPORARY VIEW {view} AS SELECT {COLUMNS[database.dialect]}, 7 AS out")
    rules, options = ruleforge.loads(TYPED), {"dialect": database.dialect, "table": "a_view"}
    query = ruleforge.export(rules, "sql", predicted=True, **options)
    _, [row] = database.run(f"SELECT out, out_predicted FROM ({query}) AS q WHERE out = 7")
    assert database.read(row[1], vocabulary.Type.TEXT, True) == ["whole", "single", "leap"]
    names, _ = database.run(ruleforge.export(rules, "sql", **options))
    assert names[5:] == ["out", "out", "out_rule", "out_confidence"]


@pytest.mark.parametrize("database", ["duckdb", "postgres", "spark"], indirect=True)
def test_a_column_of_bools_is_read_in_the_words_of_the_rules(database):
    database.run("CREATE TEMPORARY VIEW flags AS SELECT true AS a, false AS b, 'true' AS c")
    rules = ruleforge.loads("""inputs { a: "f" | "t"  b: text  c: "yes" | "no" }
      let noes = ["No", "never"]
      decide d by first { rule r: if a = "t" and b in noes and c != "yes" then 1 }""")
    unclear = ruleforge.loads(
        'decide d by first { rule r: if a = "y" then 1 otherwise: 2 } let other = a = "yes"'
    )
    options = {"dialect": database.dialect, "table": "flags"}
    found = [database.run(ruleforge.export(r, "sql", **options))[1] for r in (rules, unclear)]
    assert [rows[0][3] for rows in found] == [1, None]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_reads_any_integer_as_a_bool_and_leaves_no_collation(database):
    database.run("""CREATE TEMP VIEW v AS SELECT 1::smallint AS b, 'a' AS s""")
    rules = ruleforge.loads("inputs { b: bool s: text } decide d by first { rule r: if b then s }")
    query = ruleforge.export(rules, "sql", dialect="postgres", table="v")
    other = """(SELECT 'a' COLLATE "POSIX" AS word) AS o"""
    assert database.run(f"SELECT d FROM ({query}) AS q JOIN {other} ON d = word")[1] == [("a",)]


def test_declared_whole_numbers_are_integers(database):
    rules = ruleforge.loads("decide d: 0 | 2 by first { rule r: if x > 1 then 2 }")
    load(database, rules._program, [{"x": 5}])
    _, [row] = database.run(ruleforge.export(rules, "sql", dialect=database.dialect, table="rows"))
    assert repr(row[2]) == "2"


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_decides_no_row_with_a_cell_of_another_type(database):
    database.run("CREATE TABLE t (x)")
    database.run("INSERT INTO t VALUES ('12.5'), (''), ('1,200')")
    rules = ruleforge.loads('decide d by first { rule r: if x > 1 then "a"  otherwise: "b" }')
    _, rows = database.run(ruleforge.export(rules, "sql", dialect="sqlite", table="main.t"))
    assert [row[1] for row in rows] == ["a", "b", None]
    database.run("ALTER TABLE t RENAME x TO y")
    with pytest.raises(Exception, match="no such column"):
        database.run(ruleforge.export(rules, "sql", dialect="sqlite", table="t"))


CHAIN = "".join(f"let a{n + 1} = a{n} * 2\n" for n in range(300))


@pytest.mark.parametrize(
    ("dialect", "text", "says"),
    [
        ("postgres", 'decide d by first { otherwise: "a\\u0000" }', ":1:32: PostgreSQL .* U.0000"),
        ("postgres", f"decide {'d' * 60} by first {{ otherwise: 1 }}", "longer than 63 bytes"),
        ("duckdb", "decide d by first { rule r: if a > A then 1 } let b = a + 1", "both a and A"),
        ("sqlite", "decide d by first {} decide d_rule by first {}", "two columns named d_rule"),
        ("spark", "decide d by first { rule r: if `${a}` > 1 then 1 }", "starts a variable"),
        ("duckdb", CHAIN + "decide d by first { otherwise: a300 }", "301 steps .* limit is"),
    ],
)
def test_refusals_name_the_construct(dialect, text, says):
    with pytest.raises(ruleforge.ExportError, match=says):
        ruleforge.export(ruleforge.loads(text), "sql", dialect=dialect, table="t")


@pytest.mark.parametrize(
    ("table", "source"),
    [("a.b", '"a"."b"'), ('"a.b"', '"a.b"'), ('x"; DROP TABLE y', '"x""; DROP TABLE y"')],
)
def test_the_table_is_quoted(cli, table, source):
    assert f"FROM {source} AS t\n" in cli("export penguins.rules --to sql --table", table).out
