"""The SQL for each operation, in which `_0` and `_1` stand for the operands."""

from ruleforge.language.numbers import EXACT_INTEGERS, LONG_INTEGERS
from ruleforge.language.types import Type

# By the name of the class that `number_type` gives.
_INTEGERS = {"int": "BIGINT", "Decimal": "DECIMAL(38, 0)"}
TYPES: dict[str, str] = {
    Type.NUMBER: "DOUBLE",
    Type.TEXT: "TEXT",
    Type.BOOL: "BOOLEAN",
    Type.DATE: "DATE",
    Type.TIMESTAMP: "TIMESTAMPTZ",
    Type.TIME: "TIME",
    **_INTEGERS,
}
SPARK_TYPES: dict[str, str] = {Type.TIMESTAMP: "TIMESTAMP_LTZ", Type.TIME: "STRING"}
_PARTS_OF_DATES = {"year": "YEAR", "month": "MONTH", "day": "DAY", "weekday": "ISODOW"}

# Matches the text of a number that is not whole, or that is a float with an exponent.
_INEXACT = "'[eE]|[.].*[1-9]'"
# A long double is cast to a decimal in two parts, since a cast of the whole would round it.
_PART = 2**48


def _is_long(number: str = "_0") -> str:
    return f"ABS({number}) BETWEEN {EXACT_INTEGERS} AND {float(LONG_INTEGERS)}"


def _as_double(is_single: str, double: str = "DOUBLE", text: str = "TEXT") -> str:
    """A cast would widen a 32-bit 0.1 to 0.10000000149, but its text is the shortest decimal."""
    widened = f"CAST(CAST(_0 AS {text}) AS {double})"
    return f"CASE WHEN {is_single} THEN {widened}\n  ELSE CAST(_0 AS {double}) END"


def _exp(infinity: str) -> str:
    return f"CASE WHEN _0 > 709.782712893384 THEN {infinity} WHEN _0 < -745 THEN 0 ELSE EXP(_0) END"


def _presence(is_float: str, text: str = "CAST(_0 AS TEXT)") -> str:
    """The empty text for a cell of any type, unless it is NULL or NaN."""
    is_nan = f"{is_float} AND LOWER({text}) LIKE '%nan'"
    return f"CASE WHEN {text} IS NOT NULL AND NOT ({is_nan}) THEN '' END"


# In DuckDB's SQL. sqlglot translates these, unless a dialect has its own template below.
COMMON = {
    "read text": "CAST(_0 AS TEXT)",
    "read bool": "CAST(_0 AS BOOLEAN)",
    "read date": "CAST(_0 AS DATE)",
    "is bool": "LOWER(TYPEOF(_0)) = 'boolean'",
    **{kind: f"CAST(_0 AS {name})" for kind, name in _INTEGERS.items()},
    "array": "[_0]",
    "list": "_0",
    "date": "CAST(_0 AS DATE)",
    "is long": _is_long(),
    "character": "CHR(_0)",
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "not NaN": "NULLIF(_0, CAST('NaN' AS DOUBLE))",
    "not zero": "NULLIF(_0, 0)",
    "sign": "SIGN(_0)",
    "days": "CAST(DATE_DIFF('day', _1, _0) AS DOUBLE)",
    "abs": "ABS(_0)",
    "floor": "FLOOR(_0)",
    "floor of small size": "FLOOR(_0)",
    "ceil": "CEIL(_0)",
    # Some databases fail where the result overflows, underflows or is undefined.
    "exp": _exp("CAST('Infinity' AS DOUBLE)"),
    "ln": "CASE WHEN _0 > 0 THEN LN(_0) END",
    "length": "CAST(LENGTH(_0) AS DOUBLE)",
    "contains": "STRPOS(_0, _1) > 0",
    "starts_with": "STARTS_WITH(_0, _1)",
    "ends_with": "ENDS_WITH(_0, _1)",
    **{name: f"CAST(EXTRACT({part} FROM _0) AS DOUBLE)" for name, part in _PARTS_OF_DATES.items()},
}


def _if_small(rounded: str) -> str:
    """Rounding goes through an integer here. A number too large for that is whole already."""
    return f"CASE WHEN ABS(_0) < {2**53} THEN {rounded} ELSE _0 END"


# "read exact" gives a long whole cell as an integer, and "digits of double" does so for a double.
# "fail" raises an error of a text and a number.
DUCKDB = {
    # All but SQLite hold NaN equal to itself, and greater than every number.
    "read number": "NULLIF(" + _as_double("TYPEOF(_0) = 'FLOAT'") + ", CAST('NaN' AS DOUBLE))",
    "read exact": f"CASE WHEN {_is_long('CAST(_0 AS DOUBLE)')}"
    f"\n  AND NOT REGEXP_MATCHES(CAST(_0 AS TEXT), {_INEXACT})"
    "\n  THEN CAST(CAST(_0 AS TEXT) AS HUGEINT) END",
    "digits of double": f"CASE WHEN {_is_long()}\n  THEN CAST(_0 AS HUGEINT) END",
    "read any": _presence("TYPEOF(_0) IN ('FLOAT', 'DOUBLE')"),
    # A cast keeps the column's collation, which might ignore case or accents.
    "read text": 'CAST(_0 AS TEXT) COLLATE "binary"',
    "is text": "SUBSTR(TYPEOF(_0), 1, 4) IN ('VARC', 'ENUM')",
    "fail": "ERROR(CONCAT(_0, _1))",
}

POSTGRES = {
    "read number": "NULLIF("
    + _as_double("PG_TYPEOF(_0) = 'real'::regtype", "DOUBLE PRECISION")
    + ", CAST('NaN' AS DOUBLE PRECISION))",
    "read exact": f"CASE WHEN {_is_long('CAST(_0 AS float8)')}"
    f"\n  AND CAST(_0 AS TEXT) !~ {_INEXACT} THEN TRUNC(CAST(CAST(_0 AS TEXT) AS NUMERIC)) END",
    "digits of double": f"CASE WHEN {_is_long()}"
    f"\n  THEN TRUNC(_0 / {_PART})::int8::numeric * {_PART}"
    f"\n  + (_0 - TRUNC(_0 / {_PART}) * {_PART})::int8 END",
    "read any": _presence("PG_TYPEOF(_0) IN ('real', 'float8', 'numeric')"),
    "is text": "PG_TYPEOF(_0) IN ('text', 'varchar', 'bpchar')",
    # The planner would work out a cast of constants, even in a branch that no row takes.
    "fail": "CAST(CONCAT(_0, _1) AS float8)",
    # A database's own collation always compares exactly.
    "read text": 'CAST(_0 AS TEXT) COLLATE "default"',
    # Of the numbers, only int4 has a cast of its own.
    "read bool": "CAST(CAST(_0 AS TEXT) AS BOOLEAN)",
    "is bool": "PG_TYPEOF(_0) = 'boolean'::regtype",
    "days": "CAST(_0 - _1 AS DOUBLE PRECISION)",
    "ends_with": "RIGHT(_0, LENGTH(_1)) = _1",
}

SPARK = {
    "read number": "NANVL(" + _as_double("TYPEOF(_0) = 'float'", text="STRING") + ", NULL)",
    "read exact": f"CASE WHEN {_is_long('CAST(_0 AS DOUBLE)')}"
    f"\n  AND NOT CAST(_0 AS STRING) RLIKE {_INEXACT}"
    "\n  THEN CAST(CAST(_0 AS STRING) AS DECIMAL(38, 0)) END",
    "digits of double": f"CASE WHEN {_is_long()}"
    f"\n  THEN CAST(BIGINT(_0 / {_PART}) AS DECIMAL(20, 0)) * {_PART}"
    f"\n  + BIGINT(_0 % {_PART}) END",
    "read any": _presence("TYPEOF(_0) IN ('float', 'double')", "CAST(_0 AS STRING)"),
    "is text": "TYPEOF(_0) LIKE 'string%'",
    "is padded": "TYPEOF(_0) LIKE 'string%' AND ENDSWITH(CAST(_0 AS STRING), ' ')",
    "unpadded": "RTRIM(_0)",
    "fail": "RAISE_ERROR(CONCAT(_0, _1))",
    "not NaN": "NANVL(_0, NULL)",
    "days": "CAST(DATEDIFF(_0, _1) AS DOUBLE)",
    "floor": _if_small("CAST(FLOOR(_0) AS DOUBLE)"),
    "ceil": _if_small("CAST(CEIL(_0) AS DOUBLE)"),
}

# A column may hold anything, dates are ISO text, and lists are JSON. NaN is always NULL.
# FLOOR and its kin are left out of some builds.
SQLITE = {
    "read number": "CASE WHEN CAST(_0 AS NUMERIC) = _0 THEN CAST(_0 AS REAL) END",
    # Text may spell an integer of more than 64 bits, which SQLite has no way to hold.
    "read exact": f"CASE WHEN NOT {_is_long('CAST(_0 AS REAL)')}"
    "\n  OR CAST(_0 AS NUMERIC) <> _0 OR _0 GLOB '*[eE]*' OR _0 GLOB '*.*[1-9]*' THEN NULL"
    f"\n  WHEN ABS(CAST(_0 AS REAL)) < {float(2**63)}"
    "\n  OR TYPEOF(CAST(_0 AS NUMERIC)) = 'integer' THEN CAST(_0 AS INTEGER)"
    "\n  ELSE JSON_EXTRACT(0, 'an integer of over 64 bits: ' || _0) END",
    # It compares an integer with a double exactly.
    "digits of double": f"CASE WHEN {_is_long()} THEN _0 END",
    "read any": "CASE WHEN _0 IS NOT NULL THEN '' END",
    "read text": "CAST(_0 AS TEXT) COLLATE BINARY",
    "is text": "TYPEOF(_0) = 'text'",
    "read bool": "CASE WHEN LOWER(_0) IN ('1', '1.0', 'true') THEN 1"
    " WHEN LOWER(_0) IN ('0', '0.0', 'false') THEN 0 END",
    "read date": "CASE WHEN DATE(SUBSTR(_0, 1, 10), '+0 days') = SUBSTR(_0, 1, 10)"
    " THEN SUBSTR(_0, 1, 10) END",
    "fail": "JSON_EXTRACT(0, _0 || _1)",
    **{f"{kind} item": "',' || LOWER(QUOTE(_0))" for kind in _INTEGERS},
    "Decimal": "_0",
    "number item": "',' || REPLACE(LOWER(QUOTE(_0)), 'inf', '9e999')",
    **{f"{kind} item": "',' || JSON_QUOTE(_0)" for kind in ("text", "date", "timestamp", "time")},
    "list item": "',' || COALESCE(_0, 'null')",
    "bool item": "CASE _0 WHEN 1 THEN ',true' WHEN 0 THEN ',false' ELSE ',null' END",
    "list": "'[' || SUBSTR(_0, 2) || ']'",
    "date": "_0",
    "infinity": "9e999",
    "not NaN": "_0",
    "sign": "(_0 > 0) - (_0 < 0)",
    "days": "JULIANDAY(_0) - JULIANDAY(_1)",
    "floor": _if_small("CAST(CAST(_0 AS INTEGER) - (_0 < CAST(_0 AS INTEGER)) AS REAL)"),
    "ceil": _if_small("CAST(CAST(_0 AS INTEGER) + (_0 > CAST(_0 AS INTEGER)) AS REAL)"),
    "floor of small size": "CAST(_0 AS INTEGER)",
    "exp": _exp("9e999"),
    "starts_with": "SUBSTR(_0, 1, LENGTH(_1)) = _1",
    "ends_with": "SUBSTR(_0, -LENGTH(_1), LENGTH(_1)) = _1",
    "year": "CAST(STRFTIME('%Y', _0) AS REAL)",
    "month": "CAST(STRFTIME('%m', _0) AS REAL)",
    "day": "CAST(STRFTIME('%d', _0) AS REAL)",
    "weekday": "CAST((STRFTIME('%w', _0) + 6) % 7 + 1 AS REAL)",
}
