from pathlib import Path

import pytest

import ruleforge
from tests.serve.running import serving, wait_for

MAIN = 'include "parts/a.rules"\ndecide d by first { otherwise: rate + x }\n'


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    Path("parts/a.rules").write_text("let rate = 1\nlet spare = 2 # A note.\n")
    Path("main.rules").write_text(MAIN)
    with ruleforge.watch("main.rules", interval=3600) as handle:
        yield handle


def rate(live, **written):
    """Writes files, lets the handle look at them, and gives the rate in use."""
    for name, text in written.items():
        Path("main.rules" if name == "main" else f"parts/{name}.rules").write_text(text)
    for _ in range(4):
        live._live._poll()
    return live.decide({"x": 0}).value


def test_an_included_file_is_followed(live, caplog):
    caplog.set_level("INFO", "ruleforge")
    assert (rate(live), caplog.records) == (1, [])
    assert rate(live, a="let rate = 2 * coalesce(y, 1)") == 2
    assert live.content_hash == ruleforge.load("main.rules").content_hash
    assert {each.name for each in live.inputs} == {"x", "y"}
    assert rate(live, a="let rate = = 3") == 2
    assert live.error.diagnostics[0].file.endswith("a.rules")


def test_files_are_added_awaited_and_dropped(live, caplog):
    assert rate(live, a='include "b.rules"') == 1
    assert "b.rules" in str(live.error)
    assert (rate(live, b="let rate = 2"), rate(live, b="let rate = 3"), live.error) == (2, 3, None)
    Path("parts/b.rules").unlink()
    assert (rate(live), bool(live.error), rate(live, b="let rate = 4")) == (3, True, 4)
    assert rate(live, a="let rate = 5") == 5
    caplog.set_level("INFO", "ruleforge")
    caplog.clear()
    assert (rate(live, b="broken"), caplog.records) == (5, [])


def test_a_newly_included_file_must_be_still_too(live):
    Path("parts/a.rules").write_text('include "b.rules"')
    for number in range(2, 8):
        Path("parts/b.rules").write_text(f"let rate = {number}")
        live._live._poll()
        assert live.decide({"x": 0}).value == 1
    assert rate(live) == 7


def test_an_included_file_that_is_cut_short_is_refused(live):
    edited = MAIN.replace("rate", "rate * 2")
    assert (rate(live, main=edited, a="let rate = 1\nlet spare = 2 # A"), live.error) == (2, None)
    assert rate(live, a="let rate = 1\n") == 2
    (fault,) = live.error.diagnostics
    assert (Path(fault.file).name, "cut short" in fault.message) == ("a.rules", True)


def test_a_link_out_of_the_folder_is_refused_until_it_is_replaced(live, tmp_path_factory):
    outside, part = tmp_path_factory.mktemp("outside") / "a.rules", Path("parts/a.rules")
    outside.write_text("let rate = 9")
    part.unlink()
    part.symlink_to(outside)
    assert (rate(live), "outside" in str(live.error)) == (1, True)
    part.unlink()
    assert rate(live, a="let rate = 2") == 2


def test_a_wider_folder_must_be_allowed(live, monkeypatch):
    Path("shop").mkdir()
    Path("shop/main.rules").write_text(MAIN.replace("parts", "../parts"))
    with pytest.raises(ruleforge.RulesError, match="outside the folder"):
        ruleforge.watch("shop/main.rules")
    wide = ruleforge.watch("shop/main.rules", folder=".", interval=3600)
    with serving("shop", "--include-folder", ".", "--interval", 0.01) as server:
        monkeypatch.chdir("shop")
        Path("../parts/a.rules").write_text("let rate = 2")
        assert rate(wide) == 2
        wait_for(lambda: server.state("main")["hash"] == wide.content_hash)
