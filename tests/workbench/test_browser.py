"""The page in Chromium. No test may cause a console error, or a request to another address."""

import re
import shutil
from contextlib import ExitStack
from threading import Event

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import ruleforge
from ruleforge.workbench import learning
from ruleforge.workbench.session import Session
from tests.browser import CHROMIUM, needs_chromium
from tests.support import ROOT, houses, noisy
from tests.workbench.running import RULES, serving, write_example

pytestmark = needs_chromium
# Only a failure waits this long. A learner may have to be compiled first.
PATIENCE_MS = 120_000
# These spare the work of drawing, and of optimising scripts that run once.
FLAGS = ["--disable-gpu", "--disable-software-rasterizer", "--disable-renderer-accessibility"]
FLAGS += ["--kiosk", "--js-flags=--max-lazy --no-opt --no-maglev --single-threaded"]
expect.set_options(timeout=PATIENCE_MS)


class Tab:
    """Finds the parts of a page as its user would: by role and name."""

    def __init__(self, page):
        self.page, self.press = page, page.keyboard.press
        self.text = page.get_by_role("textbox", name="Rules text")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def figure(self, title):
        return self.page.get_by_role("group", name=title, exact=True)

    def rule(self, name):
        return self.page.get_by_role("listitem", name=name, exact=True)

    def go(self, name):
        self.page.get_by_role("tab", name=name).click()

    def idle(self):
        expect(self.page.get_by_role("banner")).to_have_attribute("aria-busy", "false")

    def append(self, text):
        self.text.focus()
        self.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(text)

    def learn(self, target, goal=None):
        self.page.get_by_label("What should the rules predict?").select_option(target)
        if goal:
            self.page.get_by_role("radio", name=goal).check()
        self.button("Learn rules").click()
        expect(self.button("Use these rules")).to_be_visible()

    def save(self):
        self.go("Save")
        self.button("Write the file").click()
        expect(self.page.get_by_text("Everything is saved.")).to_be_visible()

    def download(self, button):
        with self.page.expect_download() as started:
            self.button(button).click()
        return started.value.suggested_filename, started.value.path().read_text("utf-8")


@pytest.fixture(scope="module")
def browser():
    """Gives one page for all the tests, since a new one takes seconds, and what it has met."""
    faults, requests = [], []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        context = chromium.new_context(device_scale_factor=0.5)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda line: faults.append(line.text))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page(), faults, requests


@pytest.fixture
def start(browser, tmp_path, caplog):
    """Gives a function that starts the workbench, and returns a tab that shows it."""
    (page, faults, requests), addresses = browser, []
    faults.clear()
    requests.clear()
    with ExitStack() as servers:

        def open_tab(rules=None, data=None):
            addresses.append(servers.enter_context(serving(Session(tmp_path, rules, data))))
            page.goto(addresses[0])
            return Tab(page)

        yield open_tab
        for other in page.context.pages[1:]:
            other.close()
        page.goto("about:blank")
    assert faults == []
    assert [url for url in requests if not url.startswith(addresses[0])] == []
    # A learner that has no cached code says that it is being compiled.
    assert [each for each in caplog.get_records("call") if each.module != "jit"] == []


@pytest.fixture
def path(tmp_path):
    return write_example(tmp_path)


def test_learning_goes_from_a_data_file_to_saved_rules(start, path, tmp_path):
    tab = start(data="rows.csv")
    columns = tab.region("Columns")
    expect(columns.get_by_role("row", name="kind")).to_contain_text(re.compile(r"text\d\.\d%"))
    tab.field("Use b").uncheck()
    tab.learn("class", "most rows right")
    expect(tab.button("Cancel")).to_be_hidden()
    tab.page.get_by_role("button", name=re.compile("^1 rule, ")).first.press("Enter")
    said = re.search(
        r"Accuracy (\S+) on held-out rows, and (\S+)", tab.region("Sizes").inner_text()
    )
    tab.button("Use these rules").click()
    expect(tab.region("Figures")).to_contain_text("On 480 training rows")
    expect(tab.figure("Accuracy")).to_contain_text(re.compile(f"{said[2]}.*Held out {said[1]}"))
    tab.save()
    rules = ruleforge.load(tmp_path / "rows.rules")
    assert len(rules.to_frame()) == 1
    assert "b" not in rules._program.definitions


def test_a_column_that_leaks_is_left_out_and_stays_so_after_a_reload(start, tmp_path):
    frame = noisy(300)
    frame["closed on"] = frame["class"].map({"yes": "2026-06-01"})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    tab = start(data="rows.csv")
    tab.learn("class", "Rank by risk")
    expect(tab.page.get_by_role("alert")).to_contain_text("gives the answer away")
    tab.button("Learn without it").click()
    expect(tab.page.get_by_role("alert")).to_be_hidden()
    tab.page.reload()
    expect(tab.field("Use closed on")).not_to_be_checked()
    expect(tab.page.get_by_role("radio", name="Rank by risk")).to_be_checked()
    expect(tab.field("These rules")).not_to_contain_text("closed on")
    expect(tab.button("Cancel")).to_be_hidden()


def test_learning_shows_its_progress_and_can_be_cancelled(start, path, monkeypatch):
    released, carried_on = Event(), Event()

    def candidates(*given):
        given[-1](0.25)
        released.wait()
        given[-1](0.5)
        yield carried_on.set()

    monkeypatch.setattr(learning, "candidates", candidates)
    tab = start(data="rows.csv")
    tab.button("Learn rules").click()
    expect(tab.page.get_by_role("progressbar")).to_have_js_property("value", 0.25)
    tab.button("Cancel").click()
    expect(tab.region("Sizes")).to_have_text("Learning was cancelled.")
    released.set()
    assert not carried_on.wait(0.2)


def test_each_action_is_a_small_edit_that_undo_takes_back(start, path):
    tab = start(path)
    before = tab.figure("Accuracy").locator("strong").inner_text()
    tab.rule("high").get_by_role("button", name="8", exact=True).press("Enter")
    expect(tab.region("Threshold")).to_contain_text(re.compile("yes.*no.*480 training rows"))
    expect(tab.field("Threshold value")).to_be_focused()
    tab.field("Threshold value").fill("6")
    tab.press("Enter")
    expect(tab.figure("Accuracy").locator(".step.good")).to_have_count(2)
    expect(tab.figure("Changes")).to_contain_text(re.compile(r"Since saved\d+ changed"))
    tab.button("Delete odd").click()
    tab.button("Move high down").click()
    tab.button("Lock low").click()
    tab.save()
    assert path.read_text().splitlines()[2:6] == [
        '  rule low (locked): if kind in ["p", "q"] and c < 2 then "yes"',
        "  # The main cause.",
        '  rule high: if a > 6 and b > 4 then "yes"  # It may be too strict.',
        '  otherwise: "no"',
    ]
    for _ in range(4):
        tab.press("ControlOrMeta+z")
    expect(tab.figure("Accuracy").locator("strong")).to_have_text(before)
    tab.save()
    assert path.read_text() == RULES


def test_a_threshold_moves_on_its_histogram_by_mouse_and_by_keyboard(start, path):
    tab = start(path)
    tab.text.focus()
    tab.press("ControlOrMeta+Enter")
    tab.field("Move the threshold").click()  # In the middle, of 0 to 10.
    expect(tab.rule("high")).to_contain_text(re.compile(r"a > (4\.9|5)"))
    tab.press("Home")
    tab.field("Threshold value").press("ArrowUp")
    expect(tab.text).to_contain_text(re.compile(r"if a > 0\.\d+ and"))
    tab.press("Escape")
    expect(tab.region("Threshold")).to_be_hidden()
    expect(tab.rule("high").get_by_role("button", name=re.compile(r"^0\."))).to_be_focused()


def test_broken_rules_or_data_leave_the_last_figures_marked_as_stale(start, path, tmp_path):
    tab = start(path)
    figures, before = tab.region("Figures"), tab.figure("Accuracy").text_content()
    tab.append("let x = ")
    expect(tab.field("Problems")).to_contain_text("error:")
    expect(figures).to_contain_text("Stale")
    expect(tab.figure("Accuracy")).to_have_text(before)
    tab.append("1")
    expect(figures).not_to_contain_text("Stale")
    (tmp_path / "rows.csv").write_text("a,b,c,kind,class\nmany,1,1,p,no\n")
    expect(figures.get_by_role("alert")).to_contain_text(re.compile("rows.csv.*many"))
    expect(figures).to_contain_text("Stale")
    expect(tab.figure("Accuracy")).to_have_text(before)


def test_looking_goes_from_the_rows_behind_a_figure_to_a_test(start, path):
    tab = start(path)
    rows, record = tab.region("Rows"), tab.region("Record")
    tab.button("All").click()
    tab.button("Delete odd").click()
    frame = noisy(noise=0.02)
    decided = ruleforge.loads(RULES).apply(frame)
    tab.figure("Changes").get_by_role("button", name="changed").click()
    expect(rows).to_contain_text(f"of {(decided.class_rule == 'odd').sum()}, among all 600 rows")
    tab.button("Undo").click()
    missed = (frame["class"] == "yes") & (decided["class"] == "no")
    tab.button(f"yes decided as no: {missed.sum()}").click()
    expect(rows).to_contain_text(f"of {missed.sum()}, among")
    expect(record).to_contain_text(re.compile("labelled yes.*class = no"))
    tab.button("Keep as a test").click()
    expect(tab.field("Expect")).to_have_value("yes")
    tab.button("Cancel").click()
    tab.region("Overview").get_by_role("button", name="high").click()
    expect(rows).to_contain_text(f"of {(decided.class_rule == 'high').sum()}, among")
    expect(record).to_contain_text(f"Row {(decided.class_rule == 'high').idxmax() + 1}")
    expect(record).to_contain_text("class = yes")
    for name, value in {"a": "1", "c": "5"}.items():
        tab.field(name).fill(value)
    expect(record).to_contain_text(re.compile("class = no.*It would be yes if"))
    tab.button("Keep as a test").click()
    tab.field("Title").fill("a small a")
    tab.press("Enter")
    expect(tab.button("Keep as a test")).to_be_focused()
    tab.save()
    assert re.search(r'test "a small a" {\s+given a = 1,', path.read_text())
    assert ruleforge.test(ruleforge.load(path)).to_dict()["passed"] == 1


def test_suggestions_are_accepted_or_turned_down_singly(start, path):
    tab = start(path)
    tab.go("Improve")
    tab.page.get_by_label("Learn new rules").uncheck()
    tab.button("Suggest edits").click()
    change, drop = (tab.page.get_by_role("article", name=name) for name in ("high", "odd"))
    promised = change.get_by_role("row", name="training").get_by_role("cell").first.inner_text()
    expect(change).to_contain_text("On 120 held-out rows")
    drop.get_by_role("button", name="Turn down").click()
    expect(drop).to_be_hidden()
    change.get_by_role("button", name="Accept").click()
    expect(tab.figure("Accuracy").locator("p")).to_have_text(promised)
    tab.save()
    moved = re.search(r"if (a > [56][\d.]* and b > [\d.]+)", path.read_text())[1]
    assert path.read_text() == RULES.replace("a > 8 and b > 4", moved)


def test_saving_shows_the_changes_and_never_overwrites_another_s(start, path, tmp_path):
    tab = start(path)
    tab.button("Delete odd").click()
    tab.press("ControlOrMeta+s")
    expect(tab.region("Changes to the text")).to_contain_text("-  rule odd: if c > 9")
    expect(tab.region("Changes in behaviour")).to_contain_text("of 480 training rows get another")
    expect(tab.region("Changes in behaviour")).to_contain_text('"yes" by odd -> "no"')
    name, report = tab.download("Report")
    assert name == "my-training-rows.html"
    assert "480" in report
    tab.field("Table").fill("applicants")
    name, exported = tab.download("Export")
    assert (name, "applicants" in exported, "odd" in exported) == ("my.sql", True, False)
    path.write_text(theirs := f"{RULES}# Theirs.\n")
    tab.button("Write the file").click()
    expect(tab.page.get_by_role("status")).to_contain_text("was not overwritten")
    tab.field("File name").fill("mine")
    tab.press("Enter")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("mine.rules")
    assert path.read_text() == theirs
    assert "odd" not in (tmp_path / "mine.rules").read_text()


def test_two_tabs_share_one_text_and_lose_none_of_it(start, path):
    second = start(path)
    first = Tab(second.page.context.new_page())
    first.page.goto(second.page.url)
    first.append("# One.\n")
    expect(second.text).to_contain_text("# One.")
    # The second types before it hears of the first's next edit.
    held = []
    second.page.route("**/api/*", lambda route: held.append(route))
    first.append("# Two.\n")
    first.idle()
    second.append("# Three.\n")
    second.page.unroute("**/api/*")
    second.button("Keep this one").click()
    expect(first.text).to_contain_text("# One.# Three.")
    first.button("Undo").click()
    expect(second.text).to_contain_text("# One.# Two.")
    first.page.close()
    second.page.reload()
    expect(second.text).to_contain_text("# One.# Two.")
    assert path.read_text() == RULES


def test_hostile_names_and_cells_stay_text(start, tmp_path):
    image, label = "<img src=x onerror=alert(1)>", '"><script>alert(2)</script>'
    names = {"a": image, "b": "{{ 6 * 7 }}", "c": "__proto__", "kind": "a`b\\", "class": "</h1>😀"}
    frame = noisy(300, noise=0).replace({"yes": label, "p": "<b>p</b>"}).rename(columns=names)
    frame.to_csv(tmp_path / "<i>.csv", index=False)
    tab = start()
    tab.button("<i>.csv").click()
    expect(tab.region("Columns").get_by_role("rowheader")).to_have_text([*names.values()])
    tab.learn(names["class"], "most rows right")
    tab.button("Use these rules").click()
    tab.page.get_by_role("listitem").filter(has_text=image).locator(".chip").first.click()
    expect(tab.region("Threshold")).to_contain_text(label)
    tab.field("Threshold value").fill("7.25")
    tab.press("Enter")
    expect(tab.text).to_contain_text(re.compile(r"` [<>]=? 7\.25"))
    tab.go("Look")
    expect(tab.region("Rows")).to_contain_text("{{ 6 * 7 }}")
    tab.field("__proto__").fill("1.25")
    tab.button("Keep as a test").click()
    assert tab.page.locator("#app :is(script, img[onerror])").count() == 0
    tab.button("Add the test").click()
    tab.save()
    assert "__proto__ = 1.25" in (tmp_path / "<i>.rules").read_text("utf-8")


def test_a_scorecard_s_points_and_cut_off_move(start, path, tmp_path):
    tab = start(data="rows.csv")
    tab.learn("class", "Rank by risk")
    tab.button("Use these rules").click()
    tab.rule("flag").locator(".chip").click()
    tab.field("Threshold value").fill("-1000")
    tab.press("Enter")
    expect(tab.figure("Recall").locator("strong")).to_have_text("100.0%")
    tab.field("Points of base").fill("-9000")
    tab.press("Enter")
    expect(tab.figure("Recall").locator("strong")).to_have_text("0.0%")


def test_a_quantity_is_learned_edited_and_looked_at(start, tmp_path):
    houses(300)[["area", "lift", "price"]].to_csv(tmp_path / "houses.csv", index=False)
    tab = start(data="houses.csv")
    tab.learn("price")
    said = re.search(r"RMSE (\S+) on held-out rows, and (\S+)", tab.region("Sizes").inner_text())
    tab.button("Use these rules").click()
    expect(tab.figure("RMSE")).to_contain_text(re.compile(f"{said[2]}.*Held out {said[1]}"))
    tab.field("Points of base").fill("-900000")
    tab.press("Enter")
    tab.figure("Changes").get_by_role("button", name="further off").click()
    expect(tab.region("Rows")).to_contain_text(re.compile(r"Further off.* 2\d\d\b.*training rows"))
    expect(tab.region("Overview").locator("circle")).to_have_count(240)


def test_a_policy_with_an_include_and_lists_needs_no_labels_and_no_data(start, tmp_path):
    for name in ("checkout.rules", "shop.rules"):
        shutil.copy(ROOT / "rulesets" / name, tmp_path)
    cart = {"ordered": "2026-06-01T12:00:00Z", "country": "US", "tags": [], "voucher": None}
    carts = [cart | {"items": [{"price": n, "qty": 1, "category": "toys"}]} for n in (10, 45, 80)]
    pd.DataFrame(carts).to_json(tmp_path / "carts.jsonl", orient="records", lines=True)
    tab = start("checkout.rules")
    expect(tab.field("Problems")).to_have_text("No problems, and 4 tests passed")
    tab.go("Look")
    expect(tab.region("Record")).to_contain_text("total = 62.93")
    tab.field("items").fill('[{"price": 100, "qty": 1, "category": "books"}]')
    expect(tab.region("Record")).to_contain_text("total = 119")
    tab.go("Edit")
    tab.page.get_by_role("combobox", name="Data").select_option("carts.jsonl")
    tab.rule("shipping").locator(".chip").click()
    tab.field("Threshold value").fill("5")
    tab.press("Enter")
    expect(tab.figure("Changes")).to_contain_text("2 changed")
    expect(tab.field("Problems")).to_contain_text(re.compile("shipping.*4.9"))
    tab.button("Open another file").click()
    tab.button("checkout.rules").click()
    expect(tab.rule("shipping")).to_contain_text("net >= 5 then")


def test_it_is_light_or_dark_and_the_keyboard_reaches_each_part(start, path):
    tab = start(path)
    body = tab.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(244, 245, 248)")
    tab.page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(17, 19, 24)")
    tab.button("Light or dark").press("Enter")
    expect(body).to_have_css("background-color", "rgb(244, 245, 248)")
    tab.button("Delete low").press("Enter")
    expect(tab.button("odd")).to_be_focused()
    tab.press("ArrowUp")
    expect(tab.button("high")).to_be_focused()
    for key, name in (("Alt+3", "Look"), ("ArrowRight", "Improve"), ("Alt+1", "Learn")):
        tab.press(key)
        expect(tab.page.get_by_role("tab", name=name, selected=True)).to_be_focused()
