"""Decodes the expressions and literals of a document."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from ruleforge.language import tree
from ruleforge.language.ast_builder import TEMPORAL, too_deep
from ruleforge.language.builtins import FUNCTIONS, spell_arity
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.tree import Expr
from ruleforge.language.types import is_number
from ruleforge.language.vocabulary import MAX_DEPTH
from ruleforge.serialization.comments import COMMENTS, Marks
from ruleforge.serialization.document import Fields, Item

_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
# The operators that can be chained under "ops", and whether such a chain is a range.
_CHAINS = {("+", "-"): False, ("*", "/"): False, ("<", "<="): True, (">", ">="): True}
# The fewest and the most arguments.
OPERATORS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("and", "or", "+", "*", "/"), (2, None)),
    **dict.fromkeys((*_COMPARISONS, "in", "not in"), (2, 2)),
    **dict.fromkeys(("not", "is missing", "is not missing"), (1, 1)),
    "-": (1, None),
    **{name: builtin.arity for name, builtin in FUNCTIONS.items()},
}
_CONNECTIVES: dict[str, type[tree.And | tree.Or | tree.Not]] = {
    "and": tree.And,
    "or": tree.Or,
    "not": tree.Not,
}
_LAYOUT_KEYS = (*COMMENTS, "parentheses")
# By the key that marks a kind of expression, what messages call it and the keys that it needs.
_COMPOUNDS = {
    "op": ("an operation", ("op", "args")),
    "ops": ("an operation", ("ops", "args")),
    "call": ("a call", ("call", "args")),
    "cases": ("a choice", ("cases", "else")),
    "for": ("a loop", ("each", "for", "in")),
}
_FORMS = {
    "date": ("a day of the calendar", "YYYY-MM-DD"),
    "timestamp": ("an instant", "2026-05-04T10:00:00Z"),
    "time": ("a time of day", "17:30"),
}

# Yields each part, with the number of loops around it, and is sent that part's expression.
_Reading = Generator[tuple[Item, int], Expr, Expr]


def read_expression(item: Item, marks: Marks) -> Expr:
    """Decode an expression. A trampoline over `_read` generators avoids deep recursion."""
    stack = [_read(item, 0, marks)]
    result: Any = None
    while stack:
        try:
            stack.append(_read(*stack[-1].send(result), marks))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    assert isinstance(result, Expr)
    return result


def _read(item: Item, loops: int, marks: Marks) -> _Reading:
    kind, fields = "value", Fields()
    if isinstance(item.value, dict):
        kind = item.kind("an expression", (*_COMPOUNDS, "name", *TEMPORAL, "value"))
    if kind == "name":
        fields = item.fields("a name", ("name",), _LAYOUT_KEYS)
        return tree.Name(fields["name"].text(), **_leaf(fields, fields["name"], marks))
    if kind in _COMPOUNDS:
        fields = item.fields(*_COMPOUNDS[kind], (*_LAYOUT_KEYS, *["if"] * (kind == "for")))
    elif isinstance(inner := item.unwrapped().value, list) or inner is None:
        if isinstance(item.value, dict):
            fields = item.fields("a value", ("value",), _LAYOUT_KEYS)
        item = item.unwrapped()
    else:
        return read_literal(item, marks, _LAYOUT_KEYS)
    if item.value is None:
        if item.span.start == item.span.end:  # To YAML, a key with nothing after it holds null.
            raise item.fault("an expression is needed here", "the missing value is written null")
        return tree.Missing(**_leaf(fields, item, marks))
    start = marks.begin(fields, item)
    if kind == "for":
        expr = yield from _loop(fields, loops)
    else:
        operands = []
        for part in _parts(kind, fields, item):
            operands.append((yield part, loops))
        expr = _joined(kind, fields, tuple(operands))
    return replace(expr, span=marks.end(fields, item, start), parenthesized=_has_parens(fields))


def _parts(kind: str, fields: Fields, item: Item) -> list[Item]:
    if kind != "cases":
        return fields.get("args", item).items()
    cases = [case.fields("a case", ("if", "then"), ()) for case in fields[kind].items(fewest=1)]
    return [*(case[key] for case in cases for key in ("if", "then")), fields["else"]]


def _joined(kind: str, fields: Fields, operands: tuple[Expr, ...]) -> Expr:
    if kind == "value":
        return tree.list_of(operands)
    if kind == "cases":
        return tree.Conditional(operands)
    if kind == "call":
        return tree.Call(operands, function_name(fields[kind]))
    expr = (_operation if kind == "op" else _chain)(fields[kind], operands)
    if isinstance(expr, tree.Compare) and len(operands) == 2:
        for argument, operand in zip(fields["args"].value, operands, strict=True):
            if isinstance(operand, tree.Missing):
                hint = 'test for a missing value with the op "is missing"'
                raise argument.fault("a comparison with null is never true", hint)
    return expr


def _loop(fields: Fields, loops: int) -> _Reading:
    """The variable stays a Name in the body, since the tree is only printed."""
    if loops >= MAX_DEPTH:
        raise too_deep(fields["for"].span)
    body = [(yield fields["each"], loops + 1)]
    source = yield fields["in"], loops
    if "if" in fields:
        body.append((yield fields["if"], loops + 1))
    return tree.Comprehension((source,), plain_name(fields["for"]), tuple(body))


def plain_name(item: Item) -> str:
    """Return the name of a parameter or a loop's variable."""
    if "." in (name := item.text()) or not name:
        hint = "what follows a dot is a field of the item or parameter"
        raise item.fault("this must be a name without a dot", hint, "bad-name")
    return name


def function_name(item: Item) -> str:
    name = item.text()
    if spell_name(name) != name or name.lower() in TEMPORAL:
        hint = "use letters, digits and _, and no word of the language"
        message = f"a function cannot be named {shorten(spell_value(name))}"
        raise item.fault(message, hint, "bad-name")
    return name


def _operation(item: Item, operands: tuple[Expr, ...]) -> Expr:
    op = item.word("operator", [*OPERATORS], 'a function of the file goes under "call"')
    fewest, most = OPERATORS[op]
    if not fewest <= len(operands) <= (most or len(operands)):
        wanted = spell_arity(fewest, most)
        raise item.fault(f"{spell_value(op)} takes {wanted}, not {len(operands)}", code="bad-call")
    match operands:
        case [tree.Literal(value=str())] if op in TEMPORAL:
            hint = f'a literal is written {{"{op}": "{_FORMS[op][1]}"}}'
            raise item.fault(f"{spell_value(op)} takes a timestamp, not text", hint, "bad-call")
    if op in FUNCTIONS:
        return tree.Call(operands, op)
    if op in _CONNECTIVES:
        return _CONNECTIVES[op](operands)
    if op in _COMPARISONS:
        return tree.Compare(operands, (op,))
    if op in ("in", "not in"):
        if isinstance(operands[1], tree.Literal | tree.Arithmetic | tree.Negate):
            raise item.fault(f"the second argument of {spell_value(op)} is a list, or names one")
        return tree.In(operands, op == "not in")
    if op.endswith("missing"):
        return tree.IsMissing(operands, op == "is not missing")
    match operands:
        case [tree.Literal(value=number)] if is_number(number):  # The parser folds this too.
            return tree.Literal(-number)
        case [_]:
            return tree.Negate(operands)
    return tree.Arithmetic(operands, (op,) * (len(operands) - 1))


def _chain(item: Item, operands: tuple[Expr, ...]) -> Expr:
    ops = tuple(op.text() for op in item.items(fewest=1))
    is_range = next((is_range for chain, is_range in _CHAINS.items() if {*ops} <= {*chain}), None)
    if is_range is None or (is_range and len(ops) != 2):
        hint = "a run has + and -, or * and /, and a range has two of < and <=, or of > and >="
        raise item.fault("these operators cannot be chained", hint)
    if len(operands) != len(ops) + 1:
        raise item.fault(f"these operators take {len(ops) + 1} arguments, not {len(operands)}")
    return (tree.Compare if is_range else tree.Arithmetic)(operands, ops)


def read_literal(
    item: Item, marks: Marks, keys: Sequence[str] = COMMENTS, missing: bool = False
) -> tree.Literal:
    """`keys` are its optional keys."""
    kind, fields = "value", Fields()
    if isinstance(item.value, dict):
        kind = item.kind("a literal", (*TEMPORAL, "value"))
        fields = item.fields("a literal", (kind,), keys)
        item = fields[kind]
    if kind in TEMPORAL:
        noun, form = _FORMS[kind]
        if (value := TEMPORAL[kind][0](text := item.text())) is None:
            raise item.fault(f"this is not {noun}", f"write it as {form}", "bad-date")
        return tree.Literal(value, digits=text * (kind != "date"), **_leaf(fields, item, marks))
    if isinstance(item.value, dict | list) or (item.value is None and not missing):
        raise item.wrong("text, a number, true, false, a date or a time")
    return tree.Literal(item.scalar(), **_leaf(fields, item, marks))


def _leaf(fields: Fields, item: Item, marks: Marks) -> dict[str, Any]:
    span = marks.end(fields, item, marks.begin(fields, item)) if fields else marks.mark(item)
    return {"span": span, "parenthesized": _has_parens(fields)}


def _has_parens(fields: Fields) -> bool:
    return "parentheses" in fields and fields["parentheses"].flag()
