"""What `pip install --no-deps` leaves working. `python -S` sees no installed package."""

import os
import subprocess
import sys

from tests.support import ROOT

DECIDING = """
import importlib.util, json, pathlib, pickle, sys, time, ruleforge
assert not any(map(importlib.util.find_spec, ["numpy", "lark", "yaml", "typer"]))
rules = ruleforge.load(sys.argv[1])
record = {"applicant": {"age": 17}, "applied": "2026-01-01"}
outcome = rules.decide(record, "risk")
assert outcome.value == "decline" and outcome == rules.decide_all(record)["risk"]
assert "minor" in str(rules.explain(record))
assert pickle.loads(pickle.dumps(rules)).decide(record, "risk") == outcome
rules.save("loan.json")
assert ruleforge.load("loan.json").decide(record, "risk") == outcome
assert ruleforge.test(rules).to_dict() and ruleforge.format(rules).decisions == rules.decisions
assert ruleforge.check(rules) is not None and ruleforge.diff(rules, rules).equivalent
assert "decide" in ruleforge.export(rules, "javascript") and "risk" in rules._repr_html_()
cart = ruleforge.loads('decide d = any(matches(i.sku, "^a") and hour(at) > 5 for i in items)')
assert cart.decide({"items": [{"sku": "ab"}], "at": "2026-05-04T10:00Z"}).value and cart.inputs

rules.save("live.rules")
with ruleforge.watch("live.rules", interval=0.002, log="log.jsonl", shadow="loan.json") as live:
    pathlib.Path("live.rules").write_text(f"{rules}# Edited.")
    while live.content_hash == rules.content_hash:
        time.sleep(0.002)
    assert live.decide(record, "risk") == outcome
assert json.loads(pathlib.Path("log.jsonl").read_text())["@shadow"]["results"] == {"risk": "same"}

for call in sys.argv[2:]:
    try:
        eval(call)
    except ruleforge.RuleforgeError as error:
        assert isinstance(error, ModuleNotFoundError)
        print(error)
"""
NEEDING = {
    "YAML": "rules.save('loan.yaml')",
    "apply": "rules.apply([record])",
    "probabilities": "rules.probabilities([record])",
    "reasons": "rules.reasons([record])",
    "to_frame": "rules.to_frame()",
    "read_table": "ruleforge.read_table('rows.csv')",
    "learn": "ruleforge.learn([record], 'risk')",
    "compare": "ruleforge.compare([record], 'risk')",
    "rank": "ruleforge.rank([record], 'risk')",
    "tune": "ruleforge.tune(rules, [record])",
    "score": "ruleforge.score(rules, [record])",
    "report": "ruleforge.report(rules, [record])",
    "diff": "ruleforge.diff(rules, rules, [record])",
    "drift": "ruleforge.drift(rules, [record], [record])",
    "import_model": "ruleforge.import_model('loan.json')",
}


def bare_python(folder, *arguments):
    command, env = [sys.executable, "-S", *arguments], os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


def test_deciding_works_and_the_rest_says_what_it_needs(tmp_path):
    loan = ROOT / "rulesets" / "loan.rules"
    done = bare_python(tmp_path, "-c", DECIDING, loan, *NEEDING.values())
    assert done.returncode == 0, done.stderr
    for what, line in zip(NEEDING, done.stdout.splitlines(), strict=True):
        assert line.startswith(f"{what} needs ")
        assert "--no-deps" in line


def test_the_command_says_what_it_needs(tmp_path):
    done = bare_python(tmp_path, "-m", "ruleforge", "--help")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith("error: the ruleforge command needs typer, which is not installed")
