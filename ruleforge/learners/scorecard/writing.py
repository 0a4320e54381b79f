"""Writes a scorecard as a ruleset: a sum of points, its probability, and one cut-off."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ruleforge.engine.table.coverage import Coverage, measure
from ruleforge.language import tree
from ruleforge.language.checker import check_file
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse
from ruleforge.language.spelling import spell_value
from ruleforge.language.vocabulary import VERSION
from ruleforge.learners.dataset import Tests
from ruleforge.learners.encoding import Training
from ruleforge.learners.scorecard.derived import Formula
from ruleforge.learners.scorecard.fitting import Scorecard
from ruleforge.learners.scorecard.points import DOUBLING, EVEN
from ruleforge.learners.to_ruleset import as_ruleset, conditions, inputs_of, labels_of, lets_of
from ruleforge.ruleset import Ruleset

# The printer puts a comment before the first node that starts after it. These lie past the
# spans of the parsed formulas.
_SCALE_COMMENT, _SCALE = tree.Span(1000, 1000), tree.Span(1001, 1001)


def write(training: Training, card: Scorecard, header: Sequence[str]) -> Ruleset:
    writer, frame = _Writer(training, card), training.frame
    uncounted = check_file(Source(""), tree.File(writer.declarations({})))
    coverage = measure(uncounted, frame, training.target, labels_of(training))
    coverage |= measure(uncounted, frame, writer.points, pd.Series(0.0, frame.index))
    positive = spell_value(training.data.classes[card.positive])
    scale = (
        f"# {DOUBLING} points double the odds of {positive}, and at {EVEN} points they are even."
    )
    comment = tree.Comment(scale, span=_SCALE_COMMENT)
    return as_ruleset(writer.declarations(coverage), header, comment)


class _Writer:
    def __init__(self, training: Training, card: Scorecard) -> None:
        self.training, self.card = training, card
        self.taken = {
            training.target,
            *(feature.name for feature in (*training.inputs, *card.features)),
        }
        self.points, self.probability, self.complement = map(
            self.free_name, ("points", "probability", "complement")
        )
        formulas = [card.formulas[place] for place in card.tested & card.formulas.keys()]
        read = card.tested.union(*((formula.left, formula.right) for formula in formulas))
        self.features = list(card.features)
        self.lets = lets_of(self.features[place] for place in read)
        for place in sorted(card.tested & card.formulas.keys()):
            self.define(place, card.formulas[place])

    def define(self, place: int, formula: Formula) -> None:
        """Name a feature after its formula, and add its let."""
        names = self.features[formula.left].name, self.features[formula.right].name
        name = self.free_name(formula.name(*names))
        self.features[place] = replace(self.features[place], name=name)
        operands = tuple(map(tree.Name, names))
        self.lets.append(tree.Let(name, tree.Arithmetic(operands, (formula.operator,))))

    def free_name(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def declarations(self, coverage: Mapping[str, Coverage]) -> tuple[tree.Declaration, ...]:
        head = tree.Version(VERSION), inputs_of(self.training)
        return *head, *self.lets, self.sum(coverage), *self.scale(), self.decision(coverage)

    def sum(self, coverage: Mapping[str, Coverage]) -> tree.Decision:
        points = {tests: tree.Literal(float(amount)) for tests, amount in self.card.points.items()}
        rules = [tree.Rule("base", points.pop(()), condition=tree.Literal(True))]
        terms = sorted(points, key=reading_order)
        for term, condition in zip(terms, conditions(self.features, terms), strict=True):
            counts = _counts(coverage.get(name := f"r{len(rules)}"))[:1]
            rules.append(tree.Rule(name, points[term], condition=condition, attributes=counts))
        return tree.Decision(self.points, tree.Word("sum"), tuple(rules))

    def scale(self) -> list[tree.Let]:
        odds_against = f"exp(({EVEN} - {self.points}) / {DOUBLING} * ln(2))"
        chance, rest = map(_parsed, (f"1 / (1 + {odds_against})", f"1 - {self.probability}"))
        return [
            tree.Let(self.probability, chance, span=_SCALE),
            tree.Let(self.complement, rest, span=_SCALE),
        ]

    def decision(self, coverage: Mapping[str, Coverage]) -> tree.Decision:
        classes = tuple(map(tree.Literal, self.training.data.classes))
        extras = (tree.Extra("probability", tree.Name(self.probability)),)

        def attributes(branch: str, let: str) -> tuple[tree.Attribute, ...]:
            return tree.Attribute("confidence", tree.Name(let)), *_counts(coverage.get(branch))

        cut_off = tree.Name(self.points), tree.Literal(float(self.card.cut_off))
        flag = tree.Rule(
            "flag",
            classes[self.card.positive],
            condition=tree.Compare(cut_off, (">=",)),
            attributes=attributes("flag", self.probability),
            extras=extras,
        )
        otherwise = tree.Branch(
            "otherwise",
            classes[1 - self.card.positive],
            attributes=attributes("otherwise", self.complement),
            extras=extras,
        )
        return tree.Decision(self.training.target, tree.Word("first"), (flag,), otherwise, classes)


def _parsed(expression: str) -> tree.Expr:
    let = parse(Source(f"let x = {expression}")).declarations[0]
    assert isinstance(let, tree.Let)
    return let.expr


def _counts(coverage: Coverage | None) -> tuple[tree.Attribute, ...]:
    counts = coverage._asdict() if coverage else {}
    return tuple(tree.Attribute(name, float(count)) for name, count in counts.items())


def reading_order(term: Tests) -> tuple[int, list[tuple[int, bool, int, int]]]:
    """Single tests come first, by column and then from low values to high ones."""
    return len(term), [
        (column, False, codes.start, codes.stop)
        if isinstance(codes, range)
        else (column, True, min(codes, default=0), len(codes))
        for column, codes, _ in term
    ]
