"""`language/arithmetic.py` in SQL: each operation is corrected to the decimal answer.

A run of one operator is a single expression, however long it is, since the databases limit the
steps and the columns of a query. DuckDB and Spark reduce a list, and the others use a subquery.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from ruleforge.exporters.sql import arrays
from ruleforge.exporters.sql.builder import Binding, Builder, Term
from ruleforge.language.types import Type

# In each, `_0` and `_1` are the operands. The size picks the scale that gives it 13 digits. A
# logarithm may be off next to a power of ten, so that only comes near, and a comparison settles it.
_DUCKDB = """\
LIST_REDUCE(_0, LAMBDA x, y:
  [{size}].APPLY(LAMBDA size:
    [CASE WHEN size > 1e-9 AND size < 1e13 THEN POWER(10, 13 - ROUND(LOG10(size))) END]
    .APPLY(LAMBDA scale: CASE WHEN size < 1e13 / scale THEN scale ELSE scale / 10 END)
    .APPLY(LAMBDA scale: FLOOR(({raw}) * scale + 0.5) / scale)
    .APPLY(LAMBDA near: CASE WHEN ABS({raw} - near) <= size * 1e-15 THEN near
      ELSE NULLIF({raw}, CAST('NaN' AS DOUBLE)) END)[1])[1])"""

_POSTGRES = """\
(WITH operands(x, y) AS (SELECT _0, _1 OFFSET 0),
  sized AS (SELECT {raw} AS raw, {size} AS size FROM operands),
  rough AS (SELECT *, CASE WHEN size > 1e-9 AND size < 1e13
    THEN POWER(10, 13 - ROUND(LOG10(size))) END AS p FROM sized OFFSET 0),
  scaled AS (SELECT *, CASE WHEN size < 1e13 / p THEN p ELSE p / 10 END AS scale FROM rough)
  SELECT CASE WHEN ABS(raw - FLOOR(raw * scale + 0.5) / scale) <= size * 1e-15
    THEN FLOOR(raw * scale + 0.5) / scale ELSE NULLIF(raw, 'NaN') END FROM scaled)"""

# LOG10, POWER and FLOOR are left out of some builds.
_SQLITE = """\
(WITH operands(x, y) AS (SELECT _0, _1 LIMIT 1 OFFSET 0),
  sized AS (SELECT {raw} AS raw, {size} AS size FROM operands),
  rough AS (SELECT *, CASE WHEN size > 1e-9 AND size < 1e13
    THEN CAST('1e' || (13 - SUBSTR(PRINTF('%.0e', size), 3)) AS REAL) END AS p
    FROM sized LIMIT 1 OFFSET 0),
  scaled AS (SELECT *, CASE WHEN size < 1e13 / p THEN p ELSE p / 10 END AS scale FROM rough)
  SELECT CASE WHEN ABS(raw - ROUND(raw * scale) / scale) <= size * 1e-15
    THEN ROUND(raw * scale) / scale ELSE raw END FROM scaled)"""

# Each nested lambda or implicit cast would use up more of the analyser's 100 passes. Java's LOG10
# and POWER are exact at powers of ten.
_SPARK = """\
REDUCE(_1, _0, (x, y) -> CASE
  WHEN {size} > 1e-9D AND {size} < 1e13D
    AND ABS({raw} - RINT(({raw}) * {scale})
      / {scale}) <= {size} * 1e-15D
  THEN 0D + RINT(({raw}) * {scale})
    / {scale}
  WHEN NOT ISNAN({raw}) THEN {raw} END)"""

_TEMPLATES = {"duckdb": _DUCKDB, "postgres": _POSTGRES, "sqlite": _SQLITE, "spark": _SPARK}
# Recursion is slower than a step for each operator, and makes PostgreSQL start its compiler.
_LONGEST_UNROLLED = 6
_RUNNING = """\
(WITH RECURSIVE running(n, total) AS (
  SELECT 1, _0
  UNION ALL SELECT n + 1, _1
  FROM running WHERE n < {count})
  SELECT total FROM running WHERE n = {count})"""


def calculate(sql: Builder, first: Term, rest: Sequence[tuple[str, Term]], compact: bool) -> Term:
    """Operators and their right operands, worked from left to right.

    Unless `compact`, each result on the way is a column.
    """
    if compact or sql.dialect.has_lambdas or len(rest) > _LONGEST_UNROLLED:
        if {operator for operator, _ in rest} == {"+", "-"}:
            rest = [("+", term if sign == "+" else sql.negative(term)) for sign, term in rest]
        runs = [(sign, [term for _, term in run]) for sign, run in groupby(rest, itemgetter(0))]
    else:
        runs = [(operator, [term]) for operator, term in rest]
    for place, (operator, terms) in enumerate(runs):
        first = sql.column(first, "part") if place and not compact else first
        first = _run(sql, operator, [first, *terms])
    return first


def _run(sql: Builder, operator: str, operands: Sequence[Term]) -> Term:
    first, *rest = operands
    if sql.dialect.name == "duckdb":
        return _corrected(sql, operator, sql.array(operands))
    if sql.dialect.name == "spark":
        return _corrected(sql, operator, first, sql.array(rest))
    if len(rest) == 1:
        return _corrected(sql, operator, first, *rest)
    step = _corrected(sql, operator, Term("total"), _nth(sql, rest), spill=False)
    return _running(sql, first, step, len(rest))


def total(sql: Builder, zero: Term, entries: Sequence[tuple[Term, Term]]) -> Term:
    """The sum, in order, of the numbers whose tests are true."""
    if sql.dialect.has_lambdas:
        return _reduced(sql, zero, arrays.joined(sql, entries, Type.NUMBER))
    tests, numbers = zip(*entries, strict=True)
    added = _corrected(sql, "+", Term("total"), _nth(sql, numbers), spill=False)
    step = sql.fill_scoped("CASE WHEN _0 THEN _1 ELSE total END", _nth(sql, tests), added)
    return _running(sql, zero, step, len(entries))


def total_of_array(sql: Builder, zero: Term, numbers: Term) -> Term:
    """The sum, in order, of an array that may be NULL."""
    if sql.dialect.name == "spark":
        return _reduced(sql, zero, numbers)
    numbers = sql.column(numbers, "numbers")
    if sql.dialect.has_lambdas:
        return sql.case([(sql.is_null(numbers, negated=True), _reduced(sql, zero, numbers))])
    item = replace(numbers, text=f"({numbers.text})[n]")
    step = _corrected(sql, "+", Term("total"), item, spill=False)
    return sql.fill_scoped(_RUNNING.format(count="CARDINALITY(_2) + 1"), zero, step, numbers)


def _reduced(sql: Builder, zero: Term, numbers: Term) -> Term:
    if sql.dialect.name == "spark":
        return _corrected(sql, "+", zero, numbers)
    return _corrected(sql, "+", sql.join("||", [sql.array([zero]), numbers], Binding.SUM))


def corrected(sql: Builder, number: Term, size: Term) -> Term:
    """The number as the nearby decimal, if there is one at the precision of that size."""
    operands = {"duckdb": [sql.array([number, size])], "spark": [number, sql.array([size])]}
    return _filled(sql, "x", "y", operands.get(sql.dialect.name, [number, sql.operand(size)]))


def _corrected(sql: Builder, operator: str, *operands: Term, spill: bool = True) -> Term:
    raw = f"x / NULLIF(y, {sql.dialect.number(0.0)})" if operator == "/" else f"x {operator} y"
    size = f"ABS({raw})"
    if operator in "+-":
        size = f"{sql.dialect.extremes[1]}({size}, ABS(x), ABS(y))"
    return _filled(sql, raw, size, [*map(sql.operand, operands)] if spill else operands)


def _filled(sql: Builder, raw: str, size: str, operands: Sequence[Term]) -> Term:
    scale = f"POWER(10D, DOUBLE(12L - FLOOR(LOG10({size}))))"
    text = _TEMPLATES[sql.dialect.name].format(raw=raw, size=size, scale=scale)
    return sql.fill_scoped(text, *operands)


def _nth(sql: Builder, terms: Sequence[Term]) -> Term:
    """The term for the step `n` of a running total. It cannot be moved into a column."""
    pairs = [(Term(str(n)), term.double) for n, term in enumerate(terms, 1)]
    return sql.case(pairs, subject=Term("n"))


def _running(sql: Builder, first: Term, step: Term, steps: int) -> Term:
    return sql.fill_scoped(_RUNNING.format(count=steps + 1), sql.operand(first), step)
