"""Exported Python and JavaScript give the answers of the reference interpreter."""

import keyword
import math
from functools import cache
from random import Random

import pytest

import ruleforge
from ruleforge.exporters.code.bundler import read_helpers, words_in
from ruleforge.exporters.code.javascript import JAVASCRIPT
from ruleforge.exporters.code.python import PYTHON
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.spelling import spell_name, spell_value
from tests.exporters import cases
from tests.exporters.programs import Case, check, languages
from tests.generate import Generator, LongGenerator
from tests.support import needs_shared

HOSTILE = ['"""', "'''", "*/", "\\", "`${x}`", "{0}", "</script>", "<!--<script>", "\0", "\r", "\n"]
HOSTILE += ["\u2028x", "\u2029x", "\x85x", "\x0cx", "\u202ex", "\ufeff", "\U000e0001", "'\"", "%s"]
HOSTILE += ["__proto__", "constructor", "toString", "hasOwnProperty", "__debug__", "_", "2", "10"]
# Some fold together under NFKC, and the last two sort differently in UTF-16.
HOSTILE += ["ﬁ", "fi", "ｉｆ", "ª", "a", "a_2", "a b", "a-b", "é", "e\u0301", "\u0301", "～", "😀"]
HOSTILE += ["part1", "let_a", "decide_a", "_decide_a", "SET_values", "x" * 60, "x" * 61, "²", "a·"]


class Long(LongGenerator):
    """An export writes a long block as it does a short one, so a quick run cuts it short."""

    def member_names(self):
        return super().member_names()[: 20 * cases.SCALE]


@cache
@collector_paused()
def generated(kind, records):
    seeds = range(50 * cases.SCALE)
    return [Case(*cases.generated(seed, kind, records)) for seed in seeds]


@languages
@pytest.mark.parametrize(("kind", "records"), [(Generator, 10), (Long, 4)])
def test_generated_rulesets(language, kind, records, tmp_path):
    assert check(language, generated(kind, records * min(cases.SCALE, 3)), tmp_path) >= 200


@languages
def test_scorecards(language, tmp_path):
    assert check(language, [Case(*case) for case in cases.scorecards()], tmp_path) >= 25


@languages
def test_a_learned_regression(language, tmp_path):
    assert check(language, [Case(*cases.regression())], tmp_path) >= 30


@cache
def learned(name):
    rulesets, records = cases.learned(name)
    return [Case(rules, records[1 :: max(1, 30 // cases.SCALE**2)]) for rules in rulesets]


@languages
@cases.real_sets
def test_learned_rulesets(language, name, tmp_path):
    assert check(language, learned(name), tmp_path) > 50


@languages
@needs_shared
def test_conformance(language, tmp_path):
    assert check(language, [Case(*case) for case in cases.conformance()], tmp_path) > 100


def in_every_role(names):
    """Rulesets in which the names are inputs, lets, named lists, decisions, rules and extras."""
    spelled = [spell_name(name) for name in names]
    pairs = list(zip(spelled, map(spell_value, names), strict=True))
    calls = "min(abs(z0), max(length(lower(z1)), floor(z0 / z0), year(z2), round(z0)))"
    own = 'z0: number z1: text z2: date } let z3 = z1 in ["1", "2", "3", "4", "5", "6", "7"]'
    last = f'rule z4: if z3 or {calls} != 0 and z2 > date("2020-01-01") then z1'

    def decision(test):
        rules = [f"rule {n}: if {test(n, t)} then {t} with {n} = {t}" for n, t in pairs]
        rules = [
            r for r, name in zip(rules, names, strict=True) if name not in ("rule", "confidence")
        ]
        return f"decide z by collect {{ {' '.join(rules)} group z5 by first {{ {last} }} }}"

    equal = decision(lambda name, text: f"{name} = {text}")
    texts = [
        f"inputs {{ {' '.join(f'{n}: text' for n in spelled)} {own} {equal}",
        f"inputs {{ {own} {' '.join(f'let {n} = z1' for n in spelled)} {equal}",
        f"inputs {{ {own} {' '.join(f'let {n} = [{t}]' for n, t in pairs)} "
        + decision(lambda name, _: f"z1 in {name}"),
        f"inputs {{ {own} {equal} "
        + " ".join(
            f"decide {n} by first {{ group {n} by first {{ otherwise: z1 }} }}" for n in spelled
        ),
    ]
    known = {"z0": 2.5, "z2": "2021-03-04"}
    records = [{}, {name: name for name in names}, *(known | {"z1": n} for n in names[:3])]
    return [Case(ruleforge.loads(text), records) for text in texts]


@languages
def test_names_and_text_never_become_code(language, tmp_path):
    rulesets = in_every_role(HOSTILE)
    assert check(language, rulesets, tmp_path)
    for case in rulesets:
        code = case.sources[language]
        assert code.replace("\n", "").isprintable()
        assert language == "python" or not ("</script" in code or "<!--" in code)


@languages
def test_names_that_the_module_uses_itself(language, tmp_path):
    names = {*keyword.kwlist, *keyword.softkwlist, "Object", "Map", "Set", "Date", "type", "list"}
    for syntax in (PYTHON, JAVASCRIPT):
        names |= {*syntax.keywords, *read_helpers(*syntax.runtime), *words_in(syntax.interface)}
        names |= words_in(" ".join(syntax.templates.values()))
    assert check(language, in_every_role(sorted(names)), tmp_path)


def when(condition):
    return f"decide d by first {{ rule r: if {condition} then 1 otherwise: 0 }}"


def giving(expr):
    return f"decide d by first {{ otherwise: {expr} }}"


def nested(pattern, core, depth=99):
    for _ in range(depth):
        core = pattern.format(core)
    return core


def run_of(pattern, between, count=10_000):
    return between.join(pattern.format(n=n, next=n + 1) for n in range(count))


EXTREMES = {
    "nothing": "decide d by first { } decide e by sum { } decide f by collect { }",
    "only otherwise": giving('"a"') + " decide e by vote { group g by vote { } otherwise: true }",
    "deep logic": when(nested("x > 1 and (y > 1 or not {})", "x < y", 45)),
    "deep tests": when(nested("({} or y > 1) != (x > 1)", "x < y")),
    "deep comparisons": when(nested("({}) = (x > 1)", "x < y")),
    "deep arithmetic": giving(nested("x + y * -({})", "x", 49)),
    "deep calls": giving(nested("coalesce(1 / {}, y + 1, 3)", "x")),
    "deep signs": giving(nested("-{}", "x")),
    "deep choices": giving(nested("coalesce(if x > 1 then {} else y, 1) + y", "x", 5)),
    "deep members": when(nested("({}) not in [x > 1, y > 1]", "x < y", 30)),
    "deep loops": giving(nested("sum({} + i for i in [x, y] if i > 0)", "x", 5)),
    "long choice": giving(run_of("if x = -{n} then y", " else ", 1000) + " else x"),
    "long concat": giving(f"concat({run_of('text(x)', ', ', 1100)})"),
    "long and": when(run_of("x > -{n}", " and ")),
    "long or": giving(run_of("x = {next}", " or ")),
    "long sum": giving(run_of("x + 0.{n}", " - ", 5000)),
    "long call": giving(f"max({run_of('{n}', ', ', 2500)}, x)"),
    "long list": when(f"x in [{run_of('{next}', ', ')}]"),
    "many rules": f"decide d by vote {{ {run_of('rule r{n}: if x < {n} then {n}', ' ')} }}",
    "many lets": f"let a0 = x {run_of('let a{next} = a{n} + 0.1', ' ', 2000)} {giving('a2000')}",
}


@cache
@collector_paused()
def extreme(name):
    rules = ruleforge.loads(f"inputs {{ x: number y: number }} {EXTREMES[name]}")
    records = [{"x": 3, "y": 0.5}, {"y": 2}, {"x": 0, "y": 2}, {"x": 2, "y": 3}]
    return Case(rules, records if name.startswith("deep") else records[:2])


@languages
def test_the_smallest_and_the_largest_rulesets(language, tmp_path):
    assert check(language, [extreme(name) for name in EXTREMES], tmp_path)


@languages
def test_functions_at_their_edges(language, tmp_path):
    random = Random(0)
    numbers = [
        0.5,
        -0.5,
        -0.4,
        1.005,
        2.675,
        -0.0,
        1e308,
        5e-324,
        math.inf,
        -math.inf,
        2**60,
        10**400,
    ]
    numbers += [random.uniform(-10, 10) for _ in range(20)]
    rounded = [f"round(x, {n})" for n in range(10)]
    texts = ["", "😀", "\ud83d", "\ude00", "a😀", "😀\ude00", "\ud83d😀", "İÉẞKZ", "e\u0301"]
    days = ["0001-01-01", "0099-12-31", "0000-01-01", "1900-02-29", "2000-02-29", "2023-02-30"]
    days += ["2024-03-10", "2024-13-01", "2024-00-10", "2024-04-31", "2024-01-00", "2024-1-1"]
    days += [
        "2024-03-10 1",
        "2024-03-10t1\r",
        "2024-03-10\n",
        "2024-03-10T",
        "２０２４-03-10",
        20240310,
    ]
    trials = [
        (
            [*rounded, "floor(x)", "ceil(x)", "-x", "x * 0", "1 / x", "x - x != 0", "x / 2"],
            [{"x": x} for x in numbers],
        ),
        (
            ["contains(a, b)", "starts_with(a, b)", "ends_with(a, b)", "length(a)", "lower(a)"],
            [{"a": a, "b": b} for a in texts for b in texts],
        ),
        (
            ["d", "year(d)", "month(d)", "day(d)", "weekday(d)", 'd - date("0004-02-29")'],
            [{"d": day} for day in days],
        ),
    ]
    found = []
    for exprs, records in trials:
        extras = ", ".join(f"e{n} = {expr}" for n, expr in enumerate(exprs))
        text = f"decide z by first {{ otherwise: 0 with {extras} }}"
        found.append(Case(ruleforge.loads(text), records))
    assert check(language, found, tmp_path)


@languages
def test_ties_and_the_order_of_addition(language, tmp_path):
    texts = [
        f"""decide d by {strategy} {{
          rule a (confidence 0.3): if x > 0 then 1
          rule b (confidence 0.1): if x > 1 then 2
          rule c (confidence 0.2): if x > 1 then 2
          rule d (confidence 0.3000000009): if x > 2 then 3
          rule e (confidence 0.3000000011): if x > 3 then 4
        }}"""
        for strategy in ("best", "vote")
    ]
    terms = " ".join(
        f"rule r{n}: if x > 0 then {t}" for n, t in enumerate([1e16, 1, 1, -1e16, 0.1])
    )
    texts.append(f"decide d by sum {{ {terms} }}")
    records = [{"x": x} for x in range(5)]
    assert check(language, [Case(ruleforge.loads(text), records) for text in texts], tmp_path)


@languages
def test_keys_are_found_and_errors_come_in_the_order_of_the_engine(language, tmp_path):
    rules = ruleforge.loads("""
        inputs { a.b.c: number  a.length: number  a.constructor: number  x (closed): 1 | 2 | 3 }
        let late (required) = a.b.c
        let after (required) = clash / 0
        decide clash by unique { rule one: if x > 1 then 1  rule two: if x > 2 then 2 }
        decide other by any { rule one: if x > 0 then 1  rule two: if x > 2 then 2 }
        decide d by first { otherwise: other + after + late + a.length + a.constructor }
        decide e by first { otherwise: coalesce(a.b.c, a.length, a.constructor) }
    """)
    nests = [{"b": {"c": 1}}, {"b.c": 1}, {"b": [1]}, "text", [1], {"constructor": 5}, None]
    records = [{"a": a, "x": x} for a in nests for x in (None, 1, 3, 4)]
    records += [{"a.b.c": flat, "a": nests[0], "x": "1"} for flat in (None, 2, "2")]
    assert check(language, [Case(rules, records)], tmp_path)
