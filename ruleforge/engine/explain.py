"""Explains a record's outcomes from the reference interpreter's own trace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ruleforge.engine import reference
from ruleforge.engine.fields import Record
from ruleforge.engine.outcome import Outcome, jsonable, plain
from ruleforge.engine.reasons import Reasons, show
from ruleforge.engine.reference import Resolution, Trace
from ruleforge.engine.strategies import TOLERANCE, Candidate, Verdict, top_priority, totals
from ruleforge.language import arithmetic, tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.program import Program
from ruleforge.language.spelling import counted, listing, shorten, spell_name, visible
from ruleforge.language.strategies import Strategy
from ruleforge.language.types import Type

if TYPE_CHECKING:
    from ruleforge.engine.counterfactuals import Counterfactual, Decide

Status = Literal["won", "counted", "lost", "undecided", "failed"]

_HEADINGS: dict[Status, str] = {
    "won": "Decided by",
    "counted": "Also counted",
    "lost": "Fired, but lost",
    "undecided": "Left undecided by a missing value",
    "failed": "Did not fire",
}

# By strategy, why the winner is the winner among several candidates of the top priority.
VERDICTS = {
    "first": "of the {count} that fired, {winner.name} comes first",
    "specific": "of the {count} that fired, {winner.name} has the most tests ({winner.tests})",
    "best": "of the {count} that fired, {winner.name} has the highest score ({winner.score:.4g})",
    "vote": "{value} wins the vote, with totals of {totals}",
    "unique": "it is the only rule that fired",
    "any": "every rule that fired gives this value",
    "collect": "the value lists the result of each rule that fired",
    "sum": "the value is the sum of the results",
    "min": "of the {count} that fired, {winner.name} gives the smallest result",
    "max": "of the {count} that fired, {winner.name} gives the largest result",
}


@dataclass(frozen=True)
class _RuleReport:
    name: str
    status: Status
    # How it fared against the others that fired.
    verdict: str
    tests: list[str]
    # What it added to a `sum`.
    points: float | None = None


@dataclass(frozen=True)
class _DecisionReport:
    outcome: Outcome
    strategy: Strategy
    why: str
    rules: list[_RuleReport]
    counterfactual: "Counterfactual | None"
    # The reason codes of a `sum`, with their points.
    reasons: list[tuple[str, float]]
    is_formula: bool


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a record got its outcomes. Print it, or take `to_dict()`."""

    _decisions: dict[str, _DecisionReport]

    def to_dict(self) -> dict[str, Any]:
        """By decision: the outcome's fields, `strategy`, `why`, `details` and `counterfactual`.

        A `sum` also has `reasons`: its reason codes, from most points to fewest.
        """
        return {
            name: {
                **report.outcome.to_dict(),
                "strategy": report.strategy.name,
                "why": report.why,
                "details": [
                    {"rule": r.name, "status": r.status, "why": r.verdict, "tests": list(r.tests)}
                    for r in report.rules
                ],
                "counterfactual": report.counterfactual and report.counterfactual.to_dict(),
            }
            | _reasons(report)
            for name, report in self._decisions.items()
        }

    def __repr__(self) -> str:
        reports = self._decisions.items()
        return "\n\n".join("\n".join(map(visible, _lines(*report))) for report in reports)


def _by_points(rules: Sequence[_RuleReport]) -> list[_RuleReport]:
    return sorted((r for r in rules if r.points is not None), key=lambda r: -(r.points or 0))


def _reasons(report: _DecisionReport) -> dict[str, Any]:
    listed = [{"reason": reason, "points": plain(points)} for reason, points in report.reasons]
    return {"reasons": jsonable(listed)} if report.strategy.adds else {}


def _lines(name: str, report: _DecisionReport) -> Iterator[str]:
    outcome = report.outcome
    is_unrated = outcome.confidence is None or report.is_formula
    sure = "" if is_unrated else f" (confidence {outcome.confidence:.3g})"
    yield f"{spell_name(name)} = {show(outcome.value)}{sure}"
    for extra, value in outcome.extras.items():
        yield f"  {spell_name(extra)} = {show(value)}"
    yield f"  Why: {report.why}."
    if report.reasons:
        yield f"  Reasons: {'; '.join(f'{text} +{show(n)}' for text, n in report.reasons)}."
    sections = {"Added up, from most points to fewest": _by_points(report.rules)}
    for status, heading in _HEADINGS.items():
        sections[heading] = [r for r in report.rules if r.status == status and r.points is None]
    if report.is_formula:  # Its one rule is not in the file.
        yield from (f"    {test}" for test in report.rules[0].tests)
        sections = {}
    for heading, rules in sections.items():
        if rules:
            yield f"  {heading}:"
        for rule in rules:
            first, *rest = [text for text in (rule.verdict, *rule.tests) if text]
            yield f"    {rule.name}: {first}"
            yield from (f"    {' ' * len(rule.name)}  {text}" for text in rest)
    if outcome.missing:
        yield f"  Missing: {', '.join(map(spell_name, outcome.missing))}"
    if other := report.counterfactual:
        changes = [
            f"{spell_name(field)} were {show(new)} (not {show(old)})"
            for field, (old, new) in other.changes.items()
        ]
        has_winner = other.outcome.rule and not (report.is_formula or report.strategy.adds)
        by = f" by {other.outcome.rule}" if has_winner else ""
        yield f"  It would be {show(other.outcome.value)}{by} if {listing(changes, most=100)}."


def explain(
    program: Program, record: Record, targets: Sequence[str], decide: "Decide | None"
) -> Explanation:
    """Explain the targets and the decisions that they read. `decide` runs counterfactuals."""
    # Imported here, so that a program that only decides never loads the search.
    from ruleforge.engine.counterfactuals import counterfactuals
    from ruleforge.engine.reason_codes import reasons_of

    trace = reference.run(program, record, targets)
    sought = [n for n, r in trace.resolutions.items() if not _slides(program.decisions[n], r)]
    others = counterfactuals(program, sought, trace.values, decide) if decide else {}
    reports = {}
    for name, resolution in trace.resolutions.items():
        decision = program.decisions[name]
        standings = _Standings(decision, decision, resolution)
        rules = [_rule_report(trace, standings, *pair) for pair in decision.branches()]
        added = {c.name: c.value for c in standings.contenders}
        reasons = reasons_of(program, decision, added) if decision.strategy.adds else []
        reports[name] = _DecisionReport(
            trace.outcome(name),
            decision.strategy,
            _formula(decision) or standings.why() + _limited(decision, resolution.verdict),
            list(filter(None, rules)),
            others.get(name),
            reasons,
            decision.formula,
        )
    return Explanation(reports)


def _slides(decision: tree.Decision, resolution: Resolution) -> bool:
    """Whether a `sum` is on a slope here, so that the least nudge would give another value."""
    if not decision.strategy.adds or _limited(decision, resolution.verdict):
        return False
    fired = (m for m in decision.members if isinstance(m, tree.Rule) and m.name in resolution.fired)
    return any(tree.names_in(rule.result) for rule in fired)


def _formula(decision: tree.Decision) -> str:
    if not (decision.formula and decision.otherwise):
        return ""
    return f"it is {shorten(print_expression(decision.otherwise.result), 200)}"


def _limited(decision: tree.Decision, verdict: Verdict) -> str:
    """Return the words that say so if a limit has changed the total."""
    total = arithmetic.total([c.value for c in verdict.behind]) if decision.limits else None
    if total is None or total == verdict.value:
        return ""
    moved = "raised to the min" if total < verdict.value else "lowered to the max"
    return f"; the total of {show(total)} is {moved}"


def _rule_report(
    trace: Trace, standings: "_Standings", group: tree.Group | None, branch: tree.Branch
) -> _RuleReport | None:
    """Return the report on one branch, or None for an `otherwise` that was not needed."""
    name, tests = tree.full_name(group, branch), []
    own = standings.groups[group.name] if group else standings
    if isinstance(branch, tree.Rule):
        reasons = Reasons(trace, branch.condition)
        tests = reasons.tests()
        if not reasons.truth:
            return _RuleReport(name, "undecided" if reasons.truth is None else "failed", "", tests)
    elif own.fired:
        return None
    elif standings.is_formula:
        reasons = Reasons(trace, branch.result)
        is_test = trace.program.type_of(branch.result) is Type.BOOL
        tests = reasons.tests() if is_test else reasons.workings()
    status, verdict = own.standing(branch.name)
    if group and status == "won":
        status, verdict = standings.standing(group.name)
    elif group:
        status, verdict = "lost", f"{verdict}, within {group.name}"
    if (
        standings.strategy.adds
        and status != "lost"
        and (added := standings.fired.get((group or branch).name))
    ):
        if isinstance(branch, tree.Rule) and (used := Reasons(trace, branch.result).workings()):
            tests = [] if isinstance(branch.condition, tree.Literal) else tests
            told = {test.partition(", needs ")[0] for test in tests}
            tests += [fact for fact in used if fact not in told]
        return _RuleReport(name, status, verdict, tests, added.value)
    return _RuleReport(name, status, verdict, tests)


class _Standings:
    """How the candidates of one decision or group fared."""

    def __init__(self, decision: tree.Decision, block: tree.Block, resolution: Resolution) -> None:
        self.strategy, self.is_formula = block.strategy, decision.formula
        self.verdict, self.fired = resolution.verdict, resolution.fired
        self.contenders = top_priority(list(self.fired.values())) if self.fired else []
        self.totals = totals(self.contenders) if self.strategy.votes else {}
        self.tie_rule = "declared" if decision.values else "voted for"
        self.groups = {
            member.name: _Standings(decision, member, resolution.groups[member.name])
            for member in block.members
            if isinstance(member, tree.Group)
        }

    def why(self) -> str:
        winner, count = self.verdict.deciding, len(self.fired)
        if winner is None:
            return "no rule fired, and there is no `otherwise`"
        if not count:
            return "no rule fired, so `otherwise` applies"
        if count == 1:
            return f"only {winner.name} fired"
        ranked = ""
        if len(self.contenders) < count:
            ranked = f"priority {show(winner.priority)} is the highest of the {count} that fired"
            if len(self.contenders) == 1:
                return f"{winner.name}'s {ranked}"
            ranked += "; at that priority, "
        return ranked + self._why_among_equals(winner)

    def _why_among_equals(self, winner: Candidate) -> str:
        count, value = len(self.contenders), show(winner.value)
        if winner.value is None and self.strategy.extreme:
            return f"of the {count} that fired, {winner.name} gives a missing result"
        sums = self.totals and listing([f"{show(v)} {t:.4g}" for v, t in self.totals.items()])
        verdict = VERDICTS[self.strategy.name]
        return verdict.format(count=count, winner=winner, value=value, totals=sums)

    def standing(self, member: str) -> tuple[Status, str]:
        winner = self.verdict.deciding
        assert winner is not None
        mine = self.fired.get(member, winner)
        gives = f"gives {show(mine.value)}"
        if self.strategy.votes and self.fired:
            gives += f" with a score of {mine.score:.4g}"
        if mine is winner:
            return "won", gives
        if mine.priority < winner.priority:
            return "lost", f"{gives}, but {winner.name} has a higher priority"
        agrees = self.strategy.votes and mine.value == winner.value
        if agrees or self.strategy.exclusive or self.strategy.aggregates:
            return "counted", gives
        return "lost", f"{gives}, but {self._defeat(mine, winner)}"

    def _defeat(self, mine: Candidate, winner: Candidate) -> str:
        strategy = self.strategy
        if strategy.votes:
            if self.totals[mine.value] < self.totals[winner.value] - TOLERANCE:
                return f"{show(winner.value)} has a higher total"
            return f"the vote is tied, and {show(winner.value)} was {self.tie_rule} first"
        if strategy.by_specificity and mine.tests < winner.tests:
            return f"has {counted(mine.tests, 'test')} to {winner.name}'s {winner.tests}"
        if strategy.weighted and mine.score < winner.score - TOLERANCE:
            return f"scores {mine.score:.4g} to {winner.name}'s {winner.score:.4g}"
        if strategy.extreme and mine.value != winner.value:
            return f"{winner.name} gives {show(winner.value)}"
        if strategy.ranked and not strategy.by_specificity:
            return f"{winner.name} comes first"
        return f"it ties with {winner.name}, which comes first"
