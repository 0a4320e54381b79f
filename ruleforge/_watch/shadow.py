"""A second ruleset that decides the same records as the live one, to count where it differs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ruleforge._watch.follower import COUNTING, Follower, logger, reason
from ruleforge.engine.fields import Record
from ruleforge.engine.outcome import Outcome
from ruleforge.errors import ConflictError, InputError, UsageError
from ruleforge.language.spelling import spell_name, visible
from ruleforge.ruleset import Ruleset

RESULTS = ("same", "different", "other_extras", "failed")


class Trial(NamedTuple):
    """What the shadow made of one record."""

    rules: Ruleset
    # By decision, its outcome or why it has none.
    outcomes: dict[str, Outcome | str]
    # By decision, one of RESULTS.
    results: dict[str, str]


@dataclass
class _Tally:
    """The counts for one pair of versions."""

    live: Ruleset | None
    shadow: Ruleset | None
    results: Counter[tuple[str, str]] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    failures: dict[str, str] = field(default_factory=dict)


class Shadow:
    """The shadow of a `Watched`. Its counts start again when either file has a new version."""

    def __init__(self, live: Follower, follower: Follower, /) -> None:
        self._live, self._follower = live, follower
        self._tally = _Tally(live.rules, follower.rules)

    @property
    def rules(self) -> Ruleset | None:
        """The last good version of the shadow's file, or None if it has had none."""
        return self._follower.rules

    @property
    def error(self) -> Exception | None:
        """Why the shadow's file as it stands was refused, or None if it is in use."""
        return self._follower.error

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """By live decision, the records that were same, different, other_extras and failed."""
        with COUNTING:
            tally = self._current()
            decisions = tally.live.decisions if tally.live else ()
            return {name: {r: tally.results[name, r] for r in RESULTS} for name in decisions}

    @property
    def missing(self) -> dict[str, int]:
        """By input that only the shadow has, the records that it decided without it."""
        with COUNTING:
            return dict(self._current().missing)

    @property
    def failures(self) -> dict[str, str]:
        """By decision, why the shadow last failed to decide it."""
        with COUNTING:
            return dict(self._current().failures)

    def to_dict(self) -> dict[str, Any]:
        """The hash, the error and the counts, ready for `json.dumps`."""
        rules, error = self.rules, self.error
        state = {"hash": rules and rules.content_hash, "error": error and reason(error)}
        return state | {"counts": self.counts, "missing": self.missing, "failures": self.failures}

    def _current(self) -> _Tally:
        live, shadow = self._live.rules, self._follower.rules
        if (live, shadow) != (self._tally.live, self._tally.shadow):
            self._tally = _Tally(live, shadow)
        # The same text may have been loaded again, and identity is quicker to compare.
        self._tally.live, self._tally.shadow = live, shadow
        return self._tally

    def _compare(self, live: Ruleset, record: Record, given: Mapping[str, Outcome]) -> Trial | None:
        if (rules := self.rules) is None:
            return None
        outcomes = _outcomes(rules, record, given.keys())
        trial = Trial(rules, outcomes, {n: _result(given[n], o) for n, o in outcomes.items()})
        for name, why in self._count(live, trial).items():
            path = visible(self._follower.path)
            logger().warning("%s: the shadow failed on %s: %s", path, spell_name(name), why)
        return trial

    def _count(self, live: Ruleset, trial: Trial) -> dict[str, str]:
        """Count a trial, and return why each decision failed that had not failed before."""
        failures = {name: why for name, why in trial.outcomes.items() if isinstance(why, str)}
        decided = (each for each in trial.outcomes.values() if isinstance(each, Outcome))
        missing = {name for outcome in decided for name in outcome.missing}
        missing = (missing & trial.rules._program.field_names) - live._program.field_names
        with COUNTING:
            tally = self._current()
            if (live, trial.rules) != (tally.live, tally.shadow):  # A call outlasted its version.
                return {}
            first = {name: why for name, why in failures.items() if name not in tally.failures}
            tally.results.update(trial.results.items())
            tally.missing.update(missing)
            tally.failures |= failures
        return first


def _outcomes(rules: Ruleset, record: Record, names: Collection[str]) -> dict[str, Outcome | str]:
    if len(names) > 1:  # Together they share their work. Apart, one failure spares the others.
        with suppress(Exception):
            outcomes = rules.decide_all(record)
            return {name: outcomes[name] for name in names}
    return {name: _outcome(rules, record, name) for name in names}


def _outcome(rules: Ruleset, record: Record, name: str) -> Outcome | str:
    """Return the outcome, or why there is none, in words that quote nothing from the record."""
    try:
        return rules.decide(record, name)
    except InputError as error:
        return f"{spell_name(error.field or 'an input')} is missing or has a value that it refuses"
    except ConflictError:
        return "its rules clash"
    except UsageError:
        return "it has no such decision"
    except Exception as error:  # Such as from a field of the record that only the shadow reads.
        return f"it met a {type(error).__name__}"


def _result(live: Outcome, shadow: Outcome | str) -> str:
    if isinstance(shadow, str):
        return "failed"
    if repr(live.value) != repr(shadow.value):  # To `==`, true is 1.
        return "different"
    return "same" if _extras(live) == _extras(shadow) else "other_extras"


def _extras(outcome: Outcome) -> dict[str, str]:
    return {name: repr(value) for name, value in outcome.extras.items() if value is not None}
