"""The SQL for lists, times and texts, which sqlglot cannot translate exactly.

Each row has a template for each dialect that can express it. None needs parentheses around it.
An instant has its type with a zone, and is taken apart on a wall clock, which has none, so the
session's zone never counts. A time of day is text in Spark and SQLite, and an instant is too in
SQLite: in UTC, and with no zero at the end of the decimals, so that texts order as their values.
"""

from ruleforge.language.texts import SPACES


def _row(usual: str | None = None, **own: str | None) -> dict[str, str]:
    row = dict.fromkeys(("duckdb", "postgres", "spark", "sqlite"), usual) | own
    return {dialect: text for dialect, text in row.items() if text}


def _unless_gaps(function: str) -> dict[str, str]:
    return _row(
        duckdb=f"CASE WHEN LIST_COUNT(_0) = LEN(_0) THEN LIST_{function}(_0) END",
        postgres="(SELECT item FROM UNNEST(_0) AS item"
        f" ORDER BY item{' DESC' * (function == 'MAX')} NULLS FIRST LIMIT 1)",
        spark=f"CASE WHEN NOT EXISTS(_0, item -> item IS NULL) THEN ARRAY_{function}(_0) END",
    )


_LISTS = {
    "length of list": _row(
        duckdb="CAST(LEN(_0) AS DOUBLE)",
        postgres="CAST(CARDINALITY(_0) AS float8)",
        spark="CAST(ARRAY_SIZE(_0) AS DOUBLE)",
    ),
    "any of list": _row(
        duckdb="CASE WHEN LIST_CONTAINS(_0, TRUE) THEN TRUE"
        "\n  WHEN LIST_COUNT(_0) = LEN(_0) THEN FALSE END",
        postgres="(TRUE = ANY(_0))",
        spark="ARRAY_CONTAINS(_0, TRUE)",
    ),
    "all of list": _row(
        duckdb="CASE WHEN LIST_CONTAINS(_0, FALSE) THEN FALSE"
        "\n  WHEN LIST_COUNT(_0) = LEN(_0) THEN TRUE END",
        postgres="(TRUE = ALL(_0))",
        spark="(NOT ARRAY_CONTAINS(_0, FALSE))",
    ),
    "count of list": _row(
        duckdb="CAST(LEN(LIST_FILTER(_0, LAMBDA item: item)) AS DOUBLE)",
        postgres="CAST(CARDINALITY(ARRAY_POSITIONS(_0, TRUE)) AS float8)",
        spark="CAST(ARRAY_SIZE(FILTER(_0, item -> item)) AS DOUBLE)",
    ),
    "min of list": _unless_gaps("MIN"),
    "max of list": _unless_gaps("MAX"),
    "in list": _row(
        duckdb="CASE WHEN LIST_CONTAINS(_1, _0) THEN TRUE"
        "\n  WHEN LEN(_1) = 0 OR _0 IS NOT NULL AND LIST_COUNT(_1) = LEN(_1) THEN FALSE END",
        postgres="(_0 = ANY(_1))",
        spark="CASE WHEN ARRAY_SIZE(_1) = 0 THEN FALSE ELSE ARRAY_CONTAINS(_1, _0) END",
    ),
    "NaN": _row("CAST('NaN' AS DOUBLE)", postgres="CAST('NaN' AS float8)", sqlite=None),
    # PostgreSQL has no arrays of unequal arrays, so a list in a list is JSON, as a record is.
    "to json": _row(postgres="TO_JSONB(_0)"),
    "read json": _row(
        postgres="NULLIF(CASE WHEN PG_TYPEOF(_0) IN ('text', 'varchar')"
        "\n  THEN CAST(CAST(_0 AS TEXT) AS jsonb) ELSE TO_JSONB(_0) END, 'null')"
    ),
    "json value": _row(postgres="NULLIF(_0, 'null')"),
    "json text": _row(postgres="(_0 #>> '{}')"),
    "json type": _row(postgres="JSONB_TYPEOF(_0)"),
}

# A zone's name counts too, or the cast would drop it.
_HAS_ZONE = "':[0-9.]+ *[A-Za-z+-]'"
_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01' + INTERVAL '0.000001' SECOND * UNIX_MICROS"


def _trimmed(decimals: str) -> str:
    return f"RTRIM(RTRIM({decimals}, '0'), '.')"


def _clock_part(part: str, start: int) -> dict[str, dict[str, str]]:
    extract = f"CAST(EXTRACT({part.upper()} FROM _0) AS DOUBLE)"
    typed = {"duckdb": extract, "postgres": extract.replace("DOUBLE", "float8")}
    return {
        f"{part} of time": _row(f"CAST(SUBSTR(_0, {start}, 2) AS DOUBLE)", **typed),
        part: _row(extract, **typed, sqlite=f"CAST(SUBSTR(_0, {start + 11}, 2) AS REAL)"),
    }


_TIMES = {
    "timestamp": _row("CAST(_0 AS TIMESTAMPTZ)", spark="CAST(_0 AS TIMESTAMP_LTZ)", sqlite="_0"),
    "time": _row("CAST(_0 AS TIME)", spark="_0", sqlite="_0"),
    "read timestamp": _row(
        duckdb="CASE WHEN TYPEOF(_0) = 'TIMESTAMP WITH TIME ZONE' THEN CAST(_0 AS TIMESTAMPTZ)"
        f"\n  WHEN TYPEOF(_0) = 'VARCHAR' AND REGEXP_MATCHES(CAST(_0 AS TEXT), {_HAS_ZONE})"
        "\n  THEN CAST(UPPER(REPLACE(REPLACE(CAST(_0 AS TEXT), ' +', '+'), ' -', '-'))"
        " AS TIMESTAMPTZ)\n  ELSE CAST(_0 AS TIMESTAMP) AT TIME ZONE 'UTC' END",
        postgres="CASE WHEN PG_TYPEOF(_0) = 'timestamptz'::regtype"
        f" OR CAST(_0 AS TEXT) ~ {_HAS_ZONE}"
        "\n  THEN CAST(_0 AS TIMESTAMPTZ) ELSE CAST(_0 AS TIMESTAMP) AT TIME ZONE 'UTC' END",
        spark=f"CASE WHEN TYPEOF(_0) = 'timestamp' OR CAST(_0 AS STRING) RLIKE {_HAS_ZONE}"
        "\n  THEN CAST(_0 AS TIMESTAMP_LTZ)"
        "\n  ELSE CAST(CAST(CAST(_0 AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP_LTZ) END",
        # DATETIME would round the decimals, so they go around it. `_1` is what follows them.
        sqlite="CASE WHEN DATE(SUBSTR(_0, 1, 10), '+0 days') = SUBSTR(_0, 1, 10)"
        "\n  THEN CASE WHEN SUBSTR(_0, 20, 1) = '.' THEN DATETIME(SUBSTR(_0, 1, 19) || _1)"
        f"\n    || {_trimmed('SUBSTR(_0, 20, MIN(7, LENGTH(_0) - LENGTH(_1) - 19))')}"
        "\n  ELSE DATETIME(_0) END END",
    ),
    "zone of text": _row(sqlite="LTRIM(SUBSTR(_0, 21), '0123456789')"),
    "read time": _row(
        "CAST(_0 AS TIME)",
        spark="SUBSTR(STRING(CAST('1970-01-01 ' || STRING(_0) AS TIMESTAMP_NTZ)), 12)",
        sqlite="CASE WHEN _0 GLOB '[0-9]:*' THEN '0' || _0 ELSE _0 END",
    ),
    "checked time": _row(
        "_0",
        sqlite="CASE WHEN _0 < '24' AND _0 GLOB '??:*' AND _0 NOT GLOB '*[^0-9:.]*'"
        f"\n  THEN TIME(SUBSTR(_0, 1, 8)) || {_trimmed('SUBSTR(_0, 9, 7)')} END",
    ),
    "wall clock": _row(
        "(_0 AT TIME ZONE 'UTC')", spark=f"({_SPARK_EPOCH}(_0))", sqlite="SUBSTR(_0, 1, 19)"
    ),
    "wall clock in zone": _row(
        "(_0 AT TIME ZONE _1)", spark=f"({_SPARK_EPOCH}(FROM_UTC_TIMESTAMP(_0, _1)))", sqlite=None
    ),
    "within calendar": _row("CASE WHEN EXTRACT(YEAR FROM _0) BETWEEN 1 AND 9999 THEN _0 END"),
    "date of clock": _row("CAST(_0 AS DATE)", sqlite="SUBSTR(_0, 1, 10)"),
    "time of clock": _row(
        "CAST(_0 AS TIME)", spark="SUBSTR(CAST(_0 AS STRING), 12)", sqlite="SUBSTR(_0, 12)"
    ),
    **_clock_part("hour", 1),
    **_clock_part("minute", 4),
    "instant": _row(
        "((_0 + _1) AT TIME ZONE 'UTC')",
        spark="CAST(CAST(_0 AS STRING) || ' ' || _1 || 'Z' AS TIMESTAMP_LTZ)",
        sqlite="(_0 || ' ' || _1)",
    ),
    "microseconds": _row(
        duckdb="CAST(EPOCH_US(_1) - EPOCH_US(_0) AS DOUBLE)",
        postgres="CAST(EXTRACT(EPOCH FROM _1 - _0) * 1000000 AS float8)",
        spark="CAST(UNIX_MICROS(_1) - UNIX_MICROS(_0) AS DOUBLE)",
        sqlite="CAST((STRFTIME('%s', SUBSTR(_1, 1, 19)) - STRFTIME('%s', SUBSTR(_0, 1, 19)))"
        "\n  * 1000000 + SUBSTR(_1 || '0000000', 21, 6)"
        " - SUBSTR(_0 || '0000000', 21, 6) AS REAL)",
    ),
    "add_days": _row(
        "(_0 + CAST(_1 AS INT))",
        spark="DATE_ADD(_0, CAST(_1 AS INT))",
        sqlite="DATE(_0, CAST(_1 AS INT) || ' days')",
    ),
    "add_months": _row(
        "CAST(_0 + CAST(_1 AS INT) * INTERVAL '1 month' AS DATE)",
        spark="ADD_MONTHS(_0, CAST(_1 AS INT))",
        # Its own sum runs over into the next month.
        sqlite="MIN(DATE(_0, CAST(_1 AS INT) || ' months'), COALESCE("
        "\n  DATE(_0, 'start of month', CAST(_1 + 1 AS INT) || ' months', '-1 day'),"
        " '9999-12-31'))",
    ),
    "text of date": _row(
        "CAST(_0 AS TEXT)",
        postgres="TO_CHAR(CAST(_0 AS TIMESTAMP), 'YYYY-MM-DD')",
        spark="CAST(_0 AS STRING)",
    ),
    "spelt": _row("CAST(_0 AS TEXT)", spark="CAST(_0 AS STRING)"),
    "six decimals": _row("CASE WHEN LENGTH(_0) > 8 THEN SUBSTR(_0 || '00000', 1, 15) ELSE _0 END"),
}

_CODES = sorted(map(ord, SPACES))
_ESCAPED = "".join(f"\\u{code:04X}" for code in _CODES)
_CLASS = "[" + "".join(f"\\x{{{code:X}}}" for code in _CODES) + "]"


def _by_table(function: str) -> dict[str, str]:
    """`_1` and `_2` are the letters that change, and what they become. ASCII needs no table."""
    return _row(
        postgres="CASE WHEN OCTET_LENGTH(_0) = LENGTH(_0)"
        f'\n  THEN {function}(_0 COLLATE "C") COLLATE "default" ELSE TRANSLATE(_0, _1, _2) END',
        spark="TRANSLATE(_0, _1, _2)",
        sqlite=f"CASE WHEN _0 NOT GLOB '*[^ -~]*' THEN {function}(_0) ELSE ("
        "\n  WITH RECURSIVE letters(done, rest) AS (SELECT '', _0 UNION ALL"
        " SELECT done || COALESCE("
        "\n    NULLIF(SUBSTR(_2, INSTR(_1, SUBSTR(rest, 1, 1)), 1), ''), SUBSTR(rest, 1, 1)),"
        "\n    SUBSTR(rest, 2) FROM letters WHERE rest <> '')"
        "\n  SELECT done FROM letters WHERE rest = '') END",
    )


_TEXTS = {
    # Spark's own gives two code points for İ, and ς at the end of a word. I depends on the locale.
    "lower": _row(duckdb="LOWER(_0)", spark="LOWER(TRANSLATE(_0, 'IİΣ', 'iiσ'))"),
    # DuckDB's own makes a capital of ß.
    "upper": _row(
        duckdb="ARRAY_TO_STRING(STRING_SPLIT(_0, 'ß').APPLY(LAMBDA part: UPPER(part)), 'ß')"
    ),
    "translate": _row("TRANSLATE(_0, _1, _2)", sqlite=None),
    "replace": _row("REPLACE(_0, _1, _2)"),
    "lower of ASCII": _row(sqlite="LOWER(_0)"),
    "upper of ASCII": _row(sqlite="UPPER(_0)"),
    "lower by table": _by_table("LOWER"),
    "upper by table": _by_table("UPPER"),
    "trim": _row(
        duckdb=f"REGEXP_REPLACE(_0, '^{_CLASS}+|{_CLASS}+$', '', 'g')",
        postgres=f"BTRIM(_0, E'{_ESCAPED}')",
        spark=f"BTRIM(_0, '{_ESCAPED}')",
        sqlite=f"TRIM(_0, CHAR({', '.join(map(str, _CODES))}))",
    ),
    "split": _row(
        duckdb="CASE WHEN _1 <> '' THEN STRING_SPLIT(_0, _1) END",
        postgres="CASE WHEN _1 <> '' THEN"
        "\n  CASE WHEN _0 = '' THEN ARRAY[''] ELSE STRING_TO_ARRAY(_0, _1) END END",
        spark=r"CASE WHEN _1 <> '' THEN SPLIT(_0, '\\Q' || REPLACE(_1, '\\E', '\\E\\\\E\\Q')) END",
    ),
    "matches": _row(duckdb="REGEXP_MATCHES(_0, _1)", postgres="(_0 ~ _1)", spark="RLIKE(_0, _1)"),
    # Of text that spells a number. PostgreSQL's cast fails beyond the range of a double.
    "number": _row(
        "CASE WHEN ABS(TRY_CAST(_0 AS DOUBLE)) < CAST('Infinity' AS DOUBLE)"
        "\n  THEN TRY_CAST(_0 AS DOUBLE) END",
        postgres="CASE WHEN ABS(CAST(_0 AS NUMERIC)) < 2.4703282292062328e-324 THEN 0"
        "\n  WHEN ABS(CAST(_0 AS NUMERIC)) <= 1.7976931348623158e308 THEN CAST(_0 AS float8) END",
        sqlite=None,
    ),
    # Of a double that is not whole, or is too large for every digit to count.
    "text of number": _row(
        duckdb=r"REGEXP_REPLACE(CAST(_0 AS TEXT), 'e\+?(-?)0*', 'e\1')",
        postgres="CASE WHEN ABS(_0) BETWEEN 1 AND 1e16 THEN _0::text::numeric::text ELSE"
        "\n  "
        r"REGEXP_REPLACE(REPLACE(_0::text, 'Infinity', 'inf'), 'e\+?(-?)0*', 'e\1') END",
        # Beyond this range, Java before version 19 may give more digits than the shortest.
        spark="CASE WHEN ABS(_0) BETWEEN 1e-4D AND 1e16D"
        "\n  THEN RTRIM('0', CAST(CAST(CAST(_0 AS STRING) AS DECIMAL(38, 21)) AS STRING))"
        "\n  WHEN _0 IS NOT NULL"
        " THEN RAISE_ERROR(CONCAT('text() cannot spell this here: ', _0)) END",
    ),
}

_NUMBERS = {
    "double": _row("CAST(_0 AS DOUBLE)", postgres="CAST(_0 AS float8)"),
    "sqrt": _row("CASE WHEN _0 >= 0 THEN SQRT(_0) END"),
    # `_2` is the exponent's floor, and `_3` is infinity.
    "power": _row(
        "CASE WHEN ABS(_0) = 1 AND ABS(_1) = _3 THEN 1"
        "\n  WHEN _0 = 0 AND _1 < 0 THEN CASE WHEN _1 = -_3 THEN _3 END"
        "\n  WHEN _0 < 0 AND _1 <> _2 THEN CASE WHEN _0 = -_3 THEN POWER(_3, _1) END"
        "\n  ELSE POWER(_0, _1) END"
    ),
    # The exact remainder, with the sign of `_0`. PostgreSQL has none for doubles, so it divides
    # their bits as whole numbers.
    "remainder": _row(
        "(_0 % _1)",
        sqlite="MOD(_0, _1)",
        postgres="CASE WHEN ABS(_0) < ABS(_1) THEN _0"
        f"\n  WHEN ABS(_0) < {2**53} AND _0 = FLOOR(_0) AND _1 = FLOOR(_1) THEN _0::int8 % _1::int8"
        "\n  ELSE (WITH bits(a, b) AS (SELECT"
        "\n      ('x' || ENCODE(FLOAT8SEND(ABS(_0)), 'hex'))::bit(64)::int8,"
        "\n      ('x' || ENCODE(FLOAT8SEND(ABS(_1)), 'hex'))::bit(64)::int8),"
        "\n    powers AS (SELECT *, GREATEST(a >> 52, 1) - 1 AS p, GREATEST(b >> 52, 1) - 1 AS q"
        "\n      FROM bits)"
        "\n    SELECT SIGN(_0) * MOD((a - (p << 52)) * 2::numeric ^ (p - q), b - (q << 52))::float8"
        "\n      * 2::float8 ^ (q - 1074) FROM powers) END",
    ),
    "whole remainder": _row(
        "CAST(_0 % CAST(_1 AS BIGINT) AS DOUBLE)",
        postgres="CAST(_0 % CAST(_1 AS BIGINT) AS float8)",
    ),
}

OWN = _LISTS | _TIMES | _TEXTS | _NUMBERS
