"""Runs the examples of the README and the manual, each page in its own folder, top to bottom."""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

import ruleforge
from ruleforge.cli.main import main
from tests.support import ROOT, SHARED, needs_shared, shared_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A fence names its language, and then the file that it is saved as, if any.
FENCE = re.compile(r"^```(\S*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
WITH_DATA = {"tutorial", "regression"}
# Setting up and benchmarks are too slow to run here, and Node may be absent. The rest is not code.
NOT_RUN = {"sh", "text", "yaml", "diff", "js"}


def in_shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    return done.returncode, done.stdout


def in_process(command):
    """Spares each of our commands the import of pandas and numba, which is most of its time."""
    program, *arguments = shlex.split(command)
    if program != "ruleforge":
        return in_shell(command)
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed), pytest.raises(SystemExit) as ended:
        main(arguments)
    return int(ended.value.code or 0), printed.buffer.getvalue().decode()


def shows_failure(command, expected):
    """Whether the page shows an error, a failed test, or a warning under `--strict`."""
    severity = "(error|warning)" if "--strict" in command else "error"
    return bool(re.search(rf"^(\S+ )?{severity}: | [1-9]\d* failed", expected, re.MULTILINE))


def run_block(language, text, names, run):
    if language == "console":
        for command, expected in COMMAND.findall(text):
            status, printed = run(command)
            # Whichever test comes first sees this line.
            got = re.sub(r"Compiling the learner.*\n", "", printed)
            assert doctest.OutputChecker().check_output(expected, got, FLAGS), f"{command}\n{got}"
            assert bool(status) == shows_failure(command, expected), f"{command}: {status}\n{got}"
    elif language == "pycon":
        example = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed
        names.update(example.globs)
    elif language == "rules":
        Path("example.rules").write_text(text, encoding="utf-8")
        status, printed = run("ruleforge test example.rules")
        assert status == 0, printed
        assert re.search(r" [1-9]\d* passed, 0 failed", printed)
    else:
        assert language in NOT_RUN


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[needs_shared] if page.stem in WITH_DATA else [])
        for page in PAGES
    ],
)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "rulesets", "rulesets")
    if page.stem == "tutorial":
        shutil.copytree(SHARED / "data" / "book", ".", dirs_exist_ok=True)
    if page.stem == "regression":
        diamonds = shared_table("regression/diamonds.csv.gz").rename(columns={"target": "price"})
        diamonds.to_csv("diamonds.csv", index=False)
    monkeypatch.setenv("COLUMNS", "100")
    names, run = {}, in_shell if page.stem == "README" else in_process
    for language, file, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(text, encoding="utf-8")
        run_block(language, text, names, run)


@pytest.mark.parametrize("run", [in_shell, in_process])
def test_a_failure_cannot_hide_behind_dots(run):
    run_block("console", "$ ruleforge test absent.rules\nerror: ...\n", {}, run)
    with pytest.raises(AssertionError, match="rules: 1"):
        run_block("console", "$ ruleforge test absent.rules\n...\n", {}, run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_python_page_names_all_that_is_public():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    methods = [name for name in dir(ruleforge.Ruleset) if not name.startswith("_")]
    assert [name for name in (*ruleforge.__all__, *methods) if f"`{name}" not in page] == []
