"""Translates parsed FEEL, by evaluating it on expressions in place of values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ruleforge.importers.dmn import functions, logic, times
from ruleforge.importers.dmn.syntax import Node, Refusal, unsupported
from ruleforge.importers.dmn.values import (
    Affix,
    Context,
    Duration,
    Function,
    Loop,
    Scope,
    Shape,
    Term,
    Value,
    constant,
    is_null,
    list_of,
    literal,
    member,
    term,
)
from ruleforge.language import tree
from ruleforge.language.spelling import counted, short_name
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type, is_number

# An entry of a context and an argument are written out at each use, which can multiply up.
_MAX_PARTS = 50_000
_MAX_CALLS = 5_000
_AGGREGATES = ("sum", "mean", "min", "max", "all", "any")


class Translator:
    def __init__(self, host: functions.Host) -> None:
        self._host, self._calls = host, 0
        # By identity. The expression is kept, so that no other gets its id.
        self._sizes: dict[int, tuple[int, Expr]] = {}

    def value(self, node: Node, scope: Scope) -> Value:
        return logic.known(self.bounded(self._translate(node, scope)), scope.present)

    def bounded(self, value: Value) -> Value:
        """Return the value, unless it is too large to write out."""
        if self._weight(value) > _MAX_PARTS:
            raise Refusal(f"written out, an expression has more than {_MAX_PARTS:,} parts")
        return value

    def _weight(self, value: Value) -> int:
        if isinstance(value, Context):
            return 1 + sum(map(self._weight, value.entries.values()))
        if isinstance(value, Term):
            return max(self._size(value.expr), self._size(value.holds))
        if isinstance(value, Affix):
            return self._weight(value.text)
        return self._size(value.amount) if isinstance(value, Duration) else 1

    def _size(self, expr: Expr) -> int:
        if not isinstance(expr, tree.Operation):
            return 1
        if id(expr) not in self._sizes:
            self._sizes[id(expr)] = 1 + sum(map(self._size, tree.children(expr))), expr
        return self._sizes[id(expr)][0]

    def _translate(self, node: Node, scope: Scope) -> Value:
        kind, value, parts = node
        match kind:
            case "literal":
                return literal(value)
            case "temporal":
                return times.from_text(value)
            case "name":
                if found := scope.names.get(value) or scope.outer(value):
                    return found
                raise Refusal(f"the name {short_name(value)} is not defined here")
            case "path":
                return _entry(self.value(parts[0], scope), value)
            case "negate":
                return _negated(term(self.value(parts[0], scope), Type.NUMBER))
            case "arithmetic":
                result = self.value(parts[0], scope)
                for operator, part in zip(value, parts[1:], strict=True):
                    result = _calculate(result, operator, self.value(part, scope))
                return result
            case "compare":
                return logic.compare((value,), *(self.value(part, scope) for part in parts))
            case "in":
                is_named = parts[1].kind in ("name", "path")
                if is_named and (shape := term(self.value(parts[1], scope)).shape).kind is None:
                    shape.item()  # Nobody writes `in` before a single value.
                return self.passes(self.value(parts[0], scope), parts[1], scope)
            case "and" | "or":
                return self._junction(kind, parts, scope)
            case "if":
                return self._conditional(parts, scope)
            case "list":
                return list_of([self.value(part, scope) for part in parts])
            case "context":
                entries: dict[str, Value] = {}
                for key, part in zip(value, parts, strict=True):
                    entries[key] = self.value(part, scope.plus(entries))
                return Context(entries, is_null=tree.Literal(False))
            case "function":
                return Function(
                    value,
                    lambda given: self.value(
                        parts[0], scope.plus(dict(zip(value, given, strict=True)))
                    ),
                )
            case "call":
                return self._call(node, scope)
            case "filter":
                return self._filter(self.value(parts[0], scope), parts[1], scope)
            case "for" | "some" | "every":
                loop = Loop(self.value(parts[0], scope), value)
                body = self.value(parts[1], scope.plus({value: loop.item}))
                return loop.collect(body) if kind == "for" else _quantified(kind, loop, body)
            case "box":
                boxed: Value = value(scope)
                return boxed
        raise unsupported("a range or a test as a value")

    def _junction(self, kind: str, parts: Sequence[Node], scope: Scope) -> Term:
        truths = []
        for part in parts:
            truths.append(truth := term(self.value(part, scope), Type.BOOL))
            if isinstance(truth.expr, tree.IsMissing):  # What follows matters only on one side.
                scope = _given(scope, truth.holds if kind == "and" else truth.fails)
        return logic.conjunction(truths) if kind == "and" else logic.disjunction(truths)

    def _conditional(self, parts: Sequence[Node], scope: Scope) -> Value:
        match parts:
            case [("compare", "!=", (tested, ("literal", None, _))), kept, ("list", _, ())]:
                found = self.value(kept, scope) if kept == tested else None
                if isinstance(found, Term) and not found.nullable:
                    return found  # An engine's empty table may be null, and ours is a list.
        conditions, results = [], []
        for test, result in zip(parts[::2], parts[1::2], strict=False):
            truth = term(self.value(test, scope), Type.BOOL)
            conditions.append(truth.holds)
            results.append(self.value(result, _given(scope, truth.holds)))
            scope = scope if truth.nullable else _given(scope, truth.fails)
        return logic.choice(conditions, [*results, self.value(parts[-1], scope)])

    def _call(self, node: Node, scope: Scope) -> Value:
        callee, *parts = node.parts
        is_own = callee.kind != "name" or isinstance(scope.names.get(callee.value), Function)
        if not is_own and callee.value == "flatten":
            return self._flatten(parts, scope)
        if not is_own and callee.value in _AGGREGATES:
            self._expect_records(parts, scope)
        arguments = [self.value(part, scope) for part in parts]
        if not is_own:
            return functions.apply(self._host, callee.value, node.value, arguments)
        if not isinstance(function := self.value(callee, scope), Function):
            raise unsupported("a call of something that is not a function of this model")
        self._calls += 1
        if self._calls > _MAX_CALLS:
            raise Refusal(f"written out, the model has more than {_MAX_CALLS:,} calls")
        return function.apply(in_order(function.parameters, node.value, arguments))

    def _expect_records(self, arguments: Sequence[Node], scope: Scope) -> None:
        """Take an undeclared `items` in `sum(items.price)` for a list, unlike `order.prices`."""
        match arguments:
            case [("path", str(field), (holder,))] if not field.endswith("s"):
                found = self.value(holder, scope)
                if isinstance(found, Term) and found.shape.kind is None:
                    found.shape.item()

    def _flatten(self, arguments: Sequence[Node], scope: Scope) -> Value:
        """Translate `flatten(for x in L return if C then [E] else [])`, a loop with a filter."""
        match arguments:
            case [
                ("for", name, (source, ("if", _, (test, ("list", _, (kept,)), ("list", _, ())))))
            ]:
                loop = Loop(self.value(source, scope), name)
                inner = scope.plus({name: loop.item})
                result = self.value(kept, inner)
                if not term(result).shape.is_list:
                    return loop.collect(result, term(self.value(test, inner), Type.BOOL).holds)
        raise unsupported("the function flatten")

    def _filter(self, source: Value, test: Node, scope: Scope) -> Value:
        loop = Loop(source)
        shape, names = loop.item.shape, {"item": loop.item}
        if isinstance(shape.kind, dict):
            names |= {field: member(loop.item, field) for field in shape.kind}
        inner = scope.plus(names)
        if (shape.kind is None or shape.root.grows) and not test.mentions("item"):
            inner = replace(inner, outer=partial(self._field_or_input, loop.item, scope))
        condition = term(self.value(test, inner))
        if condition.shape.kind is Type.NUMBER:
            raise unsupported("taking an item of a list by its position")
        return loop.collect(loop.item, term(condition, Type.BOOL).holds)

    def _field_or_input(self, item: Term, scope: Scope, name: str) -> Value | None:
        """Return what a name in a filter means, where the items' fields are not declared."""
        if name in self._host.inputs:
            return scope.outer(name)
        self._host.warn(f"In a filter, {short_name(name)} is taken for a field of the items.")
        return member(item, name)

    def passes(self, subject: Value, test: Node, scope: Scope) -> Term:
        """Return whether the subject passes a unary test."""
        kind, value, parts = test
        if kind == "none of":
            return logic.negation(self.passes(subject, parts[0], scope))
        if kind in ("tests", "list"):
            if all(map(_is_constant, parts)):
                return logic.one_of(subject, [self.value(part, scope) for part in parts])
            return logic.disjunction([self.passes(subject, part, scope) for part in parts])
        if kind == "test":
            return logic.compare((value,), subject, self.value(parts[0], scope))
        if kind == "range":
            low, high = (self.value(part, scope) for part in parts)
            return logic.compare(value, low, subject, high)
        result = self.value(test, scope)
        if isinstance(result, Term):
            if scope.names.get("?") is subject and test.mentions("?"):
                return term(result, Type.BOOL)
            if result.shape.is_list:
                return logic.contained(subject, result)
            # Camunda takes any condition for a test.
            is_computed = test.kind not in ("literal", "name", "path")
            if is_computed and result.shape.kind is Type.BOOL is not term(subject).shape.kind:
                return result
        return logic.equal(subject, result)


def in_order(parameters: Sequence[str], keys: Sequence[str], given: Sequence[Value]) -> list[Value]:
    """Return an argument for each parameter. One that is not named is null."""
    if not keys and len(given) != len(parameters):
        raise Refusal(f"a function of {counted(len(parameters), 'parameter')} gets {len(given)}")
    named = dict(zip(keys or parameters, given, strict=True))
    for key in named.keys() - set(parameters):
        raise Refusal(f"the function has no parameter {short_name(key)}")
    return [named.get(parameter) or literal(None) for parameter in parameters]


def _is_constant(node: Node) -> bool:
    match node:
        case ("call", _, (("name", "date" | "time" | "date and time", _), ("literal", str(), _))):
            return True
    return (node.parts[0] if node.kind == "negate" else node).kind == "literal"


def _given(scope: Scope, condition: Expr) -> Scope:
    return replace(scope, present=scope.present + logic.shown_present(condition))


def _entry(holder: Value, name: str) -> Value:
    if isinstance(holder, Context):
        if name not in holder.entries:
            raise Refusal(f"a context has no entry {short_name(name)}")
        return holder.entries[name]
    return times.part(holder, name) if times.has_part(holder, name) else member(term(holder), name)


def _quantified(kind: str, loop: Loop, body: Value) -> Term:
    truth, function = term(body, Type.BOOL), "any" if kind == "some" else "all"
    exact, holds = (
        tree.Call((loop.comprehension(e),), function) for e in (truth.expr, truth.holds)
    )
    return logic.truth(exact, True, holds)


def _negated(number: Term) -> Term:
    if is_number(value := constant(number)):
        return literal(-value or 0.0)
    return Term(tree.Negate((number.expr,)), number.shape, number.nullable)


def _calculate(left: Value, operator: str, right: Value) -> Value:
    if times.is_temporal(left) or times.is_temporal(right):
        is_void = is_null(left) or is_null(right)
        return literal(None) if is_void else times.calculate(left, operator, right)
    a, b = term(left), term(right)
    nullable = a.nullable or b.nullable
    if operator == "+" and Type.TEXT in (a.shape.kind, b.shape.kind):
        is_run = isinstance(a.expr, tree.Call) and a.expr.function == "concat"
        start = tree.children(a.expr) if is_run else (a.expr,)
        return Term(tree.Call((*start, b.expr), "concat"), a.shape.unify(b.shape), nullable)
    shape = Shape(Type.NUMBER).unify(a.shape).unify(b.shape)
    if operator == "**":
        return Term(tree.Call((a.expr, b.expr), "power"), shape)
    nullable = nullable or (operator == "/" and not constant(b))
    run = a.expr
    if isinstance(run, tree.Arithmetic) and (run.operators[0] in "+-") == (operator in "+-"):
        longer = tree.Arithmetic((*run.operands, b.expr), (*run.operators, operator))
        return Term(longer, shape, nullable)
    return Term(tree.Arithmetic((a.expr, b.expr), (operator,)), shape, nullable)
