"""The rules as a list: each with its tests, its thresholds, its bar and what may be done to it."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import shorten, spell_value, visible
from ruleforge.workbench.edits import Place, is_own
from ruleforge.workbench.figures import bars
from ruleforge.workbench.results import Result
from ruleforge.workbench.thresholds import Threshold
from ruleforge.workbench.version import Json

# The page draws no more than these, of a boosted model for instance.
_MOST_RULES, _MOST_CHARACTERS = 400, 400


def outline(
    program: Program, decision: str, thresholds: Sequence[Threshold], result: Result | None
) -> list[Json]:
    """Return the decision and those that it reads. A sum comes after its cut-off, being long."""
    sections = []
    nodes = [step for step in program.steps([decision]) if isinstance(step, tree.Decision)]
    for node in sorted(nodes, key=lambda node: node.strategy.adds):
        places = [Place(program, node, *pair) for pair in node.branches()]
        measured: Iterator[Json | None] = bars(result, node.name) if result else repeat(None)
        pairs = zip(places[:_MOST_RULES], measured, strict=False)
        rules = [_rule(place, thresholds) | {"bar": bar} for place, bar in pairs]
        by = "formula" if node.formula else f"by {node.by.text}"
        sections.append(
            {"name": node.name, "by": by, "rules": rules, "more": len(places) - len(rules)}
        )
    return sections


def _rule(place: Place, thresholds: Sequence[Threshold]) -> Json:
    program, branch, points = place.program, place.branch, place.points
    condition = branch.condition if isinstance(branch, tree.Rule) else None
    return {
        "name": tree.full_name(place.group, branch),
        "is_formula": bool(place.decision.formula),
        "span": branch.span if is_own(program, branch) else None,
        "condition": [*_pieces(program, condition, thresholds)] if condition else [],
        "result": [*_pieces(program, branch.result, thresholds)],
        "points": points and spell_value(points.value),
        "is_locked": not place.is_free,
        "can_lock": place.can_lock,
        "can_delete": place.can_delete,
        "can_move": [place.neighbour(step) is not None for step in (-1, 1)],
    }


def _pieces(program: Program, expr: tree.Expr, thresholds: Sequence[Threshold]) -> Iterator[Json]:
    """Yield its text on one line, in pieces, of which each threshold is one."""
    text, (done, end) = program.source.text, expr.span

    def piece(start: int, end: int, threshold: int | None = None) -> Json:
        lines = (visible(line.expandtabs(1)) for line in text[start:end].split("\n"))
        return {"text": shorten(" ".join(lines), _MOST_CHARACTERS), "threshold": threshold}

    for number, threshold in enumerate(thresholds):
        if done <= (span := threshold.literal.span).start < end:
            yield from (piece(done, span.start), piece(span.start, span.end, number))
            done = span.end
    yield piece(done, end)
