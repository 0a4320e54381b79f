"""What differs among the databases: quoting, numbers, functions and limits."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import sqlglot
from sqlglot import exp

from ruleforge.exporters.sql import templates
from ruleforge.exporters.sql.own_templates import OWN
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.spelling import spell_value


# Each spells a number that is not negative as a double. A bare 0.1 would be a decimal.
def _with_exponent(number: float) -> str:
    text = spell_value(number)
    return text if "e" in text else f"{text}e0"


def _for_sqlite(number: float) -> str:
    """SQLite may read a long decimal as a neighbouring double, but it divides exactly."""
    decimal = Fraction(repr(number))
    short = decimal.numerator < EXACT_INTEGERS and decimal.denominator <= 10**15
    # It rounds twice, which does harm only next to the midpoint of two doubles.
    if short and abs(decimal - Fraction(number)) < 0.49 * math.ulp(math.nextafter(number, 0)):
        return repr(number)
    if short:
        return f"({decimal.numerator}.0 / {decimal.denominator})"
    mantissa, exponent = math.frexp(number)
    shift = exponent - 53
    steps, rest = divmod(abs(shift), 62)
    factors = [f"CAST({int(mantissa * 2**53)} AS REAL)", *[str(2**62)] * steps, str(2**rest)]
    return f"({(' * ' if shift > 0 else ' / ').join(factors)})"


@dataclass(frozen=True, eq=False)
class Dialect:
    # sqlglot's name for it, and the name in messages.
    name: str
    title: str
    overrides: Mapping[str, str]
    number: Callable[[float], str]
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    truths: tuple[str, str] = ("FALSE", "TRUE")
    holds_nul: bool = True
    ignores_case: bool = True
    longest_name: float = math.inf
    # Of values that are worked out on the way, and of steps that each need the one before.
    most_values: float = math.inf
    most_steps: int = 200
    # How deep its parser finds a subquery or a lambda, in levels of an ordinary expression.
    template_levels: int = 1
    has_lambdas: bool = False
    has_arrays: bool = True

    def text(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.name)

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def has(self, name: str) -> bool:
        """Whether there is a template of that name."""
        return self.name in OWN.get(name, ()) or name in self.overrides or name in templates.COMMON

    @cache  # noqa: B019
    def type_name(self, kind: str) -> str:
        """Return the name for a scalar type, or for the class that `number_type` gives."""
        own = templates.SPARK_TYPES.get(kind) if self.name == "spark" else None
        return own or exp.DataType.build(templates.TYPES[kind], "duckdb").sql(self.name)

    @cache  # noqa: B019 (the four dialects live as long as the process)
    def template(self, name: str) -> str:
        if name in OWN:
            return OWN[name][self.name]
        if name in self.overrides:
            return self.overrides[name]
        return sqlglot.transpile(templates.COMMON[name], "duckdb", self.name)[0]

    @cache  # noqa: B019
    def is_operation(self, name: str) -> bool:
        """Whether a template has an operator outermost, so needs parentheses as an operand."""
        if name in OWN:
            return False
        root = sqlglot.parse_one(self.template(name), self.name)
        return isinstance(root, exp.Binary | exp.Predicate)


DUCKDB = Dialect("duckdb", "DuckDB", templates.DUCKDB, _with_exponent, has_lambdas=True)
SQLITE = Dialect(
    "sqlite",
    "SQLite",
    templates.SQLITE,
    _for_sqlite,
    extremes=("MIN", "MAX"),
    truths=("0", "1"),  # TRUE would mean a column of that name.
    holds_nul=False,
    most_values=2000,
    has_arrays=False,
    template_levels=4,
)
POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    templates.POSTGRES,
    lambda number: f"{spell_value(number)}::float8",
    holds_nul=False,
    ignores_case=False,
    longest_name=63,
    most_values=1664,
)
SPARK = Dialect(
    "spark",
    "Spark SQL",
    templates.SPARK,
    lambda number: f"{spell_value(number)}D",
    has_lambdas=True,
)

DIALECTS = {dialect.name: dialect for dialect in (DUCKDB, SQLITE, POSTGRES, SPARK)}
