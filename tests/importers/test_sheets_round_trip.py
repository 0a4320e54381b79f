"""Decisions go out to a sheet, are edited there, and come back."""

import csv
import json
import shutil
import subprocess
from pathlib import Path
from random import Random

import openpyxl
import pytest

import ruleforge
from ruleforge.language import tree
from ruleforge.language.normal_form import essence
from ruleforge.language.printer import print_file
from tests.generate import Generator, LongGenerator
from tests.support import ROOT

SHOP = """\
# Rates, by hand.
ruleforge 1
include "shop.rules"

inputs { country: text   kg: number }

# What we charge.
decide fee by first {  # in euros
  # Home.
  rule home: if 5 > kg and country = "DE"   then 4.9  # since May
  rule near:
    if country in eu and kg < 5   # but not by air
    then 7.9
  rule heavy (priority 1): if kg >= 30 then cents(kg * 1.1) with note = "=1+1"
  otherwise: 19
  # More to come.
}

decide   total = fee + vat(fee, country)
"""


def exported(rules, path, **options):
    made = ruleforge.export(rules, path.suffix[1:], **options)
    path.write_bytes(made if isinstance(made, bytes) else made.encode())
    return path


def meaning(rules):
    """The declarations, but for the order of tests, extras and attributes within a rule."""
    found = []
    for node in rules._program.file.declarations:
        if isinstance(node, tree.Decision):
            groups = [member for member in node.members if isinstance(member, tree.Group)]
            found += [(part.name, essence(part)) for part in (node, *groups)]
            found += [(tree.full_name(*pair), essence(pair[1])) for pair in node.branches()]
        else:
            found.append(node)
    return found


def edit(path, changes, sheet=None):
    book = openpyxl.load_workbook(path)
    for address, value in changes.items():
        (book[sheet] if sheet else book.active)[address] = value
    book.save(path)


@pytest.mark.parametrize(("suffix", "count"), [("csv", 6), ("xlsx", 3)])
def test_generated_rulesets_come_back(tmp_path, suffix, count):
    for seed in range(count, 2 * count):
        generator = (Generator if seed % 5 else LongGenerator)(Random(seed))
        rules = ruleforge.loads(print_file(generator.file))
        path = exported(rules, tmp_path / f"t.{suffix}")
        assert meaning(ruleforge.import_model(path)) == meaning(rules), seed
        assert ruleforge.import_model(path, into=rules) == rules, seed


@pytest.mark.parametrize("path", sorted((ROOT / "rulesets").glob("*.rules")), ids=lambda p: p.stem)
def test_the_examples_come_back_with_their_comments(tmp_path, path):
    if "decide " not in path.read_text():
        return
    rules = ruleforge.load(path)
    back = ruleforge.import_model(exported(rules, tmp_path / "t.csv"))
    assert meaning(back) == meaning(rules)
    assert {c.text for c in rules._program.file.comments} <= {
        c.text for c in back._program.file.comments
    }


TEXTS = ["=1+1", "+49", "-", "@A1", "\t=x", "'=x", "a, b", "not a", "any", "missing", "007", "5-10"]
TEXTS += ["< 5", "a or b", "{ x }", '"', "_x0041_", "Mar 1", "TRUE", " a", "a  b", "#N/A", "a;=1"]
TEXTS += ["Not so", "one of a", "“a”", "a..b", "is", "\U000f0000", "a\xa0b", "# a", "| a", "#1"]
TEXTS += ["All", "ALL", "all but a", "except a", "!a", "a*", "[0, 5)", "−", "Rest of world"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_text_stays_text_and_no_cell_is_a_formula(tmp_path, suffix):
    lines = [
        f'# {text.strip()}\nrule r{at}: if a = {q} and b in [{q}, {q[:-1]}x"] and n in [-1, 2] '
        f"and (m = -1 or m > 3) and -n < m then {q} with e = -n"
        for at, text in enumerate(TEXTS)
        for q in [json.dumps(text, ensure_ascii=False)]
    ]
    rules = ruleforge.loads("decide d by first {\n" + "\n".join(lines) + "\n}")
    path = exported(rules, tmp_path / f"t.{suffix}")
    assert meaning(ruleforge.import_model(path)) == meaning(rules)
    assert ruleforge.import_model(path, into=rules) == rules
    if suffix == "csv":
        cells = [
            cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row
        ]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    else:
        book = openpyxl.load_workbook(path)
        assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}


def test_csv_shields_what_a_spreadsheet_would_round_or_convert(tmp_path):
    rules = ruleforge.loads(
        "decide d by first {\n# 5-10\nrule a (weight 0.1234567890123): "
        "if n = 1234567890123456789 then -0.000001234 with e = 4.9\n}"
    )
    path = exported(rules, tmp_path / "t.csv")
    row = "a,{ 1234567890123456789 },{ -1.234e-6 },4.9,{ 0.1234567890123 },# 5-10\n"
    assert row in path.read_text()
    assert str(ruleforge.import_model(path, into=rules)) == str(rules)


@pytest.fixture
def shop(cli):
    Path("fees.rules").write_text(SHOP)
    assert cli("export fees.rules -o fees.xlsx").status == 0
    return Path("fees.rules")


def test_the_layout(shop):
    book = openpyxl.load_workbook("fees.xlsx")
    assert book.sheetnames == ["fee", "How to edit", "Other rules"]
    assert book.active["A1"].value == "decide fee by first"
    assert [*book.active.values][3:] == [
        (
            *("rule", "if kg: number", "if country: text", "and also", "then fee: number"),
            *("with note: text", "(priority)", "comment"),
        ),
        ("home", "< 5", "DE", None, 4.9, None, None, "Home.\nsince May"),
        ("near", "< 5", None, "country in eu", 7.9, None, None, "but not by air"),
        ("heavy", ">= 30", None, None, "{ cents(kg * 1.1) }", '"=1+1"', 1, None),
        ("otherwise", None, None, None, 19, None, None, None),
    ]


def test_into_changes_only_what_was_edited(cli, shop):
    assert "has already" in cli("import fees.xlsx --into fees.rules").err
    edit("fees.xlsx", {"E5": 5.5, "C9": "CH, NO", "E9": 12, "H9": "New."})
    before = ruleforge.load(shop)
    assert cli("import fees.xlsx --into fees.rules").status == 0
    assert shop.read_text() == SHOP.replace("   then 4.9", " then 5.5").replace(
        "  otherwise", '\n  # New.\n  rule r4: if country in ["CH", "NO"] then 12\n  otherwise'
    )
    assert ruleforge.import_model("fees.xlsx", into=before) == ruleforge.load(shop)


def test_into_keeps_edits_made_since_the_export(cli, shop):
    shop.write_text(SHOP.replace("19", "21"))
    edit("fees.xlsx", {"E5": 5.5})
    assert (
        "has changed since the table was exported" in cli("import fees.xlsx --into fees.rules").err
    )
    assert "otherwise: 21" in shop.read_text()
    assert cli("import fees.xlsx --into fees.rules -o other.rules").status == 0
    assert 'include "shop.rules"' in Path("other.rules").read_text()
    assert cli("import fees.xlsx --into fees.rules --force").status == 0
    assert "otherwise: 19" in shop.read_text()


def test_export_keeps_a_sheet_whose_edits_the_rules_lack(cli, shop):
    shop.write_text(SHOP.replace("19", "21"))
    assert cli("export fees.rules -o fees.xlsx").status == 0
    edit("fees.xlsx", {"E5": 5.5})
    assert "has edits that the rules lack" in cli("export fees.rules -o fees.xlsx").err
    assert cli("import fees.xlsx --into fees.rules").status == 0
    assert cli("export fees.rules -o fees.xlsx").status == 0
    book = openpyxl.load_workbook("fees.xlsx")
    book.create_sheet("Workings").append(["margin", 0.3])
    book.save("fees.xlsx")
    assert cli("export fees.rules -o fees.xlsx").status == 2
    assert "is not an earlier export" in cli("export fees.rules -o penguins.csv").err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"B5": "< five"}, 'B5: "< five" is not a number'),
        ({"D6": "country in europe"}, "D6: unknown name europe"),
        ({"D6": "country in"}, 'D6: "country in" cannot be read'),
        ({"E7": "{ country }"}, "E7: "),
        ({"G7": 1.5}, "G7: priority must be a whole number"),
        ({"E5": None}, "E5: this row has no result"),
        ({"B8": "> 1"}, "B8: the row `otherwise` takes no test"),
        ({"I4": "if size", "I5": "XL"}, "I4: unknown name size"),
        ({"A1": "decide fee by luck"}, "A1: unknown strategy luck"),
        ({"A1": "Our fees"}, "A3: the table below lacks its first line"),
        ({"E5": "=E6*2"}, "cell E5 has a formula but no result"),
    ],
)
def test_a_bad_edit_is_named_by_its_cell(cli, shop, changes, message):
    edit("fees.xlsx", changes)
    done = cli("import fees.xlsx --into fees.rules")
    assert 'sheet "fee"' in done.err
    assert message in done.err
    assert done.status
    assert shop.read_text() == SHOP


def test_one_decision_takes_along_only_what_it_needs(shop):
    path = exported(ruleforge.load(shop), Path("fee.csv"), decision="fee")
    assert "total" not in path.read_text()
    assert "vat" not in path.read_text()
    assert ruleforge.import_model(path).decide({"country": "FR", "kg": 40}).value == 44


def test_a_new_column_and_a_copied_row_without_into(shop):
    edit("fees.xlsx", {"B1": "Mine", "I4": "if size", "A9": "home", "I9": "XL", "E9": 30})
    with pytest.warns(UserWarning, match="Added the input size"):
        rules = ruleforge.import_model("fees.xlsx")
    assert rules.decide({"size": "XL"}, "fee").rule == "home_2"


def test_into_json_and_into_a_file_that_only_includes_the_decision(cli, shop):
    assert cli("export fees.rules -o fees.json").status == 0
    edit("fees.xlsx", {"E8": 20})
    assert cli("import fees.xlsx --into fees.json").status == 0
    assert "declarations" in json.loads(Path("fees.json").read_text())
    assert ruleforge.load("fees.json").decide({}, "fee").value == 20
    Path("outer.rules").write_text('include "fees.rules"\n')
    assert "fee stands in fees.rules" in cli("import fees.xlsx --into outer.rules").err


def test_a_cell_that_no_sheet_holds_is_refused_by_name():
    codes = json.dumps([f"code{n}" for n in range(5000)])
    rules = ruleforge.loads(f"decide d by first {{ rule listed: if x in {codes} then 1 }}")
    with pytest.raises(ruleforge.ExportError, match="listed, which needs a cell of more than"):
        ruleforge.export(rules, "xlsx")


# Types into two cells, and saves.
MACRO = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1"
  script:language="StarBasic">
Sub Main
  Dim hidden As New com.sun.star.beans.PropertyValue
  hidden.Name = "Hidden"
  hidden.Value = True
  book = StarDesktop.loadComponentFromURL("{url}", "_blank", 0, Array(hidden))
  book.Sheets(0).getCellRangeByName("D105").FormulaLocal = "=D104*1.1"
  book.Sheets(0).getCellRangeByName("C105").FormulaLocal = "5-10"
  book.store()
  book.close(True)
  StarDesktop.terminate()
End Sub
</script:module>
"""


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice Calc")
def test_a_rate_table_edited_in_libreoffice_differs_by_just_the_edit(cli, tmp_path):
    zones = ['= "DE"', 'in ["AT", "CH"]', '= "01"', 'not in ["DE", "AT", "CH", "01"]']
    rows = [
        f"  rule r{n}: if zone {zones[n % 4]} and {n // 4 / 2} <= kg < {n // 4 / 2 + 0.5} "
        f"then {round(3.9 + n * 0.35, 2)} with days = {n % 4 + 1}\n"
        for n in range(200)
    ]
    text = f"inputs {{ zone: text  kg: number }}\ndecide rate by unique {{\n{''.join(rows)}}}\n"
    Path("rates.rules").write_text(text)
    assert cli("export rates.rules -o rates.xlsx").status == 0
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    subprocess.run([*office, "--terminate_after_init"], check=True, timeout=120)
    macro = MACRO.format(url=(tmp_path / "rates.xlsx").as_uri())
    (tmp_path / "profile/user/basic/Standard/Module1.xba").write_text(macro)
    subprocess.run([*office, "macro:///Standard.Module1.Main"], check=True, timeout=120)
    assert cli("import rates.xlsx -o whole.rules").status == 0
    assert cli("import rates.xlsx --into rates.rules -o new.rules").status == 0
    for name in ("whole.rules", "new.rules"):
        edits = json.loads(cli(f"diff rates.rules {name} --json").out)["edits"]
        assert [(each["change"], each["name"]) for each in edits] == [("changed", "r100")]
    changed = set(Path("new.rules").read_text().split("\n")) - set(text.split("\n"))
    assert changed == {'  rule r100: if zone = "DE" and 5 <= kg <= 10 then 42.405 with days = 1'}
