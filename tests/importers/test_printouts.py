"""Holds the imported rules of C5.0 and JRip to those programs' own predictions."""

import io
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import ruleforge
from ruleforge import DataError, UsageError

SAMPLES = Path(__file__).parent / "imported"
ROWS = pd.read_csv(SAMPLES / "predictions.csv", keep_default_na=False, na_values=[""])
C50, BOOSTED, JRIP = ((SAMPLES / f"{n}.txt").read_text() for n in ("c50", "c50_boosted", "jrip"))
REPORT = """=== Run information ===

Scheme:       weka.classifiers.rules.JRip -F 3 -N 2.0 -O 2 -S 1
Relation:     rows
Instances:    20
Attributes:   3
              a = b
              c) and (d
              y=z
Test mode:    evaluate on training data

=== Classifier model (full training set) ===

JRIP rules:
===========

(a = b = p) and (q = r) and (c) and (d >= 1.5E3) => y=z=s => t (8.0/1.0)
 => y=z=no (12.0/0.0)

Number of Rules : 2

=== Confusion Matrix ===

  a  b  c   <-- classified as
 12  1  0 |  a = no
  0  7  0 |  b = s => t
  0  0  0 |  c = never
"""


@pytest.fixture
def imported(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "model.txt").write_bytes(text.encode(encoding))
        return ruleforge.import_model(tmp_path / "model.txt", **options)

    return load


def c50(*rules, default="no"):
    """Each rule is its tests, its class and its confidence."""
    texts = (
        f"Rule {number}: (9, lift 2.0)\n\t{tests}\n\t->  class {label}  [{confidence}]\n\n"
        for number, (tests, label, confidence) in enumerate(rules, 1)
    )
    return f"{''.join(texts)}Default class: {default}\n"


def one(tests):
    return c50((tests, "yes", 0.9))


def results(rules, *values):
    return [rules.decide({"x": value}).value for value in values]


def disagreements(rules, name):
    return list(ROWS.index[rules.apply(ROWS, "y")["y"] != ROWS[name]])


@pytest.mark.parametrize("name", ["jrip", "c50", "c50_costs", "c50_boosted"])
def test_held_out_rows_get_the_predictions_of_the_source(name):
    rules = ruleforge.import_model(SAMPLES / f"{name}.txt", target="y", exact=True)
    assert disagreements(rules, name) == []


def test_groups_differ_from_boosted_c50_only_in_close_votes_and_say_so(imported):
    rules = imported(BOOSTED, target="y")
    assert rules.decisions == ("y",)
    assert disagreements(rules, "c50_boosted") == [195, 196, 197, 198, 199]
    assert "Warning: each trial votes" in str(rules)
    assert "Warning" not in str(imported(BOOSTED, exact=True))


def test_figures_and_classes_are_kept(imported):
    assert 'decide outcome: "0" | ">50K (high)" | "a=b" by vote' in str(imported(C50))
    assert "rule r1 (confidence 0.486, covers 395, errors 203):" in str(imported(C50))
    assert 'otherwise (confidence 0.82, covers 367, errors 66): "0"' in str(imported(JRIP))


@pytest.mark.parametrize("text", [C50, JRIP], ids=["c50", "jrip"])
def test_the_way_of_saving_changes_nothing(text, imported):
    text = text.replace("doors", "portières")
    saved = [
        imported(text.replace("\n", "  \r\n"), "utf-8-sig"),
        imported(text.expandtabs(), "utf-16"),
        imported(text.replace("\n", "\r"), "cp1252"),
        imported("".join(f"## {line}\n" for line in text.splitlines())),
    ]
    assert saved == [imported(text)] * 4


@pytest.mark.parametrize(("text", "end"), [(C50, "Default class"), (JRIP, " => class=0")])
def test_a_printout_that_is_cut_short_is_refused(text, end, imported):
    for size in range(text.index("Rule" if text is C50 else "(doors"), text.index(end) + 12, 13):
        with pytest.raises(DataError):
            imported(text[:size])


def test_long_thresholds_keep_their_digits(imported):
    cut = 1234567890123456789
    jrip = f"(x <= {cut}) => y=yes (8.0/1.0)\n => y=no (12.0/0.0)\n"
    for text in (c50((f"x <= {cut}", "yes", "0.900")), jrip):
        rules = imported(text)
        assert [rules.decide({"x": x}).value for x in (cut, cut + 1)] == ["yes", "no"]


def test_c50_ties_go_to_the_default_and_then_by_the_order_of_classes(imported):
    rules = [("x > 0", "p", 0.6), ("x > 0", "q", 0.4), ("x > 0", "q", 0.2)]
    assert results(imported(c50(*rules, default="q")), 1, None) == ["q", "q"]
    assert results(imported(c50(*rules)), 1, None) == ["p", "no"]
    matrix = "\t 1 0 0  (a): class q\n\t 0 1 0  (b): class p\n"
    table = "Class Cases False False\nPos Neg\n----- ---\nq  15  1  0\np  6  3  1\n"
    for classes in (matrix, table):
        assert results(imported(c50(*rules) + classes), 1) == ["q"]


def test_c50_trials_that_were_discarded_have_no_vote(imported):
    trials = (c50(default=label) for label in ("p", "q", "q"))
    text = "".join(f"-----  Trial {n}:  -----\nRules:\n{trial}" for n, trial in enumerate(trials))
    assert results(imported(text), 0) == ["q"]
    assert "whether these are all of the trials" in str(imported(text))
    for note in ("reduced to 2 trials since last classifier is very inaccurate", "abandoned"):
        assert results(imported(f"{text}*** boosting {note}\n"), 0) == ["p"]


def test_c50_ranges_follow_the_levels(imported):
    levels = {"x": ["very-low", "low", "-1", "high"]}
    rules = imported(one("x in [low--1]"), levels=levels)
    assert results(rules, *levels["x"]) == ["no", "yes", "yes", "no"]
    assert 'x: "very-low" | "low" | "-1" | "high"' in str(rules)
    with pytest.raises(DataError, match="is not one range"):
        imported(one("x in [high-low]"), levels=levels)
    with pytest.raises(DataError, match='lack "top"'):
        imported(one("x = top"), levels=levels)
    with pytest.raises(UsageError, match="list of texts"):
        imported(one("x = top"), levels={"x": "top"})


def test_c50_dates_and_numbers_that_do_not_apply(imported):
    rules = imported(one("x <= 2026/01/31"))
    assert results(rules, date(2026, 1, 31), "2026-02-01") == ["yes", "no"]
    rules = imported(c50(("x = N/A", "p", 0.9), ("x > 7.5e-07", "q", 0.9)))
    assert results(rules, None, 1e-6, 0) == ["p", "q", "no"]
    assert "Warning: `x = N/A` became `is missing`" in str(rules)


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("", "class"),
        ("Class specified by attribute `the diagnosis'", "the diagnosis"),
        ("Call:\nC5.0.formula(formula = `my y` ~ ., data = d, rules = TRUE)", "my y"),
        ("Call:\nC5.0.default(x = credit[-17], y\n = credit$default, rules = TRUE)", "default"),
    ],
)
def test_c50_names_the_decision(head, name, imported):
    assert imported(f"{head}\n{one('x > 1')}").decisions == (name,)


def test_the_report_of_weka_settles_names_and_classes(imported):
    rules = imported(REPORT)
    assert 'decide `y=z`: "no" | "s => t" | "never" by first' in str(rules)
    assert 'if `a = b` = "p) and (q = r" and `c) and (d` >= 1500' in str(rules)
    assert "may test" not in str(rules)


def test_jrip_without_a_report_says_what_it_had_to_guess(imported):
    text = str(imported("(a = b = c) and (x = p) and (q) => y=<=1 (4/3)\n => y=>1 (2/0)"))
    assert 'if a = "b = c" and x = "p) and (q"' in text
    assert 'decide y: "<=1" | ">1"' in text
    for warning in ("may test a or `a = b`", "was read as one test", "at most half of its rows"):
        assert warning in text
    assert imported(" => y=z=no (2.0/0.0)", target="y=z").decide({}).value == "no"


def without(text, start, end):
    return text[: text.index(start)] + text[text.index(end) :]


REFUSED = {
    " is empty": " \n",
    " is no decision table, and neither PMML nor": "Dear all,\nthe rules follow.\n",
    "line 2: expected a test, but found: x >> 1": one("x >> 1"),
    "line 2: expected a test": one("x in {p, q,"),
    "line 2: .* --levels 'x=": one("x in [low-high]"),
    "line 2: x is a time": one("x <= 12:30:00"),
    "line 3: x is text here, but a number elsewhere": one("x > 1\nx = p"),
    "line 3: expected a test or `-> class": one("x > 1").replace("0.9", "1.9"),
    "expected `Rule 2: ": without(C50, "Rule 2:", "Rule 3:"),
    "C5.0 counts 15 rules, but 14 are listed": without(C50, "Rule 15:", "Default class"),
    "expected trial 1": without(BOOSTED, "-----  Trial 1", "-----  Trial 2"),
    "counts trial 7, but it is not listed": without(BOOSTED, "-----  Trial 7", "Evaluation"),
    "line 5: the text ends within": c50(("x > 1", "yes", 0.9), default="ye").strip(),
    "trials may be missing": BOOSTED[: BOOSTED.index("-----  Trial 7")],
    "more rules follow the default class": C50 + C50,
    "line 2: this is a tree": "C5.0 [Release 2.07 GPL Edition]\nDecision tree:\nx > 1: a (2)",
    "line 1: this is a cross-validation": "[ Fold 1 ]\n" + one("x > 1"),
    "line 1: this is the file that C5.0 keeps": 'id="See5/C5.0 2.07 GPL Edition"\nentries="1"',
    "line 4: expected a rule": JRIP.replace("5.37) =>", "5.37) ->"),
    "line 4: expected a test, but found: and < 267": JRIP.replace("<= 267", "< 267"),
    "JRip counts 11 rules, but 10 are listed": without(JRIP, "(doors", "(kind, or sort = p"),
    "more rules follow the default rule": JRIP + JRIP,
    "line 3: .* this is weka.classifiers.meta.Bagging": REPORT.replace(
        "rules.JRip", "meta.Bagging"
    ),
    "line 1: .* this is FilteredClassifier": "FilteredClassifier using weka.classifiers\n" + JRIP,
    "line 1: the target may be y or `y=z`": " => y=z=no (2.0/0.0)",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_line_and_the_cause(message, imported):
    with pytest.raises(DataError, match=rf"model\.txt.*{message}"):
        imported(REFUSED[message])


def test_the_command_writes_a_formatted_file(cli):
    result = cli("import -o out.rules --target y", str(SAMPLES / "c50_boosted.txt"))
    assert (result.status, result.out) == (0, "")
    assert result.err.startswith("warning: each trial votes")
    assert result.err.endswith("rules from C5.0, and wrote out.rules.\n")
    assert ruleforge.load("out.rules").decisions == ("y",)
    assert cli("fmt --check out.rules").status == 0


def test_the_command_reads_standard_input_and_levels(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(one("x in [a-b, c]").encode())))
    result = cli("import - --levels", 'x=a, "b, c",d')
    assert (result.status, result.err) == (0, "")
    assert 'if x in ["a", "b, c"]' in result.out


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("import none.txt", 1, "none.txt: No such file"),
        ("import penguins.csv --from jrip", 1, "without JRip's default rule"),
        ("import penguins.csv --from c50", 1, "without any rule of C5.0"),
        ("import penguins.csv --from pmml", 1, "line 1: this is not whole, well-formed XML"),
        ("import penguins.csv --from j48", 2, "import reads pmml, c50, jrip, "),
        ("import penguins.csv --levels x", 2, "--levels takes NAME=VALUE"),
        ("import penguins.csv -o penguins.csv", 2, "is an input too"),
    ],
)
def test_the_command_names_a_mistake(line, status, message, cli):
    result = cli(line)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
