"""The answer to one decision, as a program receives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from math import isinf
from typing import Any

from ruleforge.engine.strategies import Verdict
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.tree import Decision


@dataclass(frozen=True)
class Outcome:
    """What a decision gave for one record, and which rules gave it."""

    value: Any
    rule: str | None
    rules: list[str]
    confidence: float | None
    extras: dict[str, Any]
    missing: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        return vars(self) | {
            "value": jsonable(self.value),
            "rules": list(self.rules),
            "extras": jsonable(self.extras),
            "missing": list(self.missing),
        }


def extras_of(decision: Decision, verdict: Verdict) -> dict[str, Any]:
    if decision.strategy.aggregates:
        return {n: [plain(c.extras.get(n)) for c in verdict.behind] for n in decision.extra_names}
    if verdict.deciding is None:
        return {}
    return {name: plain(extra) for name, extra in verdict.deciding.extras.items()}


def plain(value: Any) -> Any:
    """Convert an engine value for callers: whole numbers to int, and tuples to lists."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value
    return [plain(item) for item in value] if type(value) is tuple else value


def as_example(record: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a witness record to plain JSON values."""
    return {
        name: value.isoformat() if isinstance(value, date) else plain(value)
        for name, value in record.items()
    }


def jsonable(value: Any) -> Any:
    """Dates and infinities become text, since JSON has neither."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value.isoformat() if isinstance(value, date) else value
