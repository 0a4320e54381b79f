"""Loops, functions and times while they are typed, without the server around them."""

import pytest

from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import Source
from ruleforge.live.snapshot import Snapshot
from ruleforge.lsp import describing, renaming, symbols
from ruleforge.lsp.completion import complete
from ruleforge.tuning.patches import Proposal, patched

TEXT = """\
inputs {
  INPUT
  items: [{ price: number  kind: "toy" | "book"  parts: [{ weight: number }] }]
  at: timestamp
  town: "Oslo" | "Rome"
}
# With tax.
function gross(item, rate) = item.price * (1 + rate)
TOP
let total = sum(gross(i, 0.2) for i in items if any(p.weight > i.price for p in i.parts))
decide offer by first {
  rule a: if total > 50 and hour(at) > 18 then "late" with off = 5
  RULE
  rule z: if town = "Olso" then missing
}
decide due = total - offer.off
test "t" {
  given items = [{ price = 1, parts = [{ weight = 2 }] }]
  expect offer.off = missing
}
END
"""
ITEM = ["i", "i.price", "i.kind", "i.parts"]


def typed(place="END", text=""):
    filled = TEXT.replace(place, text)
    for other in ("INPUT", "TOP", "RULE", "END"):
        filled = filled.replace(other, "")
    return filled


def offered(place, text):
    before, after = typed(place, text).split("^")
    return [
        o.text for o in complete(Snapshot(Source(before + after)), len(before), lambda _: ())[1]
    ]


@pytest.mark.parametrize(
    ("place", "text", "first"),
    [
        ("TOP", "let x = sum(^ for i in items)", [*ITEM, "items"]),
        ("TOP", "let x = sum(i.^ for i in items)", ITEM),
        ("TOP", "let x = sum(i.pr^", [*ITEM[1:], "i.weight"]),
        ("TOP", "let x = sum(1 for i in ^)", ["items"]),
        ("TOP", "let x = sum(1 for i in items) + ^", ["items"]),
        ("TOP", "let x = [1 for i in items if i.kind = ^", ['"toy"', '"book"', *ITEM]),
        ("TOP", "let x = any(any(^ for p in i.parts) for i in items)", ["p", "p.weight", *ITEM]),
        ("TOP", "function f(a, b) = ^", ["a", "b", "items"]),
        ("TOP", "function f(a) = a.^", ["a", "a.price"]),
        ("INPUT", "tags: [^", ["number", "text", "bool", "date", "timestamp", "time"]),
        ("INPUT", "cart: [{ a (required): number  b (^", ["required", "closed"]),
        ("END", 'test "u" { given items = [{ ^', ["price", "kind", "parts"]),
        ("END", 'test "u" { given items = [{ price = 1 }, { parts = [{ ^ }] }] }', ["weight"]),
        ("END", 'test "u" { given items = [{ kind = ^', ['"toy"', '"book"']),
        ("END", 'test "u" { expect ^', ["offer", "due", "offer.off", "total"]),
    ],
)
def test_completion_begins_with_what_is_nearest(place, text, first):
    assert offered(place, text)[: len(first)] == first


def test_completion_offers_functions_extras_and_zones():
    assert {"gross", "offer.off", "add_days", "if", "missing"} < {*offered("TOP", "let x = ^")}
    assert "for" in offered("TOP", "let x = sum(1 ^")
    assert offered("RULE", "rule b: if true then 1 with a = sum(1 for ^") == []
    for text in ("let x = hour(at, ^", 'let x = date(add_days(at, 1), "Eu^")'):
        assert '"Europe/Berlin"' in offered("TOP", text)
    assert '"Europe/Berlin"' not in offered("TOP", "let x = add_days(at, ^")


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("INPUT", 'cart: [{ a (required): [text], b: [{ c: "x" | "y" }] }]'),
        ("INPUT", "cart: [{\n a: number\n b: time\n }]"),
        ("TOP", "function f(a, b) = if a > b then [a] else []"),
        ("TOP", "decide d = count(i.price > 1 for i in items if i.price < 9)"),
        ("TOP", 'include "a.rules"'),
        ("RULE", 'rule b: if any(i.price > 1 for i in items) then if total > 1 then "a" else "b"'),
        ("END", 'test "u" { given items = [{ price = 1 }, { parts = [{}] }] expect due = 1 }'),
    ],
)
def test_at_each_key_press_the_rest_of_the_file_keeps_its_faults(place, line):
    first = TEXT[: TEXT.index(place)].count("\n") + 1
    for length in range(len(line) + 1):
        own = range(first, first + line[:length].count("\n") + 1)
        faults = Snapshot(Source(typed(place, line[:length]))).faults
        others = [f.code for f in faults if f.code != "syntax" and f.line not in own]
        assert others == ["unknown-value"], line[:length]
        assert sum(fault.code == "syntax" for fault in faults) < 3, line[:length]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(1 + rate)", "(1 +"),
        ("kind: ", "kind "),
        ("}] }]\n  at", "}]\n  at"),
        ("off = 5", "off ="),
    ],
)
def test_what_reads_a_broken_part_gets_no_fault(old, new):
    faults = Snapshot(Source(typed().replace(old, new))).faults
    assert [fault.code for fault in faults] == ["syntax", "unknown-value"]


def at(marked, text=None):
    text = text or typed()
    return Snapshot(Source(text)), text.index(marked.replace("^", "")) + marked.index("^")


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("(^gross(i", "# With tax.\nfunction gross(item, rate) = item.price * (1 + rate)"),
        ("+ ^rate", "# With tax.\nfunction gross("),
        ("^p.weight", "p: { weight: number }  # each item of i.parts"),
        ("p.^weight", "items: [{ price: number"),
        ("- ^offer.off", "decide offer by first {"),
        ("- offer.^off", 'rule a: if total > 50 and hour(at) > 18 then "late" with off = 5'),
        ("^due =", "decide due = total - offer.off\n# due is a number"),
    ],
)
def test_a_name_leads_to_its_definition(marked, shown):
    snapshot, offset = at(marked)
    found = symbols.declaration_at(snapshot, offset)
    assert describing.definition_text(snapshot, found).startswith(shown)


def test_a_built_in_function_shows_its_signatures():
    assert describing.builtin_text(*at("^hour")).splitlines() == [
        "hour(T): number  # T is timestamp or time",
        "hour(timestamp, ZONE): number",
    ]


def renamed(marked, name, text=None):
    snapshot, offset = at(marked, text)
    return patched(snapshot.source.text, [Proposal("", renaming.rename(snapshot, offset, name))])


@pytest.mark.parametrize(
    ("marked", "count"),
    [
        ("for ^i in", 4),
        ("^p.weight", 2),
        ("(^item,", 2),
        ("+ ^rate", 2),
        ("(^gross(", 2),
        ("p.^weight", 3),
        ("decide ^offer", 3),
        ("with ^off", 3),
        ("^due", 1),
    ],
)
def test_rename_finds_every_use(marked, count):
    assert renamed(marked, "fresh").count("fresh") == count


def test_rename_keeps_to_one_loop():
    text = "decide d = [[x + 1 for x in [x]] for x in [1]]"
    assert renamed("[[^x", "y", text) == "decide d = [[y + 1 for y in [x]] for x in [1]]"


@pytest.mark.parametrize(
    ("marked", "name", "text", "why"),
    [
        ("^hour", "h", None, "built in"),
        ("^gross", "a b", None, "would break"),
        ("^price: number", "cost", None, "would break"),
        ("^x in", "n", "decide d = [x + n for x in [1]]", "something else"),
        ("^n for", "x", "decide d = [x + n for x in [1]]", "something else"),
        ("(^a)", "n", "function f(a) = a + n  decide d = f(1)", "something else"),
        ("^f(a", "ABS", "function f(a) = a + 1  decide d = f(abs(x))", "something else"),
        ("^b.c", "e", "function f(a) = a.c  decide d = f(b) + b.c", "something else"),
    ],
)
def test_rename_refuses_to_change_a_meaning(marked, name, text, why):
    with pytest.raises(UsageError, match=why):
        renamed(marked, name, text)
