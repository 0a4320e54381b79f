"""Writes a function for each let, decision and group."""

from collections.abc import Iterable
from itertools import groupby

from ruleforge.exporters.code.expressions import Expressions
from ruleforge.exporters.code.scope import Scope
from ruleforge.language import tree
from ruleforge.language.number_flow import fixed_point_scale
from ruleforge.language.spelling import spell_name, spell_value


class _Function:
    """A generated function. Its argument maps names to the values computed so far."""

    def __init__(self, scope: Scope, kind: str, name: str) -> None:
        self.scope, self.expressions = scope, Expressions(scope)
        self.name = scope.private(kind, name)

    def define(self, title: str, body: list[str]) -> str:
        scope, expressions = self.scope, self.expressions
        top = [scope.emit("read", scope.variables[n], scope.literal(n)) for n in expressions.reads]
        if expressions.temporaries and "declare" in scope.syntax.templates:
            top.append(scope.emit("declare", ", ".join(expressions.temporaries)))
        paragraphs = "\n\n".join(filter(None, ["\n".join(top), *body]))
        code = scope.emit("function", self.name, scope.syntax.indented([paragraphs]))
        return f"{scope.syntax.comment(title)}\n{code}"


def let_function(scope: Scope, let: tree.Let) -> tuple[str, str]:
    """Return the name and the source of the function that computes a let."""
    function = _Function(scope, "let", let.name)
    result = scope.emit("return", function.expressions.expression(let.expr))
    body = "\n".join([*function.expressions.take_prelude(), result])
    return function.name, function.define(f"let {spell_name(let.name)}", [body])


class BlockFunction(_Function):
    """Returns the hit that decides a decision or one of its groups, or nothing."""

    def __init__(self, scope: Scope, decision: tree.Decision, group: tree.Group | None) -> None:
        self.decision, self.group, self.block = decision, group, group or decision
        self.kind, self.strategy = "group" if group else "decide", self.block.strategy
        super().__init__(scope, self.kind, self.block.name)
        self._groups: list[str] = []

    def definitions(self) -> list[str]:
        """This function, and then those of its groups."""
        members = self.block.members
        if self.strategy.ranked:
            ranking = self.scope.program.ranking(self.block)
            body = [self._member(members[place], "return") for place in ranking]
        else:
            body = self._priority_levels(members)
        title = f"{self.kind} {spell_name(self.block.name)}"
        if not self.decision.formula:
            title += f" by {self.strategy}"
        return [self.define(title, [*body, self._otherwise()]), *self._groups]

    def _priority_levels(self, members: Iterable[tree.Rule | tree.Group]) -> list[str]:
        """Emit the members by priority, resolving each level before a lower one is tried."""
        emit, body = self.scope.emit, []
        ranked = sorted(members, key=lambda member: -member.priority)
        for _, peers in groupby(ranked, key=lambda member: member.priority):
            body += [self._member(member, "fire") for member in peers]
            resolve = emit("return", self._resolve(emit("fired")))
            body.append(self.scope.branch(emit("any fired"), [resolve]))
        return [emit("none fired"), *body] if body else []

    def _resolve(self, fired: str) -> str:
        scope, decision = self.scope, self.decision
        arguments = [fired]
        if self.strategy.votes:
            arguments.append(f"[{scope.literals(value.value for value in decision.values)}]")
        elif self.strategy.aggregates:
            arguments.append(f"[{scope.literals(decision.extra_names)}]")
        elif self.strategy.exclusive:
            arguments.append(scope.literal(decision.name))
        template = f"by {self.strategy}"
        # A group passes on its deciding rule's confidence, and not its share of the vote.
        if self.group and self.strategy.votes:
            template = "group by vote"
        elif self.strategy.adds and fixed_point_scale(decision) != 1:
            template = "by decimal sum"
        hit = scope.construct(template, arguments, {})
        for function, end in [] if self.group else decision.limit_calls():
            limit = "at least" if function == "max" else "at most"
            hit = scope.construct(limit, [hit, scope.literal(end)], {})
        return hit

    def _member(self, member: tree.Rule | tree.Group, action: str) -> str:
        if isinstance(member, tree.Group):
            kind, lines = "group", self._group(member, action)
        else:
            condition = self.expressions.condition(member.condition)
            kind, lines = "rule", self.expressions.take_prelude()
            fire = self.scope.emit(action, self._hit(member))
            lines.append(self.scope.branch(condition, [*self.expressions.take_prelude(), fire]))
        title = f"{kind} {spell_name(member.name)}"
        if member.priority:
            title += f" (priority {spell_value(member.priority)})"
        return "\n".join([self.scope.syntax.comment(title), *lines])

    def _group(self, group: tree.Group, action: str) -> list[str]:
        scope, function = self.scope, BlockFunction(self.scope, self.decision, group)
        self._groups += function.definitions()
        hit = scope.emit("group's hit")
        self.expressions.temporaries[hit] = None
        changes = {"weight": float(group.weight)} if self.strategy.weighted else {}
        if group.has("confidence"):
            changes["confidence"] = group.confidence
        body = [scope.emit("assign", f"{hit}.{n}", scope.literal(v)) for n, v in changes.items()]
        return [
            scope.emit("assign", hit, scope.emit("run", function.name)),
            scope.branch(scope.emit("present", hit), [*body, scope.emit(action, hit)]),
        ]

    def _otherwise(self) -> str:
        hits = [self._hit(self.block.otherwise)] if self.block.otherwise else []
        if self.strategy.aggregates:
            hits = [self._resolve(f"[{''.join(hits)}]")]
        result = self.scope.emit("return", hits[0] if hits else self.scope.literal(None))
        return "\n".join([*self.expressions.take_prelude(), result])

    def _hit(self, branch: tree.Branch) -> str:
        scope, value, options = self.scope, self.expressions.expression, {}
        arguments = [scope.literal(tree.full_name(self.group, branch)), value(branch.result)]
        if computed := branch.computed_confidence:
            options["confidence"] = value(computed)
        elif branch.confidence != 1:
            options["confidence"] = scope.literal(branch.confidence)
        if branch.weight != 1 and self.strategy.weighted:
            options["weight"] = scope.literal(float(branch.weight))
        if branch.extras:
            pairs = [f"{scope.syntax.key(e.name)}: {value(e.expr)}" for e in branch.extras]
            options["extras"] = scope.mapping(pairs)
        return scope.construct("hit", arguments, options)
