"""What `tune` is asked to do."""

from dataclasses import dataclass
from typing import Any

from ruleforge.data.costs import Costs
from ruleforge.errors import UsageError
from ruleforge.learners.options import (
    CLASSIFICATION,
    GOALS,
    HOLDOUT,
    Directions,
    Options,
    read_options,
)


@dataclass(frozen=True)
class Plan:
    thresholds: bool = False
    prune: bool = False
    extend: bool = False
    points: bool = False
    ignore: tuple[str, ...] = ()
    holdout: float = HOLDOUT
    seed: int = Options.seed
    costs: Costs | None = None
    alert_rate: float | None = None
    positive: Any = None
    monotone: Directions = ()
    task: str | None = None
    max_rules: int | None = None
    max_conditions: int | None = None

    @classmethod
    def of(cls, **given: Any) -> "Plan":
        """Return the plan for the keywords of `tune`, or raise UsageError for a bad one."""
        shared = {name: given.pop(name) for name in ("seed", "max_rules", "max_conditions", *GOALS)}
        options = read_options("tune", GOALS, shared)
        plan = cls(**given, **{name: getattr(options, name) for name in shared})
        if not (isinstance(plan.holdout, int | float) and 0 <= plan.holdout < 1):
            raise UsageError(
                f"holdout is a share from 0 to below 1, such as 0.2, not {plan.holdout}"
            )
        if plan.ignore and not plan.extend:
            raise UsageError("ignore names columns that new rules must not use, so it needs extend")
        if (plan.max_rules or plan.max_conditions) and not (plan.prune or plan.extend):
            raise UsageError("max_rules and max_conditions need prune or extend")
        return plan

    @property
    def strata_task(self) -> str | None:
        """The task, as far as it is known before any data is read."""
        has_classes = self.alert_rate or self.positive is not None or self.costs is not None
        return self.task or (CLASSIFICATION if has_classes else None)

    @property
    def edits_rules(self) -> bool:
        """Whether conditions may change, or rules come and go."""
        return self.thresholds or self.prune or self.extend

    @property
    def fits(self) -> bool:
        return self.edits_rules or self.points or self.alert_rate is not None
