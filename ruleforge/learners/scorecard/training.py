"""The steps from labelled columns to terms with whole-number points."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ruleforge.engine.table.encoding import Floats, Mask
from ruleforge.language.types import Type
from ruleforge.learners.dataset import Features, Tests
from ruleforge.learners.encoding import encode_column
from ruleforge.learners.goals import directions
from ruleforge.learners.options import Options, Progress
from ruleforge.learners.scorecard.binning import Binner
from ruleforge.learners.scorecard.bitsets import scores
from ruleforge.learners.scorecard.candidates import column_gains
from ruleforge.learners.scorecard.derived import Formula, promising_formulas
from ruleforge.learners.scorecard.distillation import Lesson
from ruleforge.learners.scorecard.logistic import Response, sigmoid
from ruleforge.learners.scorecard.points import Points, whole_points
from ruleforge.learners.scorecard.sampling import as_evidence, misses, sample, winsorised
from ruleforge.learners.scorecard.screening import discoveries
from ruleforge.learners.scorecard.search import (
    MOST_TERMS,
    MOST_TESTS,
    Limits,
    Search,
    fit_terms,
    pruned,
)
from ruleforge.learners.scorecard.stepwise import Selection
from ruleforge.learners.scorecard.table import Table

# Of a wide table, only the columns that say most alone are searched: from so many, to so many.
_WIDE, _LEAST_COLUMNS, _MOST_COLUMNS = 100, 10, 200
# About how many independent tests the cuts of a column amount to.
_CUTS = 10
# What a formula must gain, in nats: it is the best of many, and one more line to read.
_FORMULA_PRICE = 10.0
# Formulas are judged beside shrunken terms, which leave in sight what they imitate in many steps.
_SHRINKAGE = 0.6
# In nats, about what a test gains on the training rows by chance alone.
_CHANCE_GAIN = 1.5
# Twice that is still given up for a short scorecard, within this share of what it explains.
_SLIGHT = 0.06
# What the price of a test is multiplied by, for the usual scorecard and for finer ones.
_DISCOUNTS = (1, 0.5, 0.25, 0.1)
# A test is beyond doubt if it gains so many nats, and this share of the base rate's log loss.
_STRICT_NATS, _STRICT_SHARE = 8.0, 0.002


class Trainer:
    """Searches for terms on a sample of the rows, and fits their points on all of them."""

    def __init__(
        self, features: Features, positive: Mask, weights: Floats, options: Options
    ) -> None:
        self.features, self.positive, self.options = features, positive, options
        self.random = np.random.RandomState(np.random.MT19937(options.seed))
        self.weights = winsorised(positive, weights)
        residuals = misses(positive, self.weights)
        self.whole = as_evidence(positive, self.weights, residuals)
        self.rows, self.labels = sample(positive, self.weights, residuals, self.random)
        self.binner = Binner.of_classes(self.whole)
        columns = list(map(self.binner.column, features, features.codes))
        self.table = Table.of(columns, features.codes, directions(features, options))
        # The table's last columns are these.
        self.formulas: list[Formula] = []

    @property
    def sampled(self) -> bool:
        return len(self.rows) < len(self.positive)

    def scorecards(self, progress: Progress) -> Iterator[Points]:
        """Yield the best scorecard, and then ever finer ones. Their tests are of `table`'s bins."""
        if not self.features:
            yield self._points({(): self.whole.log_odds}, self.whole, 0)
            return
        if len(self.features) > _WIDE:
            self._screen()
        progress(0.2)
        strict = self._strict(self.table).run()
        if self.sampled:
            self._resample(strict)
            strict = self._strict(self.table).run(strict)
        strict = self._derive(strict)
        progress(0.5)
        yield from self._distil(strict)

    def _strict(self, table: Table, *most: int) -> Search:
        """Return a search of the sample's true labels, for the tests that are beyond doubt."""
        limits = Limits(_STRICT_NATS + _STRICT_SHARE * self.labels.base_loss, *most)
        return Search(table.take(self.rows), self.labels, limits)

    def _screen(self) -> None:
        gains = column_gains(self.table.take(self.rows), *self.labels.at_base_rate())
        count = min(max(len(discoveries(gains, _CUTS)), _LEAST_COLUMNS), _MOST_COLUMNS)
        kept = np.sort(np.argsort(-gains, kind="stable")[:count])
        self.features, self.table = self.features.select(kept.tolist()), self.table.select(kept)

    def _resample(self, pilot: Selection[Tests]) -> None:
        """Draw the sample again, with more of the rows that the pilot finds hard."""
        log_odds = scores(self.table.covered(pilot.terms), pilot.fit.coefficients, self.table.rows)
        residuals = sigmoid(np.where(self.positive, -log_odds, log_odds))
        self.rows, self.labels = sample(self.positive, self.weights, residuals, self.random)

    def _derive(self, strict: Selection[Tests]) -> Selection[Tests]:
        """Add a column for each formula that improves the strict terms, and return the new ones."""
        search, features = self._strict(self.table), self.features
        shrunk = _SHRINKAGE * strict.fit.totals + (1 - _SHRINKAGE) * self.labels.log_odds
        proposed = promising_formulas(features.take(self.rows), search.table, self.labels, shrunk)
        for formula in proposed:
            feature, codes = encode_column(pd.Series(formula.values(features)), "", Type.NUMBER)
            column = self.binner.column(feature, codes)
            wider = self.table.beside(Table.of([column], codes[None], [0]))
            trial = self._strict(wider)
            if trial.cost(found := trial.run(strict)) < search.cost(strict) - _FORMULA_PRICE:
                self.table, search, strict = wider, trial, found
                self.formulas.append(formula)
            elif not self.formulas:  # The others promise less.
                break
        return strict

    def _distil(self, strict: Selection[Tests]) -> Iterator[Points]:
        options, part = self.options, self.table.take(self.rows)
        lesson = Lesson(part, self.labels, strict.fit.totals, self.random)
        most = options.max_rules or MOST_TERMS, options.max_conditions or MOST_TESTS
        # A table that needed sampling has rows enough to set the points without a teacher.
        labels, found = self.whole if self.sampled else lesson.smoothed, None
        for discount in _DISCOUNTS:
            price = lesson.price * options.penalty * discount
            found = Search(part, lesson.ranked, Limits(price, *most)).run(found)
            if discount == 1:
                # Where a few sharp rules are the whole truth, the teacher has only blurred them.
                search = self._strict(self.table, *most)
                start = fit_terms(part, self.labels, found.model)
                sharp = search.run(pruned(part, self.labels, start, search.limits.price))
                if self._suffices(sharp, fit_terms(part, lesson.smoothed, found.model)):
                    yield self._points(sharp.model, self.whole, price)
            yield self._points(found.model, labels, price)

    def _suffices(self, sharp: Selection[Tests], smooth: Selection[Tests]) -> bool:
        """Whether the smooth terms fit the true labels little better than their number explains."""
        loss = self.labels.loss(sharp.fit.totals)
        gain = loss - self.labels.loss(smooth.fit.totals)
        more = self.table.size(smooth.terms) - self.table.size(sharp.terms)
        by_chance = _CHANCE_GAIN * more * min(self.options.penalty, 1)
        slight = _SLIGHT * (self.labels.base_loss - loss)
        return more >= 0 and gain < max(by_chance, min(2 * by_chance, slight))

    def _points(self, model: dict[Tests, float], labels: Response, price: float) -> Points:
        refitted = fit_terms(self.table, labels, model)
        if self.sampled:
            refitted = pruned(self.table, labels, refitted, price)
        return whole_points(self.table, labels, refitted)
