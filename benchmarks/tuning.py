"""How well `tune` brings back the planted rules, once they have been spoiled."""

import argparse
import re
import runpy
from itertools import combinations
from pathlib import Path
from statistics import mean

from suite import DATA, markdown

import ruleforge

FRESH_ROWS = 50_000
# The one rule without a threshold.
LOCKED = 2


def spoiled(conditions: list[str], shift: int, deleted: tuple[int, ...]) -> ruleforge.Ruleset:
    lines = [
        f"  # Rule {number}.\n  rule r{number}{' (locked)' * (number == LOCKED)}: if "
        + re.sub(r"(?<= )\d+", lambda found: str(int(found[0]) + shift), text).replace("'", '"')
        + ' then "yes"'
        for number, text in enumerate(conditions)
        if number not in deleted
    ]
    return ruleforge.loads("\n".join(["decide class by first {", *lines, '  otherwise: "no"', "}"]))


def kept(rules: ruleforge.Ruleset) -> list[str]:
    return [line for line in str(rules).split("\n") if "#" in line or "locked" in line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of make_planted.py")
    planted = runpy.run_path(str(parser.parse_args().data / "make_planted.py"))
    make, conditions = planted["make_planted"], planted["RULES"]
    fresh, free = make(FRESH_ROWS, 1000), [n for n in range(len(conditions)) if n != LOCKED]
    cases = [spoiled(conditions, s, pair) for s in (10, -10) for pair in combinations(free, 2)]

    def percent(rules: ruleforge.Ruleset) -> float:
        return 100 * ruleforge.score(rules, fresh).accuracy

    print(f"True rules {percent(spoiled(conditions, 0, ())):.2f}%.")
    print(f"Spoiled in {len(cases)} ways: {mean(map(percent, cases)):.2f}% on average.\n")
    lines = []
    for rows in (2000, 5000, 10_000, 100_000):
        tuned = [
            ruleforge.tune(rules, make(rows, seed), thresholds=True, extend=True).rules
            for seed, rules in enumerate(cases)
        ]
        assert [*map(kept, tuned)] == [*map(kept, cases)]
        scores, size = [*map(percent, tuned)], mean(len(rules.to_frame()) for rules in tuned)
        lines.append([f"{rows:,}", f"{mean(scores):.2f}", f"{min(scores):.2f}", f"{size:.1f}"])
    print(markdown(["Rows to tune on", "Mean accuracy %", "Worst", "Rules"], lines))


if __name__ == "__main__":
    main()
