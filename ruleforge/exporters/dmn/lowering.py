"""Rewrites each decision as decisions that a DMN table can hold.

DMN has no priorities, groups, scores or votes, and its aggregators take one output. Each of those
becomes a small table of its own, which the decision's rules then test in a column.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ruleforge.engine.strategies import TOLERANCE
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.tree import Expr, Literal, Name
from ruleforge.language.types import ListType, Type, ValueType


@dataclass(frozen=True)
class _Row:
    # The name that outcomes give it.
    name: str
    conditions: tuple[Expr, ...]
    result: Expr
    extras: tuple[tree.Extra, ...] = ()
    priority: float = 0.0
    score: float = 1.0
    attributes: tuple[tree.Attribute, ...] = ()

    def only_if(self, condition: Expr) -> "_Row":
        return replace(self, conditions=(*self.conditions, condition))

    def giving(self, result: Expr) -> "_Row":
        return replace(self, result=result, extras=(), attributes=())


@dataclass(frozen=True)
class Lowered:
    # It has the types of the new steps.
    program: Program
    # In dependency order.
    steps: list[tree.Let | tree.Decision]
    # For a table that lists or adds the rules that fired, the decision whose rules they are.
    wholes: dict[str, str]


def lower(program: Program, targets: Sequence[str]) -> Lowered:
    lowering = _Lowering(program)
    for step in program.steps(targets):
        if isinstance(step, tree.Decision) and not step.formula:
            lowering.decision(step)
        elif not isinstance(step, tree.Projection):
            lowering.steps.append(step)
    typed = replace(program, types=lowering.types, extra_types=lowering.extras)
    return Lowered(typed, lowering.steps, lowering.wholes)


def _equals(name: Name, value: Expr) -> Expr:
    return tree.Compare((name, value), ("=",))


def _by_score(rows: Iterable[_Row]) -> list[_Row]:
    return sorted(rows, key=lambda row: (-row.priority, -round(row.score / TOLERANCE)))


class _Lowering:
    def __init__(self, program: Program) -> None:
        self.program, self.names = program, UniqueNames(program.definitions)
        self.types, self.extras = dict(program.types), dict(program.extra_types)
        self.steps: list[tree.Let | tree.Decision] = []
        self.wholes: dict[str, str] = {}

    def table(self, name: str, by: str, rows: Sequence[_Row], default: tree.Branch | None) -> None:
        rules = tuple(
            tree.Rule(
                r.name,
                r.result,
                extras=r.extras,
                condition=tree.And(r.conditions),
                attributes=r.attributes,
            )
            for r in rows
        )
        self.steps.append(tree.Decision(name, tree.Word(by), rules, default))

    def helper(
        self, name: str, kind: ValueType, by: str, rows: Sequence[_Row], default: tree.Value = None
    ) -> Name:
        name = self.names.fresh(name.replace(".", "_"))
        self.types[name] = kind
        otherwise = None if default is None else tree.Branch("otherwise", Literal(default))
        self.table(name, by, rows, otherwise)
        return Name(name)

    def decision(self, decision: tree.Decision) -> None:
        name, strategy = decision.name, decision.strategy
        rows, has_extras = self.rows(decision, decision), bool(decision.extra_names)
        if strategy.aggregates:
            self.aggregate(decision, self.top_priority(name, rows))
            if decision.limits:
                self.limit(decision)
        elif strategy.ranked or strategy.weighted:
            self.table(name, "first", self.ranked(decision, decision, rows), decision.otherwise)
        elif has_extras and (strategy.extreme or strategy.may_agree):
            rows = self.top_priority(name, rows)
            plain = [row.giving(row.result) for row in rows]
            value = self.helper(f"{name}_value", self.types[name], strategy.name, plain)
            computed = [row for row in rows if not isinstance(row.result, Literal)]
            ordered = [
                replace(row, name=f"{row.name}_missing").only_if(tree.IsMissing((row.result,)))
                for row in computed
            ]
            ordered += [row.only_if(_equals(value, row.result)) for row in rows]
            self.table(name, "first", ordered, decision.otherwise)
        else:
            self.table(name, strategy.name, self.top_priority(name, rows), decision.otherwise)

    def limit(self, decision: tree.Decision) -> None:
        """Give the sum another name, and its own to a formula that applies its limits."""
        total = self.names.fresh(f"{decision.name}_total".replace(".", "_"))
        self.types[total], place = Type.NUMBER, [s.name for s in self.steps].index(decision.name)
        value: Expr = Name(total)
        self.wholes[total] = decision.name
        for function, end in decision.limit_calls():
            value = tree.Call((value, Literal(end)), function)
        summed = replace(self.steps[place], name=total)
        self.steps[place : place + 1] = summed, tree.formula(decision.name, value)

    def rows(self, decision: tree.Decision, block: tree.Block) -> list[_Row]:
        """Return a row for each rule. Those of a group test which of them the group chose."""
        places = self.program.ranking(block) if block.strategy.ranked else range(len(block.members))
        rows = []
        for member in (block.members[place] for place in places):
            if isinstance(member, tree.Rule):
                score, tests = member.weight * member.confidence, tree.conjuncts(member.condition)
                parts = (member.result, member.extras, member.priority, score)
                rows.append(_Row(member.name, tests, *parts, member.attributes))
                continue
            ranked = self.ranked(decision, member, self.rows(decision, member))
            named = [row.giving(Literal(row.name)) for row in ranked]
            default = "otherwise" if member.otherwise else None
            chosen = self.helper(
                f"{decision.name}_{member.name}", Type.TEXT, "first", named, default
            )
            for _, branch in member.branches():
                score = member.weight * member.number("confidence", branch.confidence)
                tests = (_equals(chosen, Literal(branch.name)),)
                parts = (branch.result, branch.extras, member.priority, score)
                rows.append(_Row(tree.full_name(member, branch), tests, *parts))
        return rows

    def top_priority(self, name: str, rows: list[_Row]) -> list[_Row]:
        """Return the rows, each firing only if none of a higher priority does."""
        if len({row.priority for row in rows}) < 2:
            return rows
        ordered = sorted(rows, key=lambda row: -row.priority)
        priorities = [row.giving(Literal(row.priority)) for row in ordered]
        top = self.helper(f"{name}_priority", Type.NUMBER, "first", priorities)
        return [row.only_if(_equals(top, Literal(row.priority))) for row in rows]

    def ranked(self, decision: tree.Decision, block: tree.Block, rows: list[_Row]) -> list[_Row]:
        """Return rows of which the first that fires is the one that decides the block."""
        if not (block.strategy.votes and rows):
            return _by_score(rows) if block.strategy.weighted else rows
        name = decision.name if block is decision else f"{decision.name}_{block.name}"
        rows, totals = self.top_priority(name, rows), {}
        for number, result in enumerate(dict.fromkeys(row.result for row in rows), 1):
            votes = [r.giving(Literal(round(r.score, 15))) for r in rows if r.result == result]
            totals[result] = self.helper(f"{name}_votes_{number}", Type.NUMBER, "sum", votes, 0.0)
        if len(totals) == 1:
            self.steps.pop()
            return _by_score(rows)
        most = tree.Call(tuple(totals.values()), "max")
        least = tree.Arithmetic((most, Literal(TOLERANCE)), ("-",))
        leads = {result: tree.Compare((total, least), (">=",)) for result, total in totals.items()}
        if decision.values:  # A tie goes to the value declared first, or else to the earlier rule.
            rows = sorted(_by_score(rows), key=lambda row: decision.values.index(row.result))
            return [row.only_if(leads[row.result]) for row in rows]
        leaders = [row.giving(row.result).only_if(leads[row.result]) for row in rows]
        winner = self.helper(
            f"{name}_winner", self.program.type_of(rows[0].result), "first", leaders
        )
        return [row.only_if(_equals(winner, row.result)) for row in _by_score(rows)]

    def aggregate(self, decision: tree.Decision, rows: list[_Row]) -> None:
        name, default = decision.name, decision.otherwise
        if decision.strategy.adds and not decision.extra_names:
            self.table(name, "sum", rows, default or tree.Branch("otherwise", Literal(0.0)))
            return
        if default:  # An engine would give a default as it is, and not in a list.
            fired = [row.giving(Literal(True)) for row in rows]
            matched = self.helper(f"{name}_matched", Type.BOOL, "first", fired, False)
            rows = [
                *rows,
                _Row("otherwise", (tree.Not((matched,)),), default.result, default.extras),
            ]
        if decision.strategy.collects and all(isinstance(r.result, Literal) for r in rows):
            self.table(name, "collect", rows, None)
            return
        column = UniqueNames(decision.extra_names).fresh("value")
        listed = [
            replace(r, result=Literal(r.name), extras=(tree.Extra(column, r.result), *r.extras))
            for r in rows
        ]
        table = self.helper(f"{name}_rules", ListType(Type.TEXT), "collect", listed).name
        whole, self.wholes[table] = self.types[name], name
        kinds = {column: whole.item if isinstance(whole, ListType) else whole}
        kinds |= {extra: self.extras[name, extra] for extra in decision.extra_names}
        for extra, kind in kinds.items():
            self.extras[table, extra], self.types[f"{table}.{extra}"] = kind, ListType(kind)
        results = Name(f"{table}.{column}")
        if decision.strategy.adds:
            self.steps.append(tree.formula(name, tree.Call((results,), "sum")))
        else:
            nulls = tree.Comprehension((results,), "v", (tree.IsMissing((tree.Variable("v"),)),))
            value = tree.Conditional((tree.Call((nulls,), "any"), tree.Missing(), results))
            self.steps.append(tree.formula(name, value))
        for extra in decision.extra_names:
            if (own := f"{name}.{extra}") not in self.program.decisions:
                self.types[own] = ListType(kinds[extra])
                self.steps.append(tree.formula(own, Name(f"{table}.{extra}")))
