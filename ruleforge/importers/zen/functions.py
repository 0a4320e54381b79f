"""ZEN's built-in functions of numbers, text, lists and objects."""

import re
from dataclasses import replace
from itertools import zip_longest

from ruleforge.importers import patterns
from ruleforge.importers.conditions import compare
from ruleforge.importers.zen import dates, logic, operators
from ruleforge.importers.zen.choices import select
from ruleforge.importers.zen.logic import FALSE, TRUE, both, call, either, is_true
from ruleforge.importers.zen.refusal import Refusal, inexpressible, quoted
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import (
    BOOL,
    DATE,
    LIST,
    NUMBER,
    TEXT,
    TIME,
    TIMESTAMP,
    Shape,
    is_plural,
)
from ruleforge.importers.zen.values import (
    ITEMS,
    Digits,
    Items,
    Object,
    Term,
    Value,
    column,
    from_columns,
    is_null,
    keyed,
    leaves,
    literal,
    null,
    over_rows,
    sound,
    term,
)
from ruleforge.language import tree
from ruleforge.language.builtins import PATTERN
from ruleforge.language.tree import Expr

# By name: that of the rules' function, what it takes, and what it gives.
_PLAIN = {
    "abs": ("abs", (NUMBER,), NUMBER),
    "floor": ("floor", (NUMBER,), NUMBER),
    "ceil": ("ceil", (NUMBER,), NUMBER),
    "round": ("round", (NUMBER,), NUMBER),
    "trunc": ("truncate", (NUMBER,), NUMBER),
    "upper": ("upper", (TEXT,), TEXT),
    "lower": ("lower", (TEXT,), TEXT),
    "trim": ("trim", (TEXT,), TEXT),
    "contains": ("contains", (TEXT, TEXT), BOOL),
    "startsWith": ("starts_with", (TEXT, TEXT), BOOL),
    "endsWith": ("ends_with", (TEXT, TEXT), BOOL),
}
_TYPES = {NUMBER: "number", BOOL: "bool", LIST: "array", DATE: "date"}


def array(values: list[Value]) -> Value:
    ok = both(*(value.ok for value in values))
    tables = [leaves(replace(v, echo=()) if isinstance(v, Term) else v) for v in values]
    paths = dict.fromkeys(path for table in tables for path in table if path) or {(): None}
    lists = {}
    for path in paths:
        items, shape = [column(table, path) for table in tables], Shape(LIST)
        for item in items:
            shape.item.unify(item.shape)
        digits = min((item.digits for item in items if not is_null(item)), default=Digits.WHOLE)
        lists[(ITEMS, *path)] = Term(
            tree.list_of(tuple(item.expr for item in items)), shape, digits=digits
        )
    if () in paths:
        return replace(lists[(ITEMS,)], ok=ok)
    if any(() in table and not is_null(table[()]) for table in tables):
        raise inexpressible("a list of both objects and other values")
    rows = [(TRUE, table) for table in tables]
    columns = {path[1:]: part for path, part in lists.items()}
    return replace(from_columns(columns, over_rows(rows), rows), ok=ok)


def text_of(value: Value) -> Term:
    """Return what `string` and a template make of a value."""
    value = term(value)
    kind, expr = value.shape.suggest(TEXT), value.expr
    if is_null(value):
        return literal("null")
    if kind == NUMBER and value.digits == Digits.UNKNOWN:
        raise inexpressible('the text of a computed number, which keeps zeros as in "1.50",')
    if kind in (LIST, DATE, TIME, TIMESTAMP) or value.shape.is_date:
        raise inexpressible(f"making text of {value.shape.noun}")
    expr = expr if kind == TEXT else call("text", expr)
    expr = call("coalesce", expr, tree.Literal("null")) if value.nullable else expr
    return Term(expr, Shape(TEXT), ok=value.ok)


def apply(scope: Scope, name: str, arguments: list[Value]) -> Value:
    ok = sound(*arguments)
    match name, arguments:
        case "len", [value]:
            if isinstance(value, Term) and value.shape.kind == TEXT:
                scope.run.warn("ZEN's len counts UTF-8 bytes, so it gives more beyond ASCII")
            return length(value)
        case "contains", [Term() as items, value] if items.shape.suggest(_likely(items)) != TEXT:
            if items.shape.kind:
                return operators.among(scope, value, items)
            if term(value).shape.kind in (NUMBER, BOOL):
                items.shape.require(LIST)
            return Term(items.expr, Shape(BOOL))  # Until the type is settled.
        case "round", [value, Term(constant=float(places))] if places in range(10):
            expr = call("round", term(value, NUMBER).expr, tree.Literal(places))
            return Term(expr, Shape(NUMBER), ok=ok)
        case "trunc", [value, Term(constant=float(places))] if places in range(10):
            scale = literal(10.0**places)
            whole = apply(scope, name, [operators.arithmetic("*", term(value), scale)])
            return operators.arithmetic("/", term(whole), scale)
        case "min" | "max", [Term(shape=shape) as days] if _holds(shape, DATE):
            return dates.extreme(name, days)
        case "median" | "mode", [value]:
            items = term(value, LIST)
            greatest = _aggregate("max", items)  # ZEN fails at the same lists.
            digits = items.digits if name == "mode" else Digits.UNKNOWN
            return replace(greatest, expr=call(name, items.expr), digits=digits)
        case "min" | "max" | "sum" | "avg", [value]:
            return _aggregate(name, term(value, LIST))
        case "matches", [value, Term(constant=str(pattern))]:
            subject = term(value, TEXT).expr
            if pattern.startswith("(?i)") and (lowered := patterns.in_lower_case(pattern[4:])):
                scope.run.warn(patterns.CASE_WARNING)
                subject, pattern = call("lower", subject), lowered
            if complaint := PATTERN.complaint(pattern):
                raise Refusal(f"for rules, {quoted(pattern)} will not do: {complaint}")
            if re.search(r"\\[dwsb]", pattern, re.IGNORECASE):
                scope.run.warn(r"ZEN's \d, \w, \s and \b go beyond ASCII, and the rules' do not")
            expr = call("matches", subject, tree.Literal(pattern))
            return Term(expr, Shape(BOOL), ok=ok)
        case "split", [value, Term(constant=str(separator))] if separator:
            expr = call("split", term(value, TEXT).expr, tree.Literal(separator))
            return Term(expr, Shape(LIST, Shape(TEXT, required=True)), ok=ok)
        case "flatten" | "merge", [Term(tree.ListExpr(parts), shape)] if _holds(shape, LIST):
            return replace(_flattened(scope, parts, shape.item), ok=ok)
        case "string", [value]:
            return text_of(value)
        case "type", [Object() | Items() as value]:
            named = literal("object" if isinstance(value, Object) else "array")
            return replace(select([(value.present, named)], literal("null")), ok=value.ok)
        case "number" | "isNumeric" | "bool" | "type", [Term() as value]:
            return _convert(name, value)
        case "keys" | "values", [Object() as value] if not value.origins:
            return replace(_entries(scope, name, value), ok=ok)
        case _ if name in _PLAIN and len(arguments) == len(_PLAIN[name][1]):
            function, takes, gives = _PLAIN[name]
            terms = list(map(term, arguments, takes))
            digits = terms[0].digits if name == "abs" else Digits.WHOLE
            return Term(
                call(function, *(t.expr for t in terms)), Shape(gives), digits=digits, ok=ok
            )
    is_known = name in (*_PLAIN, "flatten", "merge", "matches", "split", "keys", "values")
    is_known = is_known or name in ("mergeDeep", "min", "max", "sum", "avg", "len")
    raise inexpressible(f"{'this call of' if is_known else 'the function'} {name}")


def _holds(shape: Shape, kind: str) -> bool:
    return shape.kind == LIST and shape.item.kind == kind


def _likely(value: Term) -> str:
    """Return the kind that an input's name suggests."""
    return LIST if is_plural(value.shape.root.name) else TEXT


def merged(parts: list[Value], is_deep: bool) -> Object | None:
    """Return the merge of objects, in which the later one wins, or None if they are not objects."""
    objects = [part for part in parts if isinstance(part, Object)]
    if not objects or len(objects) < sum(not is_null(part) for part in parts):
        return None
    fields: dict[str, Value] = {}
    for part in objects:
        if part.origins or not is_true(part.present):
            raise inexpressible("merging an input's object, or one that may be null,")
        for name, value in part.fields.items():
            old = fields.get(name, null())
            if is_deep and not (is_null(old) or _is_scalar(old) or _is_scalar(value)):
                if not (inner := merged([old, value], True)) or is_null(value):
                    raise inexpressible(f"this deep merge of {quoted(name)}")
                value = replace(inner, keyed=TRUE)
            fields[name] = select([(keyed(value), value)], old)
    return Object(fields, ok=both(*(part.ok for part in parts)))


def _is_scalar(value: Value) -> bool:
    return isinstance(value, Term) and value.shape.kind not in ("", LIST)


def length(value: Value) -> Term:
    if isinstance(value, Items):
        expr = value.listed(next(iter(leaves(value.item).values()), literal(True)).expr)
    else:
        expr = term(value, "" if term(value).shape.suggest(LIST) in ("", TEXT) else LIST).expr
    return Term(call("length", expr), Shape(NUMBER), digits=Digits.WHOLE, ok=sound(value))


def _flattened(scope: Scope, parts: tuple[Expr, ...], shape: Shape) -> Term:
    """Return the items of lists that are written out, or are chosen among such lists."""

    def items(expr: Expr) -> list[Expr]:
        if isinstance(expr, tree.ListOf) or expr == tree.ListExpr(()):
            return list(expr.items) if isinstance(expr, tree.ListOf) else []
        if not isinstance(expr, tree.Conditional):
            raise inexpressible("joining lists that are not written out")
        *pairs, default = expr.operands
        rows = zip_longest(*map(items, [*pairs[1::2], default]), fillvalue=tree.Missing())
        return [logic.cases(list(zip(pairs[::2], row, strict=False)), row[-1]) for row in rows]

    listed = tree.list_of(tuple(item for part in parts for item in items(part)))
    return Term(listed if isinstance(listed, tree.ListOf) else _present(scope, listed), shape)


def _present(scope: Scope, items: Expr) -> Expr:
    each = tree.Variable(scope.variable("value"))
    return tree.Comprehension((items,), each.name, (each, logic.given(each)))


def _aggregate(name: str, items: Term) -> Term:
    items.shape.item.require(NUMBER)
    expr = call("sum" if name == "avg" else name, items.expr)
    parts = items.expr.items if isinstance(items.expr, tree.ListOf) else ()
    listed = items.expr.operands if isinstance(items.expr, tree.ListExpr) else parts
    if name in ("min", "max") and len(listed) > 1:
        expr = call(name, *listed)
    if name == "avg":
        expr = tree.Arithmetic((expr, call("length", items.expr)), ("/",))
    # Each is missing just where ZEN fails: at a null, or for want of items.
    ok = both(
        items.ok,
        *map(
            logic.given,
            [part for part in listed if not isinstance(part, tree.Literal)] if listed else [expr],
        ),
    )
    keeps = name in ("min", "max") or (name == "sum" and items.digits == Digits.WHOLE)
    return Term(expr, Shape(NUMBER), digits=items.digits if keeps else Digits.UNKNOWN, ok=ok)


def _convert(name: str, value: Term) -> Value:
    kind = value.shape.suggest(BOOL if name == "bool" else TEXT)
    parsed = call("number", call("trim", value.expr))
    if name == "type":
        named = literal("date" if value.shape.is_date else _TYPES.get(kind, "string"))
        present = TRUE if kind == DATE else value.present
        return replace(select([(present, named)], literal("null")), ok=value.ok)
    if name == "isNumeric":
        test = value.present if kind == NUMBER else logic.given(parsed) if kind == TEXT else FALSE
        return Term(test, Shape(BOOL), ok=value.ok)
    if name == "bool":
        texts = either(compare(call("trim", value.expr), "=", "true"), compare(value.expr, "=", ""))
        nonzero = compare(value.expr, "!=", 0.0)
        test = {BOOL: value.yes, NUMBER: nonzero, TEXT: texts}.get(kind, value.present)
        return Term(logic.or_false(test), Shape(BOOL), ok=value.ok)
    if kind == TEXT:
        return Term(parsed, Shape(NUMBER), ok=both(value.ok, logic.given(parsed)))
    if kind == BOOL:
        expr = logic.cases([(value.yes, tree.Literal(1.0))], tree.Literal(0.0))
        return Term(expr, Shape(NUMBER), digits=Digits.WHOLE, ok=sound(value))
    if kind:
        value.shape.require(NUMBER)
    return Term(value.expr, Shape(NUMBER), digits=value.digits, ok=sound(value))


def _entries(scope: Scope, name: str, value: Object) -> Value:
    """Return an object's keys or values."""
    fields = {key: value.fields[key] for key in value.order or value.fields}
    sure = all(is_true(keyed(v)) or logic.same(keyed(v), value.present) for v in fields.values())
    if name == "keys":
        found = array([select([(keyed(v), literal(key))], null()) for key, v in fields.items()])
    else:
        found = array(list(fields.values()))
    if value.order is None and len(fields) > 1:
        found = replace(term(found), is_unordered=True)
    if sure:
        return found
    if name == "values" and any(v.keyed and v.present is not TRUE for v in fields.values()):
        raise inexpressible("values() of an object whose fields may be both null and absent")
    return replace(term(found), expr=_present(scope, term(found).expr))
