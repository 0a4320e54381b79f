"""Imports each ZEN graph in a folder, and compares the rules with zen-engine on perturbed records.

Prints, for each graph, whether its tests pass, the records that both accept, those on which they
disagree, and what `check` finds.
"""

import argparse
import copy
import json
import math
import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import zen

import ruleforge
from ruleforge.language import tree
from ruleforge.language.times import parse_timestamp

GRAPHS = Path(__file__).parents[2] / "shared" / "data" / "models" / "zen"
ABSENT = object()


def flatten(value: Any, name: str = "") -> dict[str, Any]:
    """Return ZEN's result by dotted name, with a list for each field of a list of objects."""
    if isinstance(value, dict):
        parts = (flatten(part, f"{name}.{key}".lstrip(".")) for key, part in value.items())
        return {key: leaf for part in parts for key, leaf in part.items()}
    if isinstance(value, list):
        items = [flatten(item, name) for item in value]
        if keys := {key for item in items for key in item if key != name}:
            return {key: [item.get(key, item.get(name)) for item in items] for key in keys}
    return {name: value}


def answers(rules: ruleforge.Ruleset, record: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs by their names in ZEN. They are what an imported test expects."""
    program = rules._program
    test = next(part for part in program.file.declarations if isinstance(part, tree.Test))
    outcomes, found = rules.decide_all(record), {}
    for expected in test.expectations:
        part = program.definitions[expected.name]
        part = program.definitions[part.expr.name] if isinstance(part, tree.Let) else part
        if isinstance(part, tree.Projection):
            found[part.extra] = outcomes[part.decision].extras.get(part.extra)
        else:
            found[part.name] = outcomes[part.name].value
    return {name.removeprefix("output."): value for name, value in found.items()}


def same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, datetime):
        return isinstance(theirs, str) and ours == parse_timestamp(theirs)
    if type(ours) in (int, float) and type(theirs) in (int, float):
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-12)
    if ours is None or theirs is None:
        # No object in a list has the field, or the date is invalid.
        other = theirs if ours is None else ours
        return other == "Invalid date" or (other != [] and _is_blank(other))
    return type(ours) is type(theirs) and ours == theirs


def _is_blank(value: Any) -> bool:
    return all(map(_is_blank, value)) if isinstance(value, list) else value in (None, {})


def disagreement(rules: ruleforge.Ruleset, decision: Any, record: dict[str, Any]) -> str | None:
    """Return how the two differ, or "" if they agree, or None if either refuses the record."""
    now = datetime.now(UTC)
    try:
        theirs = flatten(decision.evaluate(record)["result"])
        if datetime.now(UTC).second != now.second:  # The two must see the same second.
            return disagreement(rules, decision, record)
        ours = answers(rules, {"now": now, **record})
    except (RuntimeError, ruleforge.InputError):
        return None
    given = flatten(record)
    for name in ours.keys() | theirs.keys():
        value, other = ours.get(name), theirs.get(name)
        lone = other if value is None else value if name not in theirs else None
        if isinstance(lone, list) and _is_blank(lone):
            continue  # No object in the list has this field.
        if value is None and name in given and other == given[name]:
            continue  # ZEN has passed an input through.
        if not same(value, other):
            return f"{name} is {value!r}, and in ZEN {other!r}, for {json.dumps(record)}"
    return ""


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def perturbed(graph: dict[str, Any], rules: ruleforge.Ruleset, count: int) -> Iterator[Any]:
    """Yield the tests' inputs with some values null, absent, or near the graph's literals."""
    rng, text = random.Random(0), str(rules).partition("\ntest ")[0].partition("ruleforge 1")[2]

    def literals(name: str) -> tuple[list[float], list[str]]:
        lines = [line for line in text.splitlines() if name in line]
        near = "\n".join(lines) if len(lines) > 1 and rng.random() < 0.8 else text
        numbers = [float(n) for n in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", near)]
        return numbers or [0.0], re.findall(r'"([^"\n]*)"', near) or ["other"]

    def other(value: Any, name: str) -> Any:
        numbers, texts = literals(name)
        if (chance := rng.random()) < 0.2:
            return None if chance < 0.1 else ABSENT
        if isinstance(value, bool):
            return not value
        if isinstance(value, int | float):
            number = round(rng.choice(numbers) + rng.choice([0, 0, 0, 1, -1, 0.01, -0.01]), 6)
            return int(number) if number.is_integer() else number
        if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
            start = rng.choice([datetime.fromisoformat(value[:10]), datetime.now()])
            day = start + timedelta(hours=rng.choice([1, 24, 240]) * rng.randint(-60, 60) + 0.3)
            return f"{day:%Y-%m-%dT%H:%M:%SZ}"[: len(value)]
        if isinstance(value, list):
            return rng.choices(value, k=rng.randint(0, 4)) if value else value
        return rng.choice([*texts, "other", ""]) if isinstance(value, str) else value

    blanks = {"number": 0, "text": "", "bool": False, "timestamp": "2024-01-01"}
    for _ in range(count):
        record = copy.deepcopy(rng.choice(graph["tests"])["input"])
        for declared in rules.inputs:  # The tests may leave some out.
            *outer, key = declared.name.split(".")
            holder = record
            for part in outer:
                holder = holder.setdefault(part, {})
            if key != "now" and isinstance(holder, dict) and rng.random() < 0.7:
                holder.setdefault(key, blanks.get(str(declared.type)))
        share = rng.choice([0.1, 0.3, 0.6])
        for holder, key in reversed(list(_places(record))):
            if rng.random() < share / (4 if isinstance(holder[key], dict) else 1):
                holder[key] = other(holder[key], str(key))
                if holder[key] is ABSENT:
                    del holder[key]
        yield record


def compare(path: Path, count: int) -> tuple[ruleforge.Ruleset, int, list[str]]:
    """Return the rules, the number of records that both accept, and the disagreements."""
    graph, rules = json.loads(path.read_bytes()), ruleforge.import_model(path)
    decision = zen.ZenEngine().create_decision(json.dumps(graph))
    found = [disagreement(rules, decision, record) for record in perturbed(graph, rules, count)]
    return rules, len(found) - found.count(None), [fault for fault in found if fault]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", type=Path, default=sorted(GRAPHS.glob("*.json")))
    parser.add_argument("--records", type=int, default=200)
    parser.add_argument("--check", action="store_true", help="also count the findings of check")
    options, totals = parser.parse_args(), Counter[str]()
    for path in options.graphs:
        try:
            rules, accepted, faults = compare(path, options.records)
        except ruleforge.DataError as error:
            print(f"refused: {error}")
            continue
        figures = Counter(imported=1, passing=int(ruleforge.test(rules).passed), accepted=accepted)
        figures.update(disagreeing=len(faults))
        figures.update(
            finding.code for finding in (ruleforge.check(rules) if options.check else ())
        )
        totals.update(figures)
        print(path.stem, dict(figures), *faults[:1])
    print(dict(totals))


if __name__ == "__main__":
    main()
