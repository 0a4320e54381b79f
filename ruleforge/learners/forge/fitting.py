"""Runs simulated annealing at falling prices of a test, and keeps the best list by MDL."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from ruleforge.engine.threads import spread
from ruleforge.errors import UsageError
from ruleforge.language.spelling import shorten, spell_value
from ruleforge.learners.alerts import fitting as alerts
from ruleforge.learners.dataset import Dataset
from ruleforge.learners.decision_list import label_rules
from ruleforge.learners.forge.description_length import Measure, Measured
from ruleforge.learners.forge.postprocess import finish, without_last_exception
from ruleforge.learners.forge.pruning import prune
from ruleforge.learners.forge.search import Prices, Search
from ruleforge.learners.goals import directions, positive_label
from ruleforge.learners.model import Model, Rule
from ruleforge.learners.monotone import Monotone, with_plain_bools
from ruleforge.learners.options import Options, Progress

# Each stage multiplies the MDL price by one of these. At a high price the broad rules settle,
# and a low one lets in rules that pay only together.
_MARKUPS = (2.5, 1.7, 1.2, 0.9, 0.65, 1.0)
# No step swaps the default for another class, so at this stage one list starts over with one.
_RESTART = 2
# On twice as many rows or more, the stages run on a sample, and then one on each larger sample.
_SAMPLE, _GROWTH = 30_000, 4

_shortest = partial(min, key=attrgetter("bits"))


def fit(data: Dataset, options: Options, progress: Progress) -> Model:
    if options.alert_rate is None and not options.monotone:
        if options.positive is not None:
            positive_label(data, options)  # It changes no rule, but must be one of the labels.
        return _anneal(data, options, progress, None)
    _check_goals(data, options)
    monotone = Monotone(positive_label(data, options), directions(data.features, options))
    ordered = monotone.with_ordered_bools(data)
    if options.alert_rate is None:
        model = _anneal(ordered, options, progress, monotone)
    else:
        model = alerts.fit(ordered, options.alert_rate, monotone, options, progress)
    return with_plain_bools(data.features, model)


def _check_goals(data: Dataset, options: Options) -> None:
    """Raise UsageError for what cannot be combined with an alert rate or monotone columns."""
    goal = "monotone" if options.alert_rate is None else "alert_rate"
    if len(data.classes) > 2:
        raise UsageError(
            f"{goal} needs two classes, and the target has {len(data.classes):,}; "
            "learn a column that says whether a row has the class to find"
        )
    if len(data.classes) < 2:
        only = shorten(spell_value(data.classes[0]))
        raise UsageError(f"{goal} needs two classes, but every row has the class {only}")
    if options.trials > 1:
        raise UsageError(f"a vote of boosted lists would not keep to {goal}; leave out trials")


def _anneal(
    data: Dataset, options: Options, progress: Progress, monotone: Monotone | None
) -> Model:
    defaults = np.argsort(data.target.errors(data.target.totals), kind="stable").tolist()
    if not data.features or len(defaults) < 2:
        return label_rules(data, [], defaults[0])
    sizes, sides = _sample_sizes(len(data)), monotone.sides if monotone else None
    model, done, stages = _empty(defaults[0]), 0, len(_MARKUPS) + len(sizes) - 1
    for sample in _samples(data, sizes, options.seed):
        measure = Measure(sample, options.penalty)
        search = Search(sample, options.max_rules, options.max_conditions, sides=sides)
        lists = [measure(model)] * 2
        best = lists[0]
        for markup in _MARKUPS[-1:] if done else _MARKUPS:
            progress(done / stages)
            leader = _shortest(lists)
            if done == _RESTART:
                other = next(label for label in defaults if label != leader.model.default.label)
                lists = [leader, measure(_empty(other))]
            prices = measure.prices(leader).times(markup)
            seeded = [(found.model, (options.seed, done, n)) for n, found in enumerate(lists)]
            lists = spread(partial(_improve, search, measure, prices, monotone), seeded)
            best, done = _shortest([best, *lists]), done + 1
        model = best.model
    if len(sizes) > 1 and not monotone:  # On a small table, the search is long enough.
        model = without_last_exception(data, model, options.max_conditions)
    return finish(data, model, measure.prices(best), monotone)


def _empty(label: int) -> Model:
    return Model((), Rule((), label))


def _improve(
    search: Search,
    measure: Measure,
    prices: Prices,
    monotone: Monotone | None,
    seeded: tuple[Model, Sequence[int]],
) -> Measured:
    model = search.improve(seeded[0], prices, seeded[1])
    if model.rules:  # Or the list that started over would lose its default.
        if search.data.target.uneven:
            model = prune(search.data, model, measure.least_evidence(model), prices)
        model = label_rules(search.data, [r.tests for r in model.rules], model.default.label)
    return measure(monotone.enforced(search.data, model) if monotone else model)


def _sample_sizes(rows: int) -> list[int]:
    sizes = [rows]
    while sizes[0] >= 2 * _SAMPLE:
        sizes.insert(0, max(sizes[0] // _GROWTH, _SAMPLE))
    return sizes


def _samples(data: Dataset, sizes: list[int], seed: int) -> Iterator[Dataset]:
    """Yield nested random samples of the given sizes."""
    order = np.random.RandomState(np.random.MT19937(seed)).permutation(len(data))
    return (data.subset(np.sort(order[:size])) for size in sizes)
