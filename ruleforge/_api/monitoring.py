"""Watching a ruleset's data for change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ruleforge._api.arguments import as_ruleset
from ruleforge.dependencies import needs_dependencies
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    from ruleforge.evaluation.drift_report import Drift

# By convention, a population stability index above this is a major shift.
LIMIT = 0.25


@needs_dependencies("drift")
def drift(
    rules: Ruleset, old: Any, new: Any, *, limit: float = LIMIT, decision: str | None = None
) -> Drift:
    """Return the population stability index of each input and outcome, and each rule's shares.

    `old` and `new` are tables, which need no labels. A Spark, Dask or lazy polars frame is read in
    its own engine. The result is `drifted` if an index is past `limit`, and past what sampling
    alone would give.
    """
    from ruleforge.evaluation.drift import Monitor

    monitor = Monitor(as_ruleset(rules), decision, limit)
    tables = monitor.of_frame(old, "the old table"), monitor.of_frame(new, "the new table")
    return monitor.compare(*tables)
