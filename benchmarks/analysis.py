"""The time that `check` and `diff` take on first-match rules, as a ratio to loading them."""

import argparse
import statistics
from random import Random

from suite import markdown

import ruleforge
from rulesets import FIELDS, TEXTS, inputs, timed

VALUES = "abcdefghij"
RULES, REPEATS = 1000, 5


def rule(name: str, random: Random, widest: int) -> str:
    """Three tests, of which a number's passes up to `widest` in 100 records."""

    def test(field: str) -> str:
        if field in TEXTS:
            return f'{field} = "{random.choice(VALUES)}"'
        width = round(random.uniform(1, widest), 1)
        return random.choice([f"{field} <= {width}", f"{field} > {100 - width:.1f}"])

    tests = " and ".join(map(test, random.sample(FIELDS, 3)))
    return f'  rule {name}: if {tests} then "{random.choice("xyz")}"'


def text(rules: list[str], required: bool) -> str:
    lines = [*inputs(required), "decide d by first {", *rules, '  otherwise: "x"', "}"]
    return "\n".join(lines)


def measure(old: str, edited: list[str], repeats: int) -> list[str]:
    """Each run loads anew, so that nothing is cached. `diff` is set against loading one file."""
    loads, runs = [], [[] for _ in range(1 + len(edited))]
    for _ in range(repeats):
        seconds, rules = timed(ruleforge.loads, old)
        loads.append(seconds)
        seconds, found = timed(ruleforge.check, rules)
        runs[0].append((seconds, any(fault.code == "undecided" for fault in found)))
        for place, new in enumerate(edited, 1):
            seconds, result = timed(ruleforge.diff, ruleforge.loads(old), ruleforge.loads(new))
            runs[place].append((seconds, bool(result.to_dict()["undecided"])))
    load = statistics.median(loads)
    ratios = [
        f"{statistics.median(s for s, _ in run) / load:.1f}"
        + ", skipped some" * any(s for _, s in run)
        for run in runs
    ]
    return [f"{load:.2f}", *ratios]


def table(size: int = RULES, repeats: int = REPEATS) -> str:
    lines = []
    for title, widest, required in (
        ("Narrow tests", 20, False),
        ("Wide tests", 99, False),
        ("Narrow tests, inputs required", 20, True),
        ("Wide tests, inputs required", 99, True),
    ):
        random = Random(0)
        rules = [rule(f"r{number}", random, widest) for number in range(size)]
        edited = []
        for count in (1, 20):
            places = random.sample(range(len(rules)), count)
            new = [rule(f"r{n}", random, widest) if n in places else r for n, r in enumerate(rules)]
            edited.append(text(new, required))
        edited.append(text(random.sample(rules, len(rules)), required))
        lines.append([title, *measure(text(rules, required), edited, repeats)])
    titles = ["`check`", "`diff`, 1 rule edited", "`diff`, 20 edited", "`diff`, all shuffled"]
    return markdown(["Rules", "Load, seconds", *titles], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=RULES)
    parser.add_argument("--repeats", type=int, default=REPEATS)
    given = parser.parse_args()
    print(table(given.rules, given.repeats))


if __name__ == "__main__":
    main()
