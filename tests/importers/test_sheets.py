"""Tables as people keep them, with nothing in them for ruleforge's sake."""

import csv
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest

import ruleforge
from ruleforge import DataError, UsageError
from ruleforge.language.expression_printer import print_expression


@pytest.fixture
def table(tmp_path):
    """Imports CSV text, or rows as a workbook. A cell may be a pair of a value and its format."""

    def imported(rows, merges=(), **options):
        path = tmp_path / ("t.csv" if isinstance(rows, str) else "t.xlsx")
        if isinstance(rows, str):
            path.write_text(rows, "utf-8")
        else:
            book = openpyxl.Workbook()
            book.active.title = "Rates"
            for number, row in enumerate(rows, 1):
                for column, cell in enumerate(row, 1):
                    value, shown = cell if isinstance(cell, tuple) else (cell, None)
                    made = book.active.cell(number, column, value)
                    made.number_format = shown or made.number_format
            for merge in merges:
                book.active.merge_cells(merge)
            book.save(path)
        return ruleforge.import_model(path, **options)

    return imported


def rules_of(rules):
    (decision,) = rules._program.decisions.values()
    return [
        (
            print_expression(branch.condition) if hasattr(branch, "condition") else "otherwise",
            *(print_expression(e) for e in (branch.result, *(x.expr for x in branch.extras))),
        )
        for _, branch in decision.branches()
    ]


CELLS = {
    "DE": 'x = "DE"',
    "DE, FR": 'x in ["DE", "FR"]',
    "DE;FR": 'x in ["DE", "FR"]',
    "DE\nFR": 'x in ["DE", "FR"]',
    "<$50k": "x < 50000",
    "£1.5M+": "x >= 1500000",
    "10k-50k": "10000 <= x <= 50000",
    "$0 - $5,000": "0 <= x <= 5000",
    "greater than or equal to 5": "x >= 5",
    "DE or FR": 'x = "DE" or x = "FR"',
    "not DE": 'x != "DE"',
    "Not DE": 'x != "DE"',
    "<> DE": 'x != "DE"',
    "not(DE, FR)": 'x not in ["DE", "FR"]',
    "“Korea, South”, JP": 'x in ["Korea, South", "JP"]',
    "Trinidad and Tobago": 'x = "Trinidad and Tobago"',
    '12" pipe': 'x = "12\\" pipe"',
    "Nottingham": 'x = "Nottingham"',
    "NO": 'x = "NO"',
    "01067": 'x = "01067"',
    "DE, missing": 'x = "DE" or x is missing',
    "not missing": "x is not missing",
    "TRUE": "x",
    "false": "not x",
    "all except DE, FR": 'x not in ["DE", "FR"]',
    "!DE": 'x != "DE"',
    "ALL": 'x = "ALL"',
    "< 5": "x < 5",
    "[0, 5)": "0 <= x < 5",
    "(0,5]": "0 < x <= 5",
    "[0,5; 1,5)": "0.5 <= x < 1.5",
    "[5..∞)": "x >= 5",
    "..5": "x <= 5",
    "'5-10": "5 <= x <= 10",
    "5…10": "5 <= x <= 10",
    "<=5": "x <= 5",
    "≥ 1,5": "x >= 1.5",
    "= 5": "x = 5",
    "5..10": "5 <= x <= 10",
    "[5..10)": "5 <= x < 10",
    "]5..10[": "5 < x < 10",
    "1,5..2,5": "1.5 <= x <= 2.5",
    "5-10": "5 <= x <= 10",
    "-10 – -5": "-10 <= x <= -5",
    "between 5 and 10": "5 <= x <= 10",
    "from 5 to 10": "5 <= x <= 10",
    "over 5 up to 10": "5 < x <= 10",
    ">5 - 10": "5 < x <= 10",
    "5 - <10": "5 <= x < 10",
    ">= 5 and < 10": "x >= 5 and x < 10",
    "< 5, > 10": "x < 5 or x > 10",
    "up to 2 kg": "x <= 2",
    "65+": "x >= 65",
    "10 or more": "x >= 10",
    "5-10%": "0.05 <= x <= 0.1",
    "> $1,000.50": "x > 1000.5",
    "1,2,3": "x in [1, 2, 3]",
    "1, 5": "x in [1, 5]",
    "1,5; 2,5": "x in [1.5, 2.5]",
    "not 5..10": "not 5 <= x <= 10",
    "1234567890123456789": "x = 1234567890123456789",
    "before 31.12.2026": 'x < date("2026-12-31")',
    "May 4, 2026": 'x = date("2026-05-04")',
    "2026-01-01 - 2026-06-30": 'date("2026-01-01") <= x <= date("2026-06-30")',
    "9:00-17:30": 'time("09:00:00") <= x <= time("17:30:00")',
    ">= 2026-05-04 10:00": 'x >= timestamp("2026-05-04T10:00:00Z")',
}


@pytest.mark.parametrize(("cell", "condition"), CELLS.items())
def test_a_cell(table, cell, condition):
    quoted = cell.replace('"', '""')
    assert rules_of(table(f'x,y\n"{quoted}",1\n-,2\n')) == [(condition, "1"), ("otherwise", "2")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5"], "A2: 1,5 may be one number or a list; write 1.5 or 1, 5"),
        (["100,200"], "A2: 100,200 may be one number or a list"),
        (["< 1.500"], "A2: 1.500 may be 1.5 or 1500"),
        (["< 03/04/2026"], "A2: 03/04/2026 may be 2026-04-03 or 2026-03-04"),
        (["0-4", datetime(2026, 5, 10), datetime(2026, 11, 20)], "A3: Excel holds the date"),
        ([(datetime(2026, 5, 10), "d-mmm")], "A2: Excel holds the date 2026-05-10"),
        (["0-4", "10-May"], 'A3: "10-May" looks like a date that Excel made'),
        (["0-4", 46152], "A3: 46152 looks like the number of a date"),
        ([5, (0, '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)')], "A3: this shows as - but holds 0"),
        ([(5, "[$€-407]0.00"), (7, '"$"0.00')], "A3: this is in \\$, but A2 is in €"),
        (["[0, 5]"], "A2: .* may be a list or a range"),
        (["SW*"], "A2: .* looks like a wildcard"),
        (["DE", "Rest of world"], "A3: .* may be a value or stand for any other"),
        (["< 5", "10..5"], 'A3: "10..5" starts above its end'),
        (["[5..10"], "A2: .* needs a bracket at both ends"),
        (["> 5, < 10"], "A2: .* passes any value"),
        (["not DE or FR"], "A2: .* can be read in two ways"),
        (["Not started"], "A2: .* may be a value or exclude one"),
        (["< 500 g", "< 2 kg"], "A3: this is in kg, but A2 is in g"),
        ([(0.05, "0%"), 10], "A3: this has no unit, but A2 is in %"),
        ([10, 20, "3O"], 'A4: "3O" is not a number, unlike .* --type "x=text"'),
        (["DE", '"FR'], "A3: .* stray quote"),
        (["DE", "#REF!"], "A3: this holds the error #REF!"),
        ([1234567890123456789], "A2: Excel keeps only 15 digits"),
    ],
)
def test_what_is_unclear_is_named_by_sheet_and_cell(table, cells, message):
    with pytest.raises(DataError, match=f't.xlsx: sheet "Rates", cell {message}'):
        table([["x", "y"], *([cell, 1] for cell in cells)])


def test_options_settle_it(table):
    assert rules_of(table("x;y\n1,5;1.500", decimal=",")) == [("x = 1.5", "1500")]
    assert rules_of(table("x;y\n1,5;1.500", decimal=".")) == [("x in [1, 5]", "1.5")]
    assert rules_of(table("x;y\n10;1\n3O;2", types={"x": "text"}))[0] == ('x = "10"', "1")
    assert (
        rules_of(table("x;y\n03/04/26;1", date_format="%d/%m/%y"))[0][0] == 'x = date("2026-04-03")'
    )


def test_other_cells_show_the_decimal_mark(table):
    assert rules_of(table("x;y\n< 1.000;4,90 €\n-;1.200 €")) == [
        ("x < 1000", "4.9"),
        ("otherwise", "1200"),
    ]


def test_a_sheet_with_titles_merges_and_typed_cells(table):
    rules = table(
        [
            ["Shipping 2026"],
            [None, "Valid from:", date(2026, 1, 1)],
            [],
            [None, "Country", "Weight\n(kg)", "Price", "Rebate", "Cut-off", "Notes"],
            [None, "Europe"],
            [None, "DE, AT", "< 5", 4.9, (0.075, "0.0%"), time(17), "Agreed in May"],
            [None, None, "5..10", 0.1 + 0.2, "10 %", time(12, 30)],
            [],
            [None, "-", None, 19, (0, "0%")],
            [],
            [None, "Net prices."],
        ],
        ["A1:G1", "B5:G5", "B6:B7"],
    )
    assert rules_of(rules) == [
        ('Country in ["DE", "AT"] and `Weight (kg)` < 5', "4.9", "0.075", 'time("17:00:00")'),
        ('Country in ["DE", "AT"] and 5 <= `Weight (kg)` <= 10', "0.3", "0.1", 'time("12:30:00")'),
        ("otherwise", "19", "0"),
    ]
    for words in ("# Shipping 2026", "# Europe\n  # Agreed in May", "Passed over row 11", "0.05"):
        assert words in str(rules)


@pytest.mark.parametrize(
    ("text", "options", "outputs"),
    [
        ("a,b,c\nx,1,2\ny,2,3", {}, ("c",)),
        ("a,b,c\n< 1,1,2\n< 1,2,3", {}, ("c",)),
        ("a,b,c\n< 1,1,x\n< 2,2,y", {}, ("b", "c")),
        ("a,b,c\n< 1,1,x\n< 2,2,y", {"outputs": ["c", "A"], "types": {"a": "text"}}, ("c", "a")),
        ("a,b,c\nkg,€,\n< 1,1E+00,x\n< 2,2,y", {}, ("b", "c")),
        ("a,b,c\nx,4.90,2\ny,5,3", {}, ("b", "c")),
        (",a,b\n0,x,1\n1,y,2", {}, ("b",)),
        ("Min a,Max b,c,d\n7,0.3,5,1\n6,0.4,7,2", {}, ("c", "d")),
        ("a,then b,c\nx,u,2\ny,v,3", {}, ("b", "c")),
        ("Inputs,Outputs,\na,b,c\nx,u,2\ny,v,3", {}, ("b", "c")),
        ("code,description\n1,one\n2,two", {}, ("description",)),
        ("ID,weight,priority\n1,< 1,low\n2,-,high", {}, ("priority",)),
        ("Input,Output\na,b\nc,d", {}, ("Output",)),
    ],
)
def test_which_columns_are_outputs(table, text, options, outputs):
    (decision,) = table(text, **options)._program.decisions.values()
    assert (decision.name, *decision.extra_names) == outputs


def test_a_heading_or_a_format_makes_numbers_limits(table):
    expected = [("Weight <= 5", "1"), ("Weight <= 10", "2"), ("otherwise", "0")]
    assert rules_of(table("Weight up to,Fee\n5,$1\n10,$2\nand above,$ -")) == expected
    rows = [["Weight", "Fee"], *([(n * 5, '"up to "0" kg"'), n] for n in (1, 2)), ["All", 0]]
    assert rules_of(table(rows)) == expected


def test_a_bold_row_opens_a_section_or_another_table(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Zone", "Team"], ["Europe"], ["A", "p"], [], ["Type", "Owner"], ["x", "q"]):
        book.active.append(row)
    for address in ("A2", "A5", "B5"):
        book.active[address].font = openpyxl.styles.Font(bold=True)
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(DataError, match="A5: this looks like the header of another table"):
        ruleforge.import_model(path)
    book.active.delete_rows(5)
    book.save(path)
    assert '# Europe\n  rule r1: if Zone = "A"' in str(ruleforge.import_model(path))


@pytest.mark.parametrize("cells", [("yes", "no"), ("gold", "-"), ("DE; FR", "US")])
def test_a_column_of_conditions_stays_an_input_though_the_rows_differ_without_it(table, cells):
    rules = table("Weight,x,Fee\n< 5,{},1\n>= 5,{},2".format(*cells))
    assert [result for _, result in rules_of(rules)] == ["1", "2"]


@pytest.mark.parametrize(
    ("headings", "condition"),
    [
        ("MinAge,MaxAge", "18 <= Age <= 25"),
        ("ageFrom,ageTo", "18 <= age <= 25"),
        ("Age Low,Age High", "18 <= Age <= 25"),
        ("Lower bound,Upper bound", "18 <= value <= 25"),
        ("Income over,But not over", "18 < Income <= 25"),
        ("Income at least,But less than", "18 <= Income < 25"),
    ],
)
def test_other_names_for_the_ends_of_a_range(table, headings, condition):
    assert rules_of(table(f"{headings},Rate\n18,25,1\n26,,2"))[0] == (condition, "1")


def test_from_and_to_are_a_range(table):
    rules = table("Rule,Weight from,Weight to,Fee\nSmall parcel,0,5,1\nbig,5,,2", by="max")
    assert rules_of(rules) == [("0 <= Weight <= 5", "1"), ("Weight >= 5", "2")]
    assert rules.decide({"Weight": 1}).rule == "small_parcel"
    assert rules.decide({"Weight": 5}).value == 2
    assert rules_of(table("Age from,Age to,Fee\n0,<18,1\n18,,2"))[0][0] == "0 <= Age < 18"
    rows = [["Zone", "Weight", None, "Fee"], [None, "From", "To"], ["A", 0, 5, 1], ["B", 0, 9, 2]]
    rules = table(rows, ["A1:A2", "B1:C1", "D1:D2"])
    assert rules_of(rules)[0] == ('Zone = "A" and 0 <= Weight <= 5', "1")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Weight to,Fee\n5,1\n10,2", "write <= 5 in A2"),
        ("From zone,Fee\n2,1\n1,2", "`From zone` must equal its cells"),
        ("Zone,Fee\nA,1\nOther,2", "A3 fits only the text"),
        ("Zone,Fee\nAll zones,1\nA,2", "A2 fits only the text"),
        ("Day,Fee\nMon-Fri,1\nSat,2", "A2 fits only the text"),
        ("Area,Fee\nE1-E9,1\nN1,2", "A2 fits only the text"),
        ("Team,Fee\nIT / Sales,1\nHR,2", "A2 fits only the text"),
        ("Amount,Role\n0,Lead\n1000,CFO", "Amount must equal its cells"),
        ("Zone,Fee\nyes,1\nYes,2", "by case"),
        ("Zone,Kg,Fee\nA,< 1,1\n,< 2,2\nB,< 3,3\n,< 4,4", "does not repeat the one above"),
    ],
)
def test_a_likely_misreading_gets_a_warning(table, text, warning):
    assert warning in " ".join(str(table(text)).replace("#", "").split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nDE, FR,1\nUS,2\nCH,3", 'C2: "1" stands in a column without a heading'),
        ("a,b,note\nDE, FR,x,\nUS,y,\nCH,z,", "A2: this row has more cells than the header"),
        ("< 5,1\n< 9,2", 'A1: "< 5" is no column\'s name'),
        ("a,b\n", "holds no decision table"),
        ("a,b\nx,\ny,1", "B2: this row has no result"),
        ("a,b,c\n< 1,,x\n< 2,2,y\n< 3,3,y\n< 4,4,y", "B2: this row has no result"),
        ("Grade,12,24,36\nA,1,2,3\nB,4,5,6", "B1: .* cross table"),
        (",< 5,>= 5\nA,x,y\nB,y,z", "B1: .* cross table"),
        ("a,b,,c,d\nx,1,,u,2\ny,2,,v,3", "D1: this may start another table"),
        ("Amount from,Rate\n0,1%\n1000,2%", "A3: this row never decides, .* largest limit first"),
        ("Grade,Max loan,Rate\nA,900,1%\nB,500,2%", "B1: .* a limit of an input, or a result"),
        ("Fee,Weight\n1,< 5\n2,>= 5", "B1: this last column seems to hold tests"),
        ("From zone,To zone,Fare\n1,2,3\n2,1,4", "A3: this is above B3"),
        ("Amount,Approver,Days\n< 5,Lead,1\n>= 5,CFO,3", "B1: .* an input or a result"),
        ("Score,Decision,Why\n< 5,no,low\n>= 5,yes,high", "B1: .* an input or a result"),
        ("Age \\ Zone,A,B\n18-25,1,2\n26+,3,4", "A1: .* cross table"),
        ("a,b,c\nx,1,5\n,2,6\ny,1,7\n,2,8", "A5: .* fill the column down"),
        ("a,b\nx,1\nditto,2", "A3: this seems to stand for the cell above"),
        ("a,b\n< 5,1\n>= 5,2\nn/a,3", "A4: .* for any value write -"),
        ("a,b\n< 10k,1\n10-50k,2", "A3: .* can start at two numbers"),
        ("a,a\nx,1", "B1: an input is called a too"),
    ],
)
def test_a_broken_table(table, text, message):
    with pytest.raises(DataError, match=message):
        table(text)


def test_an_ordinary_sheet_takes_the_names_and_types_of_the_rules_that_it_goes_into(table):
    text = 'inputs { zip: text  load (unit "%"): number  vip: bool }\ndecide fee = 1\n'
    rules, rows = (
        ruleforge.loads(text),
        [["ZIP", "Load (%)", "VIP", "Fee"], [10115, "< 50%", "yes", 2]],
    )
    with pytest.raises(UsageError, match="may have been written by hand"):
        table(rows, into=rules)
    with pytest.warns(UserWarning, match="the output Fee|first row"):
        new = table(rows, into=rules, force=True)
    assert rules_of(new) == [('zip = "10115" and load < 50 and vip', "2")]


def test_the_command_says_what_it_assumed_and_does_as_the_function(cli):
    with Path("rates.txt").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, "excel-tab").writerows([["Größe", "Preis"], ["< 1,5", "4,90"], ["", "9"]])
    done = cli("import rates.txt -o rates.rules")
    assert "input Größe, and the output Preis. For other outputs, give --outputs." in done.err
    assert ruleforge.load("rates.rules") == ruleforge.import_model("rates.txt")
    assert cli("import rates.txt -o rates.rules --by unique").status == 0
    assert "no such column" in cli("import rates.txt --outputs Price").err
