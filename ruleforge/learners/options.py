"""Every learner's options, with their defaults and the values that they allow."""

import numbers
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ruleforge.engine.errors import UsageError
from ruleforge.language.spelling import listing, nearest, shorten

# Told how far the work has come, from 0 to 1.
Progress = Callable[[float], None]


def _whole(default: int | None, least: int) -> Any:
    def allows(value: Any) -> bool:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return whole and int(value) >= least

    return _option(default, f"a whole number of {least} or more", allows, int)


def _option(default: Any, wanted: str, allows: Callable[[Any], bool], kind: type) -> Any:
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


COMMON = ("seed", "max_rules", "max_conditions")


def read_options(method: str, own: Collection[str], given: Mapping[str, Any]) -> Options:
    """Check the options given to a method that takes `own`. None stands for the default."""
    known = {option.name: option.metadata for option in fields(Options)}
    taken, values = [*COMMON, *own], {}
    for name, value in given.items():
        if name in known and value is None:
            continue
        if name not in taken:
            near = None if name in known else nearest(name, taken)
            hint = f"did you mean {near}?" if near else f"it takes {listing(taken, most=99)}"
            raise UsageError(f"{method} has no option {shorten(name)}; {hint}")
        if not known[name]["allows"](value):
            raise UsageError(f"{name} must be {known[name]['wanted']}, not {shorten(repr(value))}")
        values[name] = known[name]["kind"](value)
    return Options(**values)
