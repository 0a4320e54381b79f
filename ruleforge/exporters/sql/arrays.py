"""How a database holds lists and records.

DuckDB and Spark have arrays and structs. PostgreSQL has arrays, in which records and inner lists
are JSON. SQLite only writes a list out, as JSON text.
"""

from collections.abc import Sequence
from dataclasses import replace

from ruleforge.exporters.sql import loops
from ruleforge.exporters.sql.builder import BREAK, NULL, Binding, Builder, Term, indent, over
from ruleforge.exporters.sql.dialects import Dialect
from ruleforge.language.types import ListType, RecordType, Type, ValueType

# A kind of item. The text is the name of the class that `number_type` gives for whole numbers.
Kind = ValueType | str

# The function that makes a record, and the form of a field's name and value in it.
_RECORDS = {
    "duckdb": ("STRUCT_PACK", "{0} := {1}"),
    "postgres": ("JSONB_BUILD_OBJECT", "{0}, {1}"),
    "spark": ("STRUCT", "{1} AS {0}"),
}


def type_name(dialect: Dialect, kind: Kind) -> str:
    if isinstance(kind, ListType):
        return _array_type(dialect, kind.item)
    if not isinstance(kind, RecordType):
        return dialect.type_name(kind)
    if dialect.name == "postgres":
        return "jsonb"
    fields = (f"{dialect.identifier(name)} {type_name(dialect, of)}" for name, of in kind.fields)
    return ("STRUCT<{}>" if dialect.name == "spark" else "STRUCT({})").format(", ".join(fields))


def _array_type(dialect: Dialect, item: Kind) -> str:
    name = "jsonb" if _is_json(dialect, item) else type_name(dialect, item)
    return f"ARRAY<{name}>" if dialect.name == "spark" else f"{name}[]"


def _is_json(dialect: Dialect, item: Kind) -> bool:
    return dialect.name == "postgres" and isinstance(item, ListType)


def null(sql: Builder, kind: ValueType) -> Term:
    if not (sql.dialect.has_arrays or kind in (Type.NUMBER, Type.TEXT, Type.BOOL)):
        return replace(NULL, depth=1)
    return Term(f"CAST(NULL AS {type_name(sql.dialect, kind)})", depth=1)


def stored(sql: Builder, value: Term, kind: Kind) -> Term:
    """Return the value as an array holds it."""
    return sql.fill("to json", value) if _is_json(sql.dialect, kind) else value


def fetched(sql: Builder, item: Term, kind: ValueType) -> Term:
    """Undo `stored`."""
    return _from_json(sql, item, kind) if _is_json(sql.dialect, kind) else item


def _from_json(sql: Builder, json: Term, kind: ValueType) -> Term:
    if isinstance(kind, Type):
        text = sql.fill("json text", json)
        return over([text], f"CAST({text.text} AS {type_name(sql.dialect, kind)})", levels=0)
    value = sql.fill("json value", json)
    if isinstance(kind, RecordType):
        return value

    def body(item: Term) -> tuple[Term, None]:
        is_scalar = isinstance(kind.item, Type)
        return _from_json(sql, item, kind.item) if is_scalar else sql.fill("json value", item), None

    return loops.each(sql, value, "item", body, json=True)


def record(sql: Builder, fields: Sequence[tuple[str, Term]]) -> Term:
    dialect, values = sql.dialect, [sql.operand(value) for _, value in fields]
    function, form = _RECORDS[dialect.name]
    quote = dialect.text if dialect.name == "postgres" else dialect.identifier
    lines = [form.format(quote(n), v.text) for (n, _), v in zip(fields, values, strict=True)]
    # A function of PostgreSQL takes at most 100 arguments.
    size = 50 if dialect.name == "postgres" else len(lines)
    runs = (f",{BREAK}".join(lines[at : at + size]) for at in range(0, len(lines), size))
    return over(values, " || ".join(indent(f"{function}({BREAK}{run})") for run in runs))


def cell(sql: Builder, item: Term, name: str) -> Term:
    """Return a record's field as it is held."""
    if sql.dialect.name == "postgres":
        return replace(item, text=f"({item.text} -> {sql.dialect.text(name)})")
    return replace(item, text=f"{item.text}.{sql.dialect.identifier(name)}")


def field(sql: Builder, item: Term, name: str, kind: ValueType) -> Term:
    if sql.dialect.name != "postgres":
        return cell(sql, item, name)
    if not isinstance(kind, Type):
        return _from_json(sql, cell(sql, item, name), kind)
    text = f"{item.text} ->> {sql.dialect.text(name)}"
    return replace(item, text=f"CAST({text} AS {type_name(sql.dialect, kind)})")


def piece(sql: Builder, value: Term, kind: Kind) -> Term:
    """Return a list of one item, as `joined` takes it."""
    if sql.dialect.has_arrays:
        return sql.array([stored(sql, value, kind)])
    return sql.fill("list item" if isinstance(kind, ListType) else f"{kind} item", value)


def joined(sql: Builder, entries: Sequence[tuple[Term, Term]], kind: Kind) -> Term:
    """Return the list of the values whose tests are true."""
    empty = Term("''")
    if sql.dialect.has_arrays:
        if entries and all(there == sql.true for there, _ in entries):
            return sql.array([stored(sql, value, kind) for _, value in entries])
        nothing = {"duckdb": "[]", "postgres": "ARRAY[]", "spark": "ARRAY()"}[sql.dialect.name]
        empty = Term(f"CAST({nothing} AS {_array_type(sql.dialect, kind)})", depth=1)
    parts = [sql.only_if(there, piece(sql, value, kind), empty) for there, value in entries]
    return sql.fill("list", sql.join("||", parts or [empty], Binding.SUM))
