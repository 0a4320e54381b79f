"""The SQL for each operation, in which `_0` and `_1` stand for the operands."""

from string import ascii_lowercase, ascii_uppercase

from ruleforge.language.vocabulary import Type

_TYPES = {Type.NUMBER: "DOUBLE", Type.TEXT: "TEXT", Type.BOOL: "BOOLEAN", Type.DATE: "DATE"}
_PARTS_OF_DATES = {"year": "YEAR", "month": "MONTH", "day": "DAY", "weekday": "ISODOW"}

# In DuckDB's SQL. sqlglot translates these, unless a dialect has its own form below.
COMMON = {
    # All but SQLite hold NaN equal to itself, and greater than every number.
    "read number": "NULLIF(CAST(_0 AS DOUBLE), CAST('NaN' AS DOUBLE))",
    "read text": "CAST(_0 AS TEXT)",
    "read bool": "CAST(_0 AS BOOLEAN)",
    "read date": "CAST(_0 AS DATE)",
    "is bool": "LOWER(TYPEOF(_0)) = 'boolean'",
    **{f"null {kind}": f"CAST(NULL AS {name})" for kind, name in _TYPES.items()},
    **{f"no {kind} items": f"CAST([] AS {name}[])" for kind, name in _TYPES.items()},
    **{f"{kind} item": "[_0]" for kind in _TYPES},
    "list": "_0",
    "date": "CAST(_0 AS DATE)",
    "whole": "CAST(_0 AS BIGINT)",
    "character": "CHR(_0)",
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "not NaN": "NULLIF(_0, CAST('NaN' AS DOUBLE))",
    "not zero": "NULLIF(_0, 0)",
    "sign": "SIGN(_0)",
    "days": "CAST(DATE_DIFF('day', _1, _0) AS DOUBLE)",
    "abs": "ABS(_0)",
    "floor": "FLOOR(_0)",
    "ceil": "CEIL(_0)",
    "lower": f"TRANSLATE(_0, '{ascii_uppercase}', '{ascii_lowercase}')",
    "length": "CAST(LENGTH(_0) AS DOUBLE)",
    "contains": "STRPOS(_0, _1) > 0",
    "starts_with": "STARTS_WITH(_0, _1)",
    "ends_with": "ENDS_WITH(_0, _1)",
    **{name: f"CAST(EXTRACT({part} FROM _0) AS DOUBLE)" for name, part in _PARTS_OF_DATES.items()},
}


def _if_small(rounded: str) -> str:
    """Rounding goes through an integer here. A number too large for that is whole already."""
    return f"CASE WHEN ABS(_0) < {2**53} THEN {rounded} ELSE _0 END"


# A cast keeps the column's collation, which might ignore case or accents.
DUCKDB = {"read text": 'CAST(_0 AS TEXT) COLLATE "binary"'}

POSTGRES = {
    # A database's own collation always compares exactly.
    "read text": 'CAST(_0 AS TEXT) COLLATE "default"',
    # Of the numbers, only int4 has a cast of its own.
    "read bool": "CAST(CAST(_0 AS TEXT) AS BOOLEAN)",
    "is bool": "PG_TYPEOF(_0) = 'boolean'::regtype",
    "days": "CAST(_0 - _1 AS DOUBLE PRECISION)",
    "ends_with": "RIGHT(_0, LENGTH(_1)) = _1",
}

SPARK = {
    "read number": "NANVL(CAST(_0 AS DOUBLE), NULL)",
    "not NaN": "NANVL(_0, NULL)",
    "days": "CAST(DATEDIFF(_0, _1) AS DOUBLE)",
    "floor": _if_small("CAST(FLOOR(_0) AS DOUBLE)"),
    "ceil": _if_small("CAST(CEIL(_0) AS DOUBLE)"),
}

# A column may hold anything, dates are ISO text, and lists are JSON. NaN is always NULL.
# FLOOR and its kin are left out of some builds.
SQLITE = {
    "read number": "CASE WHEN CAST(_0 AS NUMERIC) = _0 THEN CAST(_0 AS REAL) END",
    "read text": "CAST(_0 AS TEXT) COLLATE BINARY",
    "read bool": "CASE WHEN LOWER(_0) IN ('1', '1.0', 'true') THEN 1"
    " WHEN LOWER(_0) IN ('0', '0.0', 'false') THEN 0 END",
    "read date": "CASE WHEN DATE(SUBSTR(_0, 1, 10), '+0 days') = SUBSTR(_0, 1, 10)"
    " THEN SUBSTR(_0, 1, 10) END",
    "null date": "NULL",
    **{f"no {kind} items": "''" for kind in _TYPES},
    "number item": "',' || REPLACE(LOWER(QUOTE(_0)), 'inf', '9e999')",
    "text item": "',' || JSON_QUOTE(_0)",
    "date item": "',' || JSON_QUOTE(_0)",
    "bool item": "CASE _0 WHEN 1 THEN ',true' WHEN 0 THEN ',false' ELSE ',null' END",
    "list": "'[' || SUBSTR(_0, 2) || ']'",
    "date": "_0",
    "infinity": "9e999",
    "not NaN": "_0",
    "sign": "(_0 > 0) - (_0 < 0)",
    "days": "JULIANDAY(_0) - JULIANDAY(_1)",
    "floor": _if_small("CAST(CAST(_0 AS INTEGER) - (_0 < CAST(_0 AS INTEGER)) AS REAL)"),
    "ceil": _if_small("CAST(CAST(_0 AS INTEGER) + (_0 > CAST(_0 AS INTEGER)) AS REAL)"),
    "lower": "LOWER(_0)",
    "starts_with": "SUBSTR(_0, 1, LENGTH(_1)) = _1",
    "ends_with": "SUBSTR(_0, -LENGTH(_1), LENGTH(_1)) = _1",
    "year": "CAST(STRFTIME('%Y', _0) AS REAL)",
    "month": "CAST(STRFTIME('%m', _0) AS REAL)",
    "day": "CAST(STRFTIME('%d', _0) AS REAL)",
    "weekday": "CAST((STRFTIME('%w', _0) + 6) % 7 + 1 AS REAL)",
}
