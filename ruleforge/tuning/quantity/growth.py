"""Learns terms for what a decision's predictions miss, and writes them into its text."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.program import Program, dependency_order
from ruleforge.language.spelling import UniqueNames, spell_name, spell_value
from ruleforge.language.tree import Span
from ruleforge.language.types import Type
from ruleforge.learners import registry
from ruleforge.learners.options import REGRESSION
from ruleforge.tuning.add_rules import free_name
from ruleforge.tuning.edit_evaluator import EditEvaluator
from ruleforge.tuning.losses import HuberLoss
from ruleforge.tuning.patches import Patch, Proposal, add_let, add_rule
from ruleforge.tuning.plan import Plan

_GUARDS = ("min", "max", "coalesce")


def can_grow(node: tree.Decision) -> bool:
    """Whether amounts can be added: to a `sum`, or at the end of a formula that is arithmetic."""
    if node.formula and node.otherwise:
        return isinstance(node.otherwise.result, tree.Arithmetic | tree.Negate | tree.Leaf)
    return node.strategy.adds


def new_terms(
    evaluator: EditEvaluator,
    names: list[str],
    others: list[str],
    plan: Plan,
    room: int | None,
    used: Collection[str],
    has_base: bool,
) -> tuple[Proposal, list[str]] | None:
    """Return the regression learner's terms for the residuals, and the new rules' names.

    They may read the ruleset's own `names`, and `others` of the table.
    """
    program, objective = evaluator.program, evaluator.objective
    assert isinstance(objective.loss, HuberLoss)
    # Where the file keeps an input in bounds, new terms read that let in its place.
    guards = {source: n for n in names if (source := _guarded(program, n)) in names}
    ways = dict(plan.monotone)
    columns = {name: objective.frame[name].reset_index(drop=True) for name in others}
    for name in (name for name in names if name not in guards):
        is_source = name in ways or name in guards.values()
        if is_source or ways.keys().isdisjoint(dependency_order(program.reads, [name])):
            columns[name] = evaluator.column(name)
    ways = {guards.get(name, name): way for name, way in ways.items()}
    rows = objective.fitting & np.isfinite(evaluator.values)
    residuals = objective.loss.residuals(evaluator.values.real)[rows]
    if not (columns and rows.any() and residuals.std() ** 2 > objective.loss.variance / 100):
        return None
    taken = UniqueNames([*program.definitions, *objective.frame.columns])
    frame = pd.DataFrame(columns)[rows].assign(**{(target := taken.fresh("residual")): residuals})
    options = {"task": REGRESSION, "seed": plan.seed, "max_conditions": plan.max_conditions}
    options |= {"max_rules": room, "monotone": {n: w for n, w in ways.items() if n in columns}}
    options["use"] = [n for n in (*program.reads[evaluator.name], *guards.values()) if n in columns]
    types = {name: program.scalar_types[name] for name in names if name in columns}
    made = replace(registry.plan(None, options), types={**types, target: Type.NUMBER})
    learned = registry.learn(made, frame, target, objective.weights[rows]).rules._program
    base, *terms = (m for m in learned.decisions[target].members if isinstance(m, tree.Rule))
    if not terms:
        return None
    renamed, lets = dict[str, str](), list[Patch]()

    def own(expr: tree.Expr) -> tree.Expr:
        def rename(node: tree.Expr) -> tree.Expr:
            return tree.Name(renamed.get(node.name, node.name)) if type(node) is tree.Name else node

        return tree.rewrite(expr, rename)

    steps = [step for step in learned.steps([target]) if isinstance(step, tree.Let)]
    # A let that is divided by keeps its new bounds, which exclude 0.
    nodes = (node for step in steps for node in tree.walk(step.expr))
    ratios = (n for n in nodes if isinstance(n, tree.Arithmetic) and n.operators == ("/",))
    divisors = {use.name for ratio in ratios for use in tree.names_in(ratio.operands[1])}
    for let in steps:
        expr, source = own(let.expr), _guarded(learned, let.name)
        same = (n for n in names if getattr(program.definitions[n], "expr", None) == expr)
        if source and _is_bounded(program, source) and let.name not in divisors:
            renamed[let.name] = source
        elif known := next(same, None):
            renamed[let.name] = known
        else:
            renamed[let.name] = taken.fresh(let.name)
            line = f"let {spell_name(renamed[let.name])} = {print_expression(expr)}"
            lets.append(add_let(program, evaluator.node, line))
    terms = terms if has_base or base.result == tree.Literal(0.0) else [base, *terms]
    pairs = [(own(term.condition), own(term.result)) for term in terms]
    patch, added = _written(evaluator, pairs, used)
    first = [lets[0]._replace(text="".join(let.text for let in lets))] if lets else []
    return Proposal("add the new rules", [*first, patch]), added


def _written(
    evaluator: EditEvaluator, terms: list[tuple[tree.Expr, tree.Expr]], used: Collection[str]
) -> tuple[Patch, list[str]]:
    program, node = evaluator.program, evaluator.node
    if node.formula:
        end, text = evaluator.table.branches[0].result.span.end, ""
        for test, result in terms:
            amount = print_expression(result)
            if test != tree.Literal(True):
                amount = f"(if {print_expression(test)} then {amount} else 0)"
            text += f" - {amount[1:]}" if amount.startswith("-") else f" + {amount}"
        return Patch(Span(end, end), text), []
    priority = min((member.priority for member in node.members), default=0.0)
    rank = f" (priority {spell_value(priority)})" if priority else ""
    names, patches = list[str](), []
    for test, result in terms:
        names.append(name := free_name(evaluator, [*used, *names]))
        rule = f"rule {name}{rank}: if {print_expression(test)} then {print_expression(result)}"
        patches.append(add_rule(program, node, len(node.members), rule))
    return patches[0]._replace(text="".join(patch.text for patch in patches)), names


def _guarded(program: Program, name: str) -> str | None:
    """Return the name whose gaps and far values a let replaces, if that is all that it does."""
    let = program.definitions[name]
    if not isinstance(let, tree.Let):
        return None
    expr = let.expr
    if isinstance(expr, tree.Conditional) and isinstance(test := expr.operands[0], tree.In):
        is_filled = len(expr.operands) == 3 and test.operands[0] == expr.operands[1]
        expr = expr.operands[1] if is_filled else expr
    while isinstance(expr, tree.Call) and expr.function in _GUARDS:
        if not all(isinstance(limit, tree.Literal) for limit in expr.operands[1:]):
            break
        expr = expr.operands[0]
    return expr.name if isinstance(expr, tree.Name) and expr is not let.expr else None


def _is_bounded(program: Program, name: str) -> bool:
    """Whether a let has a value for every record, and for a number one within fixed limits."""
    let = program.definitions.get(name)
    if not isinstance(let, tree.Let):
        return False
    calls = {node.function for node in tree.walk(let.expr) if isinstance(node, tree.Call)}
    if not _guarded(program, name):
        is_clipped = isinstance(let.expr, tree.Call) and calls == {"min", "max"}
        return is_clipped and all(_is_bounded(program, read) for read in program.reads[name])
    if program.scalar_types[name] in (Type.NUMBER, Type.DATE):
        return calls == {*_GUARDS}
    return "coalesce" in calls or isinstance(let.expr, tree.Conditional)
