"""Evaluates ZEN's syntax to values in terms of the inputs."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from ruleforge.importers.zen import dates, functions, idioms, lists, operators
from ruleforge.importers.zen.choices import select
from ruleforge.importers.zen.logic import FALSE, TRUE, both, call, either, flat_call, negate, same
from ruleforge.importers.zen.refusal import Failure, Refusal, at, inexpressible, quoted
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, NUMBER, TEXT, Shape
from ruleforge.importers.zen.syntax import COMPARISONS, Syntax, parse_expression
from ruleforge.importers.zen.values import (
    Digits,
    Items,
    Object,
    Term,
    Value,
    assign,
    is_null,
    literal,
    member,
    null,
    sound,
    term,
)
from ruleforge.language import tree
from ruleforge.language.numbers import parse_finite
from ruleforge.language.spelling import shorten, spell_value

_LONGEST_INTERVAL = 1000


def compute(text: str, scope: Scope, parse: Callable[[str], Syntax] = parse_expression) -> Value:
    """Return the value of a cell or a condition."""
    with at(quoted(text)):
        try:
            syntax = parse(text)
        except Failure as failure:
            return _failed(Failure(f"ZEN cannot read {quoted(text)}: {failure}"), scope)
        return evaluate(syntax, scope)


def _failed(failure: Failure, scope: Scope) -> Value:
    if not scope.forgives:
        raise failure
    scope.run.warn(f"a test never holds. {failure}".replace("fails here", "fails"))
    return replace(null(), ok=FALSE)


def evaluate(node: Syntax, scope: Scope) -> Value:
    try:
        value = _evaluate(node, scope)
    except Failure as failure:
        value = _failed(failure, scope)
    if not scope.forgives:  # An error would end ZEN's run, so there is no answer to match.
        value = value if value.ok is TRUE else replace(value, ok=TRUE)
    scope.run.charge(value.ok, value.expr if isinstance(value, Term) else value.present)
    return value


def _evaluate(node: Syntax, scope: Scope) -> Value:
    if found := idioms.comparison(node, scope, lambda part: term(evaluate(part, scope))):
        return found
    match node:
        case Syntax("number", text):
            return _number(text)
        case Syntax("text", text):
            return literal(text)
        case Syntax("name", name):
            return _name(name, scope)
        case Syntax("binary", "in" | "not in" as operator, (subject, items)):
            test = _among(evaluate(subject, scope), items, scope)
            return test if operator == "in" else operators.opposite(test)
        case Syntax("binary", "or") if listed := _as_list(node):
            return _evaluate(listed, scope)
        case Syntax("call", name, (items, closure)) if name in lists.FUNCTIONS:
            alias, items = (items.text, items.parts[0]) if items.kind == "alias" else ("", items)
            value = _steps(items) if items.kind == "interval" else evaluate(items, scope)
            return lists.apply(scope, name, value, alias, lambda inner: evaluate(closure, inner))
        case Syntax(
            "binary", _, (Syntax("call", "len", (inner,)), Syntax("number", "0") as zero)
        ) if node.text in COMPARISONS:
            length = functions.length(evaluate(inner, scope))
            return operators.binary(node.text, length, evaluate(zero, scope))
        case Syntax("sequence", _, parts):
            return _sequence(parts, scope)
        case Syntax("call", "merge" | "mergeDeep" as name, (Syntax("array", _, parts),)):
            if merged := functions.merged([evaluate(p, scope) for p in parts], name != "merge"):
                return merged
        case Syntax("call", "flatten", (Syntax("array", _, parts),)) if joined := lists.joined(
            scope, [evaluate(part, scope) for part in parts]
        ):
            return joined
        case Syntax("call", "flatMap"):
            raise inexpressible("the function flatMap")
        case Syntax("slice"):
            raise inexpressible("a slice, unless it is compared with literal text,")
        case Syntax("interval" | "alias"):
            raise inexpressible(f"this use of an {node.kind}")
    return _combine(node, [evaluate(part, scope) for part in node.parts], scope)


def _combine(node: Syntax, parts: list[Value], scope: Scope) -> Value:
    match node.kind:
        case "template":
            texts = [functions.text_of(part) for part in parts]
            ok = both(*(text.ok for text in texts))
            return Term(
                flat_call("concat", *(t.expr for t in texts or [literal("")])), Shape(TEXT), ok=ok
            )
        case "array":
            return functions.array(parts)
        case "object":
            fields = {}
            for key, value in zip(parts[::2], parts[1::2], strict=True):
                if not isinstance(name := term(key).constant, str):
                    raise inexpressible("a computed key")
                fields[name] = replace(value, keyed=TRUE, ok=TRUE)
            ok = both(*(part.ok for part in parts))
            return Object(fields, order=tuple(reversed(fields)), ok=ok)
        case "member":
            return _index(parts[0], term(parts[1]))
        case "unary":
            return operators.prefixed(node.text, parts[0])
        case "binary":
            return operators.binary(node.text, *parts)
        case "if":
            test, then, otherwise = term(parts[0], BOOL), parts[1], parts[2]
            ok = both(either(test.no, then.ok), either(test.yes, otherwise.ok))
            ok = both(sound(test), then.ok if same(then.ok, otherwise.ok) else ok)
            return replace(select([(test.yes, then)], otherwise), ok=ok)
        case "method":
            return dates.method(scope, node.text, term(parts[0]), [*map(term, parts[1:])])
    if node.text in dates.FUNCTIONS:
        return dates.function(scope, node.text, [*map(term, parts)])
    return functions.apply(scope, node.text, parts)


def _sequence(parts: tuple[Syntax, ...], scope: Scope) -> Value:
    """Return the last expression, or else an object of all that is assigned."""
    made, names = Object(), dict(scope.names)
    ok: tree.Expr = TRUE
    # ZEN would add the assigned fields to any input of such a name.
    changed: set[str] = set()
    for part in parts:
        if read := changed.intersection(_names_in(part)):
            raise inexpressible(f"reading {min(read)} after a field of it is assigned")
        is_assignment = part.kind == "assignment"
        value = evaluate(part.parts[0] if is_assignment else part, replace(scope, names=names))
        ok = both(ok, value.ok)
        if not is_assignment:
            return replace(value, ok=ok)
        made = assign(made, tuple(part.text.split(".")), value)
        if "." in part.text:
            changed |= {part.text.partition(".")[0]}
        else:
            names[part.text] = value
    return replace(made, order=None, ok=ok)


def _names_in(node: Syntax) -> list[str]:
    return [node.text] if node.kind == "name" else [n for p in node.parts for n in _names_in(p)]


def _steps(interval: Syntax) -> Value:
    """Return the whole numbers of an interval."""
    if interval.text[0] == "]" or interval.text[1] == "[":
        raise inexpressible("going through an interval with a reversed bracket")
    if not all(end.kind == "number" and end.text.isdigit() for end in interval.parts):
        raise inexpressible("going through an interval whose ends are not written out")
    low, high = (int(Decimal(end.text)) for end in interval.parts)
    numbers = range(low + (interval.text[0] == "("), high + (interval.text[1] == "]"))
    if high - low > _LONGEST_INTERVAL:
        raise inexpressible(f"going through more than {_LONGEST_INTERVAL:,} numbers")
    return functions.array([_number(str(number)) for number in numbers])


def _number(text: str) -> Term:
    value = parse_finite(text)
    if value is None or not math.isfinite(value) or Decimal(text) != Decimal(spell_value(value)):
        raise Refusal(f"the number {shorten(text)} has more digits than rules keep")
    is_shortest = spell_value(value) == text
    digits = Digits.WHOLE if text.isdigit() else Digits.SHORTEST if is_shortest else Digits.UNKNOWN
    return replace(literal(value), digits=digits)


def _name(name: str, scope: Scope) -> Value:
    if name in ("true", "false", "null"):
        return null() if name == "null" else literal(name == "true")
    if name in scope.names:
        return scope.names[name]
    if name in ("$", "#"):
        raise inexpressible(f"{name} in this place")
    if name == "$nodes":
        return Object(dict(scope.run.nodes))
    if name == "$root":
        return scope.context
    if isinstance(scope.context, Items):
        raise Refusal(f"{name} is read from a list, and not from an object")
    return member(scope.context, name)


def _as_list(node: Syntax) -> Syntax | None:
    """Return `x in [1, 2]` for `x == 1 or x == 2`, which a cell may have thousands of."""
    tests = []
    while node[:2] == ("binary", "or"):
        node, test = node.parts
        tests.append(test)
    tests.append(node)
    for test in reversed(tests):
        is_equality = test[:2] == ("binary", "==") and test.parts[0] == node.parts[0]
        if not is_equality or test.parts[1].kind != node.parts[1].kind:
            return None
    if node.parts[1].kind not in ("text", "number"):
        return None
    items = Syntax("array", "", tuple(test.parts[1] for test in reversed(tests)))
    return Syntax("binary", "in", (node.parts[0], items))


def _among(value: Value, items: Syntax, scope: Scope) -> Term:
    if items.kind == "interval":
        low, high = (term(evaluate(part, scope)) for part in items.parts)
        return operators.within(term(value), items.text, low, high)
    return operators.among(scope, value, evaluate(items, scope))


def _index(value: Value, key: Term) -> Value:
    if isinstance(key.constant, str):
        return member(value, key.constant)
    if is_null(value):
        return value
    if isinstance(value, Object) and not value.origins:
        key.shape.require(TEXT)
        fields = value.fields.items()
        branches = [(operators.equal(key, literal(name)).yes, part) for name, part in fields]
        return replace(select(branches, null()), ok=both(value.ok, key.ok))
    items = value.items if isinstance(value, Term) else value
    if isinstance(items, Items) and key.constant == 0 and (first := lists.first(items)):
        return replace(first, ok=value.ok)
    if isinstance(value, Term) and isinstance(value.expr, tree.ListOf) and not value.is_unordered:
        whole = term(key, NUMBER)
        if key.digits != Digits.WHOLE:
            whole = replace(key, expr=call("floor", key.expr))
        branches = [
            (operators.equal(whole, literal(float(place))).yes, Term(item, value.shape.item))
            for place, item in enumerate(value.expr.items)
        ]
        usable = either(negate(key.present), operators.order(">=", key, literal(0.0)).yes)
        return replace(select(branches, null()), ok=both(key.ok, usable))
    is_object = isinstance(value, Object) or key.shape.kind == TEXT
    raise inexpressible(
        "a computed key of an input" if is_object else "taking an item by its index"
    )
