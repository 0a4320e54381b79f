import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

import ruleforge
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.diagnostics import Source
from ruleforge.language.highlighting import Highlighter, own_words
from ruleforge.language.parser import parse
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import RESERVED
from tests.support import ROOT

EXTENSION = ROOT / "editors" / "vscode"
AWKWARD = """\
RULEFORGE 1
inputs {
  rule: number
  group (required): text
  year (required): date
  `a "b" #c`: bool
  नाम.年龄: "😀 # \\" `" | "é"
}
let weight = abs(rule) - 1.5e-3
DECIDE test: 1 | 2 BY vote {
  group first (priority -1) by best {
    rule `if` (weight 2, locked): IF rule > .5 AND group in ["a"] Then 1 with by = weight
    rule let: if `a "b" #c` or year(year) is not missing or नाम.年龄 = "é" then 2  # "
  }
}
"""
TEXTS = {path.name: path.read_text("utf-8") for path in sorted(ROOT.glob("rulesets/*.rules"))}
TEXTS["awkward"] = AWKWARD
TEXTS["cart"] = (ROOT / "tests/samples/v1/cart.rules").read_text("utf-8")
TEXTS["new words as names"] = """\
inputs { function: number  include: [text]  for: [number]  time: time  count: number }
function text2(timestamp, sum) = timestamp + sum + function
let test = if count > 1 then count else function
let each = sum(text2(hour, test) for hour in for if "a" in include)
decide number = [let for let in for if let > each and time < time("12:00")]
"""
TEXTS["marks"] = (ROOT / "tests/samples/v1/marks.rules").read_text("utf-8")
# How the scopes begin that may stand for each of the highlighter's kinds.
SCOPES = {
    "comment": ("comment",),
    "keyword": ("keyword.control", "keyword.other", "support", "storage", "constant.language"),
    "title": ("entity.name", "keyword.other"),
    "name": ("variable", "entity.name"),
    "text": ("string", "constant.character"),
    "number": ("constant.numeric",),
}


@pytest.mark.skipif(
    not (shutil.which("node") and (EXTENSION / "node_modules" / "vscode-textmate").is_dir()),
    reason="needs Node, and `npm ci` in editors/vscode",
)
def test_the_textmate_grammar_agrees_with_the_parser():
    command = ["node", Path(__file__).with_name("scopes.mjs")]
    printed = subprocess.check_output(command, input=json.dumps([*TEXTS.values()]).encode())
    for (name, text), scopes in zip(TEXTS.items(), json.loads(printed), strict=True):
        marks = Highlighter(text, parse(Source(text))).marks
        assert len(marks) > 20
        for span, kind in marks:
            start, end = (len(text[:offset].encode("utf-16-le")) // 2 for offset in span)
            # A pattern cannot tell the file's own functions from those that are built in.
            allowed = (*SCOPES[kind], *["support.function"] * text.startswith("(", span.end))
            wrong = {scope for scope in scopes[start:end] if not scope.startswith(allowed)}
            assert not wrong, f"{name}: {text[span.start : span.end + 20]}"


def test_the_textmate_grammar_has_the_words_of_the_language_and_no_others():
    grammar = (EXTENSION / "ruleforge.tmLanguage.json").read_text()
    lists = re.findall(r"\(\?i:([a-z_|]+)\)", grammar)
    # It takes any word before a parenthesis for a function.
    wanted = own_words() - FUNCTIONS.keys() | STRATEGIES.keys() | {*Type} | RESERVED
    assert {word for words in lists for word in words.split("|")} == wanted


@pytest.mark.parametrize("name", ["loan.rules", "checkout.rules", "awkward", "marks", "cart"])
def test_pygments_finds_the_lexer_and_loses_no_text(name):
    tokens = [*get_lexer_for_filename("a.rules").get_tokens(TEXTS[name])]
    assert "".join(text for _, text in tokens) == TEXTS[name]
    assert {Comment.Single, Keyword, Name, Number, String.Double} < {kind for kind, _ in tokens}


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("let rule = abs(year) > test", "let abs"),
        ('rule r (locked): if age > 1 then "if"', "rule locked if then"),
        ('} if "open', "if"),
        ('include "a" function f(for) = [count for count in for]', "include function for in"),
        ("if sum(time for time in include) > count + function", "if sum for in"),
    ],
)
def test_pygments_tells_keywords_from_names_even_in_a_fragment(text, keywords):
    tokens = get_lexer_by_name("ruleforge").get_tokens(text)
    assert [word for kind, word in tokens if kind is Keyword] == keywords.split()


def test_a_notebook_shows_the_text_in_colour_and_as_text():
    text = 'decide d by first {\n  rule r: if `<b>` then "</pre><script>" # &amp;\n}'
    page = ruleforge.loads(text)._repr_html_()
    assert unescape(re.sub(r"</?span[^>]*>", "", page)) == f"<pre>{text}</pre>"
    assert set(re.findall(r"</?(\w+)", page)) == {"pre", "span"}
    assert re.search(r"keyword-color[^>]*>decide<", page)
    assert "and 103 more lines" in ruleforge.loads(text + "\n#" * 600)._repr_html_()
