"""Texts in the middle of being typed, without the server around them."""

import sys
from random import Random
from threading import Event

import pytest

import ruleforge
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Source
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.types import Type
from ruleforge.live.snapshot import Snapshot
from ruleforge.lsp.completion import complete
from tests.support import ROOT

TEXT = """\
inputs {
  age: number
  applicant.city: "Oslo" | "Rome"
  pet: text
  INPUT
}
let home = applicant.city
TOP
decide risk: "high" | "low" by first {
  rule a: if age > 60 and pet = "cat" then "high" with note = 1
  RULE
  rule z: if age > 70 and home = "Olso" then "low"
  otherwise: "low"
}
END
"""
NAMES = ["age", "applicant.city", "pet", "home"]
VALUE = [*NAMES, *FUNCTIONS, "timestamp", "false", "missing", "true"]


def typed(place, text):
    filled = TEXT.replace(place, text)
    for other in ("INPUT", "TOP", "RULE", "END"):
        filled = filled.replace(other, "")
    return filled


@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        ("RULE", "rule b: if ^", [*VALUE[:-2], "if", "missing", "not", "true"]),
        ("RULE", "rule b: if age > 1 + applicant.^", VALUE),
        ("RULE", "rule b: if age ^", ["and", "in", "is", "not", "or", "then"]),
        ("RULE", "rule b: if age is ^", ["missing", "not"]),
        ("RULE", "rule b: if applicant.city = ^", ['"Oslo"', '"Rome"', *VALUE]),
        ("RULE", 'rule b: if home != "^" then "low"', ['"Oslo"', '"Rome"']),
        ("RULE", 'rule b: if home not in ["Oslo", "R^', ['"Oslo"', '"Rome"']),
        ("RULE", 'rule b: if pet = "d^" then "low"', ['"cat"']),
        ("RULE", 'rule b: if age && pet = "^', ['"cat"']),
        ("RULE", 'rule b: if age > 1 then "^', ['"high"', '"low"']),
        ("RULE", 'rule b: if age > 1 then "low" with ^', ["note"]),
        ("RULE", "rule ^", []),
        ("RULE", "# if ^", []),
        ("RULE", "rule b: if age > 1^", []),
        ("RULE", "group g (weight 2, ^", ["priority", "confidence", "locked"]),
        ("RULE", "group g by ^", ["first", "best", "vote"]),
        ("RULE", "ru^", ["and", "group", "in", "is", "not", "or", "otherwise", "rule"]),
        ("INPUT", "born: ^", [*Type, "false", "true"]),
        ("INPUT", "born (^", ["required", "closed", "missing", "unit"]),
        ("INPUT", "born (missing 0, closed, ^", ["required", "missing", "unit"]),
        ("TOP", "decide d by ^", [*STRATEGIES]),
        ("END", "^", ["decide", "function", "include", "inputs", "let", "test"]),
        ("END", 'test "t" { given ^', NAMES[:3]),
        ("END", 'test "t" { given applicant.city = "^', ['"Oslo"', '"Rome"']),
        ("END", 'test "t" { given age = 1\n expect ^ }', ["risk", "risk.note", "home"]),
        ("END", 'test "t" { expect risk = "low" by ^ }', ["a", "z", "otherwise"]),
    ],
)
def test_completion_offers_what_fits(place, text, expected):
    before, after = typed(place, text).split("^")
    _, offers = complete(Snapshot(Source(before + after)), len(before), lambda _: ())
    assert [offer.text for offer in offers] == expected


def test_without_an_inputs_block_the_names_in_use_are_offered():
    text = "decide d by first { rule a: if age > 1 then 1  rule b: if ag"
    _, offers = complete(Snapshot(Source(text + " then 2 }")), len(text), lambda _: ())
    assert [offer.text for offer in offers][:2] == ["age", "abs"]


def test_the_texts_in_the_data_are_offered_before_a_first_rule_is_finished():
    text = 'decide d by first {\n  rule a: if town = "'
    _, offers = complete(Snapshot(Source(text + '"\n}')), len(text), {"town": ["Oslo"]}.get)
    assert [offer.text for offer in offers] == ['"Oslo"']


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("RULE", 'rule b (priority 1): if age in [1, 2] and `pet` = "a" then "low" with n = 1'),
        ("RULE", 'group g by first { rule b: if age < 1 then "low" }'),
        ("INPUT", 'rule (closed): "a" | "b"'),
        ("TOP", 'let old = age > 1 and contains(pet, "a")'),
        ("TOP", 'decide d: "a" | "b" by first { otherwise: "a" }'),
        ("END", 'test "t" { given age = 1 expect risk = "low" by z }'),
    ],
)
def test_at_each_key_press_the_rest_of_the_file_keeps_its_faults(place, line):
    own = TEXT[: TEXT.index(place)].count("\n") + 1
    for length in range(len(line)):
        snapshot = Snapshot(Source(typed(place, line[:length])))
        others = [(f.line, f.code) for f in snapshot.faults if f.code != "syntax" and f.line != own]
        assert others == [(12, "unknown-value")], line[:length]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("age: number", "age:", [(2, "expected a value after this")]),
        ("let home = applicant.city", "let home =", [(7, "expected a value after this")]),
        ('then "high" with note = 1', "", [(10, "expected an operator or `then` after this")]),
        ("pet: text\n  \n}", "pet: text\n\n", [(4, "expected `}` after this")]),
        ('"low"\n}', '"low"  # No brace.', [(13, "expected `}` after this")]),
        ("> ", "=> ", [(10, "expected a value, but found `>`"), (12, "expected a value, but f")]),
        ("by first", "by", [(9, "expected a name, but found `{`")]),
    ],
)
def test_a_syntax_error_is_told_once_and_where_it_is(old, new, expected):
    snapshot = Snapshot(Source(typed("END", "").replace(old, new)))
    errors = [fault for fault in snapshot.faults if fault.code != "unknown-value"]
    assert [fault.line for fault in errors] == [line for line, _ in expected]
    assert all(f.message.startswith(start) for f, (_, start) in zip(errors, expected, strict=True))


@pytest.mark.parametrize("path", ["rulesets/loan.rules", "tests/samples/v1/cart.rules"])
def test_any_damage_leaves_a_draft_that_agrees_with_loading(path):
    random, text = Random(0), (ROOT / path).read_text()
    for _ in range(60):
        at = random.randrange(len(text))
        before = text[:at] + random.choice(["", "{", "}", '"', "`", "rule ", "let ", "(", "\n"])
        damaged = before + text[at + random.choice([0, 1, 20, 5000]) :]
        snapshot = Snapshot(Source(damaged))
        assert complete(snapshot, len(before), lambda _: ())[0].start <= len(before)
        if snapshot.is_sound:
            load_program(Source(damaged), needs_decision=False)
        else:
            assert any(fault.severity == "error" for fault in snapshot.faults)
            with pytest.raises(ruleforge.RulesError):
                ruleforge.loads(damaged)


@pytest.mark.parametrize(
    "text",
    [
        "inputs { age: numbr }  decide d by first { rule a: if age > 1 then 1  otherwise: 0 }",
        "decide d by first { rule a: if a < b then 1  rule b: if b < a then 2  otherwise: 0 }",
    ],
)
def test_an_error_is_not_hidden_by_leaving_out_what_has_it(text):
    with pytest.raises(ruleforge.RulesError) as raised:
        ruleforge.loads(text)
    assert [f for f in Snapshot(Source(text)).faults if f.severity == "error"] == [
        *raised.value.diagnostics
    ]


def test_reasoning_stops_when_told_to():
    snapshot, stop = Snapshot(Source("decide d by first { rule r: if x then 1 }")), Event()
    assert [fault.code for fault in snapshot.reason(stop)] == ["gap"]
    stop.set()
    assert [fault.code for fault in snapshot.reason(stop)] == ["undecided"]


def test_without_pygls_the_command_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "lsprotocol", None)
    result = cli("lsp --stdio")
    assert (result.status, result.out) == (1, "")
    assert result.err == "error: lsp needs pygls: pip install pygls\n"
