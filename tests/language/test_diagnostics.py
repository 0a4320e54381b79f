import pickle
from random import Random

import pandas as pd
import pytest
from hypothesis import given

import ruleforge
from ruleforge.language.printer import print_file
from tests.generate import Generator, seeds

INPUTS = 'inputs { income: number  purpose: "car" | "home"  born: date }\n'


def faults(text, **options):
    with pytest.raises(ruleforge.RulesError) as caught:
        ruleforge.loads(text, **options)
    return caught.value.diagnostics


def with_rule(body):
    return f"{INPUTS}decide d by first {{\n  rule r: {body}\n}}"


@pytest.mark.parametrize(
    ("body", "underlined", "says"),
    [
        ("if incme > 1 then 1", "incme", "did you mean income?"),
        ("if income > 1 && income < 5 then 1", "&&", "write `and`"),
        ("if income > 1 || income < 5 then 1", "||", "write `or`"),
        ('if income > 1 "yes"', '"yes"', "put `then` before the result"),
        ("if purpose = car then 1", "car", '"car"'),
        ("if income > 1 then approve", "approve", '"approve"'),
        ("if purpose = “car” then 1", "“", "curly quotes"),
        ("if purpose = 'car' then 1", "'", "double quotes"),
        ("if income > 3,000 then 1", ",", "no separators"),
        ("if income = missing then 1", "missing", "`is missing`"),
        ("if income > 1 then 1 else 2", "else", "otherwise"),
        ("if flor(income) > 1 then 1", "flor", "did you mean floor?"),
    ],
)
def test_a_slip_is_underlined_and_gets_a_hint(body, underlined, says):
    text = with_rule(body)
    (found,) = faults(text)
    assert found.line == 3
    assert text.splitlines()[2][found.column - 1 :].startswith(underlined)
    assert says in found.hint


def test_a_diagnostic_shows_the_file_line_and_source(tmp_path):
    path = tmp_path / "loan.rules"
    path.write_text(with_rule("if incme > 1 then 1"))
    with pytest.raises(ruleforge.RulesError) as caught:
        ruleforge.load(path)
    head, *rest = str(caught.value).splitlines()
    assert head.startswith(f"{path}:3:14: error: ")
    assert rest == [
        "  3 |   rule r: if incme > 1 then 1",
        "    |              ^^^^^",
        "  hint: did you mean income?",
    ]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_name_and_type_errors_come_together():
    found = faults(
        INPUTS + 'let a = incom + 1\nlet b = income > "x"\nlet c = year(income)\n'
        "decide d by first { rule r: if born > 3 then nothing }"
    )
    assert [(fault.line, fault.code) for fault in found] == [
        (2, "unknown-name"),
        (3, "type"),
        (4, "type"),
        (5, "type"),
        (5, "unknown-name"),
    ]


@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("abs(", ")"), ("-(", ")")])
def test_nesting(before, after):
    def nested(depth):
        return with_rule(f"if {before * depth}income{after * depth} > 0 then 1")

    rules = ruleforge.loads(nested(50 if before == "-(" else 100))
    assert rules.decide({"income": 2}).value == 1
    assert rules.apply(pd.DataFrame({"income": [2]}))["d"].tolist() == [1]
    for depth in (101, 50_000):
        (found,) = faults(nested(depth))
        assert (found.code, "100" in found.message) == ("too-deep", True)


@pytest.mark.parametrize(
    "condition",
    [
        " and ".join(["income > 0"] * 3000),
        " or ".join(["income < 0"] * 3000) + " or income = 2",
        " + ".join(["income"] * 3000) + " = 6000",
        f"income in [{', '.join(map(str, range(3000)))}]",
    ],
    ids=["and", "or", "plus", "list"],
)
def test_a_flat_run_is_not_nesting(condition):
    rules = ruleforge.loads(with_rule(f"if {condition} then 1"))
    assert rules.decide({"income": 2}).value == 1
    assert rules.apply(pd.DataFrame({"income": [2]}))["d"].tolist() == [1]


def test_the_size_limit_is_named_and_can_be_raised():
    text = with_rule("if income > 1 then 1") + " " * 21 * 2**20
    (found,) = faults(text)
    assert "limit is 20 MB" in found.message
    assert ruleforge.loads(text, max_bytes=30 * 2**20).decisions == ("d",)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_byte_order_mark_and_line_ends(tmp_path, line_end):
    text, path = "# note\n" + with_rule("if income > 1 then 1"), tmp_path / "a.rules"
    path.write_bytes(text.replace("\n", line_end).encode("utf-8-sig"))
    assert ruleforge.load(path) == ruleforge.loads(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    path = tmp_path / "a.rules"
    path.write_bytes(with_rule('if purpose = "café" then 1').encode(encoding))
    with pytest.raises(ruleforge.RulesError, match="not UTF-8"):
        ruleforge.load(path)


@given(seeds)
def test_a_damaged_file_loads_or_is_diagnosed_within_its_text(seed):
    random = Random(seed)
    words = print_file(Generator(random).file).split(" ")
    words[random.randrange(len(words))] = random.choice(["", random.choice(words)])
    text = " ".join(words)
    try:
        lines = [1] * len(ruleforge.loads(text).decisions)
    except ruleforge.RulesError as error:
        lines = [found.line for found in error.diagnostics]
    assert lines
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)
