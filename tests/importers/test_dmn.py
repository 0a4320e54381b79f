"""DMN models import as rules that decide as the standard says, or are refused by name."""

import re
from datetime import date
from itertools import product
from pathlib import Path
from random import Random

import pytest

import ruleforge
from tests.importers.dmn_kit import check_cases
from tests.importers.dmn_kit import output as read
from tests.importers.dmn_models import (
    CAMUNDA,
    VERSIONS,
    data,
    decision,
    feel,
    imported,
    knowledge,
    model,
    output,
    table,
)
from tests.support import SHARED, needs_shared

SAVED = Path(__file__).parent / "dmn"


def open_model(*parts):
    return model(*parts, namespace=CAMUNDA)


def body(rules):
    return str(rules).partition("ruleforge 1\n")[2].strip()


@needs_shared
def test_the_models_of_the_kit_pass_their_cases():
    folders = [path for path in (SHARED / "data/models/dmn").iterdir() if path.is_dir()]
    assert len(folders) == 31
    for folder in folders:
        rules = ruleforge.import_model(next(folder.glob("*.dmn")))
        back = imported(ruleforge.export(rules, "dmn"))
        for each in (rules, back):
            assert sum(check_cases(each, path) for path in folder.glob("*.xml")), folder.name


@pytest.mark.parametrize("name", ["camunda", "drools"])
def test_a_model_as_its_tool_saves_it(name):
    rules = ruleforge.import_model(SAVED / f"{name}.dmn")
    assert body(rules) == body((SAVED / f"{name}.rules").read_text("utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(encoding):
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    rules = imported((head + model(decision("Größe", feel('"é"')))).encode(encoding))
    assert rules.decide({}, "Größe").value == "é"


@pytest.mark.parametrize("version", VERSIONS)
def test_versions(version):
    kind = "feel:number" if version == "1.1" else "number"
    parts = (data("Net Pay", kind), decision("D", feel("Net Pay * 2")))
    assert imported(model(*parts, version=version)).decide({"Net Pay": 4}).value == 8


# What each cell matches, from the standard. Only equality can be true of null.
CELLS = {
    "-": lambda x: True,
    "1": lambda x: x == 1,
    "1, 3": lambda x: x in (1, 3),
    "not(1, 2)": lambda x: x not in (1, 2),
    "null": lambda x: x is None,
    "not(null)": lambda x: x is not None,
    "2, null": lambda x: x in (2, None),
    "< 2": lambda x: x is not None and x < 2,
    "not(< 2)": lambda x: x is not None and x >= 2,
    "not(< 2, 3)": lambda x: x is not None and x == 2,
    "[1..3)": lambda x: x is not None and 1 <= x < 3,
    "]1..3]": lambda x: x is not None and 1 < x <= 3,
    "? * 2 > 3": lambda x: x is not None and x * 2 > 3,
}
ORDER = [20, 30, 10]
CONFLICT = "conflict"


def by_policy(policy, hits, default):
    ranked = sorted(hits, key=lambda hit: ORDER.index(hit) if hit else len(ORDER))
    if policy in ("COLLECT", "RULE ORDER", "OUTPUT ORDER"):
        return (ranked if policy == "OUTPUT ORDER" else hits) or [default] * bool(default)
    if not hits:
        return default or (0 if policy == "COUNT" else None)
    if len({"UNIQUE": hits, "ANY": set(hits)}.get(policy, ())) > 1:
        return CONFLICT
    if policy in ("SUM", "MIN", "MAX"):
        return None if None in hits else {"SUM": sum, "MIN": min, "MAX": max}[policy](hits)
    return {"COUNT": len(hits), "PRIORITY": ranked[0]}.get(policy, hits[0])


@pytest.mark.parametrize(
    "policy",
    [
        "UNIQUE",
        "ANY",
        "FIRST",
        "PRIORITY",
        "COLLECT",
        "RULE ORDER",
        "OUTPUT ORDER",
        "SUM",
        "COUNT",
        "MIN",
        "MAX",
    ],
)
def test_hit_policies_with_nulls_as_a_decision_and_as_a_function(policy):
    random = Random(policy)
    for _ in range(4):
        rows = [(*random.sample([*CELLS], 2), random.choice([*ORDER, None])) for _ in range(3)]
        rows.append(("1", "1", 10))
        default = random.choice([None, 30])
        cells = [f"{a} | {b} | {result or 'null'}" for a, b, result in rows]
        logic = table(policy, "xy", cells, [output("", "20, 30, 10", str(default or ""))])
        parts = (data("x", "number"), data("y", "number"), knowledge("f", "xy", logic))
        called = decision("F", feel("{v: f(x, y)}.v"))
        rules = imported(model(*parts, decision("D", logic), called))
        for x, y in product([None, 1, 2, 3], repeat=2):
            hits = [result for a, b, result in rows if CELLS[a](x) and CELLS[b](y)]
            wanted, record = by_policy(policy, hits, default), {"x": x, "y": y}
            for name in "DF":
                try:
                    found = rules.decide(record, name).value
                except ruleforge.ConflictError:
                    assert wanted is CONFLICT, (cells, record)
                else:
                    assert found == (None if wanted is CONFLICT else wanted), (cells, record)


@pytest.mark.parametrize(
    ("text", "record", "wanted"),
    [
        ('x = "a"', {}, False),
        ('x != "a"', {}, True),
        ("x = y", {}, True),
        ("5 = null", {}, False),
        ("x > 1", {}, None),
        ("x > null", {"x": 1}, None),
        ("if x > 1 then 1 else 2", {}, 2),
        ("x in (1, 2)", {}, False),
        ("x between 1 and 2", {"x": 2}, True),
        ("-2 ** 2", {}, 4),
        ("sum(x)", {"x": []}, None),
        ("sum(x.price) / count(x)", {"x": [{"price": 1}, {"price": 2}]}, 1.5),
        ("sum(x.prices)", {"x": {"prices": [1, 2]}}, 3),
        ("mean(x)", {"x": [1, 2]}, 1.5),
        ("list contains(x, 1)", {"x": [None]}, False),
        ("count(x[p > 1])", {"x": [{"p": 2}, {"p": 1}, {}]}, 1),
        ("y > 0 and count(x[p > y]) = 1", {"x": [{"p": 2}], "y": 1}, True),
        ("for i in x return i.p + 1", {"x": [{"p": 2}]}, [3]),
        ("every i in x satisfies i > 1", {"x": [2, 1]}, False),
        ("[decimal(x, 1), decimal(-x, 1), decimal(x + 0.1, 1)]", {"x": 0.25}, [0.2, -0.2, 0.4]),
        ("[round up(x, 0), round down(x, 0), round half down(x, 0)]", {"x": -1.5}, [-2, -1, -1]),
        ('x + " " + y', {"x": "a", "y": "b"}, "a b"),
        ('substring(x, 1, 2) in ("DE", "AT")', {"x": "AT61"}, True),
        ('substring(x, 1, 2) != "DE"', {}, True),
        ('[substring(x, -2) = "61", substring(x, -2) = "AT"]', {"x": "AT61"}, [True, False]),
        (r'matches(x, "^[A-C]\\Dz", "i")', {"x": "b-Z"}, True),
        ("[x = [], y = [], [] != z]", {"x": [], "z": []}, [True, False, False]),
        ("month of year(x)", {"x": "2024-03-03"}, "March"),
        ("day of year(x)", {"x": "2024-12-31"}, 366),
        ("[date(x, 2, 29), date(x + 1, 2, 29)]", {"x": 2024}, [date(2024, 2, 29), None]),
        ("is defined(x)", {}, False),
        ("is blank(x)", {"x": " "}, True),
        ("{a: x + 1, b: a * 2}.b", {"x": 1}, 4),
        ("(function(a) a + 1)(x)", {"x": 1}, 2),
        ('date(x) + duration("P1M")', {"x": "2024-01-31"}, date(2024, 2, 29)),
        ('date(x) - y * duration("P1D")', {"x": "2024-01-31", "y": 1.5}, date(2024, 1, 29)),
        ('day of week(date(x)) in ("Saturday", "Sunday")', {"x": "2024-03-03"}, True),
        ('date and time(x, "Asia/Tokyo").hour', {"x": "2024-03-03T01:00:00Z"}, 10),
        (
            'years and months duration(x, today()) >= duration("P18Y")',
            {"x": "2000-05-02", "today": "2018-05-01"},
            False,
        ),
    ],
)
def test_feel(text, record, wanted):
    assert imported(open_model(decision("D", feel(text)))).decide(record).value == wanted


def test_a_table_tests_the_start_of_a_text():
    logic = table("FIRST", "x", ['"DE", "AT" | 1', 'not("FR") | 2', "- | 3"])
    logic = logic.replace(">x<", ">substring(x, 1, 2)<")
    rules = imported(open_model(decision("D", logic)))
    assert [rules.decide({"x": x}).value for x in ("AT1", "D", None, "FR1")] == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("start", "end", "years", "months"),
    [
        ("2020-01-31", "2021-03-30", 1, 1),
        ("2020-01-31", "2021-03-31", 1, 2),
        ("2020-02-29", "2021-02-28", 0, 11),
        ("2021-03-30", "2020-01-31", -1, -1),
        ("2021-03-15", "2020-03-16", 0, -11),
        ("2021-03-15", "2021-03-01", 0, 0),
    ],
)
def test_the_years_and_months_between_two_dates(start, end, years, months):
    span = "years and months duration(a, b)"
    parts = [("Y", f"{span}.years"), ("M", f"{span}.months"), ("L", f'{span} > duration("P1Y1M")')]
    rules = imported(open_model(*(decision(name, feel(text)) for name, text in parts)))
    found = [rules.decide({"a": start, "b": end}, name).value for name in "YML"]
    assert found == [years, months, 12 * years + months > 13]


def test_a_list_of_contexts_gives_a_list_for_each_entry():
    logic = table("COLLECT", "x", ["> 0 | 1 | 2", "> 1 | 3 |"], [output("a"), output("b")])
    rules = imported(open_model(decision("D", logic), decision("E", feel("sum(D.a)"), "D")))
    assert [read(rules, {"x": 2}, name) for name in ("D.a", "D.b", "E")] == [[1, 3], [2, None], 4]


def test_camunda_7_reads_the_outputs_of_all_that_a_decision_rests_on():
    text = open_model(
        decision("A", table("FIRST", "x", ["1 | 5"], [output("size")])),
        decision("B", feel("size + 1"), "A"),
        decision("C", feel("size + B"), "B"),
    )
    assert imported(text).decide({"x": 1, "size": 0}, "C").value == 11
    version_8 = text.replace('name="test"', 'executionPlatform="Camunda Cloud"')
    assert imported(version_8).decide({"x": 1, "size": 0}, "C").value == 1


def test_decisions_of_one_name_go_by_their_ids():
    parts = (decision(key, feel("1")).replace(f'name="{key}"', 'name="New"') for key in "ab")
    assert imported(open_model(*parts)).decisions == ("a", "b")


def test_a_knowledge_model_reads_the_fields_of_its_argument():
    twice = knowledge("f", ["p"], feel("p.net pay * 2"))
    rules = imported(open_model(twice, decision("D", feel("f(person) + f(p: partner)"))))
    assert "function f(p)" in str(rules)
    assert rules.decide({"person": {"net pay": 1}, "partner": {"net pay": 2}}).value == 6


@pytest.mark.parametrize(
    ("logic", "message"),
    [
        (feel("substring(x, 2)"), "line 2: decision D: the function substring cannot be"),
        (feel("substring(x, 1, 2)"), "a substring, unless it is compared"),
        (feel('substring(x, 1, 2) = "D"'), "a substring, unless it is compared"),
        (feel('matches(x, "[A-z]", "i")'), "`matches` with flags"),
        (feel("x[1]"), "decision D: taking an item of a list by its position"),
        (feel("x instance of number"), "decision D: `instance of`"),
        (feel('x < "b"'), "decision D: `<` on text"),
        (feel("date and time(x).hour"), "the hour of a date and time, which depends on its offset"),
        (feel("1 +"), 'decision D: "1 +" is not FEEL: it ends early'),
        (table("FIRST", "x", ["1 | 1", "“a” | 2"]), "line 4: decision D, rule 2: "),
        (table("FIRST", "x", ["1 | 1 | 1"]), "rule 1: its cells do not fit"),
        (table("FIRST", "x", ["1 | 1", '2 | "a"']), "decision D: text in place of a number"),
        (table("PRIORITY", "x", ["1 | x"], [output("", "1, 2")]), "ranking an output that is"),
        (table("BEST", "x", []), 'hitPolicy="BEST" cannot be imported'),
        (
            feel("x.size()").replace(" >", ' expressionLanguage="groovy">', 1),
            "decision D: an expression in groovy",
        ),
    ],
)
def test_refusals_name_the_node_and_the_construct(logic, message):
    with pytest.raises(ruleforge.DataError, match=re.escape(message)):
        imported(open_model(decision("D", logic)))


DOUBLINGS = [knowledge(f"f{n}", "a", feel(f"f{n + 1}(a) + f{n + 1}(a + 1)")) for n in range(40)]
ENTRIES = ", ".join(f"a{n + 1}: a{n} + a{n}" for n in range(60))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([], "has no DMN decision"),
        ([decision("A", feel("B"), "B"), decision("B", feel("A"), "A")], "form a cycle"),
        ([decision("A", feel("1"), "B")], "requires #B, which is not in this file"),
        ([data("x", "number"), decision("A", feel("y"))], "the name y is not defined"),
        ([knowledge("f", "a", feel("f(a)")), decision("A", feel("f(1)"))], "calls itself"),
        ([decision("A", feel("(" * 500 + "1" + ")" * 500))], "nested more than 50 deep"),
        ([decision("A", feel(f"{{a0: x, {ENTRIES}}}"))], "more than 50,000 parts"),
        (
            [*DOUBLINGS, knowledge("f40", "a", feel("a")), decision("A", feel("f0(1)"))],
            "past the limit of",
        ),
    ],
)
def test_broken_and_exploding_models_are_refused(parts, message):
    with pytest.raises(ruleforge.DataError, match=message):
        imported(model(*parts))


def test_entities_are_neither_read_nor_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    bomb = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12))
    for entities in (f'<!ENTITY e0 SYSTEM "{secret.as_uri()}">', f'{bomb}<!ENTITY e12 "ha">'):
        text = model(decision("D", feel('"X"'))).replace('"X"', '"&e0;"')
        with pytest.raises(ruleforge.DataError, match="a DOCTYPE is not allowed"):
            imported(f"<!DOCTYPE definitions [{entities}]>{text}")
