"""The answer to one decision, as a program receives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, time
from math import isinf
from typing import Any

from ruleforge.engine.strategies import Verdict
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.times import iso_text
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


def extra_of(decision: Decision, verdict: Verdict, name: str) -> Any:
    """Return the value of `decision.name`, as the engine holds it."""
    if decision.strategy.aggregates:
        return tuple(candidate.extras.get(name) for candidate in verdict.behind)
    return verdict.deciding.extras.get(name) if verdict.deciding else None


def plain(value: Any) -> Any:
    """Convert an engine value for callers: whole numbers to int, and tuples to lists."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value
    if type(value) is dict:
        return {name: plain(field) for name, field in value.items()}
    return [plain(item) for item in value] if type(value) is tuple else value


def as_example(record: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a witness record to plain JSON values."""
    return {
        name: plain(value) if isinstance(value, float) else jsonable(plain(value))
        for name, value in record.items()
    }


def jsonable(value: Any) -> Any:
    """Dates, times and infinities become text, since JSON has none of them."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return iso_text(value) if isinstance(value, date | time) else value
