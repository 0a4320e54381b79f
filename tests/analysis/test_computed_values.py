"""`check` and `diff` on arithmetic and chains of decisions."""

import math
from itertools import product
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings

import ruleforge
from ruleforge.engine import reference
from ruleforge.engine.solver import space
from ruleforge.engine.solver.expressions import Encoder
from ruleforge.engine.solver.search import Budget
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from tests.analysis import test_exactness
from tests.analysis.small_worlds import outcome
from tests.generate import Generator, seeds

VAN_HIRE = Path(__file__).with_name("van_hire.rules").read_text()


def test_a_model_of_100_lines_is_settled_in_few_steps(monkeypatch):
    spend, steps = Budget.spend, []
    monkeypatch.setattr(Budget, "spend", lambda *a: steps.append(a[1:] or (1,)) or spend(*a))
    rules = ruleforge.loads(VAN_HIRE)
    gap, never, conflict = ruleforge.check(rules, budget=60)
    assert gap.message == "no rule of risk decides some records"
    assert gap.example["member"]
    assert rules.decide(gap.example, "points").value == 60
    assert never.message == "director can never be true"
    assert conflict.message.startswith("prepay and refer can both fire")
    assert outcome(rules, conflict.example, "hire") is ruleforge.ConflictError
    assert sum(count for (count,) in steps) < 8000


def test_an_edit_is_followed_down_the_chain():
    old, new = (ruleforge.loads(t) for t in (VAN_HIRE, VAN_HIRE.replace("60 < p", "60 <= p")))
    found = ruleforge.diff(old, new, decision="excess", budget=60).to_dict()
    pairs = {(change["old"]["value"], change["new"]["value"]) for change in found["changes"]}
    assert (pairs, found["undecided"]) == ({(250, 1500), (750, 1500)}, [])


def test_a_gap_that_is_handed_on_names_its_source():
    first = "decide a by first { rule r: if x > 1 then 1 }"
    _, second = ruleforge.check(
        ruleforge.loads(f"{first} {first.replace(' a ', ' b ').replace('x >', 'a >=')}")
    )
    assert "see to a, which is missing" in second.hint


@pytest.mark.parametrize(
    "tests",
    [
        ("x - y > 0", "x - y <= 0"),
        ("weekday(day) <= 5", "weekday(day) >= 6"),
        ("round(x, 2) <= 99.99", "round(x, 2) >= 100"),
        ('day - date("2024-01-01") <= 30', 'day - date("2024-01-01") >= 31'),
    ],
)
def test_tests_that_leave_no_value_between_them_have_no_gap(tests):
    head = "inputs { x (required): number  y (required): number  day (required): date }"
    body = "decide d by unique {{ rule a: if {} then 1  rule b: if {} then 2 }}".format(*tests)
    assert ruleforge.check(ruleforge.loads(head + body), budget=60) == []


@pytest.mark.parametrize("test", ["x - y is not missing", "abs(x) >= 0 and y is not missing"])
def test_files_that_differ_only_at_infinity_or_long_numbers_are_not_equivalent(test):
    head = "inputs { x (required): number  y (required): number } decide d by first"
    bodies = (
        f"rule a: if {test} then 1",
        "rule a: if x is not missing and y is not missing then 1",
    )
    old, new = (ruleforge.loads(f"{head} {{ {body} }}") for body in bodies)
    assert ruleforge.diff(old, new, budget=60).to_dict()["equivalent"] is not True


@settings(max_examples=15)
@given(seeds)
def test_the_diagrams_alone_are_exact(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(space, "_QUICK_STEPS", 0)
        patch.setattr(space.Space, "is_layered", property(lambda _: True, lambda *_: None), False)
        test_exactness.test_check_finds_just_the_gaps_conflicts_and_dead_rules.hypothesis.inner_test(
            seed
        )
        test_exactness.test_diff_shows_every_kind_of_change_and_no_other.hypothesis.inner_test(seed)


NUMBERS = [0, 1, -1, 0.1, 0.3, 2.5, 3]
EDGES = [None, *NUMBERS, 0.2, -0.5, 5e-324, 0.9999999999999999, 1e308, math.inf, -math.inf]
SHAPES = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "min({}, {})", "max({}, {})"]
SHAPES += ["coalesce({}, {})", "abs({})", "floor({})", "ceil({})", "round({})", "round({}, 1)"]
SHAPES += ["exp({})", "ln({})", "(-{})", "sqrt({})", "power({}, {})", "mod({}, {})"]
SHAPES += [
    "power({}, floor({}))",
    "mod(floor({}), 3)",
    "(if {} > 1 then {} else 2)",
    "max([{}, {}])",
]


def _number(random, depth, names):
    if depth == 0 or random.random() < 0.25:
        return random.choice([*names, f"({random.choice(NUMBERS)})"])
    return random.choice(SHAPES).format(*(_number(random, depth - 1, names) for _ in range(2)))


def _test(random, names):
    other = random.choice(NUMBERS) if random.random() < 0.8 else _number(random, 1, names)
    return f"{_number(random, 2, names)} {random.choice(['<', '<=', '=', '>=', '>'])} {other}"


@settings(max_examples=30)
@given(seeds)
def test_a_diagram_says_of_each_record_what_the_reference_does(seed):
    random = Random(seed)
    first, second = (
        " ".join(
            f"rule r{n}: if {_test(random, names)} then {_number(random, 1, names)}"
            for n in range(3)
        )
        for names in ("xy", "xyu")
    )
    strategy = random.choice(["first", "sum", "max"])
    program = ruleforge.loads(
        f"inputs {{ x: number  y: number }} decide u by {strategy} {{ {first} otherwise: x + y }}"
        f"decide d by first {{ {second} otherwise: u }}"
    )._program
    pairs = random.sample([*product(EDGES, EDGES)], 25)
    _hold_to_the_reference(program, "d", [dict(zip("xy", pair, strict=True)) for pair in pairs])


@settings(max_examples=40)
@given(seeds)
def test_so_does_one_with_every_construct(seed):
    generator = Generator(Random(seed))
    program = ruleforge.loads(print_file(generator.file))._program
    records = [generator.record() for _ in range(10)]
    _hold_to_the_reference(program, generator.random.choice([*program.decisions]), records)


def _hold_to_the_reference(program, decision, records):
    encoder = Encoder(where := space.Space(), program, [decision])
    blocks = [step for step in program.steps([decision]) if isinstance(step, tree.Decision)]
    rules = [rule for block in blocks for _, rule in block.branches()]
    conditions = [rule.condition for rule in rules if isinstance(rule, tree.Rule)]
    truths = [*map(encoder.truth, conditions)]
    for record in records:
        try:
            values = reference.run(program, record, [decision]).values
        except (ruleforge.InputError, ruleforge.ConflictError):
            continue
        given = {v: values[v.name] for v in where.inputs}
        state = where.state_at(given)
        assert state.holds(encoder.accepted(decision))
        assert {name: state.point.value(encoder.names[name]) for name in values} == values
        for condition, truth in zip(conditions, truths, strict=True):
            for value, formula in ((True, truth.true), (False, truth.false)):
                expected = reference.evaluate(condition, values) is value
                assert state.holds(formula) == expected
                if node := where._compiler.compile([formula]):
                    assert expected in _reached(where._compiler, node, state.point)


def _reached(compiler, node, point):
    """The leaves that a record leads to. A missing term may also have overflowed."""
    if not node.edges:
        return {node.value}
    variable = compiler.order[node.level]
    cell = point[variable.index]
    own = 1 << cell if cell else 1 | ~variable.domain
    return {leaf for n, cells in node.edges if cells & own for leaf in _reached(compiler, n, point)}
