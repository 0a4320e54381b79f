"""ZEN's operators. Null equals only null, and is an error in arithmetic, order and logic."""

from dataclasses import replace

from ruleforge.importers import conditions
from ruleforge.importers.zen import dates, logic
from ruleforge.importers.zen.choices import coalesce
from ruleforge.importers.zen.logic import FALSE, TRUE, both, call, either, is_true, negate
from ruleforge.importers.zen.refusal import Failure, inexpressible
from ruleforge.importers.zen.scope import Scope
from ruleforge.importers.zen.shapes import BOOL, DATE, LIST, NUMBER, OBJECT, TEXT, Shape
from ruleforge.importers.zen.values import (
    Digits,
    Object,
    Term,
    Value,
    condition,
    is_null,
    keyed,
    literal,
    sound,
    term,
)
from ruleforge.language import tree
from ruleforge.language.tree import Expr


def binary(operator: str, a: Value, b: Value) -> Value:
    match operator:
        case "??":
            return replace(coalesce(a, b), ok=both(a.ok, either(a.present, b.ok)))
        case "and" | "or":
            return _connect(operator == "and", term(a, BOOL), term(b, BOOL))
        case "==":
            return equal(a, b)
        case "!=":
            return opposite(equal(a, b))
        case "<" | "<=" | ">" | ">=":
            return order(operator, term(a), term(b))
    return arithmetic(operator, term(a), term(b))


def opposite(value: Term) -> Term:
    yes, no = value.yes, value.no
    is_total = value.expr is yes or logic.is_total(no)
    expr = no if is_total else negate(value.expr)
    return Term(expr, Shape(BOOL), truth=(no, yes), ok=sound(value))


def _connect(is_and: bool, a: Term, b: Term) -> Term:
    join, other = (both, either) if is_and else (either, both)
    yes, no = join(a.yes, b.yes), other(a.no, b.no)
    ok = both(sound(a), either(a.no if is_and else a.yes, b.ok))
    if _guards_field(a, b) and logic.same(*((yes, b.yes) if is_and else (no, b.no))):
        # Rules cannot ask whether an object is null, and here its field tells enough.
        settled = logic.or_false(yes if is_and else no)
        truth = (yes, negate(settled)) if is_and else (negate(settled), no)
        return Term(settled if is_and else truth[0], Shape(BOOL), truth=truth, ok=ok)
    plain = (conditions.all_of if is_and else conditions.any_of)([a.expr, b.expr])
    if a.expr is a.yes and b.expr is b.yes:
        return Term(plain, Shape(BOOL), b.nullable, truth=(plain, no), ok=ok)
    expr = plain if b.nullable else logic.or_false(yes)
    return Term(expr, Shape(BOOL), b.nullable, truth=(yes, no), ok=ok)


def _guards_field(guard: Term, test: Term) -> bool:
    """Whether the guard asks if an object is null, and the test reads a field of that."""
    match guard.expr:
        case tree.IsMissing((tree.Name(name),)) if not test.nullable:
            return any(use.name.startswith(f"{name}.") for use in tree.names_in(test.expr))
    return False


def equal(a: Value, b: Value) -> Term:
    ok = both(a.ok, b.ok)
    if is_null(a) or is_null(b):
        other = b if is_null(a) else a
        is_date = isinstance(other, Term) and other.shape.kind == DATE
        present = TRUE if is_date else other.present
        if not isinstance(present, tree.Literal | tree.IsMissing):
            present = logic.or_false(present)
        return condition(negate(present), present, ok, True)
    if not isinstance(a, Term) or not isinstance(b, Term) or LIST in (a.shape.kind, b.shape.kind):
        # ZEN never finds lists or objects equal.
        yes = both(negate(a.present), negate(b.present))
        return condition(yes, negate(yes), ok, True)
    if dates.is_date(a) or dates.is_date(b):
        a, b = dates.as_date(a), dates.as_date(b)
    if "" != a.sure_kind != b.sure_kind != "":
        yes = both(negate(a.present), negate(b.present))
        return condition(yes, negate(yes), ok, True)
    a.shape.unify(b.shape)
    if a.constant is not None:
        a, b = b, a
    match a.expr:
        case tree.Conditional((tree.IsMissing() as test, then, tree.Literal())) if then == b.expr:
            if a.expr.operands[-1] != then and b.constant is not None:
                return condition(test, negate(test), ok, True)
    if isinstance(b.constant, bool):
        yes, no = (a.yes, a.no) if b.constant else (a.no, a.yes)
    else:
        yes = tree.Compare((a.expr, b.expr), ("=",))
        no = negate(yes)
    if a.nullable and b.nullable:
        yes = either(yes, both(negate(a.present), negate(b.present)))
        just_one = tree.Compare((negate(a.present), negate(b.present)), ("!=",))
        return condition(yes, either(no, just_one), ok, False)
    is_total = not (a.nullable or b.nullable) and a.expr is a.yes
    return condition(yes, either(negate(a.present), negate(b.present), no), ok, is_total)


def order(operator: str, a: Term, b: Term, ahead: float = 0) -> Term:
    if dates.is_date(a) or dates.is_date(b):
        if not (dates.is_date(a) and dates.is_date(b)):  # Text is compared with valid dates only.
            a, b = (replace(dates.as_date(v), nullable=False, ok=sound(v)) for v in (a, b))
        return dates.order(operator, dates.operand(a), dates.operand(b), ahead)
    test = tree.Compare((term(a, NUMBER).expr, term(b, NUMBER).expr), (operator,))
    return Term(dates.simplified(test), Shape(BOOL), ok=sound(a, b))


def within(value: Term, brackets: str, low: Term, high: Term) -> Term:
    """ZEN reads a reversed bracket as the outer side of its bound, and a first one as `or` too."""
    if len({dates.is_date(part) for part in (value, low, high)}) > 1:
        raise Failure("ZEN fails here, since an interval mixes dates with other values")
    above = order({"[": ">=", "(": ">", "]": "<="}[brackets[0]], value, low)
    below = order({"]": "<=", ")": "<", "[": ">="}[brackets[1]], value, high)
    return replace(_connect(brackets[0] != "]", above, below), ok=both(above.ok, below.ok))


def among(scope: Scope, value: Value, items: Value) -> Term:
    if isinstance(items, Object) and not items.origins:
        key = term(value, TEXT)
        tests = (both(equal(key, literal(n)).yes, keyed(v)) for n, v in items.fields.items())
        has = either(*tests)
        return condition(has, negate(logic.or_false(has)), sound(key, items), False)
    value, items = term(value), term(items, LIST)
    if value.sure_kind == LIST:
        raise Failure("ZEN fails here, since a list is looked for in a list")
    if OBJECT in (value.shape.kind, items.shape.item.kind) or value.shape.kind == LIST:
        raise inexpressible("looking for a list or an object in a list")
    ok, absent = both(value.ok, sound(items)), negate(value.present)
    if isinstance(items.expr, tree.ListOf) and value.sure_kind not in ("", items.shape.item.kind):
        return condition(FALSE, TRUE, ok, True)
    value.shape.unify(items.shape.item)
    yes: Expr = FALSE if is_null(value) else tree.In((value.expr, items.expr))
    if isinstance(items.expr, tree.ListOf):
        if len(items.expr.items) == 1:
            return replace(equal(value, Term(items.expr.items[0], items.shape.item)), ok=ok)
        return condition(yes, either(absent, negate(yes)), ok, not value.nullable)
    if value.nullable:
        name = scope.variable("each")
        nulls = tree.Comprehension((items.expr,), name, (tree.IsMissing((tree.Variable(name),)),))
        yes = either(yes, both(absent, call("any", nulls)))
    return condition(yes, negate(logic.or_false(yes)), ok, False)


def arithmetic(operator: str, a: Term, b: Term) -> Term:
    ok = sound(a, b)
    if operator == "+":
        a.shape.unify(term(b, a.sure_kind).shape)
        if a.shape.suggest(NUMBER) in (TEXT, ""):
            return Term(logic.flat_call("concat", a.expr, b.expr), a.shape, ok=ok)
    x, y = term(a, NUMBER).expr, term(b, NUMBER).expr
    # Adding a whole number leaves the fraction as it is.
    keeps = operator in "+-" and Digits.WHOLE in (a.digits, b.digits)
    keeps = keeps or (operator in "*%" and a.digits == b.digits == Digits.WHOLE)
    if operator == "^":
        is_plain = _is_positive(a) or (_is_positive(b) and b.digits == Digits.WHOLE)
        expr = call("power" if is_plain else "signed_power", x, y)
    elif operator == "%":
        expr = call("remainder", x, y)
    elif isinstance(x, tree.Arithmetic) and (x.operators[0] in "+-") == (operator in "+-"):
        expr = tree.Arithmetic((*x.operands, y), (*x.operators, operator))
    else:
        expr = tree.Arithmetic((x, y), (operator,))
    nullable = operator in "/%" and not b.constant  # A division by zero is null.
    digits = min(a.digits, b.digits) if keeps else Digits.UNKNOWN
    return Term(expr, Shape(NUMBER), nullable, digits=digits, ok=ok)


def _is_positive(value: Term) -> bool:
    return isinstance(value.constant, float | int) and value.constant > 0


def prefixed(operator: str, value: Value) -> Term:
    if operator == "not":
        return opposite(term(value, BOOL))
    number = term(value, NUMBER)
    if operator == "-" and isinstance(number.constant, float | int) and is_true(number.ok):
        return replace(number, expr=tree.Literal(0 - number.constant))
    expr = tree.Negate((number.expr,)) if operator == "-" else number.expr
    return Term(expr, number.shape, digits=number.digits, ok=sound(number))
