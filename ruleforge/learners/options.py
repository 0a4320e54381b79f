"""The options of learning and validation, with their defaults and the values that they allow.

Public signatures take their defaults from here, so it imports only the standard library.
"""

import math
import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ruleforge.engine.fields import CONVERTERS
from ruleforge.errors import UsageError
from ruleforge.language.spelling import listing, nearest, shorten
from ruleforge.language.types import Type

# Told how far the work has come, from 0 to 1.
Progress = Callable[[float], None]

# Columns, each with "up" or "down".
Directions = tuple[tuple[str, str], ...]

METHOD = "forge"
CLASSIFICATION, REGRESSION = TASKS = "classification", "regression"
# The share of rows that `tune` holds out, and the number of folds in `compare`.
HOLDOUT, CV_FOLDS = 0.2, 10


def _whole(default: int | None, least: int) -> Any:
    def allows(value: Any) -> bool:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return whole and int(value) >= least

    return _option(default, f"a whole number of {least} or more", allows, int)


def _choice(*names: str) -> Any:
    def allows(value: Any) -> bool:
        return isinstance(value, str) and value in names

    return _option(names[0], listing(names, "or"), allows, str)


def _number(default: float | None, bounds: str, within: Callable[[float], bool]) -> Any:
    def allows(value: Any) -> bool:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        return real and within(float(value))

    return _option(default, f"a number {bounds}", allows, float)


def _is_bool(value: Any) -> bool:
    return CONVERTERS[Type.BOOL](value) is not None


def _is_label(value: Any) -> bool:
    return any(convert(value) is not None for convert in CONVERTERS.values())


def _directions() -> Any:
    def allows(value: Any) -> bool:
        return isinstance(value, Mapping) and all(way in ("up", "down") for way in value.values())

    def as_pairs(value: Mapping[Any, str]) -> Directions:
        return tuple(sorted((str(name), way) for name, way in value.items()))

    return _option((), 'a mapping of columns to "up" or "down"', allows, as_pairs)


def _option(
    default: Any, wanted: str, allows: Callable[[Any], bool], kind: Callable[[Any], Any]
) -> Any:
    return field(default=default, metadata={"wanted": wanted, "allows": allows, "kind": kind})


@dataclass(frozen=True)
class Options:
    seed: int = _whole(0, 0)
    max_rules: int | None = _whole(None, 1)
    max_conditions: int | None = _whole(None, 1)
    min_cases: int = _whole(2, 1)
    min_bucket: int = _whole(6, 1)
    passes: int = _whole(2, 0)
    folds: int = _whole(3, 2)
    criterion: str = _choice("gain_ratio", "gain", "gini")
    max_depth: int | None = _whole(None, 1)
    confidence: float = _number(0.25, "above 0 and up to 1", lambda n: 0 < n <= 1)
    pruning: str = _choice("global", "local", "none")
    winnow: bool = _option(False, "True or False", _is_bool, bool)
    penalty: float = _number(1.0, "from 0.1 to 1000", lambda n: 0.1 <= n <= 1000)
    # The share of rows to flag as the `positive` class.
    alert_rate: float | None = _number(
        None, "above 0 and below 1, such as 0.05 for 5%", lambda n: 0 < n < 1
    )
    positive: Any = _option(None, "one of the labels", _is_label, lambda label: label)
    monotone: Directions = _directions()
    trials: int = _whole(1, 1)
    boosting: str = _choice("c50", "adaboost")
    # Set by boosting alone: how many leaves a unit of weight may have.
    allowance: float = math.inf


COMMON = ("seed", "max_rules", "max_conditions")
GOALS = ("alert_rate", "positive", "monotone")
BOOSTING = ("trials", "boosting")
KNOWN = {option.name: option.metadata for option in fields(Options) if option.metadata}


def read_options(method: str, own: Collection[str], given: Mapping[str, Any]) -> Options:
    """Check the options given to a method that takes `own`. None stands for the default."""
    taken, values = [*COMMON, *BOOSTING, *own], {}
    for name, value in given.items():
        if name in KNOWN and value is None:
            continue
        if name not in taken:
            near = None if name in KNOWN else nearest(name, taken)
            hint = f"did you mean {near}?" if near else f"it takes {listing(taken, most=99)}"
            raise UsageError(f"{method} has no option {shorten(name)}; {hint}")
        values[name] = checked(name, value)
    return Options(**values)


def checked(name: str, value: Any) -> Any:
    """Return an option's value as a plain Python type, or raise UsageError if it is not allowed."""
    if not KNOWN[name]["allows"](value):
        raise UsageError(f"{name} must be {KNOWN[name]['wanted']}, not {shorten(repr(value))}")
    return KNOWN[name]["kind"](value)
