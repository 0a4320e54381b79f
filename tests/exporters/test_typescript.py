"""The declarations of the JavaScript export, as the TypeScript compiler judges them."""

import json
import re
import shutil
import subprocess

import pytest

import ruleforge
from ruleforge.engine.outcome import jsonable
from ruleforge.language.numbers import is_long
from tests.exporters import cases
from tests.exporters.programs import ALL, Case
from tests.exporters.test_programs import HOSTILE, in_every_role
from tests.support import ROOT

TSC = ROOT / "editors/vscode/node_modules/typescript/bin/tsc"
pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and TSC.is_file()),
    reason="needs Node, and `npm ci` in editors/vscode",
)

SHOP = """
    inputs {
      items: [{ price (required): number  qty: number  tags: [text] }]
      ordered: timestamp
      tier (closed): "gold" | "silver"
      country: "DE" | "FR"
      customer.age (missing "n/a"): number
      account (required): number
    }
    decide offer by first {
      rule toys: if tier = "gold" and customer.age > 17 then "toys" with off = 10, at = ordered
      otherwise: "none" with off = 0
    }
    decide notes by collect { rule abroad: if country != "DE" then "abroad" with code = 1 }
    decide dear = [i for i in items if i.price > 10]
    decide payer = account
    decide total = sum(i.price * i.qty for i in items) - offer.off
"""
START = """
import { decide, decideAll, DECISIONS, InputError } from "./shop.mjs";
import type { Inputs, Outcomes } from "./shop.mjs";
import * as single from "./single.mjs";
const whole = {
  items: [{ price: 1, qty: 2, tags: ["a"], sku: "x" }], ordered: new Date(), id: 7,
  tier: "gold" as const, country: "US", customer: { age: 3, name: "A" }, account: 1,
};
const [slip, deepSlip] = [{ account: 1, contry: "DE" }, { items: [{ price: 1, qyt: 2 }] }];
declare const inputs: Inputs;
"""
RIGHT = [
    'const a: "toys" | "none" = decide({ tier: "gold", customer: { age: 20 } }, "offer").value;',
    'const b: number = decide({ "customer.age": "n/a", tier: null }, "offer").extras.off;',
    'const c: number | null = decide({ items: [{ price: 1, tags: [] }] }, "total").value;',
    'const d: "abroad"[] = decide({}, "notes").value;',
    'const e: number[] = decide({ country: "US" }, "notes").extras.code;',
    'const f: number | null | undefined = decide(inputs, "dear").value?.[0]?.price;',
    'const g: number | null = decide({ account: 1, tier: "gold" }, "payer").value;',
    "const h: number | bigint | null = decideAll({ account: 1n }).payer.value;",
    "const i: Outcomes = decideAll(whole);",
    'const j: Outcomes = decideAll(JSON.parse("{}"));',
    'decideAll(new Map([["account", 1]]));',
    "const k: Inputs = slip; decideAll(k);",
    "DECISIONS.map((name) => decide(inputs, name).rule);",
    "const l: boolean | null = single.decide({ age: 1 }).value; single.decide({}, null);",
    "const m = (error: unknown) => (error instanceof InputError ? error.field : null);",
    '[inputs].map((each) => decide({ ...each, ordered: "2026-05-04" }, "total"));',
]
# Each with a word of the compiler's message.
WRONG = {
    'decide({ teir: "gold" }, "offer");': "teir",
    'decide({ items: [null] }, "total");': "null",
    'decide({ ...whole, teir: "gold" }, "offer");': "teir",
    'decide({ customer: { aeg: 1 } }, "offer");': "aeg",
    'decide({ items: [{ price: 1, qyt: 2 }] }, "total");': "qyt",
    "decideAll(slip);": "contry",
    'decide(deepSlip, "total");': "qyt",
    'decide({}, "ofer");': "ofer",
    "decideAll(inputs).ofer;": "ofer",
    "decide(inputs);": "Expected 2 arguments",
    'decide({}, "payer");': "account",
    'decide({ items: [{ qty: 1 }] }, "total");': "price",
    'decide({ account: "1" }, "payer");': "string",
    'decide({ tier: "gould" }, "offer");': "gould",
    'decide({ ordered: 5 }, "offer");': "number",
    'decide({ items: [{ price: 1, tags: "a" }] }, "total");': "string",
    'decide({}, "offer").extras.of;': "'of'",
    'decide({}, "offer").value === "toy";': "no overlap",
    'decide({}, "offer").rule === "toy";': "no overlap",
    'const n: number = decide({}, "total").value;': "null",
    'const o: string | null = decide({}, "offer").extras.at;': "undefined",
    'const p: number | null = decide({ account: 1n }, "payer").value;': "bigint",
    'decide({}, "dear").value?.[0]?.prise;': "prise",
    "single.decide({ aeg: 1 });": "aeg",
}


def declare(folder, name, rules):
    (folder / f"{name}.d.mts").write_text(ruleforge.export(rules, "typescript"), "utf-8")


def as_bigint_if_long(digits):
    return digits[0] + "n" * is_long(int(digits[0]))


def true_outcomes(number, case):
    """Lines that give the engine's outcomes the declared types. JSON has no infinity."""
    yield f'import type {{ Outcomes as O{number} }} from "./g{number}.mjs";'
    for (_, name), outcome in zip(case.calls, case.expected, strict=True):
        if not isinstance(outcome, Exception) and (name is ALL or len(case.decisions) == 1):
            outcomes = outcome if name is ALL else {case.decisions[0]: outcome}
            data = json.dumps(jsonable(outcomes))
            data = re.sub(r'"(-?Infinity)"', r"\1", data)
            data = re.sub(r"(?<![\d.])\d{16,}(?=[],}])", as_bigint_if_long, data)
            yield f"({data}) satisfies O{number}<number | bigint>;"


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """By file and line, from one run of the compiler."""
    folder, lines = tmp_path_factory.mktemp("typescript"), []
    declare(folder, "shop", ruleforge.loads(SHOP))
    declare(folder, "single", ruleforge.loads("decide minor = age < 18"))
    for number in range(30 * cases.SCALE):
        rules, records = cases.generated(number, records=6)
        declare(folder, f"g{number}", rules)
        lines += true_outcomes(number, Case(rules, records))
    assert len(lines) > 90
    for number, case in enumerate(in_every_role(HOSTILE)):
        declare(folder, f"h{number}", ruleforge.loads(case.text))
        lines.append(f'import "./h{number}.mjs";')
    files = {"right": START + "\n".join(RIGHT), "wrong": START + "\n".join(WRONG)}
    for name, text in (files | {"generated": "\n".join(lines)}).items():
        (folder / f"{name}.mts").write_text(text, "utf-8")
    options = "--strict --noEmit --module nodenext --lib es2022 --skipDefaultLibCheck"
    command = ["node", TSC, *options.split(), "right.mts", "wrong.mts", "generated.mts"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    found = {}
    for file, line, message in re.findall(
        r"^(\S+)\((\d+),\d+\): (.*(?:\n .*)*)", done.stdout, re.M
    ):
        found[file, int(line)] = found.get((file, int(line)), "") + message
    assert found, done.stdout + done.stderr
    return found


def test_right_calls_and_the_engines_outcomes_compile(errors):
    assert {place: text for place, text in errors.items() if place[0] != "wrong.mts"} == {}


def test_each_slip_fails(errors):
    lines = enumerate(WRONG, START.count("\n") + 1)
    found = {code: errors.get(("wrong.mts", line), "") for line, code in lines}
    assert {code: text for code, text in found.items() if WRONG[code] not in text} == {}
