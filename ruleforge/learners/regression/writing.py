"""Writes a regression as a ruleset: lets that keep the inputs in bounds, and one sum."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ruleforge.engine.table.coverage import Coverage, measure
from ruleforge.language import tree
from ruleforge.language.checker import check_file
from ruleforge.language.diagnostics import Source
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import VERSION
from ruleforge.learners.encoding import Training
from ruleforge.learners.regression.fitting import Regression
from ruleforge.learners.regression.terms import FLAT, Term
from ruleforge.learners.scorecard.writing import reading_order
from ruleforge.learners.to_ruleset import (
    as_ruleset,
    conditions,
    inputs_of,
    lets_of,
    literal,
    literals,
)
from ruleforge.ruleset import Ruleset

_EXPLANATION = (
    "# A missing value, or a text that training did not see, counts as the usual value.",
    "# A value outside the usual range counts as the nearer end.",
)
# The printer puts a comment before the first node that starts after it.
_COMMENT, _LET = tree.Span(1, 1), tree.Span(2, 2)


def write(training: Training, model: Regression, header: Sequence[str]) -> Ruleset:
    writer, frame = _Writer(training, model), training.frame
    uncounted = check_file(Source(""), tree.File(writer.declarations({})))
    coverage = measure(uncounted, frame, training.target, pd.Series(0.0, frame.index))
    comments = (tree.Comment(line, span=_COMMENT) for line in _EXPLANATION if writer.guards)
    return as_ruleset(writer.declarations(coverage), header, *comments)


class _Writer:
    def __init__(self, training: Training, model: Regression) -> None:
        self.training, self.model, own = training, model, model.variables
        self.features = [variable.feature for variable in own]
        taken = (*training.inputs, *training.data.features)
        self.names = UniqueNames([training.target, *(feature.name for feature in taken)])
        read = {test.feature for term in model.coefficients for test in term.tests}
        read |= {term.slope for term in model.coefficients} - {FLAT}
        formulas = [formula for place in read if (formula := own[place].formula)]
        read = read.union(*((formula.left, formula.right) for formula in formulas))
        self.lets = lets_of(own[place].feature for place in read)
        self.guards = [self.guard(place) for place in sorted(read) if own[place].usual is not None]

    def guard(self, place: int) -> tree.Let:
        """Return the let that stands for a variable, and name its feature after it."""
        variable, own = self.model.variables[place], self.model.variables
        feature, value = variable.feature, self.filled(place)
        name = f"{feature.name}{' ' if ' ' in feature.name else '_'}used"
        if formula := variable.formula:
            operands = (tree.Name(self.features[p].name) for p in (formula.left, formula.right))
            value = tree.Arithmetic(tuple(operands), (formula.operator,))
            name = formula.name(own[formula.left].feature.name, own[formula.right].feature.name)
        if variable.bounds:
            low, high = (literal(feature, end) for end in variable.bounds)
            value = tree.Call((tree.Call((value, low), "max"), high), "min")
        self.features[place] = replace(feature, name=self.names.fresh(name))
        return tree.Let(self.features[place].name, value, span=_LET)

    def declarations(self, coverage: Mapping[str, Coverage]) -> tuple[tree.Declaration, ...]:
        head = tree.Version(VERSION), inputs_of(self.training)
        return *head, *self.lets, *self.guards, self.sum(coverage)

    def sum(self, coverage: Mapping[str, Coverage]) -> tree.Decision:
        terms = sorted(self.model.coefficients, key=lambda t: (reading_order(t.tests), t.slope))
        tested = [term.tests for term in terms if term.tests]
        written = dict(zip(tested, conditions(self.features, tested), strict=True))
        rules = []
        for number, term in enumerate(terms):
            name = f"r{number}" if number else "base"
            counted = [coverage[name].covers] if coverage and number else []
            rule = tree.Rule(
                name,
                self.result(term),
                condition=written.get(term.tests, tree.Literal(True)),
                attributes=tuple(tree.Attribute("covers", float(rows)) for rows in counted),
            )
            rules.append(rule)
        limits = tuple(map(tree.Attribute, ("min", "max"), self.model.limits or ()))
        return tree.Decision(
            self.training.target, tree.Word("sum"), tuple(rules), attributes=limits
        )

    def result(self, term: Term) -> tree.Expr:
        amount = tree.Literal(self.model.coefficients[term])
        if term.slope == FLAT:
            return amount
        feature = self.features[term.slope]
        value: tree.Expr = tree.Name(feature.name)
        if feature.type is Type.DATE or term.knot > 0:
            value = tree.Arithmetic((value, literal(feature, term.knot)), ("-",))
        elif term.knot < 0:
            value = tree.Arithmetic((value, tree.Literal(-term.knot)), ("+",))
        return tree.Arithmetic((amount, value), ("*",))

    def filled(self, place: int) -> tree.Expr:
        """Return a variable's source, with the usual value for one that is missing or unseen."""
        variable = self.model.variables[place]
        feature, column = variable.feature, variable.column
        assert variable.usual is not None
        source, usual = tree.Name(feature.name), literal(feature, variable.usual)
        tests = (test for term in self.model.coefficients for test in term.tests)
        named = (code for test in tests if test.feature == place for code in test.codes)
        # Where no rule names the usual text, an unseen one acts as it does already.
        if feature.type is not Type.TEXT or variable.usual not in feature.values[[*named]]:
            return tree.Call((source, usual), "coalesce")
        seen = literals(feature, np.flatnonzero(column.bins < column.listable).tolist())
        return tree.Conditional((tree.In((source, tree.ListOf(seen)), False), source, usual))
