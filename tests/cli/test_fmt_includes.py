"""`fmt` on files that include others, and on those that are included."""

from pathlib import Path

import pytest

import ruleforge

MAIN = 'INCLUDE   "lib/tax.rules" # Shared.\ninputs{net:number}\ndecide total=net+vat(net)+fee'
FORMATTED = """\
include "lib/tax.rules"  # Shared.

inputs {
  net: number
}

decide total = net + vat(net) + fee
"""
SHARED = "inputs{rate:number} function vat(n)=n*rate let fee=net/100"


@pytest.fixture(autouse=True)
def shop(cli):
    Path("shop/lib").mkdir(parents=True)
    Path("shop/main.rules").write_text(MAIN)
    Path("shop/lib/tax.rules").write_text(SHARED)


def test_each_file_keeps_its_own_text(cli):
    assert cli("fmt shop/main.rules -o -").out == FORMATTED
    assert cli("fmt shop/main.rules").status == 0
    assert Path("shop/main.rules").read_text() == FORMATTED
    assert Path("shop/lib/tax.rules").read_text() == SHARED
    printed = cli("fmt shop/lib/tax.rules -o -").out
    assert [cli(f"fmt {flag} shop").status for flag in ("--check", "", "--check")] == [1, 0, 0]
    assert Path("shop/lib/tax.rules").read_text() == printed
    assert printed.endswith("function vat(n) = n * rate\n\nlet fee = net / 100\n")


def test_a_shared_decision_is_checked_with_the_file_that_includes_it(cli):
    Path("shop/lib/tax.rules").write_text(SHARED.replace("let", "decide"))
    assert "unknown name net" in cli("fmt shop/lib/tax.rules").err
    assert cli("fmt shop").status == 0
    assert Path("shop/lib/tax.rules").read_text().endswith("decide fee = net / 100\n")


def test_the_output_never_replaces_an_included_file(cli):
    assert cli("fmt shop/main.rules -o shop/lib/tax.rules --force").status == 2
    assert Path("shop/lib/tax.rules").read_text() == SHARED
    assert "start from its own folder" in cli("fmt shop/main.rules -o moved.rules").err
    assert cli("fmt shop/main.rules -o whole.json").err == ""
    assert ruleforge.load("whole.json").decide({"net": 100, "rate": 0.2}).value == 121


def test_saving_over_the_first_file_keeps_its_includes():
    rules = ruleforge.format(ruleforge.load("shop/main.rules"))
    rules.save("shop/main.rules")
    rules.save("whole.rules")
    assert Path("shop/main.rules").read_text() == FORMATTED
    assert ruleforge.load("shop/main.rules") == ruleforge.load("whole.rules") == rules
