"""Runs exported Python and JavaScript modules, and holds them to the reference interpreter."""

import json
import math
import os
import re
import subprocess
from datetime import date, datetime, time
from pathlib import Path

import pytest

import ruleforge
from ruleforge.engine import reference
from ruleforge.language.numbers import is_long
from ruleforge.language.spelling import spell_name
from ruleforge.language.times import iso_text
from tests.exporters.cases import needs_node

languages = pytest.mark.parametrize(
    "language", ["python", pytest.param("javascript", marks=needs_node)]
)
# In place of the name of a decision.
ALL = True
_KINDS = {"Number": float, "BigInt": int}


def source(rules, language, decision=None):
    return ruleforge.export(rules, language, decision=decision)


def load_python(code):
    names = {"__name__": "exported"}
    exec(compile(code.encode(), "exported.py", "exec"), names)
    return type("Module", (), names)


def node(*arguments, **options):
    command = ["node", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def in_node(rules, folder, expression, zone="UTC"):
    """What an expression gives. In it, `attempt` turns an error into its name and message."""
    (folder / "rules.mjs").write_text(source(rules, "javascript"), "utf-8")
    (folder / "main.mjs").write_text(f"""
        import {{ runInNewContext as foreign }} from "node:vm";
        import * as rules from "./rules.mjs";
        process.env.TZ = "{zone}";
        const attempt = (f) => {{ try {{ return f(); }} catch (error) {{ return `${{error}}`; }} }};
        console.log(JSON.stringify({expression}));
    """)
    return json.loads(node(folder / "main.mjs"))


def to_json(value):
    """What JSON lacks goes as {"$": [kind, text]}, which run_programs.mjs reads and writes."""
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, datetime) and value.tzinfo and value.microsecond % 1000 == 0:
        return {"$": ["Date", value.isoformat()]}
    if isinstance(value, datetime | time):
        return value.isoformat()
    if isinstance(value, date):
        return {"$": ["Date", value.isoformat()[:10]]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$": ["Number", json.dumps(value)]}
    return {"$": ["BigInt", str(value)]} if type(value) is int and abs(value) >= 2**53 else value


def from_json(text):
    """Whole numbers come back as the engine gives them, so -0 would stand out."""
    return json.loads(
        text,
        object_hook=lambda o: _KINDS[o["$"][0]](o["$"][1]) if o.keys() == {"$"} else o,
        parse_int=lambda digits: (int if abs(int(digits)) < 2**53 else float)(digits),
    )


class Case:
    """Both modules of a ruleset, calls, and their right answers. The tree is too large to keep."""

    def __init__(self, rules, records):
        self.text, self.decisions = str(rules), rules.decisions
        self.sources = {language: source(rules, language) for language in ("python", "javascript")}
        asked = [*self.decisions[-3:], ALL] if len(self.decisions) > 1 else []
        asked += [None] if rules._program.final_decision is not None else []
        self.calls = [(record, decision) for record in records for decision in asked]
        self.expected = [_reference(rules, *call) for call in self.calls]


def _reference(rules, record, decision):
    names = rules.decisions if decision is ALL else [rules._one(decision)]
    try:
        trace = reference.run(rules._program, record, names)
    except (ruleforge.InputError, ruleforge.ConflictError) as error:
        return type(error)(str(error))  # Its traceback would hold the tree.
    outcomes = {name: vars(trace.outcome(name)) for name in names}
    return outcomes if decision is ALL else outcomes[names[0]]


def _in_python(cases, _):
    for case in cases:
        module, answers = load_python(case.sources["python"]), []
        for record, name in case.calls:
            try:
                found = module.decide_all(record) if name is ALL else module.decide(record, name)
                answers.append([None, found])
            except module.RuleforgeError as error:
                answers.append([type(error).__name__, str(error), getattr(error, "field", None)])
        yield answers


def _in_javascript(cases, folder):
    jobs = []
    for number, case in enumerate(cases):
        path = folder / f"{number}.mjs"
        path.write_text(case.sources["javascript"], "utf-8")
        jobs.append({"module": path.as_uri(), "calls": to_json(case.calls)})
    runner = Path(__file__).with_name("run_programs.mjs")
    # West of Greenwich and with summer time, where a slip into local time would show.
    zone = os.environ | {"TZ": "America/Los_Angeles"}
    return from_json(node(runner, input=json.dumps(jobs), env=zone))


# Each gives, for each case, the answers to its calls.
RUNNERS = {"python": _in_python, "javascript": _in_javascript}


def _comparable(value, language, key=None):
    """With types, since True == 1 == 1.0."""
    if isinstance(value, dict):
        return {name: _comparable(item, language, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item, language) for item in value]
    if language == "javascript" and isinstance(value, date | time):
        return repr(iso_text(value))
    if language == "javascript" and key == "confidence" and value is not None:
        return repr(float(value))
    return repr(value)


def _blames_the_same(error, decisions, kind, message, field=None):
    """The engine spells a name as the language does, and a module as the record does."""
    if kind != type(error).__name__:
        return False
    if kind == "InputError":
        ours = message.removeprefix(field).partition(", but")[0]
        # Floats and the options of a closed input are spelled by each language's own rules.
        fault = re.match(".*?(must be|is the float)|[^:]*", ours)[0]
        theirs = str(error).removeprefix(spell_name(field))
        return theirs != str(error) and theirs.replace("`", "").startswith(fault)
    opening = "(the rules of )?{} (allows one rule|must agree)"
    return any(
        re.match(opening.format(re.escape(spell_name(name))), str(error))
        and re.match(opening.format(re.escape(name)), message)
        for name in decisions
    )


def _asks_for_a_bigint(record, kind, message, field=None):
    """JavaScript cannot tell a long float from a whole number that was rounded."""
    if kind != "InputError" or "as a BigInt" not in message:
        return False
    return _holds_long_float(record[field])


def _holds_long_float(value):
    if isinstance(value, dict | list):
        return any(map(_holds_long_float, value.values() if isinstance(value, dict) else value))
    return type(value) is float and is_long(value)


def check(language, cases, folder):
    """Gives the number of answers, which are all as the reference interpreter has them."""
    for case, answers in zip(cases, RUNNERS[language](cases, folder), strict=True):
        for call, expected, answer in zip(case.calls, case.expected, answers, strict=True):
            if _asks_for_a_bigint(call[0], *answer):
                continue
            if isinstance(expected, Exception):
                agrees = _blames_the_same(expected, case.decisions, *answer)
            else:
                agrees = _comparable(answer, language) == _comparable([None, expected], language)
            assert agrees, f"{case.text[:5000]}\n{call}\n{expected!r}\n{answer}"
    return sum(len(case.calls) for case in cases)
