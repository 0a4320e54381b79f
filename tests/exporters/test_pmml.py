"""Holds the PMML export to the reference interpreter, as pypmml and JPMML score it."""

import math
import re
from datetime import date, time
from functools import reduce
from itertools import filterfalse, islice, product
from xml.etree import ElementTree

import pytest

import ruleforge
from ruleforge.engine import reference
from ruleforge.engine.fields import CONVERTERS, fetch, is_missing
from ruleforge.engine.inputs import InputReader
from ruleforge.engine.outcome import plain
from ruleforge.errors import ExportError, InputError
from ruleforge.exporters import regexes
from ruleforge.exporters.pmml import functions, lists
from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS, ZONE
from ruleforge.language.numbers import is_long
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.times import iso_text
from ruleforge.language.types import Type, is_number
from tests.exporters import cases, grids, pmml_judges
from tests.exporters.powers import around_powers_of_ten
from tests.generate import Generator, LongGenerator
from tests.money import money_case
from tests.support import needs_shared

pytestmark = cases.needs_java

TEXTS = ["", " ", "a", "A", " a ", "a,a", 'q"\\\n', "b\\", "R&D <1>", "É.*$", "😀", "1", "\r\t"]
NO_SCORE = "RuleSet@defaultScore is not defined"
REFUSED = re.compile(
    r":\d+:\d+: PMML cannot express (the list |.* U\+0000|the whole number \d+,|the time zone"
    r"|the function `(upper|number|split)`|`text` of a number|`mod` by|the pattern)"
)


class Holdable(Generator):
    """Only text that XML can hold, with all that PMML or a judge could take for something else."""

    FUNCTIONS = (*(functions.FUNCTIONS | lists.FUNCTIONS),)
    AWKWARD = (*Generator.AWKWARD, "step", "no_text", "class_rule", "predicted_class", " <a&b> ")
    LITERALS = Generator.LITERALS | {
        Type.TEXT: TEXTS,
        Type.NUMBER: [*filterfalse(is_long, Generator.LITERALS[Type.NUMBER]), 1e18],
    }
    CELLS = Generator.CELLS | {
        Type.TEXT: [*TEXTS, "unlisted", "a\n", "a\0b"],
        Type.NUMBER: [*Generator.CELLS[Type.NUMBER], -0.0, 2.5, -0.5, 3e9 + 0.5],
    }

    def list_input(self):
        """Only the lists that the rules spell out."""
        kind = self.kind()
        return self.input(kind), kind

    def any_type(self):
        return self.kind()

    def expr(self, kind, depth=3):
        made = super().expr(kind, depth)
        if not (isinstance(made, tree.Call) and made.function in FUNCTIONS):
            return made
        first, *rest = made.operands
        if made.function == "mod":
            rest = [tree.Literal(self.random.choice([1.0, 2.0, -3.0, 100.0]))]
        elif rest and ZONE in FUNCTIONS[made.function].signatures[-1].takes:
            rest = [tree.Literal("UTC")]
        return tree.Call((first, *rest), made.function)


class LongHoldable(Holdable, LongGenerator):
    pass


@pytest.fixture(scope="module")
def score():
    with pmml_judges.judges() as score:
        yield score


def cells(rules, record, decisions):
    """The record as a consumer takes it: flat, with dates as text. None if it has a wrong type."""
    program, row = rules._program, {}
    for name in program.input_names(decisions):
        raw, kind = fetch(record, name, program.field_names), program.types[name]
        marks = () if kind is Type.BOOL else program.missing_marks.get(name, ())
        if is_missing(raw) or name in program.untyped or (isinstance(raw, str) and raw in marks):
            row[name] = None if is_missing(raw) else raw
        elif (value := CONVERTERS[kind](raw)) is None:
            return None
        else:
            row[name] = str(raw) if isinstance(value, date | time) else value
    return row


def wanted(decision, outcome):
    """In the order of the output fields. An error is no answer."""
    extras = () if decision.strategy.adds else decision.extra_names
    if isinstance(outcome, Exception):
        return [None] * (3 + len(extras))
    parts = [outcome.value, outcome.rule, outcome.confidence, *map(outcome.extras.get, extras)]
    return [iso_text(part) if isinstance(part, date | time) else part for part in parts]


def outputs(answer, fields):
    """JPMML raises an error for an invalid record or a lack of score, and pypmml gives NaN."""
    if isinstance(answer, str):
        assert NO_SCORE in answer or "cannot accept" in answer, answer
        return [None] * len(fields)
    found = (answer[field["name"]] for field in fields)
    return [None if isinstance(got, float) and math.isnan(got) else plain(got) for got in found]


def is_invalid(program, row):
    """Whether an input breaks `required` or `closed`."""
    try:
        for name in row:
            InputReader(program, ()).read(program.definitions[name], row)
    except InputError:
        return True
    return False


def divides_too_much(program, row, decision):
    """Whether a `mod` may have a number from 2**52 up. One in a loop is taken to."""
    nodes = (node for step in program.steps([decision]) for node in tree.nodes_in(step))
    numbers = [n.operands[0] for n in nodes if isinstance(n, tree.Call) and n.function == "mod"]
    try:
        values = numbers and reference.run(program, row, [decision]).values
        return any(abs(reference.evaluate(number, values) or 0) >= 2**52 for number in numbers)
    except (KeyError, InputError, ruleforge.ConflictError):
        return True


def hold(score, rules, records, decision=None):
    """Both judges must give every part of each outcome. Gives the number of records compared."""
    document = ruleforge.export(rules, "pmml", decision=decision)
    names, program = [decision] if decision else rules.decisions, rules._program
    rows = [row for record in records if (row := cells(rules, record, names)) is not None]
    root = ElementTree.fromstring(document)
    fields = [field.attrib for field in root.findall(".//{*}OutputField")]
    derived = {field.get("name") for field in root.findall(".//{*}DerivedField")}
    answers = {judge: score(judge, document, rows) for judge in pmml_judges.PACKAGES}
    for (place, row), judge in product(enumerate(rows), answers):
        found = outputs(answers[judge][place], fields)
        # pypmml gives false for a missing bool here. JPMML checks only the inputs that it reaches.
        is_blank = all(got is None or got is False for got in found)
        if is_invalid(program, row) and (is_blank or judge == "jpmml"):
            continue
        pairs = zip(fields, found, strict=True)
        for name in names:
            parts = wanted(program.decisions[name], cases.expected(rules, row, name))
            given = list(islice(pairs, len(parts)))
            guarded = [row[n] for n in program.input_names([name]) if f"{n}:long" in derived]
            has_long = any(is_number(value) and is_long(value) for value in guarded)
            if (has_long or divides_too_much(program, row, name)) and all(
                g is None for _, g in given
            ):
                continue
            for part, (field, got) in zip(parts, given, strict=True):
                if field["feature"] == "entityId" and (judge == "pypmml" or part == "otherwise"):
                    part = None
                same = (got, type(got)) == (plain(part), type(plain(part)))
                assert same, f"{judge} gave {field['name']} {got}, not {part}, on {row}:\n{rules}"
    return len(rows)


def hold_or_refuse(score, rules, records):
    """The whole ruleset or, if that is refused, each decision alone. Gives the refusals too."""
    judged, refusals = 0, []
    for decision in (None, *rules.decisions):
        try:
            judged += hold(score, rules, records, decision)
        except ExportError as error:
            refusals.append(str(error))
        if not refusals:
            break
    return judged, refusals


@pytest.mark.parametrize(("kind", "count"), [(Holdable, 30), (LongHoldable, 2)])
def test_generated_rulesets(score, kind, count):
    counts = (hold_or_refuse(score, *cases.generated(seed, kind, 12))[0] for seed in range(10**4))
    enough = count * cases.SCALE
    assert len(list(islice(filter(None, counts), enough))) == enough


def test_any_ruleset_is_right_or_is_refused_by_name(score):
    results = [hold_or_refuse(score, *cases.generated(seed)) for seed in range(25 * cases.SCALE)]
    assert any(judged for judged, _ in results)
    for refusal in (refusal for _, refusals in results for refusal in refusals):
        assert REFUSED.search(refusal)


@cases.real_sets
def test_learned_rulesets(score, name):
    rulesets, records = cases.learned(name)
    unseen = records[1 :: 2 if cases.SCALE > 1 else 20]
    assert {hold(score, rules, unseen) for rules in rulesets} == {len(unseen)}


@needs_shared
def test_conformance_cases(score):
    results = [hold_or_refuse(score, *case) for case in cases.conformance()]
    assert sum(judged for judged, _ in results) > 50
    for refusal in (refusal for _, refusals in results for refusal in refusals):
        assert REFUSED.search(refusal)


def test_arithmetic_is_that_of_decimals(score):
    rules, records, answers = money_case(0, 300 * cases.SCALE)
    document = ruleforge.export(rules, "pmml")
    for judge in pmml_judges.PACKAGES:
        found = score(judge, document, records)
        assert [{n: row[f"predicted_{n}"] for n in rules.decisions} for row in found] == answers


@pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"collect"}))
def test_only_otherwise_gives_the_constant(score, strategy):
    rules = ruleforge.loads(f"decide d by {strategy} {{ otherwise (confidence 0.5): 7 }}")
    assert hold(score, rules, [{}]) == 1
    assert 'defaultScore="7"' in ruleforge.export(rules, "pmml")


@pytest.mark.parametrize("strategy", ["best", "vote"])
@pytest.mark.parametrize("values", ["", ': "c" | "b" | "a"'])
@pytest.mark.parametrize("step", [0, 4e-10, 7e-10, 2e-9])
def test_ties_and_near_ties(score, strategy, values, step):
    members = [
        f'rule {x} (weight {2**i}, confidence {(0.5 + i * step) / 2**i}): if {x} then "{x}"'
        for i, x in enumerate("abc")
    ]
    rules = ruleforge.loads(f"decide d{values} by {strategy} {{ {' '.join(members)} }}")
    records = [dict(zip("abc", row, strict=True)) for row in product([True, False], repeat=3)]
    assert hold(score, rules, records) == 8


@pytest.mark.parametrize(
    "case",
    [
        lambda: grids.remainders([1, 7, -3]),
        grids.powers,
        grids.calendar,
        grids.instants,
        grids.times_of_day,
        grids.spelt_lists,
        lambda: grids.texts("lower(a)", "trim(a)", 'concat(a, "-", b)', "text(a = b)"),
        lambda: grids.letters("lower"),
        lambda: grids.patterns(80, lambda text: regexes.is_linear(regexes.simplified(text))),
    ],
)
def test_functions_on_awkward_values(score, case):
    rules, records = case()
    assert hold(score, rules, records) == len(records)


def test_extras_and_empty_lists(score):
    assert hold(score, *grids.extras_and_empty_lists(), "d")


def test_each_spelling_of_an_instant(score):
    clocks = ["", "T23:45", " 00:15:07", "T00:15:07.000", "t23:45:07.1234567"]
    zones = ["", "Z", " UTC", "+02", "-00:30", " +0545"]
    cells = [f"2024-02-29{clock}{zone}" for clock in clocks for zone in zones if clock or not zone]
    assert hold(score, *grids.grid(["a"], a=("timestamp", cells))) == len(cells) + 1


def test_scorecards(score):
    for rules, records in cases.scorecards():
        assert hold(score, rules, records) == len(records)


def test_a_learned_regression(score):
    rules, records = cases.regression()
    assert hold(score, rules, records) == len(records)


def test_calendar(score):
    rules = ruleforge.loads("""decide d by first {
      otherwise: x - date("2000-01-01")
        with y = year(x), m = month(x), d = day(x), w = weekday(x)
    }""")
    century = date(1899, 12, 25).toordinal()
    ordinals = [*range(1, date.max.toordinal(), 20011), *range(century, century + 80)]
    assert hold(score, rules, [{"x": date.fromordinal(n)} for n in ordinals]) == len(ordinals)


@pytest.mark.parametrize(
    "result",
    [
        pytest.param(
            reduce("(x > {1} or x < 9 and not {0})".format, range(45), "x > 0"), id="logic"
        ),
        pytest.param(reduce("round({0}, 1)".format, range(95), "x"), id="calls"),
        pytest.param(" - ".join(["x"] * 300), id="arithmetic"),
        pytest.param(f'length("{"long" * 5000}") + x', id="text"),
    ],
)
def test_deep_and_long_expressions(score, result):
    rules = ruleforge.loads(f"decide d by first {{ rule r: if x != 3 then {result} }}")
    assert hold(score, rules, [{"x": x} for x in (None, -1.25, 3, 20)]) == 4
    assert " " * 2 * 100 + "<" not in ruleforge.export(rules, "pmml")


@pytest.mark.parametrize("judge", pmml_judges.PACKAGES)
@pytest.mark.parametrize("row", [{"x": None, "kind": "a"}, {"x": 1.0, "kind": "c"}])
def test_required_and_closed_inputs_give_no_answer(score, judge, row):
    rules = ruleforge.loads("""
    inputs { x (required): number  kind (closed): "a" | "b" }
    decide d by first { rule r: if x > 0 and kind = "a" then "yes"  otherwise: "no" }
    """)
    [answer] = score(judge, ruleforge.export(rules, "pmml"), [row])
    assert "cannot accept" in answer if judge == "jpmml" else answer["predicted_d"] is None


def values(score, text, rows, decision="d"):
    """What both judges give for a decision. They must also give the rest of each outcome."""
    rules = ruleforge.loads(text)
    hold(score, rules, rows)
    document, fields = ruleforge.export(rules, "pmml"), [{"name": f"predicted_{decision}"}]
    first, second = (
        [outputs(answer, fields)[0] for answer in score(judge, document, rows)]
        for judge in pmml_judges.PACKAGES
    )
    assert first == second
    return first


@pytest.mark.parametrize(
    ("strategy", "expected"), [("unique", [0, 1, None, None, 3]), ("any", [0, 1, 1, None, 3])]
)
@pytest.mark.parametrize("reader", ["", "decide e by first { otherwise: d is missing }"])
def test_a_clash_gives_no_answer(score, strategy, expected, reader):
    text = f"""{reader} decide d by {strategy} {{
      rule one: if x >= 1 then 1
      rule same: if x >= 2 then 1
      rule other: if x >= 3 then 2
      rule urgent (priority 1): if x >= 4 then 3
      otherwise: 0
    }}"""
    rows = [{"x": float(x)} for x in range(5)]
    assert values(score, text, rows) == expected
    if reader:
        assert values(score, text, rows, "e") == [None if v is None else False for v in expected]


def test_a_required_let_that_is_missing_gives_no_answer(score):
    text = """let ratio (required) = a / b
    decide d by first { rule r: if ratio > 1 then true  otherwise: false }"""
    rows = [{"a": 4.0, "b": b} for b in (2.0, 8.0, 0.0, None)]
    assert values(score, text, rows) == [True, False, None, None]


def test_a_closed_date_that_is_not_listed_gives_no_answer(score):
    text = """inputs { x (closed): date("2026-01-01") | date("2026-01-02") }
    decide d by first { rule r: if x = date("2026-01-01") then 1  otherwise: 2 }"""
    rows = [{"x": x} for x in ("2026-01-01T09:00", "2026-01-02", "2026-01-03", None)]
    assert values(score, text, rows) == [1, 2, None, 2]


@pytest.mark.parametrize(
    ("field", "marked", "other"),
    [
        ('x (missing "n/a"): number', [-999.0, -999, "-999", "n/a"], 1.0),
        ('x (missing ""): text', ["-999", ""], "a"),
        ('x (closed, missing "b"): "a" | "b"', ["-999", "b"], "a"),
        ('x (missing "1900-01-01"): date', ["-999", "1900-01-01T08:00"], "2026-01-01"),
        ("x (missing false): bool", [False], True),
    ],
)
def test_marks_are_missing(score, field, marked, other):
    decision = "decide d by first { rule r: if x is missing then 1  otherwise: 2 }"
    rows = [{"x": x} for x in (*marked, other)]
    text = f"inputs (missing -999) {{ {field} }} {decision}"
    assert values(score, text, rows) == [1] * len(marked) + [2]
    required = text.replace("x (", "x (required, ")
    assert values(score, required, rows) == [None] * len(marked) + [2]


def test_an_input_that_is_only_tested_for_a_gap_takes_any_value(score):
    rows = [{"x": x} for x in ("a", 0.0, False, None)]
    assert values(score, "decide d by first { otherwise: x != null }", rows) == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("result", "expected"),
    [("a = b", None), ("a - b = 0", None), ("coalesce(a, 0)", None), ("a > 100", True)],
)
def test_a_long_number_is_never_rounded_into_an_answer(score, result, expected):
    text = f"inputs {{ a: number  b: number }} decide d by first {{ otherwise: {result} }}"
    assert values(score, text, [{"a": 1234567890123456789, "b": 1234567890123456790}]) == [expected]


def test_arithmetic_around_each_power_of_ten(score):
    rules = ruleforge.loads("""decide d by first {
      otherwise: a + b with less = a - b, times = a * 1, over = a / 1, near = round(a, 2)
    }""")
    assert hold(score, rules, around_powers_of_ten())


def test_a_long_sum_of_computed_results(score):
    members = " ".join(f"rule r{n}: if x > 0 then x" for n in range(1000))
    assert values(score, f"decide d by sum {{ {members} }}", [{"x": 0.1}]) == [100]
