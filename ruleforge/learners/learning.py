"""Checks what was asked for, runs the learner, and has its model written."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ruleforge.engine.errors import UsageError
from ruleforge.language.spelling import counted, shorten, spell_name, suggest
from ruleforge.learners import oner
from ruleforge.learners.dataset import Dataset
from ruleforge.learners.encoding import Training, encode
from ruleforge.learners.model import Model
from ruleforge.learners.options import COMMON, Options, Progress, read_options
from ruleforge.learners.ripper import fitting as ripper
from ruleforge.learners.writing import write
from ruleforge.ruleset import Ruleset


@dataclass(frozen=True)
class Method:
    fit: Callable[[Dataset, Options, Progress], Model]
    options: tuple[str, ...]


METHODS = {
    "oner": Method(oner.fit, ("min_bucket",)),
    "ripper": Method(ripper.fit, ("passes", "folds", "min_cases")),
}


@dataclass(frozen=True)
class Plan:
    method: str
    options: Options


@dataclass(frozen=True)
class Learned:
    rules: Ruleset
    # What the header says besides the method, options and size.
    notes: tuple[str, ...]


def plan(method: str, options: Mapping[str, Any]) -> Plan:
    """Check a method and its options, which needs no data."""
    if not isinstance(method, str) or method not in METHODS:
        name = shorten(str(method))
        raise UsageError(f"there is no method {spell_name(name)}; {suggest(name, list(METHODS))}")
    return Plan(method, read_options(method, METHODS[method].options, options))


def learn(
    plan: Plan,
    frame: pd.DataFrame,
    target: Hashable,
    weights: Any = None,
    ignore: Any = (),
    progress: Progress = lambda _: None,
) -> Learned:
    training = encode(frame, target, weights, ignore)
    model = METHODS[plan.method].fit(training.data, plan.options, progress)
    header = [*_header(training, plan.method, plan.options), *training.notes]
    return Learned(write(training, model, header), training.notes)


def _header(training: Training, method: str, options: Options) -> list[str]:
    rows = counted(len(training.data), "weighted row" if training.weighted else "row")
    values = {name: getattr(options, name) for name in (*COMMON, *METHODS[method].options)}
    settings = ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)
    return [
        f"Learned by {method} from {rows} and {counted(len(training.inputs), 'input')}.",
        f"Options: {settings}.",
    ]
