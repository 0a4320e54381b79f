"""A ruleset in several files, through the real server."""

import re

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.lsp.editor import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHARED = """\
inputs { rate: number }
# The tax.
function vat(net) = net * rate
let spare = 1
let fee = amount / 100
"""
MAIN = """\
include "common.rules"
inputs { amount: number }
decide total = amount + vat(amount) + fee
"""


@pytest.fixture
def shared(folder):
    (folder / "common.rules").write_text(SHARED)
    return folder / "common.rules"


async def published(client, path, *codes):
    def latest():
        own = [sent for sent in client.published if sent.uri == path.as_uri()]
        return own and [fault.code for fault in own[-1].diagnostics] == [*codes] and own[-1]

    return (await until(latest)).diagnostics


@pytest.mark.parametrize(("wrong", "code"), [('net * "a"', "type"), ("net * )", "syntax")])
async def test_a_fault_shows_on_the_include_and_in_its_file(edit, client, shared, wrong, code):
    shared.write_text(SHARED.replace("net * rate", wrong))
    main = edit(MAIN)
    (fault,) = await main.faults(code)
    assert main.within(fault.range) == 'include "common.rules"'
    assert fault.message.startswith("common.rules:3:27: ")
    (there,) = await published(client, shared, code)
    assert there.range.start == types.Position(2, 26)
    shared.write_text(SHARED)
    await main.faults()
    await published(client, shared)


async def test_an_edit_to_a_shared_file_refreshes_those_that_include_it(edit, shared):
    common = edit(name="common.rules")
    await common.faults("unknown-name")
    main = edit(MAIN)
    await main.faults()
    await common.faults()
    common.type("let fee", "let charge")
    await main.faults("unknown-name")
    common.type("net * rate", "net * rat")
    await common.faults("unknown-name")
    common.close()
    await main.faults()


async def test_a_file_without_a_decision_is_no_error(edit):
    await edit("function f(a) = a + 1\nlet same = x = y\nlet limit = 5\n").faults()


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("../../far.rules", "is outside"),
        ("absent.rules", "cannot be read"),
        ("a.rules", "this file"),
    ],
)
async def test_a_bad_include_is_the_only_fault(edit, shared, workspace, path, why):
    (workspace.parent / "far.rules").write_text("let far = 1")
    (fault,) = await edit(f'include "{path}"\n{MAIN} + far').faults("include")
    assert why in fault.message


async def test_names_are_followed_into_other_files(edit, shared, folder):
    (folder / "eu").mkdir()
    main = edit(MAIN.replace("common", "../common"), "eu/a.rules")
    for marked, start in (("^vat(", (2, 9)), ("../^common", (0, 0))):
        found = await main.ask("definition", marked)
        assert (found.uri, found.range.start) == (shared.as_uri(), types.Position(*start))
    assert "# The tax.\nfunction vat(net) = net * rate\n# In ../common" in await main.hover("^vat")
    places = await main.ask("references", "^amount:", context=types.ReferenceContext(False))
    assert [place.uri for place in places] == [main.uri, main.uri, shared.as_uri()]
    assert {"vat", "fee", "rate"} < {o.label for o in await main.ask("completion", "+ ^fee")}
    outline = await main.ask("documentSymbol")
    assert [symbol.name for symbol in outline] == ['include "../common.rules"', "inputs", "total"]
    assert (await main.ask("formatting", options=types.FormattingOptions(2, True)))[
        0
    ].new_text.startswith('include "../common.rules"\n\ninputs')


async def test_rename_refuses_what_would_break_another_file(edit, shared, folder):
    (folder / "closed.rules").write_text(MAIN)
    main, common = edit(MAIN), edit(SHARED.replace("amount", "rate"), "common.rules")
    main.close()
    for marked, name in (("^vat", "tax"), ("^spare", "total")):
        with pytest.raises(JsonRpcException, match=r"would break a\.rules"):
            await common.ask("rename", marked, new_name=name)
    for marked, count in (("^spare", 1), ("^net", 2)):
        found = await common.ask("rename", marked, new_name="other")
        assert len(found.changes[common.uri]) == count
    with pytest.raises(JsonRpcException, match=r"stands in common\.rules"):
        await edit(name="closed.rules").ask("rename", "^vat", new_name="tax")


async def test_live_figures_count_with_the_included_file(edit, folder):
    (folder / "limit.rules").write_text("let limit = 5")
    (folder / "rows.csv").write_text("x,big\n1,no\n4,no\n6,yes\n9,yes\n")
    text = (
        '# data: rows.csv\ninclude "limit.rules"\ndecide big = if x > limit then "yes" else "no"\n'
    )
    main = edit(text)
    assert (await main.figures())["big"].startswith("100.0% right")
    edit(name="limit.rules").type("5", "7")
    assert (await main.figures())["big"].startswith("75.0% right")


async def test_nearby_scores_for_times_and_items(edit, folder):
    rows = (
        f'2026-05-01T{h:02}:00:00Z,"[{{""n"": {h}}}]",{"yes" if h > 17 else "no"}'
        for h in range(24)
    )
    (folder / "rows.csv").write_text("\n".join(["at,items,late", *rows]))
    (folder / "in.rules").write_text("inputs { at: timestamp  items: [{ n: number }] }")
    main = edit("""\
# data: rows.csv
include "in.rules"
decide late by first {
  rule a: if time(at) > time("16:00") and at > timestamp("2026-05-01T18:00:00+02:00")
    and any(i.n > 16 for i in items) then "yes"
  otherwise: "no"
}""")
    for marked, better in (
        ('"16^:00', r'time\("17:00"\)'),
        ("T18^:00", r'timestamp\("2026-05-01T19:00:00\+02:00"\)'),
        ("n > 1^6", "17"),
    ):
        assert re.search(rf"{better} +25\.0% +100\.0% +100\.0%", await main.hover(marked))
