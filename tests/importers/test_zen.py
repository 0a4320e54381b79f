"""ZEN's graphs become rules that read well, and agree with zen-engine."""

import json
import re
from datetime import UTC, datetime

import pytest
import zen

import ruleforge
from benchmarks.zen_graphs import GRAPHS, compare, disagreement
from tests.importers.zen_graphs import (
    OUTPUT,
    SAMPLE,
    Generator,
    expressions,
    graph,
    imported,
    switch,
    table,
)
from tests.support import needs_shared

_GENERATOR = Generator(0)
RECORDS = [SAMPLE, *(_GENERATOR.record() for _ in range(16))]


def faults(document, records=RECORDS):
    """Return the disagreements, with "" for each record on which the two agree."""
    rules, decision = imported(document), zen.ZenEngine().create_decision(json.dumps(document))
    found = (disagreement(rules, decision, record) for record in records)
    return {fault for fault in found if fault is not None}


def body(document):
    return str(imported(document)).partition("ruleforge 1\n\n")[2]


def test_a_table_is_one_decision_with_its_labels_and_tests():
    rows = [
        ["'DE', 'FR'", "[5..10)", "4", "'post'", "Near and light"],
        ["", "> 30", "20", "'freight'", "The carrier takes nothing over thirty kilograms."],
        ["", "", "9", "'post'"],
    ]
    test = {"input": {"country": "DE", "weight": 5}, "output": {"fee": 4, "by_way": "post"}}
    document = graph(table(["country", "weight"], ["fee", "by_way"], rows), OUTPUT, tests=[test])
    assert body(document) == (
        "inputs {\n  country: text\n  weight: number\n}\n\n"
        "# n1\ndecide fee by first {\n"
        '  rule near_and_light: if country in ["DE", "FR"] and 5 <= weight < 10'
        ' then 4 with by_way = "post"\n\n'
        "  # The carrier takes nothing over thirty kilograms.\n"
        '  rule r2: if weight > 30 then 20 with by_way = "freight"\n'
        '  otherwise: 9 with by_way = "post"\n}\n\n'
        'test "example 1" {\n  given country = "DE", weight = 5\n'
        '  expect fee = 4, fee.by_way = "post"\n}\n'
    )


@pytest.mark.parametrize(
    "text",
    [
        *(f"d(at).add(2, 'h') {operator} d(to)" for operator in ("<", "<=", ">", ">=")),
        "d(to).sub('1h 60m').isSameOrAfter(at)",
        "d(at).add(1, 'hour').isBefore(d(to).sub(3600, 's'))",
        "split(s, '@')[1] == 'a.b'",
        "split(s, '.')[0] != 'x@a'",
        "s[0:2] != 'x@a'",
    ],
)
def test_a_comparison_of_what_rules_cannot_compute(text):
    ends = [None, *(f"2024-01-31T{t}Z" for t in ("08:00:00", "11:59:59", "12:00:00", "12:00:01"))]
    texts = ["x@a.b", "x@a.b@c", "x@aab", "x@", None]
    records = [
        {"at": at, "to": to, "s": s}
        for at in ("2024-01-31T10:00:00Z", None)
        for to, s in zip(ends, texts, strict=True)
    ]
    assert faults(graph(expressions({"v": text})), records) == {""}
    assert faults(graph(table([None], ["v"], [[text, "1"], ["", "2"]])), records) == {""}


def test_what_is_made_a_number_is_taken_for_text():
    rules = imported(graph(expressions({"v": "isNumeric(code) ? number(code) : 0"}), tests=[]))
    assert [rules.decide({"code": code}).value for code in ("12.5", "none")] == [12.5, 0]


def test_a_wrong_test_still_fails():
    tests = [{"input": {"x": 1}, "output": {"v": 3}}]
    assert not ruleforge.test(imported(graph(expressions({"v": "x + 1"}), tests=tests))).passed


def test_the_clock_is_an_input():
    rules = imported(graph(expressions({"days": "d().diff(at, 'day')"})))
    now = datetime(2024, 2, 3, 10, tzinfo=UTC)
    assert rules.decide({"at": SAMPLE["at"], "now": now}).value == 3
    with pytest.raises(ruleforge.InputError, match="now"):
        rules.decide({"at": SAMPLE["at"]})


def test_an_output_with_the_name_of_an_input_is_set_apart():
    assert "decide output.x = x + 1" in body(graph(expressions({"x": "x + 1"})))


def test_without_tests_the_types_follow_from_use():
    values = {"v": "age > 17 and member and contains(skills, 'a') and contains(note, 'b')"}
    rules = imported(graph(expressions(values), tests=[]))
    assert rules.decide({"age": 18, "member": True, "skills": ["a"], "note": "abc"}).value is True
    assert "nothing shows the type of skills and note" in str(rules)


EXPRESSIONS = """
-x ^ 2 | x ^ y | x ^ -1 | x % 2 | round(y * 1.005, 2) | trunc(y, 1) | x / y | o.a ?? x ?? 0
median([x, y, 2, 3]) | mode([x, y, 2, 2.5]) | avg(map(items, #.n)) | max([0, min([x, 5])])
`${s}-${x}-${p}` | split(s, 'a') | isNumeric(s) | type(x) | tags == ['a'] | s in tags
x in ]0..2[ | x in (0..2[ | x not in [1..2) | sum(map([1..3], # * x)) | filter(items, #.n > 0)
a = 5; b = a * 2; b + x | a.b = x; a.c = 2 | keys({a: x, b: y}) | values({a: x, b: y})
merge([{a: x, c: 1}, null, {a: y}]) | mergeDeep([{a: {b: x, c: 1}}, {a: {b: y}}])
d(at).dayOfYear() | d(at).add(1, 'y').week() | d(at).isLeapYear() | d(at).diff(to) | d(at) < to
d(at).startOf('quarter') | d(at).isSame(to, 'week') | d(at).add(y, 'M') | max([d(at), d(to)])
d(at).format('%d/%m/%Y %H:%M:%S %A %b') | d(at).tz('Asia/Tokyo').format('%F %a %B')
o != null and o.a > 1 | o == null or o.a == null | o == null or o.a < 1 | d(at ?? '2020-01-01')
weekOfYear(at) | monthString(at) | endOf(at, 'month') | date(at) + duration('1h30m')
s != t | !(x == y) | s[0:0] == 'a' | s[:1] not in ['ab', 'ba'] | split(s, 'a')[1] in ['b', '']
matches(s, '(?i)^[A-B]B?$') | d(at).add(24, 'h') > d(to) | d(at).isBefore(d(to).sub('1d 90m'))
"""


@pytest.mark.parametrize("text", re.split(r" \| |\n", EXPRESSIONS.strip()))
def test_expressions_agree(text):
    assert faults(graph(expressions({"v": text}))) == {""}


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("x", cell) for cell in ("!= 1", "> 2, null", "null, > 2", "]0..2]", "y", "abs($) > 1")),
        *(("p", cell) for cell in ("false", "not $", "not q", "not ($ == true)", "$ ?? true")),
        *(("tags", cell) for cell in ("'a'", "['a']", "some($, # == 'a' or # == 'b')")),
        ("d(at)", "< to"),
        ("d(at)", "['2024-01-01'..'2024-02-01']"),
        ("d(at)", "[d('2024-01-01')..d('2024-02-01')]"),
        (None, "x > 1 or (p and q)"),
    ],
)
def test_cells_agree(column, cell):
    assert faults(graph(table([column], ["v"], [[cell, "1"], ["", "2"]]))) == {""}


@pytest.mark.parametrize("cell", ["> 1 && < 3", "($ > 1 and $ < 3)", "-", "not (1, 2)", "over 2"])
def test_a_cell_that_zen_cannot_read_never_holds_and_is_named(cell):
    document = graph(table(["x"], ["v"], [[cell, "1"], ["", "2"]]))
    assert faults(document) == {""}
    assert f"# Never true in ZEN: {cell}\n" in body(document)


@pytest.mark.parametrize("policy", ["first", "collect"])
@pytest.mark.parametrize("passes", [False, True])
def test_a_collecting_column(policy, passes):
    rows = [["> 2", "'big'", "1"], ["> 1", "s", ""], ["> 0", "", "3"], ["> 0", "'some'", "4"]]
    options = {"hitPolicy": policy, "passThrough": passes, "outputPath": "out" * passes}
    assert faults(graph(table(["x"], ["notes[]", "v"], rows, **options))) == {""}


@pytest.mark.parametrize(
    "text",
    [
        "hits[0].code",
        "map(filter(hits, #.points > 1), #.code)[0]",
        "flatten([hits, filter(hits, #.points > 1)])",
        "flatten([map(hits, #.code), ['z']])",
        "sum(map(flatten([hits, [{points: 7}]]), #.points))",
    ],
)
def test_the_rows_that_a_table_collects(text):
    rows = [["> 0", "'a'", "1"], ["> 1", "'b'", "2.5"], ["null", "s", "0"]]
    hits = table(["x"], ["code", "points"], rows, hitPolicy="collect", outputPath="hits")
    assert faults(graph(hits, expressions({"v": text}))) == {""}


def test_the_schema_makes_dates_and_closed_inputs():
    day = {"type": "string", "format": "date"}
    schema = {"type": "object", "properties": {"to": day, "s": {"enum": ["a", "b"]}}}
    rows = [["> '2024-02-01'", "'a'", "to.month()"], ["", "", "0"]]
    document = graph(table(["to", "s"], ["v"], rows), schema=schema)
    records = [{"to": "2024-02-29", "s": "a"}, {"to": "2024-01-31", "s": "a"}, {"s": "a"}]
    assert faults(document, records) == {""}
    assert 's (closed): "a" | "b"' in body(document)


@pytest.mark.parametrize("policy", ["first", "collect"])
def test_switches(policy):
    ways = [expressions({name: "1", "way": f"'{name}'"}) for name in "abc"]
    edges = [(0, 1), *((1, n + 2, n) for n in range(3)), *((n + 2, 5) for n in range(3))]
    fork = switch("x > 1", "p", "", hitPolicy=policy)
    assert faults(graph(fork, *ways, OUTPUT, edges=edges)) == {""}


@pytest.mark.parametrize("kind", ["formula", "flow"])
def test_random_graphs_agree_or_are_refused(kind):
    agreeing = 0
    for seed in range(24):
        generator = Generator(seed)
        document = getattr(generator, kind)()
        try:
            found = faults(document, [generator.record(kind == "formula") for _ in range(8)])
        except ruleforge.DataError:
            continue
        assert found <= {""}, seed
        agreeing += len(found)
    assert agreeing >= 12


@pytest.mark.parametrize(
    ("text", "construct"),
    [
        ("rand(5)", "the function rand"),
        ("tags[0]", "taking an item by its index"),
        ("s[0:1]", "a slice"),
        ("string(x * y)", "the text of a computed number"),
        ("p ? 'a' : 1", "text is mixed with a number"),
        ("o == null", "it matters whether o is null"),
        ("d(at).add(1, 'h')", "moving a date by the hour"),
        ("d(at).format('%j')", '"%j" in a date\'s format'),
        ("p && q", 'unexpected "&"'),
        ("(" * 2000 + "x" + ")" * 2000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_names_the_node_and_the_construct(text, construct):
    with pytest.raises(ruleforge.DataError, match=f'node "n1": .*{re.escape(construct)}'):
        imported(graph(expressions({"v": text})))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (graph(("functionNode", "export const handler = 1")), 'node "n1": JavaScript'),
        (graph(("decisionNode", {"key": "other"})), 'node "n1": a call of another graph'),
        (graph(OUTPUT, OUTPUT, edges=[(0, 1), (1, 2), (2, 1)]), "is in a cycle"),
        (graph(OUTPUT, edges=[(0, 7)]), 'edge 1: no node has the id "7"'),
        (graph(table(["x"], ["v"], [], hitPolicy="any")), 'the hit policy "any" is unknown'),
        (graph(expressions({"v": "keys(merge([{a: 1}, {b: 2}]))"})), 'output "v": the order'),
        (
            graph(expressions({"x": "2"}), OUTPUT, edges=[(0, 2), (0, 1), (1, 2)]),
            'merging "x" with the input',
        ),
        ({"rules": []}, 'it has no "nodes"'),
        (b'{"nodes": [\n', "line 2: this is not JSON"),
        (b'// Fees, by country\n{"nodes": [],\n"edges": [],\n', "line 1: this is not JSON"),
    ],
)
def test_bad_graphs_are_refused(document, message):
    with pytest.raises(ruleforge.DataError, match=message):
        imported(document)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_graph_as_windows_saves_it(encoding):
    document = graph(expressions({"v": "s + 'é'"}))
    text = json.dumps(document, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert body(text.encode(encoding)) == body(document)


@needs_shared
def test_the_example_graphs_pass_their_tests_and_agree():
    paths = sorted(GRAPHS.glob("*.json"))
    assert paths
    for path in paths:
        rules, _, disagreements = compare(path, 3)
        assert ruleforge.test(rules).passed, path.name
        assert not disagreements, path.name
