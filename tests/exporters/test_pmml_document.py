"""What the PMML export writes and refuses. None of this needs Java."""

from xml.etree import ElementTree

import pytest

import ruleforge
from ruleforge.errors import ExportError

GIVES_X = "decide d by first { otherwise: x }"


def exported(text):
    return ElementTree.fromstring(ruleforge.export(ruleforge.loads(text), "pmml"))


def each(root, tag, attribute):
    return [element.get(attribute) for element in root.findall(f".//{{*}}{tag}")]


@pytest.mark.parametrize(
    ("strategy", "order"),
    [
        ("first", ["urgent", "one", "two", "g.inner"]),
        ("specific", ["urgent", "two", "one", "g.inner"]),
        ("best", ["urgent", "g.inner", "one", "two"]),
        ("max", ["urgent", "two", "g.inner", "one"]),
    ],
)
def test_a_simple_decision_is_a_plain_rule_set(strategy, order):
    root = exported(f"""decide d by {strategy} {{
      rule one (covers 9, errors 2): if not x > 0.1 then 1
      rule two: if 1 <= x < 2 and kind in ["a", "b c"] then 3
      group g (weight 2) by first {{ rule inner: if x is missing then 2 }}
      rule urgent (priority 1): if flag then 0
      otherwise (confidence 0.25): 4
    }}""")
    assert each(root, "SimpleRule", "id") == order
    assert each(root, "RuleSelectionMethod", "criterion") == ["firstHit"]
    assert each(root, "RuleSet", "defaultConfidence") == ["0.25"]
    assert each(root, "SimpleRule[@recordCount='9']", "nbCorrect") == ["7"]
    assert each(root, "DerivedField", "name") == []


@pytest.mark.parametrize(("last", "is_plain"), [(301, True), (300, False)])
def test_a_clash_is_tested_for_only_where_it_can_happen(last, is_plain):
    bands = " ".join(f"rule r{n}: if {n} <= x < {n + 1} then {n}" for n in range(301))
    root = exported(f"decide d by unique {{ {bands} rule top: if x >= {last} then -1 }}")
    assert (each(root, "DerivedField", "name") == []) == is_plain


def test_only_the_arithmetic_in_use_is_defined():
    root = exported(f"decide d by first {{ otherwise: x - {2**60} }}")
    defined = each(root, "DefineFunction", "name")
    assert "decimal_subtract" in defined
    assert "decimal_add" not in defined


def test_the_header_names_the_ruleset():
    text = "decide d by first { otherwise: 1 }"
    [description] = each(exported(text), "Header", "description")
    assert ruleforge.loads(text).content_hash in description


def test_inputs_keep_their_names_and_other_fields_give_way():
    root = exported("""
    let d_confidence = d_rule + 1
    decide d by first { rule r: if d_confidence > predicted_d then 1  otherwise: 2 }
    """)
    assert each(root, "DataField", "name") == ["d_rule", "predicted_d", "d"]
    assert each(root, "OutputField", "name") == ["predicted_d_2", "d_rule_2", "d_confidence"]
    assert "d_confidence_2" in each(root, "DerivedField", "name")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("decide d by collect { otherwise: 1 }", "1:13: .* the list that d gives by `collect`$"),
        ("decide d = [x + 1]", "1:1: .* the list that d gives$"),
        ("decide d by first { otherwise: 1 with e = [1] }", "1:39: .* the list that the extra e"),
        ("inputs { xs: [number] } decide d = sum(xs)", "1:10: .* the list input xs"),
        ('decide d = hour(t, "Asia/Tokyo")', '1:20: .* the time zone "Asia/Tokyo"'),
        ("decide d = upper(s)", "1:12: .* the function `upper`"),
        ("decide d = mod(a, b)", "1:12: .* `mod` by anything but a whole literal"),
        ('decide d = matches(s, "^(a+)+$")', "1:23: .* the pattern .* backtracks"),
        (r'decide d by first { otherwise: "a\u0000" }', r'1:32: .* U\+0000 in "a\\u0000"; XML'),
        (r'decide d by first { otherwise: x in ["\uffff"] }', r"1:38: .* U\+FFFF"),
        (r"decide d by first { rule `\b`: if true then 1 }", r"1:21: .* U\+0008 in `\\b`"),
        (r"decide d by first { otherwise: `\f` > 1 }", r"1:32: .* U\+000C"),
        ("decide d by first { otherwise: `` > 1 }", "1:32: .* a field whose name is empty"),
        (f"decide d by first {{ otherwise: x in [{2**60}] }}", f"1:38: .* whole number {2**60},"),
        (f"inputs (missing {2**60}) {{ x: number }} {GIVES_X}", f"1:9: .* whole number {2**60},"),
        (rf'inputs {{ x (missing "\u0001"): text }} {GIVES_X}', r"1:13: .* U\+0001"),
    ],
)
def test_refusals_name_the_construct_and_its_place(text, message):
    with pytest.raises(ExportError, match=message):
        exported(text)


def test_what_no_decision_reads_is_not_refused():
    root = exported(r"""
    inputs { kind: "a" | "\u0000"  `\u0001`: number }
    let unread = "\u0002"
    decide d by first { otherwise: kind = "a" }
    """)
    assert each(root, "MiningField[@name='kind']", "name") == ["kind"]


def test_the_command_writes_one_decision_of_a_file_that_is_refused(cli, tmp_path):
    refused = cli("export loan.rules -o loan.pmml")
    assert refused.status == 1
    assert "--decision" in refused.err
    assert cli("export loan.rules --decision risk -o loan.pmml").status == 0
    assert each(ElementTree.parse(tmp_path / "loan.pmml"), "RuleSetModel", "modelName") == ["risk"]
