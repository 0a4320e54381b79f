import codecs
import json
import re
import runpy
from datetime import date, timedelta
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import ruleforge
from ruleforge.language import tree
from tests.analysis.small_worlds import RANKING, World, outcome
from tests.generate import seeds
from tests.support import SHARED, accuracy, needs_shared, noisy

ALL = {"thresholds": True, "prune": True, "extend": True}


def grid(label, rows=1500):
    """Whole numbers from 0 to 99 in x, y and z, labelled by a function of the frame."""
    frame = pd.DataFrame(np.random.default_rng(0).integers(100, size=(rows, 3)), columns=[*"xyz"])
    labels = label(frame)
    return frame.assign(d=np.where(labels, "yes", "no") if labels.dtype == bool else labels)


def tuned(text, frame, **options):
    """The text, without the measurements."""
    result = str(ruleforge.tune(ruleforge.loads(text), frame, **options).rules)
    result = re.sub(r"(, )?(confidence|covers|errors) [\d.]+", "", result)
    return result.replace(" ()", "")


def comments(rules):
    return [comment.text for comment in rules._program.file.comments]


@needs_shared
@pytest.mark.parametrize(("shift", "deleted"), [(10, (6, 7)), (-10, (0, 3))])
def test_the_planted_rules_are_brought_back(shift, deleted):
    planted = runpy.run_path(str(SHARED / "data" / "make_planted.py"))
    lines = [
        f"  # Number {number}.\n  rule r{number}{' (locked)' * (number == 2)}: if "
        + re.sub(r"(?<= )\d+", lambda m: str(int(m[0]) + shift), rule).replace("'", '"')
        + ' then "yes"  # after'
        for number, rule in enumerate(planted["RULES"])
        if number not in deleted
    ]
    rules = ruleforge.loads("\n".join(["decide class by first {", *lines, 'otherwise: "no" }']))
    rows, fresh = planted["make_planted"](10_000, 0), planted["make_planted"](50_000, 1)
    result = ruleforge.tune(rules, rows, thresholds=True, extend=True).rules
    assert accuracy(rules, fresh) < 0.85 < 0.945 <= accuracy(result, fresh)
    assert comments(result) == comments(rules)
    assert next(line for line in lines if "locked" in line) + "\n" in str(result)


def test_by_default_only_the_measurements_change():
    text = """decide d by first {
      rule a (covers 1, priority 1,): if x>49 then "yes"   # odd layout
      rule b (locked, covers 1): if y < 10 then "no"
      rule c: if x > 200 then "no"
      otherwise: "no" }"""
    frame = pd.DataFrame(
        {"x": [50, 60, 70, 1, 1], "y": [0, 0, 0, 0, 50], "d": ["yes", "yes", *["no"] * 3]}
    )
    assert str(ruleforge.tune(ruleforge.loads(text), frame).rules) == (
        text.replace("covers 1, priority 1", "covers 3, priority 1, confidence 0.6, errors 1")
        .replace("rule c", "rule c (covers 0, errors 0)")
        .replace("otherwise", "otherwise (confidence 0.667, covers 1, errors 0)")
    )


@pytest.mark.parametrize("method", ["ripper", "tree"])
def test_a_fresh_learned_file_is_already_measured(method):
    rules = ruleforge.learn(noisy(), method=method)
    assert ruleforge.tune(rules, noisy()).rules == rules


@pytest.mark.parametrize(
    ("lets", "condition", "old", "new"),
    [
        ("", "x > 70", "70", "39"),
        ("", "(10) <= x", "10", "40"),
        ("", "not (x < 10 or y > 200)", "10", "40"),
        ("", "10 < x < 200", "10", "39"),
        ("let cut = 70", "x >= cut", "70", "40"),
        ("let high = x * 2 >= 20", "high", "20", "80"),
    ],
)
def test_a_threshold_moves_wherever_it_is_written(lets, condition, old, new):
    text = f'{lets}\ndecide d by first {{ rule a: if {condition} then "yes"  otherwise: "no" }}'
    assert tuned(text, grid(lambda f: f.x >= 40), thresholds=True) == text.replace(old, new, 1)


def test_a_date_moves():
    frame = grid(lambda f: f.x > 30)
    frame["day"] = [date(2024, 1, 1) + timedelta(days) for days in frame.x]
    text = 'decide d by first { rule a: if day > date("2024-03-15") then "yes" otherwise: "no" }'
    assert tuned(text, frame, thresholds=True) == text.replace("03-15", "01-31")


def test_the_ends_of_two_bands_move_together():
    text = 'decide d by unique { rule a: if x < 70 then "no"  rule b: if x >= 70 then "yes" }'
    assert tuned(text, grid(lambda f: f.x >= 40), thresholds=True) == text.replace("70", "40")


@pytest.mark.parametrize(
    "other",
    ['rule l (locked): if high and y > 200 then "no" }', "} decide e by first { otherwise: high }"],
)
def test_a_let_that_something_else_relies_on_stays(other):
    text = f'let high = x > 70  decide d by first {{ rule a: if high then "yes"  {other}'
    assert tuned(text, grid(lambda f: f.x >= 40), thresholds=True) == text


def test_no_edit_overrules_a_locked_rule():
    text = """decide d by first {
      rule a: if x > 90 then "yes"
      rule law (locked): if x <= 50 then "no"
      otherwise: "no" }"""
    frame = grid(lambda f: f.x >= 20)
    result = ruleforge.loads(tuned(text, frame, **ALL)).apply(frame)
    assert ((result["d"] == "yes") == (frame.x > 50)).all()


def test_an_edit_that_would_fail_a_test_is_turned_down():
    text = """decide d by first {
      rule idle: if z > 200 then "no"
      rule a: if x > 70 and y > 70 then "yes"
      otherwise: "no" }
    test "kept" { given x = 50, y = 99 expect d = "no" }
    test "named" { given z = 300 expect d = "no" by idle }"""
    frame = grid(lambda f: (f.x > 39) & (f.y > 39))
    result = ruleforge.tune(ruleforge.loads(text), frame, thresholds=True, prune=True)
    assert ruleforge.test(result.rules).passed
    assert "x > 70 and y > 39" in str(result.rules)
    assert 'Did not move x from 70 to 39: the test "kept" would fail.' in str(result)


def test_pruning_keeps_the_comments_of_what_it_drops():
    text = """decide d by first {
  # about idle
  rule idle: if x > 200  # inside
    then "no"  # after
  rule a:
    if z >= 0  # first
      and 39 < x < 500  # second
      and y > 20  # third
    then "yes"
  rule never: if y > 200 then "yes"
  otherwise: "no" }"""
    assert (
        tuned(text, grid(lambda f: f.x > 39), prune=True)
        == """decide d by first {
  # about idle
  # inside
  # after

  rule a:
    if # first
      x > 39  # second
        # third
    then "yes"
  otherwise: "no" }"""
    )


def test_a_new_rule_uses_a_let_and_goes_before_the_rule_that_it_corrects():
    text = """inputs { x: number  y: number  z: number }
let ratio = y / z
decide d by first {
  rule top: if x > 90 then "top"  # stays first
  # leads into a
  rule a: if x > 30 then "yes"
  otherwise: "no" }"""
    frame = grid(
        lambda f: np.select([f.x > 90, (f.x > 30) & ~(f.y > 2 * f.z)], ["top", "yes"], "no")
    )
    added = '  rule learned1: if ratio > 2 then "no"\n'
    frame = frame[frame.z > 0].assign(leak=frame.d)
    assert tuned(text, frame, extend=True) == text.replace("  # leads", added + "  # leads")
    assert "ratio >" not in tuned(text, frame, extend=True, ignore="z")


@pytest.mark.parametrize("strategy", ["vote", "best", "unique", "specific"])
def test_other_strategies_are_extended_by_priority(strategy):
    text = f'decide d by {strategy} {{ rule a: if x > 49 then "yes"  otherwise: "no" }}'
    frame = grid(lambda f: ((f.x > 49) | (f.y > 79)) & (f.z > 19))
    assert accuracy(ruleforge.loads(tuned(text, frame, extend=True)), frame, "d") == 1


def test_costs_move_a_threshold():
    frame = grid(lambda f: f.x > f.y, 5000).drop(columns="y")
    text = 'decide d by first { rule a: if x > 50 then "yes"  otherwise: "no" }'
    moved = tuned(text, frame, thresholds=True, costs={"yes": {"no": 4}})
    assert 12 < float(re.search(r"x > (\S+)", moved)[1]) < 28


@pytest.mark.parametrize("seed", range(4))
def test_noise_earns_no_rule(seed):
    frame = noisy(seed=seed, noise=0.5)
    assert "rule" not in tuned('decide class by first { otherwise: "no" }', frame, extend=True)


@settings(max_examples=15)
@given(seeds)
def test_any_file_keeps_its_comments_and_locks_and_does_no_worse(seed):
    random = Random(seed)
    world = World(random, strategies=[*RANKING, "vote"])
    words = re.sub(r"(rule r1|group g2)(:| by)", r"\1 (locked)\2", world.text()).split(" ")
    gaps = [random.choice([" "] * 8 + ["\n", f" # c{n}\n"]) for n in range(len(words))]
    rules = ruleforge.loads("".join(map("".join, zip(words, gaps, strict=True))))
    records = [r for r in world.records() if isinstance(outcome(rules, r), ruleforge.Outcome)]
    if not records:
        return
    frame = pd.DataFrame(records * 4, dtype=object)
    frame["d"] = [1 if x is None else 2 if x < 2 else 3 for x in frame.x]
    if not any(f"then {label}" in world.text().rpartition("decide")[2] for label in frame.d):
        return  # Refused, as labels of some other decision.
    result = ruleforge.tune(rules, frame, **ALL)
    assert comments(result.rules) == comments(rules)
    members = [r._program.decisions["d"].members for r in (rules, result.rules)]
    before, after = ([m for m in side if m.has("locked")] for side in members)
    assert before == after
    names = [
        [m.name for m in side if isinstance(m, tree.Group) or m.name[0] == "r"] for side in members
    ]
    assert names[1] == [name for name in names[0] if name in names[1]]
    held_out = result.to_dict()["scores"].get("held_out")
    if held_out and "locked" not in str(rules):  # A locked rule's word counts, not the label.
        assert held_out["accuracy"]["new"] >= held_out["accuracy"]["old"]


def test_the_command_writes_only_when_told(cli):
    path = Path("penguins.rules")
    typed = codecs.BOM_UTF8 + path.read_text().replace("42.3", "50").replace("\n", "\r\n").encode()
    path.write_bytes(typed)
    command = "tune penguins.rules penguins.csv --thresholds"
    dry = cli(command)
    assert "+ if island" in dry.out
    assert "held out" in dry.out
    assert [cli(f"{command} {more}").status for more in ("-o penguins.rules", "--write -o x")] == [
        2,
        2,
    ]
    printed, as_json = cli(f"{command} -o -").out, json.loads(cli(f"{command} --json").out)
    assert ruleforge.loads(printed) == ruleforge.loads(as_json["text"])
    assert path.read_bytes() == typed
    assert cli(f"{command} --write").status == 0
    assert path.read_bytes() == codecs.BOM_UTF8 + as_json["text"].replace("\n", "\r\n").encode()
    assert cli("fmt --check penguins.rules").status == 0


def test_the_command_extends_with_columns_that_the_file_never_mentions(cli):
    grid(lambda f: (f.x > 79) | (f.y < 20)).rename(columns={"x": "X "}).to_csv(
        "rows.csv", index=False
    )
    Path("a.rules").write_text('decide d by first { rule a: if x > 79 then "yes" otherwise: "no" }')
    assert "if y <= 19" in cli("tune a.rules rows.csv --extend").out
    assert "Added" not in cli("tune a.rules rows.csv --extend --ignore y").out
    assert "no column w" in cli("tune a.rules rows.csv --extend --ignore w").err
    Path("rows.csv").write_text("x,d\n1,no\nmany,yes\n")
    assert "rows.csv: row 2 (line 3)" in cli("tune a.rules rows.csv --write").err


def test_whole_number_bands_and_a_factor_move():
    bands = 'decide d by unique { rule a: if x <= 69 then "no"  rule b: if x >= 70 then "yes" }'
    moved = bands.replace("69", "39").replace("70", "40")
    assert tuned(bands, grid(lambda f: f.x >= 40), thresholds=True) == moved
    factor = 'decide d by first { rule a: if x > 0.8 * y then "yes"  otherwise: "no" }'
    assert tuned(factor, grid(lambda f: 2 * f.x > f.y), thresholds=True) == factor.replace("8", "5")


def test_a_dropped_test_leaves_its_neighbours_apart():
    text = 'decide d by first { rule a: if(y >= 0) and x > 39 then "yes"  otherwise: "no" }'
    assert "if x > 39 then" in tuned(text, grid(lambda f: f.x > 39), prune=True)


@pytest.mark.parametrize(
    ("label", "words"), [("YES", 'the rules say "yes"'), ("1", "any of the labels")]
)
def test_labels_that_no_rule_gives_are_refused_and_not_pruned_for(label, words):
    frame = grid(lambda f: np.where(f.x > 39, label, "0"))
    with pytest.raises(ruleforge.DataError, match=words):
        tuned(
            'decide d by first { rule a: if x > 39 then "yes" otherwise: "no" }', frame, prune=True
        )


def test_the_notes_tell_what_the_edits_do_not():
    rules = ruleforge.loads("""let cut = 70
    decide d by first {
      rule law (locked): if y > cut * 9 then "no"
      # A guard.
      rule guard: if z > 200 then "no"
      rule a: if x > cut then "yes" with why = "high"
      otherwise: "no" }""")
    notes = "\n".join(
        ruleforge.tune(rules, grid(lambda f: (f.x > 70) | (f.y < 20)), **ALL).to_dict()["notes"]
    )
    for words in (
        "guard fired on no row",
        "comments of guard",
        "Did not tune cut",
        "Give learned1",
    ):
        assert words in notes


def test_confidences_that_vote_are_kept_if_new_ones_do_worse():
    text = """decide d by best {
      rule law (locked, confidence 0.6): if x < 20 then "no"
      rule b (confidence 0.5): if x < 80 then "yes"
      otherwise: "no" }"""
    result = ruleforge.tune(ruleforge.loads(text), grid(lambda f: f.x < 80))
    assert "rule b (confidence 0.5, covers" in str(result.rules)
    assert "otherwise (confidence 0.99" in str(result.rules)
    assert "overruled a locked rule" in str(result)


def test_a_bad_cell_is_named_even_in_a_column_that_no_rule_reads_yet(cli):
    Path("a.rules").write_text('inputs { x: number } decide d by first { otherwise: "no" }')
    Path("rows.csv").write_text("x,d\n1,no\n2 kg,yes\n")
    assert "row 2 (line 3): x must be a number" in cli("tune a.rules rows.csv --extend").err
    assert cli("tune a.rules rows.csv --extend --ignore x").status == 0
    with pytest.raises(ruleforge.InputError, match="row 0: x must be a number"):
        ruleforge.tune(ruleforge.load("a.rules"), [{"x": "2 kg", "d": "no"}], extend=True)
