"""A ruleset as JSON or YAML: nothing is lost, and wrong data is refused with its place."""

import json
import pickle
import re
import subprocess
import sys
from copy import deepcopy
from importlib.resources import files
from itertools import product
from pathlib import Path
from random import Random

import pytest
import yaml
from jsonschema import Draft202012Validator

import ruleforge
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from tests.exporters import cases
from tests.generate import Generator
from tests.support import ROOT, needs_shared

SCHEMA = json.loads((files("ruleforge") / "ruleset.schema.json").read_text("utf-8"))
VALIDATOR = Draft202012Validator(SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER)
SAMPLES = ROOT / "tests" / "samples"
FORMS = ["json", "yaml"]
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|[^\s"`]+')
COMMENTS = ["# a", "#", "#b", "## c", "# # d", "#  e: 'f'", "# no", '# "}\\', "# \x1b\x85\u2028é😀"]


def formatted(text):
    return print_file(parse(Source(text)))


def round_trip(rules, validate=True):
    """Other readers must also agree on the data, and may put its keys in any order."""
    text, (as_json, as_yaml) = (
        print_file(rules._program.file),
        (ruleforge.export(rules, f) for f in FORMS),
    )
    data = json.loads(as_json)
    assert str(ruleforge.loads(json.dumps(data, sort_keys=True))) == text
    assert str(ruleforge.loads(as_yaml)) == text
    if validate:
        VALIDATOR.validate(data)
        assert yaml.load(as_yaml, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) == data


def annotated(seed):
    """A generated ruleset, with comments between any two words and spare parentheses."""
    random, parts = Random(seed), []
    text = print_file(Generator(random).file)
    if seed % 2:
        text = re.sub(r"^(let \w+ = )(.*)(?=\n[^ ])", r"\1(\2)", text, flags=re.MULTILINE)
        text = re.sub(r"(?<= [<>*] )(\d+)(?= )", r"(\1)", text.removeprefix("ruleforge 1"))
    for token in TOKEN.findall(text):
        parts.append(token)
        while random.random() < seed % 4 * 0.05:
            before, after = random.choices(["", "\n", "\n\n"], k=2)
            parts.append(f"{before}{random.choice(COMMENTS)}\n{after}")
    return ruleforge.loads(" ".join(parts) if seed % 4 else text)


def test_generated_rulesets_come_back():
    for seed in range(100 * cases.SCALE):
        round_trip(annotated(seed), validate=seed % 21 == 0)


@cases.real_sets
def test_learned_rulesets_come_back(name):
    for number, rules in enumerate(cases.learned(name)[0]):
        round_trip(rules, validate=number == 0)


@needs_shared
def test_the_conformance_cases_come_back():
    for rules, _ in cases.conformance():
        round_trip(rules, validate=False)


@pytest.mark.parametrize("suffix", ["json", "yaml", "YML"])
@pytest.mark.parametrize("name", ["checkout", "curb65", "loan", "penguins"])
def test_a_saved_file_loads_with_the_same_hash(name, suffix, tmp_path):
    rules, saved = ruleforge.load(ROOT / "rulesets" / f"{name}.rules"), tmp_path / f"copy.{suffix}"
    if name == "checkout":  # The blank lines around an included file are not the standard ones.
        rules = ruleforge.loads(formatted(str(rules)))
    rules.save(saved)
    assert yaml.safe_load(saved.read_text("utf-8"))["ruleforge"] == 1
    assert ruleforge.load(saved).content_hash == rules.content_hash
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b" \r\n"))
    assert ruleforge.load(saved) == rules
    saved.write_text(str(rules), "utf-8")
    assert ruleforge.load(saved) == rules


@pytest.mark.parametrize(
    "path",
    sorted(path for form in FORMS for path in SAMPLES.glob(f"*/*.{form}")),
    ids=lambda path: path.name,
)
def test_what_a_release_stored_still_opens(path):
    assert str(ruleforge.load(path)) == path.with_suffix(".rules").read_text("utf-8")
    VALIDATOR.validate(yaml.safe_load(path.read_text("utf-8")))


def test_comments_come_back_from_every_place_in_the_newer_constructs():
    words = re.findall(
        r'#.*|"(?:\\.|[^"\\])*"|[\w.]+|[<>!]=|\S',
        (SAMPLES / "v1" / "cart.rules").read_text("utf-8"),
    )
    words = [word for word in words if word[0] != "#"]
    for first, before in product(range(7), (" ", "\n")):
        noted = (
            f"{word}{before}# {at}\n" if at % 7 == first else word for at, word in enumerate(words)
        )
        text = formatted(" ".join(noted))
        assert re.findall(r"# (\d+)", text) == [*map(str, range(first, len(words), 7))]
        assert formatted(text) == text
        assert str(ruleforge.loads(ruleforge.export(ruleforge.loads(text), "json"))) == text


def test_the_stored_pickle_of_a_cart_still_opens():
    rules = pickle.loads((SAMPLES / "v1" / "cart.pickle").read_bytes())
    assert rules == ruleforge.load(SAMPLES / "v1" / "cart.rules")
    assert rules.decide({"items": [{"price": 10, "qty": 2}]}, "total").value == 23.8


@pytest.mark.parametrize("form", FORMS)
def test_an_export_holds_the_included_files(form, tmp_path):
    (tmp_path / "tax.rules").write_text("ruleforge 1\nfunction vat(net) = net * 0.2  # Flat.\n")
    (tmp_path / "a.rules").write_text('include "tax.rules"  # Shared.\ndecide d = vat(x)\n')
    again = ruleforge.loads(ruleforge.export(ruleforge.load(tmp_path / "a.rules"), form))
    assert again.decide({"x": 10}).value == 2
    assert re.findall("# (Flat|Shared)", str(again)) == ["Flat", "Shared"]


def test_the_schema_is_valid():
    Draft202012Validator.check_schema(SCHEMA)


def test_the_schema_and_load_agree_on_the_shape_of_edited_data():
    """`load` alone knows names, types, and how many arguments a run of operators has."""
    random, refused = Random(0), 0
    whole = json.loads((SAMPLES / "v1" / "commented.json").read_text("utf-8"))
    test = {"given": [{"name": "x", "value": 1}], "expect": [{"name": "d", "value": None}]}
    whole["declarations"].append({"test": "t", **test})
    values = [None, True, 2.5, "x", "a\nb", [], {}, [[1]], {"date": "2026-02-30"}, {"name": 1}]
    keys = ["other", "weight", "parentheses", "value", "head_comment", "end_comments", "type"]
    for _ in range(100 * cases.SCALE):
        holders = [data := deepcopy(whole)]
        for holder in holders:
            inner = holder.values() if isinstance(holder, dict) else holder
            holders += [value for value in inner if isinstance(value, dict | list)]
        holder = random.choice(holders)
        key = random.choice([*holder] if isinstance(holder, dict) else range(len(holder)))
        if random.random() < 0.25:
            del holder[key]
        else:
            added = isinstance(holder, dict) and random.random() < 0.3
            holder[random.choice(keys) if added else key] = random.choice(values)
        try:
            ruleforge.loads(json.dumps(data))
        except ruleforge.RulesError as error:
            found = error.diagnostics[0]
            if not re.search(
                "^type|name|duplicate|these operators take", found.code + found.message
            ):
                refused += 1
                assert not VALIDATOR.is_valid(data), found
        else:
            VALIDATOR.validate(data)
    assert refused > 30


def as_json(condition, more=""):
    return f"""{{"ruleforge": 1, "comments": ["é😀"], "declarations": [
{{"inputs": [{{"name": "age", "type": "number"}}, {{"name": "on", "type": "date"}}]}},
{{"decide": "d", "by": "first", "rules": [{{"rule": "r", "then": 1, {more}
"if": {condition}}}]}}]}}"""


def as_yaml(result):
    return f"""ruleforge: 1  # é😀
declarations:
- decide: d
  by: first
  rules: []
  otherwise:
    then: {result}
"""


def with_part(declaration):
    return as_json("true").replace('{"decide": "d"', declaration + ',\n{"decide": "d"')


def with_input(keys):
    return with_part(f'{{"inputs": [{{"name": "xs", {keys}}}]}}')


def with_given(value):
    given = f'"given": [{{"name": "age", "value": {value}}}]'
    return with_part(f'{{"test": "t", {given}, "expect": [{{"name": "d", "value": 1}}]}}')


def loop(each, mark=""):
    inner = f'{{"each": {each}, "for": {mark}"i", "in": [true]}}'
    return f'{{"op": "any", "args": [{inner}]}}'


def nested(depth):
    return '{"op": "not", "args": [' * depth + "true" + "]}" * depth


BOMB = "".join(f"\n    k{n}: &k{n} [{f'*k{n - 1}, ' * 9}]" for n in range(1, 12))
# In each text, ^ stands before the place that the message must name.
MISTAKES = [
    (as_json('{"op": ">", "args": [{"name": ^"agee"}, 1]}'), "unknown name agee.*mean age"),
    (as_json('{"op": ">", "args": [{"name": "age"}, ^"1"]}'), 'age is a number, but "1" is text'),
    (as_json('{"op": ">", "args": [{"name": "on"}, ^"2026-01-01"]}'), '{"date": "YYYY-MM-DD"}'),
    (as_json('^"age > 18"'), '`if` needs a bool.*such as {"op"'),
    (as_json('{"op": ^"==", "args": [1, 1]}'), 'unknown operator "=="'),
    (as_json('{"op": ^"and", "args": [true]}'), "at least 2 arguments, not 1"),
    (as_json('{"op": ^"in", "args": [1, 1]}'), "is a list, or names one"),
    (as_json('{"ops": ^["<", ">"], "args": [1, 2, 3]}'), "cannot be chained"),
    (as_json('{"ops": ^["+", "-"], "args": [1, 2]}'), "take 3 arguments, not 2"),
    (as_json('^{"var": "age"}'), 'expected an expression.*has "var"'),
    (as_json('{"date": ^"2026-02-30"}'), "not a day of the calendar"),
    (as_json('{"op": "=", "args": [{"name": "age"}, ^null]}'), "with null.*is missing"),
    (as_json('{"timestamp": ^"2026-05-04T25:00"}'), "not an instant"),
    (as_json('{"op": ^"time", "args": ["17:30"]}'), '{"time": "17:30"}'),
    (as_json('{"op": ^"vat_of", "args": [1]}'), 'goes under "call"'),
    (as_json('^{"call": "vat", "args": [1]}'), "unknown function vat"),
    (as_json('{"call": ^"f() or g", "args": []}'), "a function cannot be named"),
    (as_json('{"cases": [^{"if": true}], "else": 1}'), 'a case needs "then"'),
    (as_json('^{"cases": [{"if": true, "then": 1}]}'), 'a choice needs "else"'),
    (as_json('{"each": 1, "for": ^"a.b", "in": []}'), "without a dot"),
    (as_json(loop('{"name": ^"i.x"}')), "i.x|field"),
    (as_json('{"in": [], "for": "i", "each": ' * 100 + loop("1", "^") + "}" * 100), "limit of 100"),
    (with_part('^{"include": "a.rules"}'), "hold a whole ruleset"),
    (with_part('{"function": "f", "parameters": [^"a.b"], "value": 1}'), "this must be a name"),
    (with_part('{"decide": "f", ^"by": "first", "value": 1}'), "a formula has no key by"),
    (with_input('"items": ^"text"'), "type of a list's items"),
    (with_input('"items": {"type": ^"txt"}'), "unknown type.*mean text"),
    (with_input('"items": {"fields": ^[]}'), "this list is empty"),
    (with_input('"type": ^"text", "items": {}'), "takes its type from them"),
    (with_input('"items": {' * 5 + '"items": ^{"type": "text"}' + "}" * 5), "limit of 5"),
    (with_given('^{"fields": []}'), "only be an item of a list"),
    (with_given('[^{"price": 1}]'), 'a record or a literal.*"fields"'),
    (with_given("[" * 101 + "^" + "[" * 900 + "]" * 1001), "deeper than the limit"),
    (as_yaml("1").replace("then: 1", "then:^"), "an expression is needed here"),
    (as_json("^1e999"), "too large"),
    (as_json("^NaN"), "not JSON: expected a value"),
    (as_json('^"\\ud800"'), "surrogate"),
    (as_json('^"\\q"'), "bad escape"),
    (as_json("[1, ^]"), "no comma after the last"),
    (as_json("true ^// why"), "JSON has no comments"),
    (as_json("true") + "^,", "expected the end of the file"),
    (as_json("true")[:-1] + "^", "found the end of the file"),
    (as_json("true", '^"then": 2,'), "the key `then` is given twice"),
    (as_json("true", '^"priorty": 2,'), "a rule has no key priorty.*mean priority"),
    (as_json("true", '"confidence": ^80,'), "from 0 to 1"),
    (as_json("true", '^"required": true,'), "a rule has no key required"),
    (as_json("true", '"weight": ^"2",'), 'expected a number, but found "2"'),
    (as_json("true", '"comments": [^"a\\nrule s: if true then 2"],'), "line break"),
    (as_json("true", '"line_comment": ^"a\\rrule s: if true then 2",'), "line break"),
    (as_json("true").replace('"first"', '^"first { } #"'), "unknown strategy"),
    (as_json("true").replace('"r"', '^"a.b"'), "cannot be named a.b"),
    (as_json("^" + nested(101)), "deeper than the limit of 100"),
    (as_json("[" * 1995 + "^" + "[" * 10**5), "deeper than the limit of 100"),
    ('{"news": [], "ruleforge": ^2}', "version 2 of the format.*reads version 1"),
    ('^{"age": 3}', 'expected a ruleset, as an object with "ruleforge"'),
    *(
        (as_yaml(f"^{word}"), f"do not agree on what {word} means")
        for word in ["no", "On", "2026-01-01", "1e3", "010", "1:30", "1_000", "0x1F", ".inf", "="]
    ),
    (as_yaml("^!!python/object/apply:os.getcwd []"), "no YAML tags"),
    (as_yaml("&loop [^*loop]"), "anchor &loop"),
    (as_yaml("&k0 1" + BOMB.replace("[*k5", "[^*k5")), "aliases repeat more than"),
    (as_yaml("1\n    ^then: 2"), "given twice"),
    (as_yaml("1\n^---\nruleforge: 1"), "second document"),
    (as_yaml("{op: ^>, args: []}"), "not YAML.*in quotes"),
    (as_yaml("a^\0"), "does not allow this character"),
    (as_yaml("{name: ^10}"), "expected text, but found 10.*in quotes"),
]


@pytest.mark.parametrize(("marked", "says"), MISTAKES, ids=[says for _, says in MISTAKES])
def test_a_mistake_is_named_at_its_place(marked, says):
    with pytest.raises(ruleforge.RulesError) as raised:
        ruleforge.loads(marked.replace("^", ""))
    [found] = raised.value.diagnostics
    assert re.search(says, f"{found.message}; {found.hint}")
    assert (found.line, found.column) == Source(marked).position(marked.index("^"))


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ('"no"', '"no"'),
        ("1.0e+3", "1000"),
        ("{date: 2026-01-01}", 'date("2026-01-01")'),
        ("{op: =, args: [{name: on}, TRUE]}", "on = true"),
        ('{op: "*", args: [&sum {op: +, args: [1, 2]}, *sum]}', "(1 + 2) * (1 + 2)"),
        ("{op: '-', args: [{op: '-', args: [{name: 'a` }'}]}]}", "--`a\\` }`"),
    ],
)
def test_yaml_as_a_person_writes_it(written, printed):
    assert f"  otherwise: {printed}\n" in str(ruleforge.loads(as_yaml(written)))


@pytest.mark.parametrize("form", FORMS)
def test_the_deepest_expression_comes_back(form):
    condition = "b or b and not b = coalesce(" * 100 + "b" + ")" * 100
    rules = ruleforge.loads(formatted(f"decide d by first {{ rule r: if {condition} then 1 }}"))
    assert ruleforge.loads(ruleforge.export(rules, form)) == rules


def test_the_limits_are_on_the_file():
    with pytest.raises(ruleforge.RulesError, match="nest"):
        ruleforge.loads(as_yaml("[" * 10**5))
    with pytest.raises(ruleforge.RulesError, match="size limit"):
        ruleforge.loads(as_json("true"), max_bytes=200)


def test_a_rules_file_is_never_taken_for_yaml(cli):
    Path("slip.rules").write_text("ruleforge: 1\ndecide d by first { otherwise: 1 }")
    assert "slip.rules:1:10: error" in cli("check slip.rules").out


def test_json_loads_with_the_standard_library_alone():
    program = """if True:
        import sys, ruleforge
        assert ruleforge.load(sys.argv[1]).decide({"x": 1}).rule == "otherwise"
        print({"numpy", "pandas", "yaml"} & sys.modules.keys())
    """
    command = [sys.executable, "-c", program, SAMPLES / "v1" / "commented.json"]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_warnings_and_failed_tests_point_into_the_data(cli):
    assert cli("export loan.rules -o loan.json").status == 0
    text = Path("loan.json").read_text().replace("24000", "1").replace('"home"]}', '"hom"]}')
    Path("loan.json").write_text(text)
    for command, culprit in [("test", '"limit", "value": 1}'), ("check", '"hom"')]:
        line, column = Source(text).position(text.index(culprit))
        assert f"loan.json:{line}:{column}: " in cli(f"{command} loan.json").out


@pytest.mark.parametrize("form", FORMS)
def test_fmt_keeps_the_form_and_leads_back_to_rules(cli, form):
    path, loan = Path(f"loan.{form}"), ruleforge.load("loan.rules")
    data = {"$schema": "ruleset.schema.json"} | json.loads(ruleforge.export(loan, "json"))
    path.write_text(json.dumps(data))
    assert [cli(f"fmt {flag} {path}").status for flag in ("--check", "", "--check")] == [1, 0, 0]
    assert yaml.safe_load(path.read_text()) == data
    assert cli(f"fmt {path} -o back.rules").status == 0
    assert Path("back.rules").read_text() == cli(f"fmt {path} -o -").out == str(loan)
    path.write_text(str(loan))
    assert cli(f"fmt {path}").status == 0
    assert path.read_text() == ruleforge.export(loan, form)
    assert cli(f"fmt {path} loan.rules -o back.rules").status == 2


def test_tune_writes_what_the_name_says(cli):
    text = Path("penguins.rules").read_text().replace("42.3", "48")
    ruleforge.loads(text).save("guess.json")
    for flags in ("-o tuned.rules", "-o tuned.yaml", "--write", "-o same.rules"):
        assert cli(f"tune guess.json penguins.csv {flags}").status == 0
    assert cli("tune tuned.rules penguins.csv -o same.json").status == 0
    tuned = ruleforge.load("tuned.rules")
    assert Path("same.rules").read_text() == Path("tuned.rules").read_text() != text
    for name in ("guess.json", "same.json", "tuned.yaml"):
        assert Path(name).read_text() == ruleforge.export(tuned, name[-4:])


@pytest.mark.parametrize("command", ["fmt noted.yaml", "tune noted.yaml penguins.csv --write"])
def test_a_yaml_comment_is_never_overwritten(cli, command):
    Path("noted.yaml").write_text(text := as_yaml("'a # b'"), "utf-8")
    result = cli(command)
    assert (result.status, Path("noted.yaml").read_text("utf-8")) == (1, text)
    assert "noted.yaml:1:15: error: rewriting the file would lose this comment" in result.err
