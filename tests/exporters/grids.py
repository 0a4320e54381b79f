"""Rulesets that try each function on every pair of awkward values, for the SQL and PMML exports."""

import sys
from datetime import date, time, timedelta
from itertools import product
from math import inf
from random import Random

import ruleforge
from ruleforge.language.spelling import spell_value
from ruleforge.language.texts import SPACES
from tests.generate import ACCOUNT, CHANGES


def grid(formulas, **columns):
    """A decision for each formula, and a record for each choice of cells. A column is its type
    and its cells, to which a missing one is added."""
    inputs = " ".join(f"{name}: {kind}" for name, (kind, _) in columns.items())
    decisions = "\n".join(f"decide d{n} = {formula}" for n, formula in enumerate(formulas))
    rows = product(*([*cells, None] for _, cells in columns.values()))
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    return ruleforge.loads(f"inputs {{ {inputs} }}\n{decisions}"), records


NUMBERS = [0.0, 1.0, -1.0, 2.0, -3.0, 0.1, 0.3, -0.5, 19.99, 1 / 3, 100.0, 1e-7, 123456789.125]
DAYS = [
    date(2024, 2, 29),
    date(2025, 2, 28),
    date(2025, 3, 1),
    date(2026, 1, 31),
    date.min,
    date.max,
]
DAYS += [date(1900, 2, 28), date(2000, 12, 31), date(1582, 10, 10)]
STEPS = [0.0, 1.0, -1.0, 11.0, -12.0, 48.0, 0.5, 146097.0, -1e5, 1e300, inf]
TEXTS = [
    "",
    "a",
    "a,,b,",
    " 1.5",
    "+.5e1",
    "12.",
    "1e999",
    "-1e-999",
    "1\n",
    "١",
    "nan",
    "ß",
    "\\E.",
]
TEXTS += [f"{SPACES}a \u200b{SPACES}", "İSTANBUL ΟΔΟΣ Iı", "ǅﬁᾳ 𐐀😀"]
INSTANTS = [c + timedelta(microseconds=n) for c in CHANGES for n in (-1, 0, 3_600_000_000)]
# Within an hour that the tests' own session skips, before 1970, and after the zones' tables.
INSTANTS += ["2026-03-08T02:30:00Z", "2026-03-08T01:30:00.25Z", "1969-12-31T23:59:59.5Z"]
INSTANTS += ["2024-02-29T12:00:00Z", "2028-02-29T11:00:00Z", "2050-07-01T22:30:00Z"]
ENDS = ["0001-01-02T04:00:00Z", "9999-12-31T23:59:59.999999Z"]
PARTS = ["year", "month", "day", "weekday", "hour", "minute", "date", "time"]


def remainders(divisors=None):
    formulas = ["mod(a, b)"] if divisors is None else [f"mod(a, {b})" for b in divisors]
    large = [1e300, -(2.0**60), inf] if divisors is None else [-1e-20, 2.0**52 - 1]
    return grid(formulas, a=("number", NUMBERS + large), b=("number", [*NUMBERS, inf]))


def long_remainders():
    return grid(["mod(a, 100)", "mod(a, -7)"], a=("number", [ACCOUNT, -ACCOUNT, 2**63 - 1, 5]))


def powers():
    numbers = ("number", [0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1.21, inf, -inf])
    return grid(["round(power(a, b), 9)", "sqrt(a)"], a=numbers, b=numbers)


def calendar():
    formulas = ["add_days(a, n)", "add_months(a, n)", "years_between(a, b)", "min(a, b)", "text(a)"]
    return grid(formulas, a=("date", DAYS), b=("date", DAYS[:4]), n=("number", STEPS))


def instants():
    formulas = ["text(add_days(a, n))", "text(add_months(a, n))", "years_between(a, b)", "a < b"]
    formulas += ["seconds_between(a, b)", *(f"{part}(a)" for part in PARTS)]
    others = ("timestamp", [INSTANTS[0], *INSTANTS[-3:]])
    return grid(formulas, a=("timestamp", INSTANTS + ENDS), b=others, n=("number", [1.0, -24.0]))


def zones():
    names = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]
    formulas = [f'{part}(a, "{zone}")' for zone in names for part in ("hour", "date", "time")]
    formulas += [f'{part}(a, "Europe/Berlin")' for part in PARTS]
    return grid(formulas, a=("timestamp", INSTANTS + ENDS))


def times_of_day():
    cells = [time(0), time(9, 30), time(9, 30, 0, 500000), time(9, 30, 10), time.max]
    formulas = ["hour(a)", "minute(a)", "text(a)", "max(a, b)", 'a <= time("09:30:00.5")']
    return grid(formulas, a=("time", cells), b=("time", cells))


def texts(*formulas):
    return grid(formulas, a=("text", TEXTS), b=("text", ["", ",", ".", "\\E"]))


def spelt_numbers(extremes):
    random = Random(0)
    numbers = [*NUMBERS[:-2], -0.0, 1e-4, 1e15 + 0.5, 2.0**53 - 1, *(2.0**-n for n in range(14))]
    numbers += [random.choice([1, -1]) * 10 ** random.uniform(-4, 15.9) for _ in range(300)]
    numbers += [1e-7, -1.5e-10, 1e300, 5e-324, inf, -inf] * extremes
    return grid(["text(a)"], a=("number", numbers))


def letters(*functions):
    """Each character that Unicode 13 has in two cases, as every system here knows those."""
    every = (c for c in map(chr, range(1, sys.maxunicode + 1)) if c.lower() != c or c.upper() != c)
    known = "".join(c for c in every if not any(c in later for later in _LATER))
    cells = [known[at : at + 300] for at in range(0, len(known), 300)]
    return grid([f"{function}(a)" for function in functions], a=("text", cells))


_LATER = [
    "".join(map(chr, range(first, last + 1)))
    for first, last in (
        *((0x19B, 0x19B), (0x264, 0x264), (0x1C89, 0x1C8A), (0x2C2F, 0x2C2F), (0x2C5F, 0x2C5F)),
        *((0xA7C0, 0xA7C1), (0xA7CB, 0xA7DC), (0x10570, 0x105BC), (0x10D50, 0x10D85)),
    )
]


def random_pattern(random, depth=2):
    def part():
        if random.random() < 0.15:
            return random.choice(["^", "$", r"\b", r"\B"])
        atoms = ["a", "b", "é", "😀", ".", r"\w", r"\W", r"\d", r"\s", r"\.", "[^a😀]", r"[\]^&:-]"]
        is_group = depth and random.random() < 0.25
        atom = f"({random_pattern(random, depth - 1)})" if is_group else random.choice(atoms)
        return atom + random.choice(["", "", "", "*", "+", "?", "{2}", "{0,2}", "{2,}", "{0}"])

    options = range(random.choice([1, 1, 2]))
    return "|".join("".join(part() for _ in range(random.randint(0, 4))) for _ in options)


def patterns(count, keep=lambda _: True):
    random = Random(0)
    chosen = [
        r"a\B",
        r"\B",
        r"[^\s\S]",
        "^a{256,300}$",
        "^a{0,300}b",
        "^(a+)+$",
        r"^[^@]+@.+\.\w{2,}$",
    ]
    chosen += [random_pattern(random) for _ in range(count)]
    cells = ["".join(random.choices("aab.é😀 \n1_]&", k=random.randint(0, 6))) for _ in range(80)]
    cells += ["aéa", "a😀a", "a@b.org", "a@b.org\n", "a" * 255, "a" * 256, "a" * 300 + "b"]
    formulas = [f"matches(a, {spell_value(pattern)})" for pattern in chosen if keep(pattern)]
    return grid(formulas, a=("text", cells))


SPELT_LISTS = [
    "a in [b, 2]",
    "a not in [b, missing]",
    "a in (if a > b then [1, b] else [])",
    "sum(x * 0.1 for x in [a, b, 2] if x > 0)",
    "max([x for x in coalesce(if a > 1 then [a] else missing, [b, 1]) if x != 1])",
    "count(x > min([b, 1]) for x in [a, b])",
    "all(any(x = y for y in [b, 2]) for x in [a, 2])",
    "if a > 1 then missing else if b > 1 then a else 7",
]


def spelt_lists():
    numbers = ("number", [-1.0, 1.0, 2.0])
    return grid(SPELT_LISTS, a=numbers, b=numbers)


def extras_and_empty_lists():
    rules = ruleforge.loads("""function twice(n) = n * 2
      decide found by collect {
        rule a: if x > 1 then "a" with fee = 0.1  rule b: if x > 2 then "b"
      }
      decide offer: "yes" | "no" by first {
        rule big: if x > 2 then "yes" with off = twice(x)
        rule odd: if x > 1 then missing with off = 1
        otherwise: "no"
      }
      decide d = if s in found then offer.off else if s not in found then sum(found.fee) else -1""")
    return rules, [{"x": x, "s": s} for x in (0.0, 2.0, 3.0, None) for s in ("a", "c", None)]
