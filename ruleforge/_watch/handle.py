"""The public `watch`, and the handle that it gives."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, cast

from ruleforge._watch.decision_log import DecisionLog, check_names
from ruleforge._watch.follower import Comparison, Follower, Following, Validator
from ruleforge._watch.shadow import Shadow
from ruleforge.analysis.compatibility import breaking_changes, changed_default
from ruleforge.data.polling import POLL_SECONDS
from ruleforge.engine.explain import Explanation
from ruleforge.engine.fields import Record
from ruleforge.engine.input_listing import Input
from ruleforge.engine.outcome import Outcome
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.ruleset import Ruleset


class Watched:
    """The last good ruleset of a file. Get one from `watch`. It is safe to share among threads."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: Following,
        comparisons: Sequence[Comparison],
        validate: Validator | None,
        log: str | os.PathLike[str] | None,
        shadow: str | os.PathLike[str] | None,
        /,
    ) -> None:
        loggable = [] if log is None else [check_names]
        validators = [*loggable, validate] if validate else loggable
        self._live = Follower(path, options, comparisons, validators)
        self._log = None if log is None else DecisionLog(log)
        self._shadow = None
        if shadow is not None:
            self._shadow = Shadow(self._live, Follower(shadow, options, (), loggable, True))
        self._is_observed = log is not None or shadow is not None

    @property
    def rules(self) -> Ruleset:
        """The ruleset now in use. Hold on to it, so that an answer and a hash belong together."""
        return cast(Ruleset, self._live.rules)

    @property
    def content_hash(self) -> str:
        """The hash of the ruleset now in use."""
        return self.rules.content_hash

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The inputs of the ruleset now in use."""
        return self.rules.inputs

    @property
    def error(self) -> Exception | None:
        """Why the file as it stands was refused, or None if it is in use."""
        return self._live.error

    @property
    def log(self) -> DecisionLog | None:
        """The state of the decision log, if there is one."""
        return self._log

    @property
    def shadow(self) -> Shadow | None:
        """The state and the counts of the shadow, if there is one."""
        return self._shadow

    def decide(self, record: Record, decision: str | None = None) -> Outcome:
        """As `Ruleset.decide`. The log and the shadow get the record."""
        rules = self.rules
        outcome = rules.decide(record, decision)
        if self._is_observed:
            self._observe(rules, record, {rules._one(decision): outcome})
        return outcome

    def decide_all(self, record: Record) -> dict[str, Outcome]:
        """As `Ruleset.decide_all`. The log and the shadow get the record."""
        rules = self.rules
        outcomes = rules.decide_all(record)
        self._observe(rules, record, outcomes)
        return outcomes

    def explain(
        self, record: Record, decision: str | None = None, *, counterfactual: bool = True
    ) -> Explanation:
        """As `Ruleset.explain`."""
        return self.rules.explain(record, decision, counterfactual=counterfactual)

    def apply(
        self,
        frame: Any,
        decision: str | None = None,
        *,
        errors: Literal["raise", "record"] = "raise",
    ) -> Any:
        """As `Ruleset.apply`. One version decides all the rows."""
        return self.rules.apply(frame, decision, errors=errors)

    def probabilities(self, frame: Any, decision: str | None = None) -> Any:
        """As `Ruleset.probabilities`."""
        return self.rules.probabilities(frame, decision)

    def close(self) -> None:
        """Stop following the files. The handle goes on deciding with the ruleset that it has."""
        self._live.close()
        if self._shadow:
            self._shadow._follower.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Watched {self._live.path!r} at {self.content_hash[:12]}>"

    def _observe(self, rules: Ruleset, record: Record, outcomes: Mapping[str, Outcome]) -> None:
        """Give a decided record to the shadow and the log. Neither raises."""
        trial = self._shadow._compare(rules, record, outcomes) if self._shadow else None
        if self._log:
            self._log._write(rules, record, outcomes, trial)


def watch(
    path: str | os.PathLike[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    interval: float = POLL_SECONDS,
    max_bytes: int | None = MAX_BYTES,
    allow_breaking: bool = False,
    validate: Validator | None = None,
    log: str | os.PathLike[str] | None = None,
    shadow: str | os.PathLike[str] | None = None,
) -> Watched:
    """Load a rule file, and swap in each new version that loads and passes its own tests.

    A version that would break the callers of the one in use is refused, unless `allow_breaking`.
    So is one for which `validate(rules)` raises or returns False.

    A thread looks at the file, and those that it includes from within `folder`, every `interval`
    seconds. Why a version is refused goes to the logger `ruleforge`. A bad file at the start
    raises RulesError, OSError, or the error of `validate`.

    `log` is a JSON Lines file that gets a line for each record decided. `shadow` is a second
    rule file, which decides the same records only to count where it differs.
    """
    comparisons = [] if allow_breaking else [breaking_changes, changed_default]
    options = Following(interval, max_bytes, None if folder is None else Path(folder).absolute())
    return Watched(path, options, comparisons, validate, log, shadow)
