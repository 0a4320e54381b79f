"""The reference interpreter: slow, and a plain mirror of docs/language.md.

Every other path is tested against it, and asks it for the words of an error.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never, cast

from ruleforge.engine import strategies
from ruleforge.engine.fields import Record, as_record
from ruleforge.engine.inputs import InputReader, required_error
from ruleforge.engine.outcome import Outcome, extra_of, extras_of, plain
from ruleforge.engine.strategies import Candidate, Verdict
from ruleforge.errors import ConflictError
from ruleforge.language import arithmetic, tree
from ruleforge.language.builtins import COMPARISONS, FUNCTIONS, all_of, any_of, is_among
from ruleforge.language.program import Program

# By name. The item of each loop around an expression is under the 1-tuple of its variable.
Values = Mapping[Any, Any]


@dataclass(frozen=True)
class Resolution:
    """How a decision or a group was decided. Both mappings are by member's name."""

    verdict: Verdict
    fired: dict[str, Candidate]
    groups: dict[str, "Resolution"]


@dataclass(frozen=True)
class Trace:
    program: Program
    values: dict[str, Any]
    resolutions: dict[str, Resolution]

    def outcome(self, name: str) -> Outcome:
        missing = [n for n in self.program.may_be_missing(name) if self.values[n] is None]
        verdict = self.resolutions[name].verdict
        rule = verdict.deciding.name if verdict.deciding else None
        rules = [c.name for c in verdict.behind]
        extras = extras_of(self.program.decisions[name], verdict)
        return Outcome(plain(verdict.value), rule, rules, verdict.confidence, extras, missing)


def run(program: Program, record: Record, targets: Sequence[str]) -> Trace:
    """Evaluate the target decisions and all that they depend on."""
    record, reader = as_record(record), InputReader(program, targets)
    values: dict[str, Any] = {f.name: reader.read(f, record) for f in program.inputs(targets)}
    resolutions: dict[str, Resolution] = {}
    conflicts: list[ConflictError] = []
    for step in program.steps(targets):
        if any(name not in values for name in program.reads[step.name]):
            continue  # It depends on a conflict.
        if isinstance(step, tree.Let):
            values[step.name] = evaluate_let(step, values)
            continue
        if isinstance(step, tree.Projection):
            verdict = resolutions[step.decision].verdict
            values[step.name] = extra_of(program.decisions[step.decision], verdict, step.extra)
            continue
        try:
            resolutions[step.name] = resolve(program, step, step, values)
            values[step.name] = resolutions[step.name].verdict.value
        except ConflictError as conflict:
            conflicts.append(conflict)  # It waits, since an InputError comes first.
    if conflicts:
        raise conflicts[0]
    return Trace(program, values, resolutions)


def evaluate_let(let: tree.Let, values: Values) -> Any:
    value = evaluate(let.expr, values)
    if value is None and let.has("required"):
        raise required_error(let.name)
    return value


def resolve(
    program: Program, decision: tree.Decision, block: tree.Block, values: Values
) -> Resolution:
    def offer(branch: tree.Branch, tests: int) -> Candidate:
        extras = {extra.name: evaluate(extra.expr, values) for extra in branch.extras}
        candidate = strategies.candidate(branch, evaluate(branch.result, values), extras, tests)
        if computed := branch.computed_confidence:
            return replace(candidate, confidence=evaluate(computed, values))
        return candidate

    fired, groups = {}, {}
    for member in block.members:
        if isinstance(member, tree.Group):
            groups[member.name] = resolve(program, decision, member, values)
            if deciding := groups[member.name].verdict.deciding:
                fired[member.name] = strategies.group_candidate(member, deciding)
        elif evaluate(member.condition, values) is True:
            fired[member.name] = offer(member, program.specificity(member))
    otherwise = offer(block.otherwise, 0) if block.otherwise else None
    verdict = strategies.resolve(decision, block, list(fired.values()), otherwise)
    return Resolution(verdict, fired, groups)


def evaluate(expr: tree.Expr, values: Values) -> Any:
    """The value of an expression, which is None if it is missing."""
    return tree.fold(expr, lambda node, operands: evaluate_node(node, operands, values))


def evaluate_node(node: tree.Expr, operands: list[Any], values: Values) -> Any:
    match node:
        case tree.Literal():
            return node.value
        case tree.ListOf():
            return node.values
        case tree.Name():
            return values[node.name]
        case tree.And():
            return all_of(operands)
        case tree.Or():
            return any_of(operands)
        case tree.Not():
            return _strict(lambda truth: not truth, *operands)
        case tree.IsMissing():
            return (operands[0] is None) != node.negated
        case tree.Compare():
            pairs = zip(node.operators, operands, operands[1:], strict=False)
            return all_of([_strict(COMPARISONS[operator], a, b) for operator, a, b in pairs])
        case tree.In():
            found = None if operands[1] is None else is_among(*operands)
            return _strict(lambda truth: truth != node.negated, found)
        case tree.Negate():
            return _strict(arithmetic.negate, *operands)
        case tree.Arithmetic():
            result = operands[0]
            for operator, operand in zip(node.operators, operands[1:], strict=True):
                result = _strict(arithmetic.OPERATORS[operator], result, operand)
            return result
        case tree.Call():
            builtin = FUNCTIONS[node.function]
            is_missing = None in operands and not builtin.takes_missing
            return None if is_missing else builtin.scalar(*operands)
        case tree.Missing():
            return None
        case tree.Variable():
            item = values[node.name,]
            return item[node.member] if node.member and item is not None else item
        case tree.ListExpr():
            return tuple(operands)
        case tree.Conditional():
            cases = zip(operands[::2], operands[1::2], strict=False)
            return next((result for truth, result in cases if truth is True), operands[-1])
        case tree.Comprehension():
            if operands[0] is None:
                return None
            return tuple(evaluate(node.result, s) for _, s in scopes(node, operands[0], values))
        case tree.Expansion():
            return operands[0]
        case _:
            assert_never(node)


def scopes(
    loop: tree.Comprehension, items: Sequence[Any], values: Values
) -> Iterator[tuple[int, Values]]:
    """Yield the place of each item that the loop's `if` keeps, and the values with that item."""
    for place, item in enumerate(items):
        scope = ChainMap({(loop.variable,): item}, cast(dict[Any, Any], values))
        if loop.condition is None or evaluate(loop.condition, scope) is True:
            yield place, scope


def _strict(function: Callable[..., Any], *operands: Any) -> Any:
    return None if None in operands else function(*operands)
