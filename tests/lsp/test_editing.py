import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

import ruleforge
from tests.lsp.editor import File, until
from tests.support import ROOT

pytestmark = pytest.mark.asyncio(loop_scope="session")

TEXT = """\
inputs {
  # In years.
  年龄: number
  `first loan`: bool
  city: "北京" | "😀😀" | "Oslo"
}

let young = 年龄 < 25

decide risk: "high" | "low" by first {
  rule a: if city = "😀😀" and (年龄) > 60 then "high" with note = "😀\u2028"
  group g by first {
    rule b: if city = "北京" and young and`first loan`then "high" with note = "new"
  }
  otherwise: "low"
}

test "😀" {
  given city = "北京", 年龄 = 20, `first loan` = true
  expect risk = "high" by g.b
}
"""
SAVED_WAYS = pytest.mark.parametrize(
    "text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")], ids=["plain", "BOM and CRLF"]
)


async def fixed(file, fault):
    context = types.CodeActionContext([fault])
    (action,) = await file.ask("codeAction", range=fault.range, context=context)
    return file.with_edits(action.edit.changes[file.uri])


@SAVED_WAYS
async def test_faults_stand_after_chinese_text_and_emoji(edit, text):
    file = edit(text)
    await file.faults()
    file.type("(年龄) > 60", "年齢龄 > 60")
    file.type('= "北京" and young', 'in ["北京", "Olso"]')
    file.type("inputs {", "let `😀` = city = 1 inputs {")
    faults = await file.faults("type", "unused", "unknown-name", "unknown-value")
    assert [file.within(fault.range) for fault in faults] == ["1", "young", "年齢龄", '"Olso"']


async def test_the_diagnostics_are_those_of_check(edit):
    text = "decide d by unique {\n rule a: if x > 1 then 1\n rule b: if x > 2 and x > 0 then 2 }"
    expected = ruleforge.check(ruleforge.loads(text))
    faults = await edit(text).faults("gap", "conflict", "redundant")
    for fault, own in zip(faults, expected, strict=True):
        assert fault.range.start == types.Position(own.line - 1, own.column - 1)
        assert fault.message.startswith(own.message)
        assert fault.severity == types.DiagnosticSeverity.Warning
    assert 'example: {"x": ' in faults[1].message


@pytest.mark.parametrize(
    ("right", "wrong", "code"),
    [
        ("and young", "and yuong", "unknown-name"),
        ("(年龄) >", "(年龄x) >", "unknown-name"),
        ("`first loan` = true", "first_loan = true", "unknown-name"),
        ('city = "北京" and', 'city = "北京市" and', "unknown-value"),
        ('city = "北京" and', "city = 北京 and", "unknown-name"),
        ('otherwise: "low"', 'otherwise: "lwo"', "bad-result"),
        ("g by first", "g by frist", "unknown-strategy"),
        ("by g.b", "by g.bb", "unknown-name"),
        ("60 then", "60 thne", "syntax"),
        ("abs(年龄)", "abz(年龄)", "unknown-function"),
        ("(priority 1)", "(priorty 1)", "bad-attribute"),
    ],
)
async def test_a_quick_fix_mends_a_misspelling(edit, right, wrong, code):
    text = TEXT.replace("= 年龄 <", "= abs(年龄) <").replace("rule a:", "rule a (priority 1):")
    file = edit(text)
    file.type(right, wrong)
    faults = (await until(file.latest)).diagnostics
    assert await fixed(file, next(fault for fault in faults if fault.code == code)) == text


async def test_a_half_typed_rule_leaves_completion_and_the_other_faults(edit):
    file = edit(TEXT.replace("> 60", "> 60 and 年龄 < 9").replace("by g.b", "by g.c"))
    await file.faults("contradiction", "unknown-name")
    file.type("  group g", '  rule new: if city = "😀\n  group g')
    await file.faults("contradiction", "syntax", "unknown-name")
    offers = await file.ask("completion", 'new: if city = "😀^')
    assert [offer.label for offer in offers] == ['"北京"', '"😀😀"', '"Oslo"']
    assert 'rule new: if city = "😀😀"\n' in file.with_edits([offers[1].text_edit])


async def test_a_name_in_backticks_is_found_by_its_letters(edit):
    file = edit(TEXT.replace("> 60", "> 60 and fir"))
    offers = await file.ask("completion", "and fir^")
    (offer,) = (offer for offer in offers if offer.filter_text.startswith("fir"))
    assert "and `first loan` then" in file.with_edits([offer.text_edit])


async def test_older_versions_are_never_shown_after_newer_ones(edit, client):
    file = edit(TEXT)
    for _ in range(20):
        file.type("young =", "xyoung =")
    file.type("x" * 20, "")
    await file.faults()
    versions = [sent.version for sent in client.published if sent.uri == file.uri]
    assert versions == sorted(versions)
    file.close()
    await until(lambda: client.published[-1].version is None)
    assert not client.published[-1].diagnostics


@SAVED_WAYS
async def test_definitions_and_references(edit, text):
    file = edit(text)
    assert (await file.ask("definition", "(年^龄)")).range.start == file.at("^年龄: number")
    assert (await file.ask("definition", "by g.^b")).range.start == file.at("rule ^b")
    assert await file.ask("definition", "th^en") is None
    for declaration, count in ((True, 4), (False, 3)):
        context = types.ReferenceContext(declaration)
        places = await file.ask("references", "^年龄: number", context=context)
        assert [file.within(place.range) for place in places] == ["年龄"] * count


async def test_hover_shows_a_definition_as_code(edit):
    file = edit(TEXT.replace("In years.", "``` ![x](y)"))
    assert await file.hover("(年^龄)") == "````ruleforge\n# ``` ![x](y)\n年龄: number\n````"
    assert "let young = 年龄 < 25\n# young is a bool" in await file.hover("and yo^ung")
    assert await file.hover("> 6^0") is None
    inferred = edit("decide d by first { rule r: if x > 1 then 1 }", "b.rules")
    assert "x: number" in await inferred.hover("^x >")


@SAVED_WAYS
@pytest.mark.parametrize(
    ("place", "name", "swaps"),
    [
        ("(年^龄)", "age in years", {"年龄": "`age in years`"}),
        ("you^ng =", "`if`", {"young": "`if`"}),
        ("`first^ loan`:", "new", {"and`first loan`then": "and new then", "`first loan`": "new"}),
        ("expect ri^sk", "风险", {"risk": "风险"}),
        ("by g.^b", "a", {"rule b": "rule a", "g.b": "g.a"}),
        ("group ^g", "my group", {"group g": "group `my group`", "g.b": "`my group.b`"}),
        ("with no^te", "city", {"note": "city"}),
    ],
)
async def test_rename(edit, text, place, name, swaps):
    file, expected = edit(text), text
    for old, new in swaps.items():
        expected = expected.replace(old, new)
    assert (await file.ask("prepareRename", place)).placeholder in file.text
    changed = await file.ask("rename", place, new_name=name)
    assert file.with_edits(changed.changes[file.uri]) == expected
    assert ruleforge.test(ruleforge.loads(expected)).passed


@pytest.mark.parametrize(
    ("text", "place", "name", "reason"),
    [
        (TEXT, "you^ng =", "city", "city is taken"),
        (TEXT, "rule ^a", "g", "g is taken"),
        (TEXT, "rule ^a", "x.y", "cannot be named x.y"),
        (TEXT, "with no^te", "confidence", "cannot be named confidence"),
        (TEXT, "rule ^a", " ", "empty"),
        (TEXT, "other^wise", "x", "no name here"),
        (TEXT.replace("and young", "and young and"), "you^ng =", "x", "errors first"),
        ("let a = 1 decide d by first { rule r: if b > a then 1 }", "^a =", "b", "b is taken"),
        ("decide d by first { rule r: if b.c then 1 }", "decide ^d", "b", "unknown name b.c"),
    ],
    ids=range(9),
)
async def test_rename_refuses_to_change_the_meaning(edit, text, place, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        await edit(text).ask("rename", place, new_name=name)


async def test_outline(edit):
    def names(symbols):
        return [[s.name, *names(s.children)] if s.children else s.name for s in symbols]

    file = edit(TEXT.replace("  otherwise", "  rule half: if\n  otherwise"))
    assert names(await file.ask("documentSymbol")) == [
        ["inputs", "年龄", "`first loan`", "city"],
        "young",
        ["risk", "a", ["g", "b"], "otherwise"],
        'test "😀"',
    ]


async def test_colours_are_counted_in_utf16(edit):
    file = edit('let `😀` = "😀" # 注\ndecide')
    numbers = (await file.ask("semanticTokens/full")).data
    places = [tuple(numbers[at : at + 3]) for at in range(0, len(numbers), 5)]
    assert places == [(0, 0, 3), (0, 4, 4), (0, 7, 4), (0, 5, 3), (1, 0, 6)]


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
async def test_formatting_is_fmt_and_keeps_the_line_ends(edit, mark, end):
    clean = mark + (ROOT / "rulesets/loan.rules").read_text().replace("\n", end)
    file, options = edit(clean), types.FormattingOptions(8, False)
    assert not await file.ask("formatting", options=options)
    file.type("let debt_ratio = ", "LET   debt_ratio=")
    assert file.with_edits(await file.ask("formatting", options=options)) == clean
    file.type("< 580", "<")
    assert not await file.ask("formatting", options=options)


async def test_a_buffer_that_was_never_saved(client):
    file = File(client, "untitled:Untitled-1", "# data: penguins.csv\n" + TEXT)
    (fault,) = await file.faults("data")
    assert "save this file first" in fault.message
    assert await file.ask("completion", "and ^young")
    file.close()
