from pathlib import Path

import pytest

import ruleforge
from ruleforge.exporters.registry import TARGETS


@pytest.mark.parametrize("to", [to for to in TARGETS if to != "xlsx"])  # A workbook is no text.
def test_the_suffix_names_the_target(cli, to):
    options = {"table": "birds"} if to == "sql" else {}
    flags = "--table birds" * bool(options)
    text = ruleforge.export(ruleforge.load("penguins.rules"), to, **options)
    assert cli(f"export penguins.rules --to {to} {flags}").out == text
    for suffix in TARGETS[to].suffixes:
        assert cli(f"export penguins.rules -o out{suffix} {flags}").status == 0
        assert Path(f"out{suffix}").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("", "say what to write with --to"),
        ("--to java", "not java"),
        ("--to sql", "--table"),
        ("--to sql --table a..b", "no name of a table"),
        ("--to sql --table t --dialect oracle", "duckdb, sqlite, postgres or spark"),
        ("--to python --table t", "takes no table"),
        ("--to python --decision specie", "did you mean species?"),
        ("--to typescript -o loan.ts", "writes only declarations"),
        ("--to python -o loan.rules", "named as a rule file"),
    ],
)
def test_wrong_usage(cli, flags, says):
    result = cli(f"export penguins.rules {flags}")
    assert (result.status, result.out) == (2, "")
    assert says in result.err


@pytest.mark.parametrize(("module", "types"), [("a.b.mjs", "a.b.d.mts"), ("a.js", "a.d.ts")])
def test_a_javascript_module_gets_its_declarations(cli, module, types):
    command = f"export loan.rules --decision risk -o {module}"
    expected = ruleforge.export(ruleforge.load("loan.rules"), "typescript", decision="risk")
    Path(types).write_text("export declare const mine: 1;\n")
    result = cli(command)
    assert result.status == 2
    assert f"{types} is not an earlier result" in result.err
    assert not Path(module).exists()
    for flags in ("--force", ""):
        assert cli(f"{command} {flags}").status == 0
        assert Path(types).read_text("utf-8") == expected


def test_a_refusal_writes_nothing(cli):
    Path("nul.rules").write_text('decide d by first { otherwise: "\\u0000" }')
    result = cli("export nul.rules --dialect postgres --table t -o out.sql")
    assert result.status == 1
    assert result.err.startswith("error: nul.rules:1:32: PostgreSQL cannot express")
    assert not Path("out.sql").exists()


@pytest.mark.parametrize("name", ["out.json", "out.yaml"])
def test_learned_rules_take_the_form_that_the_output_names(cli, name):
    cli("learn penguins.csv --target species -o learned.rules")
    cli(f"learn penguins.csv --target species -o {name}")
    assert Path(name).read_text() == cli(f"export learned.rules --to {name[4:]}").out
