"""Holds imported PMML to pypmml and JPMML, and to the specification where they depart from it."""

import math
from datetime import date

import pytest

import ruleforge
from ruleforge import DataError, InputError
from tests.exporters import cases, pmml_judges
from tests.importers.documents import Document

NUMBER = '<DataField name="x" dataType="double" optype="continuous"/>'
TEXT = '<DataField name="x" dataType="string" optype="categorical"/>'
ABOVE = '<SimplePredicate field="x" operator="greaterThan" value="1"/>'
TEMPLATE = """<PMML version="4.4" xmlns="http://www.dmg.org/PMML-4_4">
<DataDictionary>{field}
<DataField name="y" dataType="string" optype="categorical"><Value value="a"/><Value value="b"/>
</DataField></DataDictionary>
<RuleSetModel functionName="classification"><MiningSchema><MiningField name="x" {mining}/>
<MiningField name="y" usageType="target"/></MiningSchema>{more}
<RuleSet defaultScore="b" defaultConfidence="0.4"><RuleSelectionMethod criterion="{criterion}"/>
{rules}
</RuleSet></RuleSetModel></PMML>"""


def rule(predicate=ABOVE, score="a", more=""):
    return f'<SimpleRule score="{score}" {more}>{predicate}</SimpleRule>'


def document(rules=None, field=NUMBER, mining="", criterion="firstHit", more=""):
    parts = {"field": field, "mining": mining, "criterion": criterion, "more": more}
    return TEMPLATE.format(rules=rule() if rules is None else rules, **parts)


def derived(expression, kind="double"):
    field = f'<DerivedField name="d" dataType="{kind}">{expression}</DerivedField>'
    more = f"<LocalTransformations>{field}</LocalTransformations>"
    return document(rule(ABOVE.replace('"x"', '"d"')), more=more)


def among(items, more=""):
    array = f'<Array type="string" {more}>{items}</Array>'
    return f'<SimpleSetPredicate field="x" booleanOperator="isIn">{array}</SimpleSetPredicate>'


@pytest.fixture
def imported(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "model.pmml").write_text(text, encoding)
        return ruleforge.import_model(tmp_path / "model.pmml", **options)

    return load


@pytest.fixture(scope="module")
def score():
    with pmml_judges.judges() as function:
        yield function


def result(rules, record):
    try:
        return rules.decide(record).value
    except InputError:
        return None


def results(rules, *values):
    return [rules.decide({"x": value}).value for value in values]


@cases.needs_java
@pytest.mark.parametrize("judge", ["pypmml", "jpmml"])
def test_generated_models_decide_as_a_judge_scores_them(judge, score, imported):
    for seed in range(60 * cases.SCALE):
        made = Document(seed, judge)
        rules, records = imported(made.text), [made.record() for _ in range(15)]
        for record, answer in zip(records, score(judge, made.text, records), strict=True):
            # For an invalid record JPMML raises, and pypmml gives no result or NaN.
            value = None if isinstance(answer, str) else answer.get("result")
            assert result(rules, record) == (value if value == value else None), (seed, record)


def test_names_and_figures_are_kept(imported):
    figures = 'id="R.1" recordCount="10" nbCorrect="8" confidence="0.8" weight="3"'
    rules = imported(
        document(rule(more=figures) + rule(more='id="R.1"') + rule(more='id="otherwise"'))
    )
    assert 'decide y: "a" | "b" by first' in str(rules)
    assert "rule R_1 (confidence 0.8, covers 10, errors 2):" in str(rules)
    assert 'otherwise (confidence 0.4): "b"' in str(rules)
    assert list(rules.to_frame()["name"]) == ["R_1", "R_1_2", "otherwise_2"]


@pytest.mark.parametrize(
    ("criterion", "voters", "winner", "strategy"),
    [
        # Each voter is a class, a weight and a confidence.
        ("weightedMax", [("a", 0.6, 0.9), ("b", 0.7, 0.3)], "b", "first"),
        ("weightedMax", [("a", 0.6, 0.6), ("b", 0.7, 0.1)], "b", "best"),
        ("weightedMax", [("b", 2, 0.3), ("a", 2, 0.9)], "b", "first"),
        ("weightedMax", [("b", -1, 1), ("a", 0, 1)], "a", "first"),
        ("weightedMax", [("b", 1, 1), ("a", 1 + 1e-12, 1)], "a", "first"),
        ("weightedSum", [("a", 0.6, 0.9), ("b", 0.4, 0.3), ("b", 0.3, 0)], "b", "vote"),
        ("weightedSum", [("b", 2, 0.5), ("a", 1, 0.5), ("a", 1, 0.25)], "a", "vote"),
        ("weightedSum", [("a", 0, 1)], "a", "vote"),
    ],
)
def test_weight_alone_ranks_and_ties_follow_the_specification(
    criterion, voters, winner, strategy, imported
):
    texts = (rule("<True/>", y, f'weight="{w}" confidence="{c}"') for y, w, c in voters)
    rules = imported(document("".join(texts), criterion=criterion))
    assert rules.decide({}).value == winner
    assert f"by {strategy} {{" in str(rules)


def test_array_items_may_be_quoted(imported):
    rules = imported(document(rule(among('p "q r"\n"" "s \\"t\\"" u\\v', 'n="5"')), TEXT))
    assert results(rules, "p", "q r", "", 's "t"', "u\\v", "q") == [*"aaaaab"]
    assert results(imported(document(rule(among("")), TEXT)), "p", None) == [*"bb"]


def test_dates_and_regression(imported):
    text = document(
        rule(ABOVE.replace('"1"', '"2026-01-31"'), "1.5"), NUMBER.replace("double", "date")
    )
    text = text.replace("classification", "regression").replace(
        'defaultScore="b"', 'defaultScore="0"'
    )
    rules = imported(text.replace('"y" dataType="string"', '"y" dataType="double"'))
    assert results(rules, date(2026, 2, 1), "2026-01-31") == [1.5, 0]


def test_a_float_field_is_compared_in_32_bits(imported):
    rules = imported(document(field=NUMBER.replace("double", "float")))
    halfway = 1 + 2**-24
    assert results(rules, 1, halfway, math.nextafter(halfway, 2)) == [*"bba"]


def test_invalid_and_required_values(imported):
    listed = TEXT.replace("/>", '><Value value="p"/></DataField>')
    with pytest.raises(InputError, match='must be "p"'):
        results(imported(document(rule(among("p")), listed)), "q")
    with pytest.raises(InputError, match="required"):
        results(imported(document(mining='missingValueTreatment="returnInvalid"')), None)
    bounded = NUMBER.replace("/>", '><Interval closure="closedOpen" rightMargin="5"/></DataField>')
    assert results(imported(document(field=bounded)), 0, 2, 5, None) == ["b", "a", None, "b"]


def test_missing_values_become_marks(imported):
    marks = '><Value value="99" property="missing"/><Value value="NA" property="missing"/>'
    field = NUMBER.replace("/>", f"{marks}</DataField>")
    rules = imported(document(field=field))
    assert 'x (missing 99, missing "NA"): number' in str(rules)
    assert results(rules, 99, "NA", 98) == [*"bba"]
    computed = derived('<Apply function="abs"><FieldRef field="x"/></Apply>').replace(NUMBER, field)
    assert results(imported(computed), 99, -99) == [*"ba"]


def test_marks_come_back_from_an_export(imported):
    rules = ruleforge.loads("""inputs (missing -999) { x (missing "n/a"): number  t: text }
    decide d by first { rule r: if x < 0 or t != "a" then 1  otherwise: 2 }""")
    back = imported(ruleforge.export(rules, "pmml"))
    assert back._program.missing_marks == rules._program.missing_marks


@pytest.mark.parametrize(
    "name", ["time", "timestamp", "function", "include", "for", "any", "missing", "d.rule", "d.x"]
)
def test_a_field_stays_an_input_whatever_else_its_name_can_mean(imported, name):
    rules = ruleforge.loads(f"""inputs {{ a: number  `{name}`: number }}
    decide d by first {{ rule r: if `{name}` in [1, 2] and a > 0 then 1  otherwise: 2 }}""")
    back = imported(ruleforge.export(rules, "pmml"))
    assert [back.decide({"a": 1, name: x}).value for x in (1, 3, None)] == [1, 2, 2]


def test_long_whole_numbers_keep_their_digits(imported):
    account, field = 1234567890123456789, NUMBER.replace("double", "integer")
    rules = imported(document(rule(among(account)), field))
    assert results(rules, account, account + 1) == [*"ab"]


def test_derived_fields_become_lets(imported):
    text = derived('<Apply function="abs"><FieldRef field="x"/></Apply>')
    assert "let d = abs(x)" in str(imported(text))
    assert results(imported(text), -2, -1) == [*"ab"]


def test_a_model_without_a_target_takes_a_name(imported):
    text = document().replace('<MiningField name="y" usageType="target"/>', "")
    assert imported(text).decisions == ("class",)
    assert imported(text, target="risk").decisions == ("risk",)


def test_one_of_several_targets_is_chosen(imported):
    text = document().replace(
        "</MiningSchema>", '<MiningField name="z" usageType="target"/></MiningSchema>'
    )
    with pytest.raises(DataError, match="line 6: the model has several targets"):
        imported(text)
    assert imported(text, target="y") == imported(document())


def test_what_is_left_out_is_said(imported):
    output = '<Output><OutputField name="o" feature="transformedValue"/></Output>'
    text = str(imported(document(more=output).replace("</PMML>", "<TreeModel/></PMML>")))
    assert "line 9: <TreeModel> was left out" in text
    assert "line 6: the computed output o was left out" in text


def test_the_way_of_saving_changes_nothing(imported):
    text = document(rule(among("é")), TEXT)
    prefixed = text.replace("<", "<p:").replace("<p:/", "</p:").replace("xmlns=", "xmlns:p=")
    extended = text.replace("<RuleSel", "<Extension><SimpleRule/></Extension><RuleSel")
    saved = [
        imported(text.replace("\n", " \r\n"), "utf-8-sig"),
        imported(text, "utf-16"),
        imported('<?xml version="1.0" encoding="ISO-8859-1"?>' + text, "latin-1"),
        imported(prefixed),
        imported(extended),
    ]
    assert saved == [imported(text)] * 5


def nested(depth, operator="and"):
    opening = f'<CompoundPredicate booleanOperator="{operator}">{ABOVE}'
    return rule(opening * depth + ABOVE + "</CompoundPredicate>" * depth)


def test_deep_nesting_is_imported(imported):
    assert results(imported(document(nested(90, "surrogate"))), 2, 0) == [*"ab"]


REFUSED = {
    "line 1: a DOCTYPE": '<!DOCTYPE PMML [<!ENTITY e SYSTEM "other.txt">]>' + document(rule("&e;")),
    "line 8: .*undefined entity": document(rule("&e;")),
    "line 9: this is not whole": document()[:-10],
    "root is not <PMML>": "<html/>",
    "declared encoding": '<?xml version="1.0" encoding="none"?>' + document(),
    "version 2.1": document().replace('"4.4"', '"2.1"'),
    "line 5: .* not a <TreeModel>": document().replace("RuleSetModel", "TreeModel"),
    "isScorable": document().replace("functionName", 'isScorable="false" functionName'),
    'line 7: criterion="last"': document(criterion="last"),
    "line 8: z is no active field": document(rule(ABOVE.replace('"x"', '"z"'))),
    'line 8: .* finite number, not "one"': document(rule(ABOVE.replace('"1"', '"one"'))),
    "line 8: greaterThan on x, whose values have no listed order": document(field=TEXT),
    'line 2: dataType="dateTime"': document(field=NUMBER.replace("double", "dateTime")),
    "line 8: expected a rule, but found <Node>": document("<Node/>"),
    "line 8: expected a predicate": document(rule("<Maybe/>")),
    "line 8: <SimpleRule> needs one predicate": document(rule(ABOVE * 2)),
    "lacks the attribute score": document("<SimpleRule><True/></SimpleRule>"),
    "n=3, but 2 items": document(rule(among("p q", 'n="3"')), TEXT),
    "quote that is not closed": document(rule(among('p "q')), TEXT),
    "confidence must be from 0 to 1": document(rule(more='confidence="80"')),
    "at least nbCorrect": document(rule(more='recordCount="1" nbCorrect="2"')),
    "a weight of -1": document(rule(more='weight="-1"'), criterion="weightedSum"),
    "rescaleFactor": document(more='<Targets><Target rescaleFactor="2"/></Targets>'),
    "line 6: <Discretize>": derived('<Discretize field="x"/>'),
    'line 6: function="ln"': derived('<Apply function="ln"><FieldRef field="x"/></Apply>'),
    "converts to integer": derived('<FieldRef field="x"/>', "integer"),
    "in a cycle": derived('<FieldRef field="d"/>'),
    "nested more than 100 deep": document(nested(2000)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_line_and_the_construct(message, imported):
    with pytest.raises(DataError, match=rf"model\.pmml: .*{message}"):
        imported(REFUSED[message])
