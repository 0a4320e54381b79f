import pickle

import pytest

import ruleforge
from tests.language.test_diagnostics import faults

MAIN = 'ruleforge 1\ninclude "lib/common.rules"\ninputs { net: number }\ndecide d = gross(net)\n'


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / "shop" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


def refusal(path, **options):
    with pytest.raises(ruleforge.RulesError) as caught:
        ruleforge.load(path, **options)
    return caught.value.diagnostics[0]


def test_a_ruleset_holds_the_whole(write):
    write("rate.rules", "inputs (missing -1) { rate: number }  # No line end")
    common = '\ufeffruleforge 1\r\ninclude "../rate.rules"\r\nfunction gross(a) = a * (1 + rate)'
    shared = write("lib/common.rules", common)
    path = write("main.rules", MAIN + 'include "rate.rules"')
    rules = ruleforge.load(path)
    shared.write_text(common.replace("1 +", "2 +"), "utf-8", newline="")
    assert ruleforge.load(path).content_hash != rules.content_hash
    shared.unlink()
    for same in (rules, ruleforge.loads(str(rules)), pickle.loads(pickle.dumps(rules))):
        assert same == rules
        assert same.decide({"net": -1, "rate": 0.1}).value == -1.1
        assert same.decide({"net": 1, "rate": -1}).value is None


def test_a_diagnostic_names_the_right_file(write):
    shared = write("lib/common.rules", "\n\nfunction gross(a) = a * rait")
    found = refusal(path := write("main.rules", MAIN))
    assert (found.file, found.line, found.column) == (str(shared), 3, 25)
    shared.write_text("\n\nfunction gross(a) = a\nlet d = 1")
    found = refusal(path)
    assert (found.file, found.line) == (str(path), 4)
    assert found.hint == f"the other is on line 4 of {shared}"
    shared.write_text("let = ")
    assert (refusal(path).file, refusal(path).code) == (str(shared), "syntax")


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("absent.rules", "cannot be read: no such file"),
        ("main.rules", "is this file"),
        ("back.rules", "includes this file in turn"),
        ("../outside.rules", "is outside the folder"),
        ("../shop2/absent.rules", "is outside the folder"),
        ("link.rules", "is outside the folder"),
        ("/outside.rules", "is not a relative path"),
        ("a\\u0000b", "is not a relative path"),
        (".", "is not a file"),
    ],
)
def test_a_bad_include_is_a_diagnostic(write, name, says):
    outside = write("../outside.rules", "let secret = 1")
    write("back.rules", '\ninclude "main.rules"').with_name("link.rules").symlink_to(outside)
    found = refusal(write("main.rules", f'\ninclude "{name}"\ndecide d = 1'))
    assert (found.code, found.line) == ("include", 2)
    assert says in found.message


def test_the_caller_chooses_the_folder(write, tmp_path):
    write("../outside.rules", "let one = 1")
    path = write("main.rules", text := 'include "../outside.rules"\ndecide d = one')
    assert ruleforge.load(path, folder=tmp_path).decide({}).value == 1
    assert "no folder" in faults(text)[0].message
    assert "outside" in faults(text, folder=path.parent)[0].message
    assert ruleforge.loads(text.replace("../", ""), folder=tmp_path).decide({}).value == 1


def test_the_size_limit_is_for_all_files(write):
    write("lib/common.rules", "function gross(a) = a  #" + "x" * 100)
    assert "size limit" in refusal(write("main.rules", MAIN), max_bytes=150).message
