"""What a save would change, and the files that can be downloaded."""

from difflib import unified_diff
from itertools import islice

import ruleforge
from ruleforge.data.data_comment import Scoring
from ruleforge.errors import UsageError
from ruleforge.exporters.registry import TARGETS
from ruleforge.exporters.sql.dialects import DIALECTS
from ruleforge.language.spelling import visible
from ruleforge.workbench.rows import Part
from ruleforge.workbench.version import Json, Version

_MOST_LINES, _SOLVER_SECONDS = 2000, 3.0


def text_changes(old: str, new: str) -> list[str]:
    """Return the lines of a unified diff, without its two headers."""
    lines = unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm="")
    return [visible(line.expandtabs(2)) for line in islice(lines, 2, _MOST_LINES)]


def behaviour_changes(old: Version, new: Version) -> str:
    """Return what `diff` says without data: whether they are equivalent, or examples."""
    if not old.is_sound:
        return "The saved file has errors, or no decision, so there is nothing to compare with."
    printed = str(ruleforge.diff(old.rules, new.rules, budget=_SOLVER_SECONDS))
    return printed.rpartition("\n\n")[2]


def exports() -> list[Json]:
    return [
        {"to": name, "dialects": [*DIALECTS] if "dialect" in target.options else []}
        for name, target in TARGETS.items()
    ]


def export(version: Version, to: str, dialect: str | None, table: str | None) -> tuple[str, bytes]:
    """Return the suffix and the content of an export. `dialect` and `table` are for SQL."""
    made = ruleforge.export(version.rules, to, dialect=dialect, table=table)
    return TARGETS[to].suffixes[0], made.encode() if isinstance(made, str) else made


def report(version: Version, flags: Scoring, part: Part) -> tuple[str, bytes]:
    """Return the end of the name, which says which rows it is on, and the page."""
    if part.labels is None:
        raise UsageError("a report needs labels")
    target = str(part.labels.name)
    frame = part.frame.assign(**{target: part.labels})
    page = ruleforge.report(
        version.rules,
        frame,
        target=target,
        decision=flags.decision,
        positive=flags.positive,
        task=flags.task,
        weights=part.weights,
    )
    return f"-{part.name}-rows.html", str(page).encode()
