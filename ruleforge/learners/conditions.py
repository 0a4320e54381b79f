"""From tests on codes to expressions of the language."""

from collections.abc import Sequence

import numpy as np

from ruleforge.engine.table.codes import Codebook
from ruleforge.language import tree
from ruleforge.language.vocabulary import Type
from ruleforge.learners.dataset import Feature, Test, Tests
from ruleforge.learners.thresholds import threshold


def conditions(features: Sequence[Feature], rules: Sequence[Tests]) -> list[tree.Expr]:
    """Rules that share a test share its node, which is then checked and printed only once."""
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
    return tree.Member((name, tree.ListOf(values)), test.negated)


def literals(feature: Feature, codes: Sequence[int]) -> tuple[tree.Literal, ...]:
    values = feature.values[list(codes)].tolist()
    return tuple(_literal(feature, value) for value in values)


def _literal(feature: Feature, value: float | str) -> tree.Literal:
    if feature.type in (Type.BOOL, Type.DATE):
        return tree.Literal(Codebook().decode(np.array([value]), feature.type)[0])
    return tree.Literal(value)


def _interval(feature: Feature, codes: range) -> tree.Expr:
    """The ends of the training data are open, so that intervals cover the whole line."""
    name = tree.Name(feature.name)
    low = threshold(feature, codes.start - 1, codes.start) if codes.start else None
    high = threshold(feature, codes.stop - 1, codes.stop) if codes.stop < feature.size else None
    if high:
        operands, operators = (
            [name, _literal(feature, high.value)],
            ["<=" if high.low_side else "<"],
        )
        if low:
            operands.insert(0, _literal(feature, low.value))
            operators.insert(0, "<" if low.low_side else "<=")
        return tree.Compare(tuple(operands), tuple(operators))
    if low:
        return tree.Compare((name, _literal(feature, low.value)), (">" if low.low_side else ">=",))
    return tree.IsMissing((name,), negated=True)
