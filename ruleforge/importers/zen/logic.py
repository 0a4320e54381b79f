"""Joins conditions of which only truth matters, and drops the parts that others imply."""

from collections.abc import Sequence

from ruleforge.importers import conditions
from ruleforge.importers.zen.refusal import Refusal
from ruleforge.language import tree
from ruleforge.language.builtins import OPPOSITES
from ruleforge.language.tree import Expr

TRUE, FALSE = tree.Literal(True), tree.Literal(False)
LARGEST = 50_000
# Looking for implications takes time in the square of the size.
_LARGEST_SIMPLIFIED = 250


def size(*exprs: Expr) -> int:
    found = sum(len(tree.walk(expr)) for expr in exprs)
    if found > LARGEST:
        raise Refusal(f"written out as rules, this has more than {LARGEST:,} parts")
    return found


def is_true(expr: Expr | None) -> bool:
    return isinstance(expr, tree.Literal) and expr.value is True


def is_false(expr: Expr | None) -> bool:
    return isinstance(expr, tree.Literal) and expr.value is False


def same(a: Expr, b: Expr) -> bool:
    if isinstance(a, tree.Name) and isinstance(b, tree.Name):
        return a.name == b.name
    return a is b or (type(a) is type(b) and a == b)


def call(function: str, *arguments: Expr) -> Expr:
    return tree.Call(arguments, function)


def flat_call(function: str, *arguments: Expr) -> Expr:
    """Return a call of `concat` or `coalesce`, with the arguments of any such call among them."""
    flat: list[Expr] = []
    for part in arguments:
        flat += (
            part.operands if isinstance(part, tree.Call) and part.function == function else [part]
        )
    return call(function, *flat) if len(flat) > 1 else flat[0]


def given(expr: Expr) -> Expr:
    return FALSE if isinstance(expr, tree.Missing) else tree.IsMissing((expr,), True)


def negate(condition: Expr) -> Expr:
    """Return `not condition`, which is missing where the condition is."""
    if isinstance(condition, tree.Literal):
        return tree.Literal(not condition.value)
    if isinstance(condition, tree.Compare) and len(condition.operators) == 1:
        return tree.Compare(condition.operands, (OPPOSITES[condition.operators[0]],))
    return conditions.negate(condition)


def or_false(condition: Expr) -> Expr:
    """Return a bool that is false where the condition is not true."""
    return condition if is_total(condition) else call("coalesce", condition, FALSE)


def is_total(condition: Expr) -> bool:
    """Whether a condition is seen to be never missing."""
    match condition:
        case tree.Or((tree.IsMissing((x,), False), test)) | tree.And(
            (tree.IsMissing((x,), True), test)
        ) if isinstance(test, tree.Compare | tree.In):
            subject, *others = test.operands
            return same(x, subject) and all(
                isinstance(o, tree.Literal | tree.ListOf) for o in others
            )
        case tree.And() | tree.Or() | tree.Not():
            return all(map(is_total, condition.operands))
        case tree.Call(operands, "coalesce"):
            return is_total(operands[-1])
    return isinstance(condition, tree.Literal | tree.IsMissing)


def both(*parts: Expr) -> Expr:
    joined = conditions.all_of(parts)
    if not isinstance(joined, tree.And):
        return joined
    kept = list(joined.operands)
    if any(map(is_false, kept)):
        return FALSE
    if size(joined) <= _LARGEST_SIMPLIFIED:
        for index in reversed(range(len(kept))):
            others = kept[:index] + kept[index + 1 :]
            if others and _implies(tree.And(tuple(others)), kept[index]):
                kept = others
    return conditions.all_of(kept)


def either(*parts: Expr) -> Expr:
    joined = conditions.any_of(parts)
    if not isinstance(joined, tree.Or):
        return joined
    kept = joined.operands
    if any(map(is_true, kept)):
        return TRUE
    if size(joined) <= _LARGEST_SIMPLIFIED:
        tests = [part for part in kept if isinstance(part, tree.IsMissing)]
        if any(negate(test) in tests for test in tests):
            return TRUE
        kept = tuple(dict.fromkeys(kept))
    return conditions.any_of(kept)


def cases(branches: Sequence[tuple[Expr, Expr]], default: Expr) -> Expr:
    """Return one flat chain of `if`s."""
    rest = default.operands if isinstance(default, tree.Conditional) else (default,)
    return tree.Conditional((*(part for branch in branches for part in branch), *rest))


def follows(known: Expr, wanted: Expr) -> bool:
    """Whether `wanted` is seen to be true wherever `known` is."""
    return size(known, wanted) <= _LARGEST_SIMPLIFIED and _implies(known, wanted)


def _implies(known: Expr, wanted: Expr) -> bool:
    if isinstance(wanted, tree.And):
        return all(_implies(known, part) for part in wanted.operands)
    if isinstance(known, tree.Or):
        return all(_implies(part, wanted) for part in known.operands)
    if isinstance(known, tree.And):
        return any(_implies(part, wanted) for part in known.operands)
    if isinstance(wanted, tree.Or):
        return any(_implies(known, part) for part in wanted.operands)
    if isinstance(wanted, tree.IsMissing) and wanted.negated:
        if isinstance(known, tree.IsMissing) and known.negated:
            known = known.operands[0]
        elif isinstance(known, tree.In) and not known.negated:
            return any(_needs(part, wanted.operands[0]) for part in known.operands)
        return _needs(known, wanted.operands[0])
    return is_true(wanted) or same(known, wanted)


def _needs(expr: Expr, part: Expr) -> bool:
    """Whether the expression is missing wherever the part is."""
    if same(expr, part):
        return True
    match expr, part:
        case tree.Name(), tree.Name():
            return expr.name.startswith(f"{part.name}.")
        case tree.Variable(), tree.Variable():
            return expr.text.startswith(f"{part.text}.")
        case tree.Call(function="coalesce"), _:
            return False
        case tree.In(), _:
            subject, items = expr.operands
            return _needs(subject if isinstance(items, tree.ListOf) else items, part)
        case tree.Compare() | tree.Arithmetic() | tree.Call() | tree.Not() | tree.Negate(), _:
            return any(_needs(operand, part) for operand in expr.operands)
        case tree.Comprehension(), _:
            return _needs(expr.operands[0], part)
    return False


def tidy(expr: Expr) -> Expr:
    """Return it with two bounds written as a range, and a run of `=` as `in`."""

    def change(node: Expr) -> Expr:
        if not isinstance(node, tree.And | tree.Or):
            return node
        parts, is_and = [node.operands[0]], isinstance(node, tree.And)
        for part in node.operands[1:]:
            joined = (_range if is_and else _listed)(parts[-1], part)
            parts[-1:] = [joined] if joined else [parts[-1], part]
        return conditions.all_of(parts) if is_and else conditions.any_of(parts)

    return tree.rewrite(expr, change)


def _range(low: Expr, high: Expr) -> Expr | None:
    match low, high:
        case (
            tree.Compare((subject, start), (">" | ">=" as above,)),
            tree.Compare((other, end), ("<" | "<=" as below,)),
        ) if same(subject, other):
            return tree.Compare((start, subject, end), (above.replace(">", "<"), below))
    return None


def _listed(first: Expr, second: Expr) -> Expr | None:
    a, b = _choices(first), _choices(second)
    return tree.In((a[0], tree.ListOf(a[1] + b[1]))) if a and b and same(a[0], b[0]) else None


def _choices(test: Expr) -> tuple[Expr, tuple[tree.Literal, ...]] | None:
    match test:
        case tree.Compare((subject, tree.Literal() as value), ("=",)):
            return subject, (value,)
        case tree.In((subject, tree.ListOf(items)), False):
            return subject, items
    return None
