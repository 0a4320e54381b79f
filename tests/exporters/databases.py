"""Runs exported SQL in the real databases, and holds it to the reference interpreter."""

import json
import os
import re
import sqlite3
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time
from itertools import count

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest

import ruleforge
from ruleforge.engine.fields import CONVERTERS, fetch, is_missing
from ruleforge.frames.output_types import TOO_LONG, number_type
from ruleforge.language.types import ListType, RecordType, Type, field_path
from tests.exporters.cases import expected

ARROW = {Type.NUMBER: pa.float64(), Type.TEXT: pa.string(), Type.BOOL: pa.bool_()}
ARROW |= {Type.DATE: pa.date32(), "bigint": pa.int64()}
ARROW |= {Type.TIMESTAMP: pa.timestamp("us", "UTC"), Type.TIME: pa.time64("us")}
# Of each session. It is far from UTC, and changes its clock on other days than the rules' zones.
ZONE = "America/St_Johns"
# The errors with which a query fails where it has no exact answer, as the manual lists them.
FAILURES = re.compile(
    f"{TOO_LONG}|(text|mod).. cannot .* here|value out of range: (over|under)flow"
)
PARSERS = {Type.DATE: date, Type.TIMESTAMP: datetime, Type.TIME: time}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Its table `rows` holds the records. `run` gives the columns' names and the rows."""

    def __init__(self, connection):
        self.connection = connection

    def run(self, sql):
        cursor = self.connection.execute(sql)
        if cursor.description is None:
            return [], []
        return [column[0] for column in cursor.description], cursor.fetchall()

    def read(self, value, kind):
        """A cell as the engine would give it."""
        if value is None:
            return None
        if isinstance(kind, ListType):
            items = json.loads(value) if self.dialect == "sqlite" and type(value) is str else value
            return [self.read(item, kind.item) for item in items]
        if isinstance(kind, RecordType):
            return {name: self.read(value[name], of) for name, of in kind.fields}
        if isinstance(value, str) and kind is not Type.TEXT:
            value = float(value) if kind is Type.NUMBER else PARSERS[kind].fromisoformat(value)
            return (
                value.replace(tzinfo=UTC) if kind is Type.TIMESTAMP and not value.tzinfo else value
            )
        if kind is Type.NUMBER and self.dialect == "postgres" and abs(value) > 2**100:
            return float(value)  # JSON spells it in digits.
        return value.astimezone(UTC) if kind is Type.TIMESTAMP else value


class DuckDB(Database):
    dialect = "duckdb"

    def run(self, sql):
        # Through Arrow, since DuckDB's own conversion of an instant needs pytz.
        if (result := self.connection.sql(sql)) is None:
            return [], []
        table = result.to_arrow_table()
        return table.column_names, list(zip(*(c.to_pylist() for c in table.columns), strict=True))

    def load(self, kinds, rows):
        self.connection.register("arrow", arrow_table(kinds, rows))
        self.run("CREATE OR REPLACE TABLE rows AS SELECT * FROM arrow")


class SQLite(Database):
    dialect = "sqlite"

    def load(self, kinds, rows):
        self.run("DROP TABLE IF EXISTS rows")
        self.run(f"CREATE TABLE rows ({', '.join(map(quoted, kinds))})")
        cells = [
            [str(cell) if isinstance(cell, date | time) else cell for cell in row] for row in rows
        ]
        self.connection.executemany(
            f"INSERT INTO rows VALUES ({','.join('?' * len(kinds))})", cells
        )


class Postgres(Database):
    dialect = "postgres"

    def load(self, kinds, rows):
        types = [postgres_type(kind) for kind in kinds.values()]
        columns = map("{} {}".format, map(quoted, kinds), types)
        self.run(f"DROP TABLE IF EXISTS pg_temp.rows; CREATE TEMP TABLE rows ({','.join(columns)})")
        with self.connection.cursor().copy("COPY rows FROM STDIN") as copy:
            for row in rows:
                pairs = zip(row, types, strict=True)
                copy.write_row([as_json(c) if of == "jsonb" else c for c, of in pairs])


def postgres_type(kind):
    if isinstance(kind, ListType):
        return f"{postgres_type(kind.item)}[]" if isinstance(kind.item, str) else "jsonb"
    return {Type.NUMBER: "float8", Type.TIMESTAMP: "timestamptz"}.get(kind, kind)


def as_json(cell):
    """A float that JSON lacks, or that `jsonb` would make an integer of, is written as text."""
    text = json.dumps(nested(cell), default=str)
    return re.sub(r"-?Infinity|NaN|-?[\d.]+e\+\d+", r'"\g<0>"', text)


def nested(cell):
    """With a record in place of each dotted field."""
    if isinstance(cell, list):
        return [*map(nested, cell)]
    if not isinstance(cell, dict):
        return cell
    paths = ((*name.split(".", 1), nested(value)) for name, value in cell.items())
    return {head: nested(dict([rest])) if rest[1:] else rest[0] for head, *rest in paths}


class Spark(Database):
    dialect = "spark"

    def __init__(self, session, folder):
        self.session, self.paths = session, (folder / f"{n}.parquet" for n in count())

    def load(self, kinds, rows):
        # A file makes Spark generate code, which it does not for rows that the driver holds.
        pyarrow.parquet.write_table(arrow_table(kinds, rows, True), path := next(self.paths))
        self.session.read.parquet(str(path)).createOrReplaceTempView("rows")

    def run(self, sql):
        frame = self.session.sql(sql)
        return frame.columns, [tuple(row) for row in frame.collect()]


def arrow_table(kinds, rows, times_as_text=False):
    def arrow_type(kind):
        if isinstance(kind, ListType):
            return pa.list_(arrow_type(kind.item))
        if isinstance(kind, RecordType):
            return arrow_type(nested(dict(kind.fields)))
        if isinstance(kind, dict):
            return pa.struct({name: arrow_type(of) for name, of in kind.items()})
        return pa.string() if kind is Type.TIME and times_as_text else ARROW[kind]

    def held(cell):
        if isinstance(cell, list):
            return [*map(held, cell)]
        if isinstance(cell, dict):
            return {name: held(value) for name, value in cell.items()}
        return str(cell) if isinstance(cell, time) and times_as_text else cell

    columns = enumerate(map(arrow_type, kinds.values()))
    arrays = [pa.array([held(nested(row[n])) for row in rows], kind) for n, kind in columns]
    return pa.table(arrays, list(kinds))


@contextmanager
def connected(request):
    if request.param == "spark":
        folder = request.getfixturevalue("tmp_path")
        session = request.getfixturevalue("spark")
        session.conf.set("spark.sql.session.timeZone", ZONE)
        yield Spark(session, folder)
        session.conf.unset("spark.sql.session.timeZone")
    elif request.param == "postgres":
        if not (address := os.environ.get("RULEFORGE_TEST_POSTGRES")):
            pytest.skip("needs PostgreSQL: set RULEFORGE_TEST_POSTGRES to a connection string")
        import psycopg

        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute("SET jit = off")  # For these few rows, compiling never pays.
            connection.execute(f"SET TIME ZONE '{ZONE}'")
            yield Postgres(connection)
    elif request.param == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield SQLite(connection)
    else:
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(f"SET TimeZone = '{ZONE}'")
            yield DuckDB(connection)


def load(database, program, records):
    """Gives the records that typed columns can hold. NaN stays NaN where it can."""
    # Of the inputs and fields, those with a long whole number. They get a type of integers.
    long = set()

    def cell(raw, kind, path):
        if is_missing(raw):
            return raw if kind is Type.NUMBER and path not in long else None
        if isinstance(kind, ListType) and isinstance(raw, list):
            return [cell(item, kind.item, path) for item in raw]
        if isinstance(kind, RecordType) and isinstance(raw, dict):
            return {n: cell(fetch(raw, n), of, field_path(path, n)) for n, of in kind.fields}
        if not isinstance(kind, Type) or (value := CONVERTERS[kind](raw)) is None:
            raise TypeError(path)
        if type(value) is int:
            long.add(path)
        return int(value) if path in long else value

    def column_type(kind, path):
        if isinstance(kind, ListType):
            return ListType(column_type(kind.item, path))
        if isinstance(kind, RecordType):
            fields = ((name, column_type(of, field_path(path, name))) for name, of in kind.fields)
            return RecordType(path, tuple(fields))
        return "bigint" if path in long else kind

    def rows():
        for place, record in enumerate(records):
            with suppress(TypeError):
                yield [float(place), *(cell(fetch(record, n), program.types[n], n) for n in names)]

    names = program.input_names(program.definitions)
    if database.dialect == "sqlite":
        names = [name for name in names if not program.definitions[name].depth]
    list(rows())  # This finds the long numbers.
    kinds = {"row number": Type.NUMBER} | {n: column_type(program.types[n], n) for n in names}
    database.load(kinds, held := list(rows()))
    return ["row number", *names], len(held)


def is_beyond_floats(value):
    if isinstance(value, list | dict):
        return any(map(is_beyond_floats, value.values() if isinstance(value, dict) else value))
    return type(value) is int and float(value) != value


def fails(rules, record):
    """Whether an answer is a long whole number that its column of doubles cannot hold."""
    for name, decision in rules._program.decisions.items():
        outcome = expected(rules, record, name)
        if not isinstance(outcome, Exception):
            for extra, value in {None: outcome.value, **outcome.extras}.items():
                is_float = number_type(rules._program, decision, extra) is float
                if is_float and is_beyond_floats(value):
                    return True
    return False


def hold(database, rules, records, loaded=None, decision=None):
    """Every column of every decision is the engine's, or NULL where the engine refuses the row."""
    program = rules._program
    if not loaded and database.dialect != "sqlite":
        records = [record for record in records if not fails(rules, record)]
    own, height = loaded or load(database, program, records)
    options = {"dialect": database.dialect, "table": "rows", "decision": decision}
    names, rows = database.run(ruleforge.export(rules, "sql", **options))
    decisions = {n: d for n, d in program.decisions.items() if decision in (None, n)}
    added = {}
    for name, node in decisions.items():
        added |= {name: program.types[name], f"{name}_rule": Type.TEXT}
        added[f"{name}_confidence"] = Type.NUMBER
        for extra in node.extra_names:
            kind = program.extra_types[name, extra]
            added[f"{name}_{extra}"] = ListType(kind) if node.strategy.aggregates else kind
    assert names == [*own, *added]
    assert len({row[0] for row in rows}) == len(rows) == height
    for row in rows:
        record, wanted = records[int(row[0])], []
        for name, node in decisions.items():
            outcome, extras = expected(rules, record, name), node.extra_names
            if isinstance(outcome, Exception):
                wanted += [None] * (3 + len(extras))
            else:
                wanted += [outcome.value, outcome.rule, outcome.confidence]
                wanted += map(outcome.extras.get, extras)
        found = map(database.read, row[len(own) :], added.values())
        for name, got, right in zip(added, found, wanted, strict=True):
            assert got == right, f"{name} is {got!r}, not {right!r}, on {record}:\n{rules}"


def hold_or_refuse(database, rules, records):
    """The whole ruleset or else each decision alone. Gives "held", or the errors, for each."""
    results = []
    for decision in (None, *rules.decisions):
        try:
            hold(database, rules, records, decision=decision)
        except Exception as error:
            failure = not isinstance(error, AssertionError) and FAILURES.search(str(error))
            if not (failure or isinstance(error, ruleforge.ExportError)):
                raise
            results.append("failed" if failure else str(error))
        else:
            results.append("held")
        if results in (["held"], ["failed"]):
            break
    return results


def on_view(database, text, rows, select="d", **options):
    """What an outer query selects from the export, for a view of rows that are written in SQL."""
    body = " UNION ALL ".join(f"SELECT {n} AS place, {row}" for n, row in enumerate(rows))
    database.run("DROP VIEW IF EXISTS v")
    database.run(f"CREATE TEMPORARY VIEW v AS {body}")
    rules = ruleforge.loads(text)
    query = ruleforge.export(rules, "sql", dialect=database.dialect, table="v", **options)
    return database.run(f"SELECT {select} FROM ({query}) AS q ORDER BY place")[1]
