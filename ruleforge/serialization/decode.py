"""Decodes a document to a syntax tree. Only its shape is checked here, not names or types."""

import re
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS, spell_arity
from ruleforge.language.spelling import spell_value
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type, is_number
from ruleforge.language.vocabulary import VERSION
from ruleforge.serialization.comments import BRACE_COMMENTS, COMMENTS, Marks
from ruleforge.serialization.document import Fields, Item
from ruleforge.serialization.encode import ATTRIBUTES, NUMBERS, TEXTS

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


def read_expression(item: Item, marks: Marks) -> Expr:
    """Decode an expression. A trampoline over `_read` generators avoids deep recursion."""
    stack = [_read(item, marks)]
    result: Any = None
    while stack:
        try:
            stack.append(_read(stack[-1].send(result), marks))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    assert isinstance(result, Expr)
    return result


def _read(item: Item, marks: Marks) -> Generator[Item, Expr, Expr]:
    kind = "value"
    if isinstance(item.value, dict):
        kind = item.kind("an expression", ("op", "ops", "name", "date", "value"))
    if kind in ("date", "value"):
        expr: Expr = read_literal(item, marks, _LAYOUT_KEYS, lists=True)
        return expr
    if kind == "name":
        fields = item.fields("a name", ("name",), _LAYOUT_KEYS)
        return tree.Name(fields["name"].text(), **_leaf(fields, fields["name"], marks))
    fields = item.fields("an operation", (kind, "args"), _LAYOUT_KEYS)
    start, operands = marks.begin(fields, item), []
    for argument in fields["args"].items():
        operands.append((yield argument))
    expr = (_operation if kind == "op" else _chain)(fields[kind], tuple(operands))
    return replace(expr, span=marks.end(fields, item, start), parenthesized=_has_parens(fields))


def _operation(item: Item, operands: tuple[Expr, ...]) -> Expr:
    op = item.word("operator", [*OPERATORS])
    fewest, most = OPERATORS[op]
    if not fewest <= len(operands) <= (most or len(operands)):
        wanted = spell_arity(fewest, most)
        raise item.fault(f"{spell_value(op)} takes {wanted}, not {len(operands)}", code="bad-call")
    if op in FUNCTIONS:
        return tree.Call(operands, op)
    if op in _CONNECTIVES:
        return _CONNECTIVES[op](operands)
    if op in _COMPARISONS:
        return tree.Compare(operands, (op,))
    if op in ("in", "not in"):
        if not isinstance(operands[1], tree.ListOf | tree.Name):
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
    item: Item,
    marks: Marks,
    keys: Sequence[str] = COMMENTS,
    lists: bool = False,
    missing: bool = False,
) -> Any:
    """Return a Literal or, with `lists`, perhaps a ListOf. `keys` are its optional keys."""
    fields: Fields = {}
    if isinstance(item.value, dict):
        kind = item.kind("a literal", ("date", "value"))
        fields = item.fields("a literal", (kind,), keys)
        item = fields[kind]
    if "date" in fields:
        return tree.Literal(_day(item), **_leaf(fields, item, marks))
    if lists and isinstance(item.value, list):
        start = marks.begin(fields, item)
        items = tuple(read_literal(each, marks, keys) for each in item.value)
        span = marks.end(fields, item, start)
        return tree.ListOf(items, span=span, parenthesized=_has_parens(fields))
    if isinstance(item.value, dict | list) or (item.value is None and not missing):
        hint = 'test for a missing value with the op "is missing"' * (item.value is None)
        raise item.wrong("text, a number, true, false or a date", hint)
    return tree.Literal(item.scalar(), **_leaf(fields, item, marks))


def _day(item: Item) -> date:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text := item.text()):
        with suppress(ValueError):
            return date.fromisoformat(text)
    raise item.fault("this is not a day of the calendar", "write it as YYYY-MM-DD", "bad-date")


def _leaf(fields: Fields, item: Item, marks: Marks) -> dict[str, Any]:
    span = marks.end(fields, item, marks.begin(fields, item)) if fields else marks.mark(item)
    return {"span": span, "parenthesized": _has_parens(fields)}


def _has_parens(fields: Fields) -> bool:
    return "parentheses" in fields and fields["parentheses"].flag()


# The keys for the attributes of each part.
_LET = ("required", "attribute_order")
_INPUT = ("closed", "missing", "unit", *_LET)
_INPUTS = ("missing", *TEXTS, "attribute_order")
_OTHERWISE = ("confidence", "covers", "errors", "locked", "attribute_order")
_RULE = ("priority", "weight", *_OTHERWISE)
_GROUP = ("priority", "weight", "confidence", "locked", "attribute_order")


class Reader:
    def __init__(self, marks: Marks) -> None:
        self.marks = marks

    def file(self, item: Item) -> tree.File:
        # The version is checked before the rest is read, which may follow a later format.
        item.kind("a ruleset", ("ruleforge",))
        version = item.value["ruleforge"]
        if (number := version.number()) != VERSION:
            message = f"this file is written in version {spell_value(number)} of the format"
            hint = f"this release of ruleforge reads version {VERSION}"
            raise version.fault(message, hint, "version")
        optional = ("$schema", "version_line", *COMMENTS, "end_comments")
        fields = item.fields("a ruleset", ("ruleforge", "declarations"), optional)
        declarations: list[tree.Declaration] = []
        self.marks.lines(fields, "comments", version)
        if "version_line" not in fields or fields["version_line"].flag():
            declarations.append(tree.Version(VERSION, span=self.marks.mark(version)))
        self.marks.beside(fields, "line_comment", version)
        declarations += map(self.declaration, fields["declarations"].items(fewest=1))
        self.marks.lines(fields, "end_comments", version)
        return tree.File(tuple(declarations), tuple(self.marks.comments))

    def declaration(self, item: Item) -> tree.Declaration:
        readers: dict[str, Callable[[Item], tree.Declaration]] = {
            "inputs": self.inputs,
            "let": self.let,
            "decide": self.decision,
            "test": self.test,
        }
        return readers[item.kind("a declaration", [*readers])](item)

    def inputs(self, item: Item) -> tree.Inputs:
        fields = item.fields("the block of inputs", ("inputs",), (*_INPUTS, *BRACE_COMMENTS))
        start = self.marks.begin(fields, item)
        attributes = self.attributes(fields)
        self.marks.beside(fields, "head_comment", item)
        inputs = tuple(map(self.input, fields["inputs"].items()))
        return tree.Inputs(inputs, attributes, span=self.marks.end(fields, item, start))

    def input(self, item: Item) -> tree.Input:
        item.fields("an input", ("name",), ("type", "values", *_INPUT, *COMMENTS))
        kind, fields = item.kind("an input", ("type", "values")), item.value
        if kind == "type" and "values" in fields:
            raise fields["type"].fault('an input with "values" takes its type from them')
        start = self.marks.begin(fields, fields["name"])
        word = self.word(fields["type"], "type", list(Type)) if kind == "type" else None
        return tree.Input(
            type=word, values=self.values(fields), **self.named(fields, "name", start)
        )

    def let(self, item: Item) -> tree.Let:
        fields = item.fields("a let", ("let", "value"), (*_LET, *COMMENTS))
        start = self.marks.begin(fields, fields["let"])
        expr = read_expression(fields["value"], self.marks)
        return tree.Let(expr=expr, **self.named(fields, "let", start))

    def decision(self, item: Item) -> tree.Decision:
        optional = ("values", "otherwise", *BRACE_COMMENTS)
        fields = item.fields("a decision", ("decide", "by", "rules"), optional)
        start = self.marks.begin(fields, fields["decide"])
        return tree.Decision(values=self.values(fields), **self.block(fields, "decide", start))

    def member(self, item: Item, nested: bool) -> tree.Rule | tree.Group:
        if item.kind("a rule or a group", ("rule", "group")) == "rule":
            optional = ["with", *_RULE, *COMMENTS, "head_comment"]
            fields = item.fields("a rule", ("rule", "if", "then"), optional)
            start = self.marks.begin(fields, fields["rule"])
            self.marks.beside(fields, "head_comment", fields["rule"])
            condition = read_expression(fields["if"], self.marks)
            outcome = self.outcome(fields)
            return tree.Rule(condition=condition, **outcome, **self.named(fields, "rule", start))
        optional = ["otherwise", *_GROUP, *BRACE_COMMENTS]
        fields = item.fields("a group", ("group", "by", "rules"), optional)
        if nested:
            raise fields["group"].fault("groups do not nest")
        return tree.Group(**self.block(fields, "group", self.marks.begin(fields, fields["group"])))

    def block(self, fields: Fields, key: str, start: int) -> dict[str, Any]:
        strategy = self.word(fields["by"], "strategy", list(STRATEGIES))
        self.marks.beside(fields, "head_comment", fields[key])
        members = tuple(self.member(item, key == "group") for item in fields["rules"].items())
        otherwise = self.otherwise(fields["otherwise"]) if "otherwise" in fields else None
        body = {"by": strategy, "members": members, "otherwise": otherwise}
        return body | self.named(fields, key, start)

    def otherwise(self, item: Item) -> tree.Branch:
        fields = item.fields("`otherwise`", ("then",), ("with", *_OTHERWISE, *COMMENTS))
        fields = fields | {"name": Item("otherwise", item.key)}
        start = self.marks.begin(fields, fields["name"])
        return tree.Branch(**self.outcome(fields), **self.named(fields, "name", start))

    def outcome(self, fields: Fields) -> dict[str, Any]:
        result = read_expression(fields["then"], self.marks)
        extras = fields["with"].items() if "with" in fields else []
        return {"result": result, "extras": tuple(map(self.extra, extras))}

    def extra(self, item: Item) -> tree.Extra:
        fields = item.fields("an extra", ("name", "value"), COMMENTS)
        start = self.marks.begin(fields, fields["name"])
        expr = read_expression(fields["value"], self.marks)
        return tree.Extra(expr=expr, **self.named(fields, "name", start))

    def test(self, item: Item) -> tree.Test:
        fields = item.fields("a test", ("test", "expect"), ("given", *BRACE_COMMENTS))
        title = fields["test"]
        start = self.marks.begin(fields, title)
        self.marks.beside(fields, "head_comment", title)
        givens = tuple(map(self.given, fields["given"].items() if "given" in fields else []))
        expected = tuple(map(self.expectation, fields["expect"].items(fewest=1)))
        return tree.Test(title.text(), givens, expected, span=self.marks.end(fields, title, start))

    def given(self, item: Item) -> tree.Given:
        fields = item.fields("a given value", ("name", "value"), COMMENTS)
        start = self.marks.begin(fields, fields["name"])
        value = read_literal(fields["value"], self.marks, missing=True)
        return tree.Given(value=value, **self.named(fields, "name", start))

    def expectation(self, item: Item) -> tree.Expectation:
        fields = item.fields("an expected value", ("name", "value"), ("by", *COMMENTS))
        start, by = self.marks.begin(fields, fields["name"]), fields.get("by")
        value = read_literal(fields["value"], self.marks, lists=True, missing=True)
        rule = tree.Name(by.text(), span=self.marks.mark(by)) if by else None
        return tree.Expectation(value=value, rule=rule, **self.named(fields, "name", start))

    def values(self, fields: Fields) -> tuple[tree.Literal, ...]:
        items = fields["values"].items(fewest=1) if "values" in fields else []
        return tuple(read_literal(item, self.marks) for item in items)

    def word(self, item: Item, what: str, options: Sequence[str]) -> tree.Word:
        return tree.Word(item.word(what, options), span=self.marks.mark(item))

    def named(self, fields: Fields, key: str, start: int) -> dict[str, Any]:
        """Return the name, attributes and span of a node. Call it last, as it closes the span."""
        return {
            "name": fields[key].text(),
            "attributes": self.attributes(fields),
            "span": self.marks.end(fields, fields[key], start),
        }

    def attributes(self, fields: Fields) -> tuple[tree.Attribute, ...]:
        listed = fields["attribute_order"].items() if "attribute_order" in fields else []
        order = [item.word("attribute", ATTRIBUTES) for item in listed]
        return tuple(
            tree.Attribute(name, value, span=self.marks.mark(fields[name]))
            for name in dict.fromkeys([*order, *ATTRIBUTES])
            if name in fields
            for value in self.attribute_values(name, fields[name])
        )

    def attribute_values(self, name: str, item: Item) -> Sequence[tree.Value | tree.Name]:
        """Return a value for each time that the attribute would be written in rules text."""
        if name == "missing":
            return [read_literal(mark, self.marks, ()).value for mark in item.items(fewest=1)]
        if name == "confidence" and isinstance(item.value, dict):
            let = item.fields("a let's name", ("name",), ())["name"]
            return [tree.Name(let.text(), span=self.marks.mark(let))]
        if name in (*NUMBERS, "unit", *TEXTS):
            return [item.number() if name in NUMBERS else item.text()]
        return [None] * item.flag()
