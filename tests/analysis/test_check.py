import json
from pathlib import Path

import pytest

import ruleforge

REQUIRED = "inputs { x (required): number }"


def found(body, head="", strategy="first", **options):
    rules = ruleforge.loads(f"{head}\ndecide d by {strategy} {{ {body} }}")
    return ruleforge.check(rules, **options)


def said(*arguments, **options):
    return [f"{fault.code}: {fault.message}" for fault in found(*arguments, **options)]


@pytest.mark.parametrize(
    ("head", "condition"),
    [
        ("", "x > 5 and x < 3"),
        ("", "1 < x < 1.0000000000000002"),
        ("", 'date("2024-02-28") < day < date("2024-02-29")'),
        ("", 'day > date("9999-12-31")'),
        (REQUIRED, "x is missing"),
        ("inputs { k (closed): 1 | 2 }", "k not in [1, 2]"),
        ("", "abs(x) < 0"),
        ("", "x >= 10 and x * 2 + 1 < 21"),
        ("", "x is missing and x + y > 0"),
        ("", "2 < floor(x) < 3"),
        ("decide up by first { rule a: if x > 1 then 0.1  otherwise: 0.3 }", "up * 3 = 0.6"),
        ("let low = 2 + 3", "x < low and x > 5"),
        ("let ratio = a / b", "ratio > 1 and a / b < 1"),
        ("inputs { a: number  b: number }", "a < b and b <= a"),
        ("decide up by sum { rule a: if x > 1 then 2  rule b: if x > 2 then 2 }", "up = 3"),
    ],
)
def test_a_contradiction(head, condition):
    assert said(f"rule r: if {condition} then 1  otherwise: 0", head) == [
        "contradiction: r can never be true"
    ]


def test_a_rule_that_only_several_hide_together():
    body = "rule a: if x < 5 then 1  rule b: if x >= 5 then 2  rule c: if {} then 3  otherwise: 0"
    (fault,) = found(body.format("0 < x < 9"))
    assert (fault.code, fault.severity, fault.message) == (
        "unreachable",
        "warning",
        "c can never decide",
    )
    assert {*fault.hint.split()} >= {"a", "b"}
    assert said(body.format("y > 1")) == []  # It decides where x is missing.


def test_bands_that_each_state_both_ends_are_clean():
    body = "rule a: if x < 5 then 1  rule b: if 5 <= x < 9 then 2  rule c: if x >= 9 then 3"
    assert said(body, REQUIRED) == []


def test_a_gap_between_values_is_shown_before_one_of_missing_values():
    (between,) = found("rule a: if x < 5 then 1  rule b: if x > 5 then 2")
    (missing,) = found("rule a: if x < 5 then 1  rule b: if x >= 5 then 2")
    assert (between.code, between.example, missing.example) == ("gap", {"x": 5}, {})
    assert "required" in missing.hint


def test_a_conflict_on_computed_values_has_a_real_example():
    body = "rule a: if ratio > 0.4 then 1  rule b: if ratio < 0.41 then 2  otherwise: 0"
    (fault,) = found(body, "let ratio = debt / income", "unique")
    assert 0.4 < fault.example["debt"] / fault.example["income"] < 0.41


def test_what_is_beyond_the_search_is_a_note():
    (note,) = found("rule a: if x * x < 0 then 1  otherwise: 0")
    assert (note.code, note.severity) == ("undecided", "note")
    assert "computed values" in note.message


def test_past_the_budget_it_says_what_it_skipped():
    (note,) = found("rule a: if x > 5 and x < 3 then 1", budget=0)
    assert "d has a gap, contradictions (a)" in note.message
    with pytest.raises(ruleforge.UsageError, match="budget"):
        found("otherwise: 1", budget=-1)


def test_a_long_chain_of_lets_is_no_crash():
    lets = [f"let a{n + 1} = (a{n} or x > {n}) and y > {n}" for n in range(1500)]
    faults = found("rule r: if a1500 then 1  otherwise: 0", "\n".join(["let a0 = z > 1", *lets]))
    assert {fault.code for fault in faults} <= {"undecided"}


def test_of_two_alike_only_one_is_named():
    assert said("rule a: if x > 1 and x > 1 then 1  rule b: if x > 1 then 1  otherwise: 0") == [
        "redundant: `x > 1` changes nothing in a",
        "unreachable: b can never decide",
    ]


def test_unused_lets_and_misspelt_values():
    head = 'inputs { k: "crypto" | "car" }  let a = k = "car"  let b = not a'
    faults = found('rule r: if k = "crytpo" then 1  otherwise: 0', head)
    assert [fault.code for fault in faults] == ["unused", "unused", "unknown-value"]
    assert faults[-1].hint == 'did you mean "crypto"?'


def test_warnings_fail_only_when_strict_and_notes_never(cli):
    Path("gap.rules").write_text('decide d by first { rule a: if day < date("2024-03-01") then 1 }')
    Path("note.rules").write_text("decide d by first { rule a: if x * x < 0 then 1 otherwise: 0 }")
    assert [cli(f"check gap.rules{flag}").status for flag in ("", " --strict")] == [0, 1]
    assert 'example: {"day": "2024-03-01"}' in cli("check gap.rules").out
    assert json.loads(cli("check gap.rules --json").out)[0]["example"] == {"day": "2024-03-01"}
    note = cli("check note.rules --strict")
    assert (note.status, note.out.splitlines()[-1]) == (
        0,
        "Checked 1 file: 0 errors, 0 warnings, 1 note.",
    )


def test_a_redundant_test_in_a_let():
    body = "rule r: if not a then 1  otherwise: 0"
    assert said(body, "let a = x >= 18 and x > 10") == ["redundant: `x > 10` changes nothing in a"]
    assert said(body, "let a = x >= 18 and x is not missing") == []


def test_a_very_long_list():
    values = ", ".join(map(str, range(30_000)))
    body = f"rule a: if x in [{values}] then 1  rule b: if x = 29999 then 2  otherwise: 0"
    assert said(body, budget=60) == ["unreachable: b can never decide"]
