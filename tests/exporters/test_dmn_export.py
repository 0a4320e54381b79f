"""Rulesets go out as DMN, and come back deciding as before."""

from random import Random
from xml.etree import ElementTree

import pytest

import ruleforge
from ruleforge.language.printer import print_file
from ruleforge.language.types import ListType
from tests.generate import Generator
from tests.importers.dmn_models import imported
from tests.support import ROOT

# FEEL lacks these, for all or for some of their arguments.
REFUSED = ("trim", "number", "text", "time", "add_months", "years_between", "split")
POINTS = """\
inputs {
  age (missing -1): number
  country: text
}

# Points, with their reasons.
decide points (max 100) by sum {
  # Up to 24.
  rule young: if age < 25 then 10 with reason = "young"
  rule abroad: if country != "DE" and age * age > age then age * 2 with reason = "<abroad>"
  otherwise: 1
}

decide risk: "low" | "high" by first {
  rule many (confidence 0.9, covers 12, errors 1):
    if points > 10 and "young" in points.reason
    then "high"

  otherwise: "low"
}
"""


class ForDmn(Generator):
    FUNCTIONS = tuple(name for name in Generator.FUNCTIONS if name not in REFUSED)


def through_dmn(rules):
    return imported(ruleforge.export(rules, "dmn"))


def outputs(rules, record, name):
    """Return a decision's value and extras, or None if the record is refused."""
    try:
        outcome = rules.decide(record, name)
    except (ruleforge.InputError, ruleforge.ConflictError):
        return None
    return outcome.value, {key: value for key, value in outcome.extras.items() if value is not None}


def test_generated_rulesets_come_back_and_decide_alike():
    compared = 0
    for seed in range(25):
        generator = ForDmn(Random(seed))
        rules = ruleforge.loads(print_file(generator.file))
        if any(isinstance(rules._program.types[n], ListType) for n in rules._program.missing_marks):
            continue  # A missing mark on the items of a list is refused.
        back = through_dmn(rules)
        for record in (generator.record() for _ in range(15)):
            for name in rules.decisions:
                wanted, found = (outputs(each, record, name) for each in (rules, back))
                # A long number is refused where FEEL needs arithmetic and the rules did not.
                if wanted and (found or "123456789012345" not in str(record).replace(".", "")):
                    assert found == wanted, (seed, name, record)
                    compared += 1
    assert compared > 300


def test_names_comments_marks_and_figures_come_back():
    assert str(through_dmn(ruleforge.loads(POINTS))).endswith(POINTS)


def test_an_edit_in_a_modeller_is_kept():
    text = ruleforge.export(ruleforge.loads(POINTS), "dmn")
    edited = text.replace("&lt; 25", "&lt; 30").replace("else sum(", "else 1 + sum(")
    assert imported(edited).decide({"age": 28}, "points").value == 11


@pytest.mark.parametrize("name", ["checkout", "curb65", "loan", "penguins"])
def test_the_examples_pass_their_tests_afterwards(name):
    rules = ruleforge.load(ROOT / "rulesets" / f"{name}.rules")
    _, *tests = str(rules).partition('\ntest "')
    back = ruleforge.loads(str(through_dmn(rules)) + "".join(tests))
    assert set(back.decisions) == set(rules.decisions)
    assert ruleforge.test(back).passed


def test_the_table_is_one_that_a_person_would_draw():
    root = ElementTree.fromstring(ruleforge.export(ruleforge.loads(POINTS), "dmn").encode())
    age = "(if age in (-1) then null else age)"
    rules = root.find("{*}decision[@name='points_matched']/{*}decisionTable").findall("{*}rule")
    assert [[text.text for text in rule.findall("*/{*}text")] for rule in rules] == [
        ["< 25", "-", "-", "true"],
        ["-", 'not("DE", null)', f"{age} * {age} > {age}", "true"],
        ["-", "-", "-", "false"],
    ]
    ids = [element.get("id") for element in root.iter() if element.get("id")]
    references = {e.get("href", e.get("dmnElementRef", "")).lstrip("#") for e in root.iter()}
    assert len(set(ids)) == len(ids)
    assert references - {""} <= set(ids)


def test_a_refusal_names_the_place_and_the_construct():
    with pytest.raises(ruleforge.ExportError, match=r":1:12: DMN cannot express trim"):
        ruleforge.export(ruleforge.loads("decide d = trim(x)"), "dmn")
