"""FEEL's comparisons and logic. They differ from ours in that null equals null and nothing else."""

from collections.abc import Sequence
from dataclasses import replace

from ruleforge.importers.conditions import all_of, among, any_of, negate
from ruleforge.importers.conditions import compare as compare_to
from ruleforge.importers.dmn import times
from ruleforge.importers.dmn.syntax import unsupported
from ruleforge.importers.dmn.values import (
    Affix,
    Context,
    Loop,
    Shape,
    Term,
    Value,
    combined,
    common_shape,
    constant,
    is_null,
    literal,
    single,
    term,
)
from ruleforge.language import tree
from ruleforge.language.builtins import OPPOSITES
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type, type_of

_FALSE = tree.Literal(False)


def truth(
    expr: Expr,
    nullable: bool = True,
    if_true: Expr | None = None,
    if_false: Expr | None = None,
    opposite: Expr | None = None,
) -> Term:
    return Term(expr, Shape(Type.BOOL), nullable, if_true, if_false, opposite)


def _absent(value: Term) -> Expr:
    return tree.IsMissing((value.expr,))


def negation(value: Value) -> Term:
    of = term(value, Type.BOOL)
    return truth(of.opposite or negate(of.expr), of.nullable, of.fails, of.holds, of.expr)


def conjunction(values: Sequence[Value]) -> Term:
    parts = [term(value, Type.BOOL) for value in values]
    if len(parts) == 1:
        return parts[0]
    holds = _all_hold([part.holds for part in parts])
    fails = any_of(part.fails for part in parts)
    return truth(all_of(p.expr for p in parts), any(p.nullable for p in parts), holds, fails)


def disjunction(values: Sequence[Value]) -> Term:
    parts = [term(value, Type.BOOL) for value in values]
    if len(parts) == 1:
        return parts[0]
    holds, fails = any_of(part.holds for part in parts), _all_hold([p.fails for p in parts])
    return truth(any_of(p.expr for p in parts), any(p.nullable for p in parts), holds, fails)


def _all_hold(conditions: list[Expr]) -> Expr:
    """Return their `and`, without an `is not missing` that a comparison implies."""
    parts = tree.conjuncts(all_of(conditions))
    compared = [
        operand
        for part in parts
        if isinstance(part, tree.Compare) or _is_listed(part)
        for operand in tree.children(part)
    ]
    return all_of(
        part
        for part in parts
        if not (isinstance(part, tree.IsMissing) and part.negated and part.operands[0] in compared)
    )


def _is_listed(expr: Expr) -> bool:
    return isinstance(expr, tree.In) and isinstance(expr.operands[1], tree.ListOf)


def _scalars(*values: Value) -> list[Term]:
    terms = [single(value) for value in times.comparable(values)]
    if common_shape(terms).is_list:
        raise unsupported("a comparison of lists")
    return terms


def equal(left: Value, right: Value) -> Term:
    if is_null(left) or (constant(left) is not None and not is_null(right)):
        left, right = right, left
    if is_null(right):
        if constant(left) is not None:
            return literal(False)
        if isinstance(left, Context) and left.is_null:
            return truth(left.is_null, False)
        return literal(True) if is_null(left) else truth(_absent(single(left)), False)
    if constant(right) is not None:
        return one_of(left, [right])
    for items, other in ((left, right), (right, left)):
        if isinstance(other, Term) and other.expr == tree.ListExpr(()):
            term(items).shape.item()
            size = Term(size_of(term(items).expr), Shape(Type.NUMBER), term(items).nullable)
            return one_of(size, [literal(0.0)])
    a, b = _scalars(left, right)
    same = tree.Compare((a.expr, b.expr), ("=",))
    absent = [_absent(side) for side in (a, b) if side.nullable]
    if len(absent) < 2:
        return _two_valued(same, negate(same), absent)
    exact = tree.Call((same, all_of(absent)), "coalesce")
    return truth(exact, False, any_of([same, all_of(absent)]))


def _two_valued(same: Expr, differs: Expr, absent: list[Expr]) -> Term:
    """Return the test that is false, not missing, where its operand is absent."""
    exact = tree.Call((same, _FALSE), "coalesce") if absent else same
    return truth(exact, False, same, None, any_of([differs, *absent]))


def one_of(value: Value, options: Sequence[Value]) -> Term:
    """Return whether the value equals one of these literals, of which any may be null."""
    listed = [constant(option) for option in options if not is_null(option)]
    if is_null(value):
        return literal(len(listed) < len(options))
    if not listed:
        return equal(value, literal(None)) if options else literal(False)
    if isinstance(value, Affix) and all(
        isinstance(text := constant(option), str) and len(text) == value.size for option in options
    ):
        whole = value.text
        fits = any_of(tree.Call((whole.expr, tree.Literal(text)), value.test) for text in listed)
        return _two_valued(fits, negate(fits), [_absent(whole)] * whole.nullable)
    subject, *_ = _scalars(value, *options)
    if (days := times.weekdays(subject, options)) is not None:
        return one_of(*days)
    same, differs = among(subject.expr, listed), among(subject.expr, listed, negated=True)
    if len(listed) == 1 and isinstance(listed[0], bool):
        same = subject.expr if listed[0] else negate(subject.expr)
        differs = negate(same)
    if len(listed) < len(options):
        return truth(any_of([same, _absent(subject)]), False, None, differs)
    return _two_valued(same, differs, [_absent(subject)] * subject.nullable)


def contained(value: Value, items: Value) -> Term:
    """Return whether a list has the value. It is null if the list is."""
    subject, whole = single(value), term(items)
    if isinstance(whole.expr, tree.ListOf):
        return one_of(subject, [literal(item) for item in whole.expr.values])
    loop = Loop(whole)
    each = equal(loop.item, subject)
    exact = tree.Call((loop.comprehension(each.expr),), "any")
    holds: Expr = tree.In((subject.expr, whole.expr))
    if subject.nullable:
        has_null = tree.Call((loop.comprehension(_absent(loop.item)),), "any")
        holds = any_of([holds, all_of([_absent(subject), has_null])])
    return truth(exact, whole.nullable, exact if is_null(subject) else holds)


def compare(operators: tuple[str, ...], *values: Value) -> Term:
    """Return one comparison, or with two operators a range."""
    if operators[0] in ("=", "!="):
        return equal(*values) if operators == ("=",) else negation(equal(*values))
    if len(values) == 2 and any(map(is_null, values)):
        return truth(tree.Missing())
    terms = _scalars(*(times.in_years(*values) if operators in (("<",), (">=",)) else values))
    shape = common_shape(terms)
    if shape.kind is None:
        shape.usual = terms[0].shape.usual if terms[0].shape.usual.ordered else Type.NUMBER
    elif shape.kind in (Type.TEXT, Type.BOOL):
        raise unsupported(f"`{operators[0]}` on {shape.noun}")
    operands = tuple(each.expr for each in terms)
    opposite = None if operators[1:] else tree.Compare(operands, (OPPOSITES[operators[0]],))
    nullable = any(each.nullable for each in terms)
    return truth(tree.Compare(operands, operators), nullable, None, None, opposite)


def choice(conditions: Sequence[Expr], results: Sequence[Value]) -> Value:
    """Return a chain of `if`s. The last result is the default."""

    def join(terms: list[Term]) -> Term:
        shape, (*cases, default) = common_shape(terms), terms
        if not cases or all(map(is_null, terms)) or _is_unmarking(conditions, terms):
            return default
        parts = [e for pair in zip(conditions, cases, strict=True) for e in (pair[0], pair[1].expr)]
        rest = default.expr
        parts += rest.operands if isinstance(rest, tree.Conditional) else [rest]
        expr = _shortened(parts)
        is_coalesce = isinstance(expr, tree.Call) and expr.function == "coalesce"
        nullables = [each.nullable for each in terms]
        return Term(expr, shape, all(nullables) if is_coalesce else any(nullables))

    return combined(results, join, False)


def _is_unmarking(conditions: Sequence[Expr], results: Sequence[Term]) -> bool:
    """Whether the chain only makes an input null at its missing marks, as reading it does."""
    first, read = results[0], results[-1]
    marks = [mark for mark in read.shape.marks if type_of(mark) is read.shape.kind]
    if not (marks and is_null(first) and isinstance(read.expr, tree.Name | tree.Variable)):
        return False
    return [*conditions] == [one_of(read, [*map(literal, marks)]).holds]


def size_of(items: Expr) -> Expr:
    """Return the length of a list, without computing the items of a loop."""
    match items:
        case tree.Comprehension((whole,), _, (_,)):
            return size_of(whole)
        case tree.Comprehension(whole, name, (_, kept)):
            return tree.Call((tree.Comprehension(whole, name, (kept,)),), "count")
    return tree.Call((items,), "length")


def _shortened(parts: list[Expr]) -> Expr:
    """Return the chain, without a guard against null that our operators make needless."""
    match parts:
        case [tree.IsMissing((tested,), negated), first, second]:
            kept, other = (first, second) if negated else (second, first)
            if kept == tested:
                is_chain = isinstance(other, tree.Call) and other.function == "coalesce"
                return tree.Call(
                    (kept, *(tree.children(other) if is_chain else [other])), "coalesce"
                )
    match parts:
        case [test, tree.Literal(0.0), _, tree.Missing(), tree.Call((items,), "sum") as total]:
            if test == compare_to(size_of(items), "=", 0.0) == parts[2]:
                return total
        case [guard, tree.Missing(), result] if _is_listed(result) or (
            isinstance(result, tree.Compare) and len(result.operators) == 1
        ):
            guards = guard.operands if isinstance(guard, tree.Or) else (guard,)
            if all(g in [tree.IsMissing((o,)) for o in tree.children(result)] for g in guards):
                return result
    return tree.Conditional(tuple(parts))


def known(value: Value, present: Sequence[Expr]) -> Value:
    """Return the value, marked as never null if it is among these."""
    if present and isinstance(value, Term) and value.nullable and value.expr in present:
        return replace(value, nullable=False)
    return value


def shown_present(condition: Expr) -> tuple[Expr, ...]:
    """Return what cannot be missing where the condition is true."""
    parts = tree.conjuncts(condition)
    return tuple(p.operands[0] for p in parts if isinstance(p, tree.IsMissing) and p.negated)
