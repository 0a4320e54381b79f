"""`check` and `diff` against running every kind of record: nothing missed, nothing invented."""

import copy
import re
from dataclasses import replace
from random import Random

from hypothesis import given, settings

import ruleforge
from ruleforge import ConflictError, Outcome
from ruleforge.engine import reference
from ruleforge.engine.strategies import top_priority
from ruleforge.language import tree
from ruleforge.language.printer import print_file
from ruleforge.language.types import type_of
from tests.analysis.small_worlds import COUNTING, World, outcome
from tests.generate import Generator, seeds


class Truths:
    """What the reference interpreter does in the decision `d`, on each record that gets there."""

    def __init__(self, world):
        self.world, self.rules = world, ruleforge.loads(world.text())
        self.program = self.rules._program
        self.decision = self.program.decisions["d"]
        self.conditions = {
            tree.full_name(group, branch): branch.condition
            for group, branch in self.decision.branches()
            if isinstance(branch, tree.Rule)
        }
        lenient = replace(self.decision, by=tree.Word("first"))
        self.traces = []
        for record in world.records():
            try:
                values = reference.run(self.program, record, self.program.reads["d"]).values
            except (ruleforge.InputError, ConflictError):
                continue
            resolution = reference.resolve(self.program, lenient, lenient, values)
            self.traces.append((record, values, resolution))
        self.outcomes = [outcome(self.rules, record) for record, _, _ in self.traces]
        found = ruleforge.check(self.rules, budget=60)
        assert "undecided" not in [fault.code for fault in found]
        first_line = self.program.source.position(self.decision.span.start)[0]
        self.found = [fault for fault in found if fault.line >= first_line]

    def named(self, code):
        words = (f.message.split()[0] for f in self.found if f.code == code)
        return {word for word in words if not word.startswith("`")}

    def fires(self, condition):
        return [reference.evaluate(condition, values) is True for _, values, _ in self.traces]

    def clashes(self):
        pairs = set()
        for _, _, resolution in self.traces:
            if self.world.strategy in ("unique", "any") and resolution.fired:
                top = top_priority(list(resolution.fired.values()))
                for place, a in enumerate(top):
                    rivals = top[place + 1 :]
                    strict = self.world.strategy == "unique"
                    pairs |= {(a.name, b.name) for b in rivals if strict or a.value != b.value}
        return pairs

    def taking_part(self):
        names = set()
        for (_, _, resolution), result in zip(self.traces, self.outcomes, strict=True):
            behind = set(result.rules) if isinstance(result, Outcome) else set()
            if not isinstance(result, Outcome):
                behind = {resolution.verdict.deciding.name}
            if self.world.strategy == "vote" and resolution.fired:
                top = top_priority(list(resolution.fired.values()))
                behind |= {c.name for c in top if "." in c.name}
            for name in behind:
                group, dot, _ = name.partition(".")
                inner = resolution.groups[group].verdict.behind if dot else []
                names |= {name, *(f"{group}.{c.name}" for c in inner)}
        return names

    def same_without(self, *names):
        other = ruleforge.loads(self.world.text(without=names))
        pairs = zip(self.traces, self.outcomes, strict=True)
        return all(_seen(outcome(other, record)) == _seen(was) for (record, _, _), was in pairs)


def _seen(result):
    if not isinstance(result, Outcome):
        return result
    return result.value, result.confidence, {k: v for k, v in result.extras.items() if v}


@given(seeds)
def test_check_finds_just_the_gaps_conflicts_and_dead_rules(seed):
    truths = Truths(World(Random(seed)))
    gaps = [fault.example for fault in truths.found if fault.code == "gap"]
    undecided = any(isinstance(o, Outcome) and o.rule is None for o in truths.outcomes)
    assert len(gaps) == (undecided and truths.world.strategy not in ("collect", "sum"))
    assert all(truths.rules.decide(example, "d").rule is None for example in gaps)

    conflicts = [fault for fault in truths.found if fault.code == "conflict"]
    assert {(*fault.message.split()[:3:2],) for fault in conflicts} == truths.clashes()
    assert all(outcome(truths.rules, fault.example) is ConflictError for fault in conflicts)

    never = {
        name for name, condition in truths.conditions.items() if not any(truths.fires(condition))
    }
    assert truths.named("contradiction") == never
    clashing = {name for pair in truths.clashes() for name in pair}
    idle = truths.conditions.keys() - truths.taking_part() - never - clashing
    assert truths.named("unreachable") == idle


@given(seeds)
def test_check_finds_just_the_redundant_rules(seed):
    world = World(Random(seed), groups=0.2)
    truths = Truths(world)
    redundant = truths.named("redundant")
    assert all(map(truths.same_without, redundant))
    if world.strategy in COUNTING:
        return
    dead = truths.named("contradiction") | truths.named("unreachable")
    voters = {n for n in truths.conditions if "by vote" in world.rules[n.split(".")[0]][0]}
    clashing = {name for pair in truths.clashes() for name in pair}
    # A rule that never decides may yet hold back another in its group.
    if not clashing and truths.same_without(*dead):
        assert truths.same_without(*redundant, *dead)
        for name in truths.conditions.keys() - redundant - dead - voters:
            assert not (truths.same_without(name) and truths.same_without(name, *redundant, *dead))


def _one_part_less(expr):
    """Each condition that is this one without one part of an `and`, an `or` or a range."""
    if isinstance(expr, tree.Compare) and len(expr.operators) == 2:
        yield tree.Compare(expr.operands[:2], expr.operators[:1])
        yield tree.Compare(expr.operands[1:], expr.operators[1:])
    for place, part in (
        enumerate(expr.operands) if type(expr) in (tree.And, tree.Or, tree.Not) else ()
    ):
        before, after = expr.operands[:place], expr.operands[place + 1 :]
        if not isinstance(expr, tree.Not):
            yield replace(expr, operands=before + after)
        for less in _one_part_less(part):
            yield replace(expr, operands=(*before, less, *after))


@given(seeds)
def test_check_finds_just_the_rules_with_a_redundant_test(seed):
    truths = Truths(World(Random(seed), strategies=["first", "vote", "unique"]))
    dead = truths.named("contradiction") | truths.named("unreachable")
    expected = set()
    for name in truths.conditions.keys() - dead:
        condition = truths.conditions[name]
        fires = truths.fires(condition)
        if all(fires) or any(truths.fires(less) == fires for less in _one_part_less(condition)):
            expected.add(name)
    found = (re.fullmatch(r"`.*` changes nothing in (\S+)", f.message) for f in truths.found)
    assert {match[1] for match in found if match} == expected


def _edited(world, random):
    new = copy.copy(world)
    new.rules, new.inputs = dict(world.rules), dict(world.inputs)
    for _ in range(random.randint(1, 2)):
        name, other = random.choice([*new.rules]), random.choice(world.names)
        edit = random.randrange(9)
        if edit == 0 and len(new.rules) > 1:
            del new.rules[name]
        elif edit == 1:
            new.rules = dict(random.sample([*new.rules.items()], len(new.rules)))
        elif edit == 2:
            new.rules = {"added": new.rule("added"), **new.rules}
        elif edit == 3:
            new.default = new.otherwise()
        elif edit == 4:
            new.inputs[other] = new.declaration(other)
        elif edit == 5 and "sum" not in (new.strategy, strategy := World(random).strategy):
            new.strategy, new.values = strategy, random.choice(["", ": 2 | 1 | 3"])
        elif edit == 6:
            new.upstream = new.upstream.replace("then 1", "then 2", 1)
        elif isinstance(new.rules[name], tuple):
            head, members, otherwise = new.rules[name]
            new.rules[name] = (head, members | {"r0": new.rule("r0")}, otherwise)
        else:
            condition = f": if {new.condition()} then"
            new.rules[name] = re.sub(r": if .* then", condition, new.rules[name])
    return new


def _kind(old, new):
    """How two outcomes differ, if they do."""
    if not (isinstance(old, Outcome) and isinstance(new, Outcome)):
        refused = (not isinstance(old, Outcome), not isinstance(new, Outcome))
        return None if all(refused) else refused
    extras = [repr(side.extras) * ("'w'" in repr(side.extras)) for side in (old, new)]
    pair = (repr(old.value), extras[0], repr(new.value), extras[1])
    return None if pair[:2] == pair[2:] else pair


@given(seeds)
def test_diff_shows_every_kind_of_change_and_no_other(seed):
    random = Random(seed)
    worlds = [world := World(random), _edited(world, random)]
    old, new = (ruleforge.loads(w.text()) for w in worlds)
    kinds = {_kind(outcome(old, r), outcome(new, r)) for r in world.records()} - {None}
    found = ruleforge.diff(old, new, decision="d", budget=60).to_dict()
    examples = [change["example"] for change in found["changes"]]
    shown = {_kind(outcome(old, example), outcome(new, example)) for example in examples}
    assert found["equivalent"] is (not kinds)
    assert shown <= kinds
    if not {w.strategy for w in worlds} & {"collect", "sum"}:
        assert shown == kinds


@settings(max_examples=40)
@given(seeds)
def test_nothing_is_invented_where_values_are_computed(seed):
    generator = Generator(Random(seed))
    rules = ruleforge.loads(print_file(generator.file))
    records = [generator.record() for _ in range(20)]
    for fault in ruleforge.check(rules, budget=0.05):
        source = rules._program.source
        decision = [
            n
            for n, d in rules._program.decisions.items()
            if source.position(d.span.start)[0] <= fault.line
        ][-1:]
        if fault.code == "gap":
            assert rules.decide(fault.example, *decision).rule is None
        elif fault.code == "conflict":
            assert outcome(rules, fault.example, *decision) is ConflictError
        elif fault.code in ("contradiction", "unreachable"):
            deciding = {getattr(outcome(rules, r, *decision), "rule", None) for r in records}
            assert fault.message.rpartition(" can never")[0] not in deciding
    assert ruleforge.diff(rules, rules, budget=0.2).to_dict()["changes"] == []


@settings(max_examples=30)
@given(seeds)
def test_an_edit_of_any_construct_is_not_called_harmless_unless_it_is(seed):
    generator = Generator(random := Random(seed))
    written = (d for d in generator.file.declarations if not isinstance(d, tree.Test))
    literals = [n for d in written for n in tree.nodes_in(d) if isinstance(n, tree.Literal)]
    chosen = {id(node) for node in random.sample(literals, min(len(literals), 2))}

    def edit(node):
        return generator.literal(type_of(node.value)) if id(node) in chosen else node

    parts = (
        tree.map_expressions(d, lambda e: tree.rewrite(e, edit))
        for d in generator.file.declarations
    )
    try:
        old, new = (ruleforge.loads(print_file(f)) for f in (generator.file, tree.File((*parts,))))
    except ruleforge.RulesError:
        return  # The literal was a pattern, a zone or a declared value.
    name = random.choice(old.decisions)

    def differs(record):
        answers = [outcome(rules, record, name) for rules in (old, new)]
        before, after = ((a.value, a.extras) if isinstance(a, Outcome) else None for a in answers)
        return before != after

    found = ruleforge.diff(old, new, decision=name, budget=0.1).to_dict()
    assert all(differs(change["example"]) for change in found["changes"])
    if found["equivalent"]:
        assert not any(differs(generator.record()) for _ in range(40))
