import json
import os
import re
from itertools import pairwise

import pytest
from lsprotocol import types

import ruleforge
from ruleforge.evaluation.text_tables import percent
from tests.evaluation.loans import CARD, POLICY, loans
from tests.lsp.editor import File, until
from tests.support import ROOT

pytestmark = pytest.mark.asyncio(loop_scope="session")

PENGUINS = (ROOT / "rulesets/penguins.rules").read_text()
SMALL = 'decide y by first {\n  rule r: if x > 1 then "a"\n  otherwise: "b"\n}\n'


def scored(cli, text, data, *flags):
    with open("scored.rules", "wb") as file:
        file.write(text.encode())
    return json.loads(cli("score --json scored.rules", str(data), *flags).out)


def as_captions(score):
    right = round(score["accuracy"] * score["rows"])
    captions = {
        score["decision"]: f"{percent(score['accuracy'])} right ({right} of {score['rows']})"
    }
    for rule in score["rules"]:
        rows = f"{rule['decided']} row{'s' * (rule['decided'] != 1)}"
        covers = f"; covers {rule['covers']}" * (rule["covers"] != rule["decided"])
        caption = f"decides {rows}{covers}, {rule['errors']} wrongly"
        captions.setdefault(rule["name"].rpartition(".")[2], caption)
    return captions


@pytest.mark.parametrize("method", ["ripper", "c50", "c50 --trials 3"])
async def test_a_learned_file_shows_the_figures_of_score(cli, edit, folder, method):
    (folder / "models").mkdir()
    data, output = folder / "penguins.csv", folder / "models/new.rules"
    cli(f"learn --target species --method {method}", str(data), "-o", str(output))
    file = edit(name="models/new.rules")
    assert file.text.startswith("# data: ../penguins.csv\n")
    assert await file.figures() == as_captions(scored(cli, file.text, data))


async def test_a_decision_that_is_still_empty_does_not_blame_the_data(edit):
    file = edit("# data: penguins.csv\ndecide species by first {}\n")
    assert await file.figures() == {}
    await file.faults("gap")
    file.type("{}", '{\n  otherwise: "Adelie"\n}')
    assert (await file.figures())["species"].startswith("44.2% right")


async def test_the_flags_that_read_the_data_come_along(cli, edit, folder):
    rows = [f"{x},5;{'ab'[x > 4]}\n" for x in range(9)] * 3 + ["-1;b\n", "3;none given\n"]
    (data := folder / "my --data.csv").write_text("Title\nx;y\n" + "".join(rows))
    flags = ["--sep", ";", "--skip", "1", "--missing", "-1", "--missing", "none given"]
    cli("learn --target y --method oner", str(data), *flags, "-o", str(folder / "a.rules"))
    file = edit()
    assert await file.figures() == as_captions(scored(cli, file.text, data, *flags))
    assert "of 28" in (await file.figures())["y"]


async def test_the_change_is_counted_from_the_last_save(edit, folder, client):
    file = edit(PENGUINS.replace("\n", "\r\n"))
    assert (await file.figures())["species"] == "98.5% right (339 of 344)"
    file.type("42.3", "50")
    figures = await file.figures()
    assert figures["species"] == "88.4% right (304 of 344), -10.17 points since saved"
    assert figures["r1"] == "decides 30 rows, 0 wrongly"
    assert figures["r1"] in await file.hover("rule r^1")
    (folder / "a.rules").write_bytes(file.text.encode())
    refreshes = client.refreshes
    client.text_document_did_save(types.DidSaveTextDocumentParams(file.id))
    assert (await file.figures())["species"] == "88.4% right (304 of 344)"
    assert client.refreshes > refreshes
    refreshes = client.refreshes
    (folder / "a.rules").write_text(PENGUINS)  # As another program would.
    await until(lambda: client.refreshes > refreshes)
    assert "-10.17 points" in (await file.figures())["species"]


async def test_edits_that_overtake_a_request_leave_it_an_answer(edit):
    file = edit(PENGUINS)
    whole = types.Range(types.Position(0, 0), types.Position(99, 0))
    asked = file.client.text_document_inlay_hint(types.InlayHintParams(file.id, whole))
    for old, new in pairwise(["42.3", *range(41, 51)]):
        file.type(f"> {old}", f"> {new}")
    assert (await file.figures())["r1"] == "decides 30 rows, 0 wrongly"
    await until(asked.done)
    assert len(asked.result()) == 4


async def test_figures_go_on_while_a_rule_is_half_typed(edit):
    file = edit(PENGUINS)
    for old, new in (("  rule r2", "  rule new: if\n  rule r2"), ("new: if", "new: if se then 1")):
        file.type(old, new)
        figures = await file.figures()
        assert figures["species"].endswith(", leaving out what has errors")
        assert (figures["r2"], "new" in figures) == ("decides 122 rows, 0 wrongly", False)


@pytest.mark.parametrize("bound", ["42.3", "limit"])
async def test_hovering_over_a_threshold_scores_nearby_values(cli, edit, folder, bound):
    file = edit(PENGUINS.replace("42.3", bound) + "let limit = 42.3\n")
    rows = re.findall(r"^([\d.]+) +(\S+%) +(\S+)$", await file.hover("42^.3"), re.MULTILINE)
    assert [row[0] for row in rows] == ["40.8", "41.3", "41.8", "42.3", "42.8", "43.3", "43.8"]
    for value, accuracy, change in rows:
        score = scored(cli, PENGUINS.replace("42.3", value), folder / "penguins.csv")
        right = f"{round(score['accuracy'] * 344) - 339:+}"
        assert (accuracy, change) == (
            percent(score["accuracy"]),
            right if value != "42.3" else "now",
        )


async def test_a_threshold_that_is_a_date_or_makes_rules_clash(edit, folder):
    (folder / "d.csv").write_text("day,y\n" + "".join(f"2026-01-1{n},a\n" for n in range(9)))
    rules = [f'rule {r}: if day {op} date("2026-01-14") then "{r}"' for r, op in ("a<", "b>")]
    file = edit(f"# data: d.csv\ndecide y by unique {{ {' '.join(rules)} }}")
    table = await file.hover('< da^te("')
    assert re.search(r'2026-01-15"\) +55.6% +\+1\n.*2026-01-16"\) +rules clash', table)


async def test_files_that_share_data_follow_it_on_disk(edit, folder, client):
    first = edit("# data: d.csv\n" + SMALL)
    second = edit("# data: ./d.csv --target y\n" + SMALL.replace("y by", "z by"), "b.rules")
    for file in (first, second):
        await file.faults("data")
    for text, caption in (("x,y\n2,a\n", "1 row, 0"), ("x,y\n2,a\n3,b\n", "2 rows, 1")):
        (folder / "new.csv").write_text(text)
        refreshes = client.refreshes
        (folder / "new.csv").replace(folder / "d.csv")
        await until(lambda since=refreshes: client.refreshes >= since + 2)
        for file in (first, second):
            assert (await file.figures())["r"] == f"decides {caption} wrongly"
            await file.faults()


async def test_data_is_read_once(edit, folder):
    (data := folder / "d.csv").write_text("x,y\n2,a\n")
    first = edit("# data: d.csv\n" + SMALL)
    before, stat = await first.figures(), data.stat()
    first.type("> 1", "> 0")
    data.write_text("x,y\n2,b\n")
    os.utime(data, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # So only reading it could tell.
    assert await edit("# data: d.csv\n" + SMALL, "b.rules").figures() == before


async def test_a_text_in_the_rules_changes_how_a_cell_is_read(edit, folder):
    (folder / "d.csv").write_text("x,y\n?,a\nOslo,b\n")
    file = edit("# data: d.csv\n" + SMALL.replace("x > 1", 'x = "!"'))
    assert (await file.figures())["r"] == "decides 0 rows, 0 wrongly"
    assert [offer.label for offer in await file.ask("completion", '"!^"')] == ['"Oslo"']
    file.type('"!"', '"?"')
    assert (await file.figures())["r"] == "decides 1 row, 0 wrongly"


async def test_what_score_warns_of_stands_beside_the_figures(edit, folder):
    data = folder / "penguins.csv"
    data.write_text(data.read_text().replace("Adelie", "adelie", 1))
    file = edit(PENGUINS)
    (note,) = await file.faults("data")
    assert 'a value that the rules have never seen: "adelie"' in note.message
    assert note.severity == types.DiagnosticSeverity.Information
    assert (await file.figures())["species"] == "98.3% right (338 of 344)"


async def test_each_decision_with_labels_is_scored(edit, folder):
    (folder / "d.csv").write_text("x,y,z\n2,a,a\n0,b,a\n")
    file = edit("# data: d.csv\n" + "".join(SMALL.replace("y by", f"{d} by") for d in "wyz"))
    figures = await file.figures()
    assert [figures.get(d) for d in "wyz"] == [
        None,
        "100.0% right (2 of 2)",
        "50.0% right (1 of 2)",
    ]


@pytest.mark.parametrize(
    ("comment", "content", "message"),
    [
        ("absent.csv", "", "absent.csv does not exist"),
        ("", "", "name a file here"),
        ("a\0b", "", "name a file here"),
        (".", "", "is no file"),
        ("d.csv", "", "d.csv is empty"),
        ("d.csv", "x,z\n1,a\n", "d.csv has no column y; name the column of labels"),
        ("d.csv", "w,y\n1,a\n", "d.csv has no column x"),
        ("d.csv", "x,y\n1,a\nmany,b\n", "d.csv: row 2 (line 3): x must be a number"),
        ("d.csv", "x,y\n1,\n", "no rows with a label"),
        ("d.csv --help", "", "No such option"),
        ("d.csv --sep ab", "", "--sep must be one character"),
        ("d.csv --sep=ab", "", "--sep must be one character"),
        ("d.csv --target", "", "--target needs a value"),
        ("d.csv --taget y", "", "did you mean `--target`"),
        ("d.csv --sep '", "", "not closed"),
    ],
)
async def test_bad_data_gives_one_plain_message(edit, folder, comment, content, message):
    (folder / "d.csv").write_text(content)
    file = edit(f"# data: {comment}\n{SMALL}")
    (fault,) = await file.faults("data")
    assert message in fault.message
    assert file.within(fault.range).startswith("# data:")
    assert await file.figures() == {}


async def test_data_outside_the_workspace_is_refused(edit, client, folder, tmp_path):
    (outside := tmp_path / "secret.csv").write_text("x,y\n2,a\n")
    (folder / "link.csv").symlink_to(outside)
    (folder / "door").symlink_to(tmp_path)
    (folder / "c.data").write_text("2,a\n")
    (folder / "c.names").symlink_to(outside)
    paths = [outside, os.path.relpath(outside, folder), "link.csv", "door/secret.csv", "c.data"]
    files = [edit(f"# data: {path}\n{SMALL}", f"{n}.rules") for n, path in enumerate(paths)]
    for file in files:
        (fault,) = await file.faults("data")
        assert fault.message.endswith("leads outside the workspace")
    # A file that is opened from elsewhere may read its own folder, and no other.
    stray = File(client, (tmp_path / "a.rules").as_uri(), "# data: secret.csv\n" + SMALL)
    assert (await stray.figures())["y"] == "100.0% right (1 of 1)"
    stray.type("secret.csv", str(folder / "penguins.csv"))
    assert "outside" in (await stray.faults("data"))[0].message
    stray.close()


async def test_a_scorecard_shows_recall_and_its_points_their_rates(edit, folder):
    (frame := loans()).to_csv(folder / "loans.csv", index=False)
    file = edit(f"# data: loans.csv\n{CARD}")
    figures, score = await file.figures(), ruleforge.score(ruleforge.loads(CARD), frame)
    assert figures["class"].startswith(f"recall of yes {percent(score.recall)}, precision ")
    assert figures["points"] == f"AUC {score.auc:.3f}, where high numbers mean yes"
    late = frame.bad[frame.late >= 2]
    assert figures["late"] == f"covers {len(late)} rows, {percent(late.mean())} yes"
    assert "Flagged  Precision  Recall" in await file.hover("points >= 4^60")
    file.type(">= 460", ">= 470")
    assert re.search(
        r"recall -[\d.]+ ± [\d.]+ points.* since saved", (await file.figures())["class"]
    )


async def test_a_policy_shows_its_backtest(edit, folder):
    (frame := loans()).to_csv(folder / "loans.csv", index=False)
    file = edit(f"# data: loans.csv --target bad --weights w --positive true\n{POLICY}")
    score = ruleforge.score(ruleforge.loads(POLICY), frame, target="bad", weights="w")
    share, rate = (percent(score.outcomes["decline"][key]) for key in ("share", "positive_rate"))
    assert (await file.figures())["action"].startswith(f"decline {share} ({rate} true), refer ")
    assert "of them true" in await file.hover("> 4^70")
    file.type("> 470", "> 490")
    assert re.search(r"decline -[\d.]+ points.* since saved", (await file.figures())["action"])


async def test_a_quantity_shows_its_errors_and_each_rules_effect(edit, folder):
    rows = [f"{x},{10 * x + 30 * (x >= 20) + 2 * (-1) ** x}\n" for x in range(40)]
    (folder / "rents.csv").write_text("x,y\n" + "".join(rows))
    rules = "rule slope: if true then 10 * x\n  rule step: if x >= 20 then 30"
    file = edit(f"# data: rents.csv\ndecide y by sum {{\n  {rules}\n}}\n")
    figures = await file.figures()
    assert re.fullmatch(
        r"RMSE 2.000 \(mean's 128.\d\), MAE 2.000 .*, R squared 1.000", figures["y"]
    )
    assert figures["step"].startswith("covers 20 rows, effect +30.000, RMSE there 2.000")
    file.type("then 30", "then 50")
    assert re.search(r"RMSE \+12.28 ± .* since saved", (await file.figures())["y"])
