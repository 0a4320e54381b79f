"""Edits, drafts and figures, without a browser."""

import json

import pandas as pd
import pytest

import ruleforge
from ruleforge.errors import UsageError
from ruleforge.evaluation.splits import hold_out
from ruleforge.exporters.registry import TARGETS
from ruleforge.workbench import views
from ruleforge.workbench.session import Session
from tests.support import houses
from tests.workbench.running import RULES, write_example


@pytest.fixture
def path(tmp_path):
    return write_example(tmp_path)


def opened(path, text=None):
    if text is not None:
        path.write_text(text)
    return Session(path.parent, path)


def finished(job):
    job.thread.join()
    assert job.error == ""


def test_the_figures_are_those_of_score_on_the_same_rows(path):
    frame = pd.read_csv(path.with_name("rows.csv"))
    held, figures = hold_out(frame["class"], 0.2, 0), views.state(opened(path))["figures"]
    for shown, rows in ((figures, ~held), (figures["held_out"], held)):
        score = ruleforge.score(ruleforge.load(path), frame[rows]).to_dict()
        texts = {figure["title"]: figure["text"] for figure in shown["figures"]}
        assert shown["rows"] == rows.sum()
        assert texts["Accuracy"] == f"{score['accuracy']:.1%}"


@pytest.mark.parametrize(
    ("target", "goal"), [("price", "quantity"), ("rooms", "quantity"), ("rooms", "accuracy")]
)
def test_the_rows_held_out_from_learning_stay_held_out(tmp_path, target, goal):
    frame = houses(200)
    frame.assign(rooms=frame["area"] // 60)[["area", target]].to_csv(
        tmp_path / "h.csv", index=False
    )
    session = Session(tmp_path, data="h.csv")
    session.learn(target=target, goal=goal)
    finished(session.learning)
    session.pick(0)
    session.save()
    learned = session.learning.items[0]
    figures = views.state(Session(tmp_path, "h.rules"))["figures"]
    assert figures["figures"][0]["text"] == learned.training.text
    assert figures["held_out"]["figures"][0]["text"] == learned.held_out.text
    assert figures["notes"] == []


def test_tuning_sees_no_held_out_row(path, monkeypatch):
    seen, tune = [], ruleforge.tune
    monkeypatch.setattr(ruleforge, "tune", lambda *a, **k: seen.append(a[1]) or tune(*a, **k))
    (session := opened(path)).recount()
    assert seen[0].index.equals(session.result("training").part.frame.index)
    assert "covers" in session.document.text


@pytest.mark.parametrize(
    "text",
    ["decide price (max 99) by sum { rule base: if true then 9 }", "decide price = 9 + 2 * area"],
)
def test_each_suggestion_for_a_quantity_stands_alone(tmp_path, text):
    houses(300)[["area", "plot", "lift", "price"]].to_csv(tmp_path / "h.csv", index=False)
    session = opened(tmp_path / "h.rules", f"# data: h.csv\n{text}\n")
    session.suggest(points=True, extend=True, prune=True, thresholds=True)
    finished(session.tuning)
    numbers = [*session.suggestions()]
    assert all(views.effect(session, [number])["parts"] for number in numbers)
    session.accept(numbers[::-1])
    assert session.result("held-out").score.figures()["r2"] > 0.7


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0, 1), (False, True)])
def test_the_cost_of_a_miss_decides_whether_a_wide_rule_stays(path, no, yes):
    frame = pd.DataFrame({"a": [0, 1] * 200, "class": [no] * 7 * 50 + [no, yes] * 25})
    frame.to_csv(path.with_name("rows.csv"), index=False)
    rules = f"rule wide: if a > 0 then {json.dumps(yes)} otherwise: {json.dumps(no)}"
    session = opened(path, f"# data: rows.csv\ndecide class by first {{ {rules} }}")
    for cost, actions in ((1, ["Drop"]), (50, [])):
        session.suggest(prune=True, miss_cost=cost)
        finished(session.tuning)
        assert [each.to_dict()["action"] for each in session.suggestions().values()] == actions


def test_new_rules_get_a_name_that_no_file_has(tmp_path):
    (tmp_path / "new.rules").touch()
    assert views.files(Session(tmp_path))["new"] == "new-2.rules"


def test_unsaved_work_outlives_the_process(path):
    opened(path).delete("class", "odd")
    session = opened(path)
    assert "odd" not in session.document.text
    assert path.read_text() == RULES
    session.save()
    assert sorted(file.name for file in path.parent.iterdir()) == ["my.rules", "rows.csv"]


def test_rules_that_were_never_saved_are_offered_again(path):
    Session(path.parent, "new.rules").type("let x = 1")
    assert "new.rules" in views.files(Session(path.parent))["rules"]


def test_a_draft_does_not_overwrite_a_file_that_changed_since(path):
    opened(path).delete("class", "odd")
    session = opened(path, "# Theirs.\n")
    with pytest.raises(UsageError, match="has changed on disk"):
        session.save()
    with pytest.raises(UsageError, match="exists already"):
        Session(path.parent, "other.rules").save("my.rules")
    session.reload()
    assert session.document.text == path.read_text() == "# Theirs.\n"
    session.undo()
    assert "rule high" in session.document.text


def test_changes_on_disk_are_followed_unless_that_would_lose_work(path):
    (shared := path.with_name("shared.rules")).write_text("let limit = 8\n")
    text = 'include "shared.rules"\n' + RULES.replace("a > 8", "a > limit")
    session = opened(path, text)
    before = session.result().score.accuracy
    shared.write_text("let limit = 6.0\n")
    for _ in range(2):  # A file counts as changed once it has stopped changing.
        session.follow_disk()
    assert session.result().score.accuracy > before
    for content, edit in ((f"{text}# One.\n", None), (f"{text}# And two.\n", "# Mine.\n")):
        session.type(edit or session.document.text)
        path.write_text(content)
        for _ in range(2):
            session.follow_disk()
        assert session.document.text == (edit or content)
    assert session.document.is_outdated


def test_a_save_keeps_line_ends_and_the_byte_order_mark(path):
    path.write_bytes(original := b"\xef\xbb\xbf" + RULES.replace("\n", "\r\n").encode())
    (session := opened(path)).move_threshold(0, "7")
    session.save()
    assert path.read_bytes() == original.replace(b"a > 8", b"a > 7")


@pytest.mark.parametrize("attributes", ["", " (covers 3)", " (covers 3,  # Why.\n errors 1)"])
def test_unlocking_gives_back_the_text_before_locking(path, attributes):
    session = opened(path, text := RULES.replace("rule odd", f"rule odd{attributes}"))
    session.lock("class", "odd")
    with pytest.raises(UsageError, match="cannot delete odd"):
        session.delete("class", "odd")
    assert "9" not in [each.to_dict()["text"] for each in session.thresholds()]
    session.lock("class", "odd")
    assert session.document.text == text


def test_a_hinge_moves_whole(path):
    text = "decide y by sum { rule r: if a > 3 and b > 3 then 3 * (a - 3) + (b - 1) }"
    (session := opened(path, text)).move_threshold(0, "4.5")
    session.move_threshold(1, "7")
    assert "if a > 4.5 and b > 7 then 3 * (a - 4.5) + (b - 1)" in session.document.text


def test_a_bug_in_the_figures_leaves_the_text_to_save(path, monkeypatch, caplog):
    monkeypatch.setattr(Session, "result", lambda _: 1 / 0)
    state = views.state(opened(path))
    assert (state["text"], "bug in ruleforge" in state["problem"]) == (RULES, True)
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("to", TARGETS)
def test_each_export_can_be_downloaded(path, to):
    offered = {each["to"]: each["dialects"] for each in views.changes(opened(path))["exports"]}
    sql = {"dialect": offered[to][0], "table": "records"} if offered[to] else {}
    found = views.download(opened(path), to, **sql)
    assert found["name"] == f"my{TARGETS[to].suffixes[0]}"
    assert found["base64"]
