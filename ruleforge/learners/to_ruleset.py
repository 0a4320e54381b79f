"""Writes learned models as a ruleset for people, with counts that the engine has measured."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ruleforge.data.checksum import with_checksum
from ruleforge.engine.table.columns import narrow_floats
from ruleforge.engine.table.coverage import Coverage, measure
from ruleforge.engine.table.encoding import Codebook
from ruleforge.engine.table.float32 import widen
from ruleforge.language import tree
from ruleforge.language.checker import check_file
from ruleforge.language.diagnostics import Source
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.printer import print_file
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import VERSION
from ruleforge.learners.dataset import Feature, Test, Tests
from ruleforge.learners.encoding import Training
from ruleforge.learners.model import Ensemble, Member, Model, Rule
from ruleforge.learners.thresholds import threshold
from ruleforge.ruleset import Ruleset, from_printed, loads


def conditions(features: Sequence[Feature], rules: Sequence[Tests]) -> list[tree.Expr]:
    """Return each rule's condition. Equal tests share a node, which is checked and printed once."""
    distinct = {test for tests in rules for test in tests}
    nodes = {test: expression(features[test.feature], test) for test in distinct}
    parts = (tuple(nodes[test] for test in tests) for tests in rules)
    return [part[0] if len(part) == 1 else tree.And(part) for part in parts]


def expression(feature: Feature, test: Test) -> tree.Expr:
    name = tree.Name(feature.name)
    if isinstance(test.codes, range):
        return _interval(feature, test.codes)
    if feature.size in test.codes or not test.codes:
        return tree.IsMissing((name,), test.negated)
    values = literals(feature, sorted(test.codes))
    if len(values) == 1:
        return tree.Compare((name, values[0]), ("!=" if test.negated else "=",))
    return tree.In((name, tree.ListOf(values)), test.negated)


def literals(feature: Feature, codes: Sequence[int]) -> tuple[tree.Literal, ...]:
    return tuple(literal(feature, value) for value in feature.values[list(codes)].tolist())


def literal(feature: Feature, value: float | str) -> tree.Literal:
    if feature.type not in (Type.NUMBER, Type.TEXT):
        return tree.Literal(Codebook().decode(np.array([value]), feature.type)[0])
    return tree.Literal(value)


def _interval(feature: Feature, codes: range) -> tree.Expr:
    """Return the comparison for a range of codes. The data's ends are open, to cover the line."""
    name = tree.Name(feature.name)
    low = threshold(feature, codes.start - 1, codes.start) if codes.start else None
    high = threshold(feature, codes.stop - 1, codes.stop) if codes.stop < feature.size else None
    if high:
        operands: list[tree.Expr] = [name, literal(feature, high.value)]
        operators = ["<=" if high.low_side else "<"]
        if low:
            operands.insert(0, literal(feature, low.value))
            operators.insert(0, "<" if low.low_side else "<=")
        return tree.Compare(tuple(operands), tuple(operators))
    if low:
        return tree.Compare((name, literal(feature, low.value)), (">" if low.low_side else ">=",))
    return tree.IsMissing((name,), negated=True)


# A text input with more values than this is declared as plain text.
_MOST_VALUES = 64


@collector_paused()
def write(training: Training, committee: Ensemble, header: Sequence[str]) -> Ruleset:
    writer = _Writer(training, committee)
    uncounted = check_file(Source(""), tree.File(writer.declarations({})))
    coverage = measure(uncounted, training.frame, training.target, labels_of(training))
    return as_ruleset(writer.declarations(coverage), header)


def labels_of(training: Training) -> pd.Series:
    labels = training.frame[training.target]
    return labels if (narrow := narrow_floats(labels)) is None else pd.Series(widen(narrow))


def inputs_of(training: Training) -> tree.Inputs:
    return tree.Inputs(tuple(map(_input, training.inputs)))


def lets_of(tested: Iterable[Feature]) -> list[tree.Let]:
    """Return the lets that define those of the features that are not inputs."""
    return sorted({feature.let for feature in tested if feature.let}, key=lambda let: let.name)


def as_ruleset(
    declarations: tuple[tree.Declaration, ...], header: Sequence[str], *comments: tree.Comment
) -> Ruleset:
    """Print checked declarations under a header, with a checksum."""
    lines = (line for text in header for line in textwrap.wrap(text, 98, break_on_hyphens=False))
    heading = (tree.Comment(f"# {line}", span=tree.Span(-1, -1)) for line in lines)
    text = with_checksum(print_file(tree.File(declarations, (*heading, *comments))))
    # The tree has passed every check, but only the parser refuses half a surrogate pair.
    return loads(text, max_bytes=None) if "\\ud" in text else from_printed(text)


class _Writer:
    def __init__(self, training: Training, committee: Ensemble) -> None:
        self.training, self.members = training, committee.members
        self.classes = tuple(map(tree.Literal, training.data.classes))
        rules = [rule.tests for member in self.members for rule in member.model.rules]
        self.conditions = dict(zip(rules, conditions(training.data.features, rules), strict=True))

    def declarations(self, coverage: Mapping[str, Coverage]) -> tuple[tree.Declaration, ...]:
        target, first, values = self.training.target, self.members[0].model, list(self.classes)
        if first.strategy == "vote" or len(self.members) > 1:  # The first value wins ties.
            values.insert(0, values.pop(first.default.label))
        if len(self.members) == 1:
            decision = tree.Decision(target, *self.block(first, coverage, ""), tuple(values))
        else:
            groups = tuple(
                self.group(f"trial{number}", member, coverage)
                for number, member in enumerate(self.members, 1)
            )
            decision = tree.Decision(target, tree.Word("vote"), groups, None, tuple(values))
        features = self.training.data.features
        lets = lets_of(features[test.feature] for tests in self.conditions for test in tests)
        return tree.Version(VERSION), inputs_of(self.training), *lets, decision

    def group(self, name: str, member: Member, coverage: Mapping[str, Coverage]) -> tree.Group:
        numbers = {} if member.weight is None else {"weight": member.weight, "confidence": 1.0}
        attributes = tuple(tree.Attribute(*pair) for pair in numbers.items())
        block = self.block(member.model, coverage, f"{name}.")
        return tree.Group(name, *block, attributes=attributes)

    def block(
        self, model: Model, coverage: Mapping[str, Coverage], prefix: str
    ) -> tuple[tree.Word, tuple[tree.Rule, ...], tree.Branch]:
        rules = tuple(
            tree.Rule(
                f"r{number}",
                self.classes[rule.label],
                condition=self.conditions[rule.tests],
                attributes=_attributes(rule, coverage.get(f"{prefix}r{number}")),
            )
            for number, rule in enumerate(model.rules, 1)
        )
        attributes = _attributes(model.default, coverage.get(f"{prefix}otherwise"))
        default = tree.Branch("otherwise", self.classes[model.default.label], attributes=attributes)
        return tree.Word(model.strategy), rules, default


def _input(feature: Feature) -> tree.Input:
    if feature.type is Type.TEXT and 0 < feature.size <= _MOST_VALUES:
        return tree.Input(feature.name, None, literals(feature, range(feature.size)))
    return tree.Input(feature.name, tree.Word(feature.type.value))


def _attributes(rule: Rule, coverage: Coverage | None) -> tuple[tree.Attribute, ...]:
    counts = coverage._asdict() if coverage else {}
    numbers = {"confidence": rule.confidence, **counts}
    return tuple(tree.Attribute(name, float(number)) for name, number in numbers.items())
