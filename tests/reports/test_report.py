import json
from pathlib import Path

import pandas as pd
import pytest

import ruleforge
from ruleforge.reports.trees import trees
from tests.browser import needs_chromium, page
from tests.support import noisy

MARKUP = "</pre></title><img src=x onerror=alert(1)>{{ 7*7 }}&amp;"


def awkward_report():
    quoted = json.dumps(MARKUP)
    rules = ruleforge.loads(f"""# {MARKUP}
    let `l{MARKUP}` = `{MARKUP}` > 1
    decide `d{MARKUP}` by first {{
      # {MARKUP}
      rule `r{MARKUP}`: if `l{MARKUP}` and k = {quoted} then {quoted}
      rule hidden: if `l{MARKUP}` and k in [{quoted}] then "no"
      rule outer: if `l{MARKUP}` then "no"
      otherwise: "no"
    }}
    decide e by first {{ rule a: if k != {quoted} then 1 }}""")
    frame = pd.DataFrame({MARKUP: [2, 2, 0, 0], "k": MARKUP, f"d{MARKUP}": [MARKUP, *["no"] * 3]})
    return rules, ruleforge.report(rules, frame)


@needs_chromium
def test_the_page_in_a_browser(tmp_path):
    rules, report = awkward_report()
    report.save(path := tmp_path / "report.html")
    with page(path) as (send, events):

        def each(selector, expression):
            code = f"[...document.querySelectorAll('{selector}')].map(e => {expression})"
            return send("Runtime.evaluate", expression=code, returnByValue=True)["result"]["value"]

        assert each("img, script, link, iframe, [src], [href]", "e.outerHTML") == []
        assert each("#rules details pre", "e.textContent") == [str(rules)]
        sections = dict(each("section", "[e.id, e.innerText]"))
        ranking = ["roc", "precision-recall", "calibration", "cutoffs"]
        assert [*sections] == [
            *ranking,
            "rules",
            "confusion",
            "curve",
            "columns",
            "findings",
            "tree",
        ]
        plain = [name for name, text in sections.items() if MARKUP not in text]
        assert plain == [*ranking, "curve"]
        widths = each("#rules .bar", "e.offsetWidth / e.parentNode.offsetWidth")
        assert widths == pytest.approx([0.5, 0.5, 0, 0, 0, 0, 0.5, 0], abs=0.02)
        assert len({*each(".keyword, .text, .comment, .name", "getComputedStyle(e).color")}) == 4
        assert len(each("#curve circle", "1")) == 4
        for width in (1100, 400):
            send(
                "Emulation.setDeviceMetricsOverride",
                width=width,
                height=800,
                deviceScaleFactor=1,
                mobile=False,
            )
            assert each("html", "e.scrollWidth <= e.clientWidth") == [True]
    sent = [
        e["params"]["request"]["url"]
        for e in events
        if e.get("method") == "Network.requestWillBeSent"
    ]
    assert sent == [path.as_uri()]
    assert [e for e in events if e.get("method") == "Log.entryAdded"] == []


def test_the_figures(cli):
    result = cli("report penguins.rules penguins.csv -o report.html --json")
    found = json.loads(result.out)
    assert [round(point["accuracy"] * 344) for point in found["curve"]] == [152, 274, 339]
    assert {c["name"]: (c["rules"], c["rows"]) for c in found["columns"]} == {
        "island": (2, 191),
        "flipper_length_mm": (1, 122),
        "bill_length_mm": (1, 69),
    }
    html = Path("report.html").read_text("utf-8")
    assert html == cli("report penguins.rules penguins.csv").out
    assert "98.5%" in html
    assert 'id="tree"' not in html
    assert cli("report penguins.rules penguins.csv -o penguins.csv").status == 2


@pytest.mark.parametrize("options", [{"pruning": "none"}, {"trials": 3, "boosting": "adaboost"}])
def test_walking_the_drawn_tree_gives_the_engines_rule(options):
    frame = noisy()
    rules = ruleforge.learn(frame, method="tree", **options)
    covers = {
        rule["name"]: rule["covers"] for rule in ruleforge.score(rules, frame).to_dict()["rules"]
    }
    drawn, walked = trees(rules._program, "class"), {}
    assert len(drawn) == options.get("trials", 1)
    for lines in drawn.values():
        left = [pd.Series(True, frame.index)]
        for guide, test, rule in lines:
            del left[len(guide) // 3 :]
            condition = "true" if test == "otherwise" else test
            probe = ruleforge.loads(f"decide t by first {{ rule r: if {condition} then 1 }}")
            taken = left[-1] & probe.apply(frame)["t"].notna()
            left[-1:] = [left[-1] & ~taken, taken]
            walked |= {rule: taken.sum()} if rule else {}
        assert max(len(line.guide) for line in lines) > 3
    assert walked == covers


@pytest.mark.parametrize("comment", ["", "# Learned by tree from 9 rows."])
@pytest.mark.parametrize(
    ("second", "drawn"), [("x > 1", ["d"]), ("z > 1", []), ("x > 1 and z > 1", [])]
)
def test_a_tree_is_known_by_its_structure_alone(comment, second, drawn):
    rules = ruleforge.loads(f"""{comment}
    decide d by first {{
      rule a: if x > 1 and y > 1 then 1  rule b: if {second} then 2  otherwise: 3
    }}""")
    assert list(trees(rules._program, "d")) == drawn


@pytest.mark.parametrize("classes", [1, 60])
def test_no_rules_and_many_classes(classes):
    frame = pd.DataFrame({"d": [f"c{n % classes}" for n in range(120)]})
    html = str(ruleforge.report(ruleforge.loads('decide d by first { otherwise: "c0" }'), frame))
    assert "0 rules" in html
    assert ("largest errors" in html) == (classes > 1)
