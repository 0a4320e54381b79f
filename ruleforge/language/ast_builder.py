"""Builds the typed tree during the parse. Each method is named after a rule of the grammar."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ruleforge.language import times, tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.numbers import parse_number
from ruleforge.language.spelling import shorten, unquote, visible
from ruleforge.language.tree import Expr, Literal, Name, Node, Span
from ruleforge.language.types import is_number
from ruleforge.language.vocabulary import MAX_DEPTH, MAX_LEVELS

Attributes = tuple[tree.Attribute, ...] | None
Extras = tuple[tree.Extra, ...] | None

# Shared tuples for `Compare.operators`, so that a single comparison allocates none.
_SINGLE = {op: (op,) for op in ("=", "!=", "<", "<=", ">", ">=")} | {"==": ("=",)}


# By the word that starts such a literal, its parser and its form.
TEMPORAL: dict[str, tuple[Callable[[str], tree.Value], str]] = {
    "date": (times.parse_date, 'a day of the calendar as date("YYYY-MM-DD")'),
    "timestamp": (times.parse_timestamp, 'an instant as timestamp("2026-05-04T10:00:00Z")'),
    "time": (times.parse_time, 'a time of day as time("17:30")'),
}


class ParseError(Exception):
    """Text that the grammar lets through but that has no meaning."""

    def __init__(self, span: Span, message: str, hint: str = "", code: str = "syntax") -> None:
        self.span, self.message, self.hint, self.code = span, message, hint, code


# Not frozen, since there is one for each word of a file and that would triple its cost.
@dataclass(slots=True)
class Token:
    kind: str
    text: str
    span: Span


def span_of(first: Token | Node, last: Token | Node) -> Span:
    return tuple.__new__(Span, (first.span[0], last.span[1]))


def _named(
    name: Name, first: Token | Node, last: Token | Node, attributes: Attributes = None
) -> dict[str, Any]:
    """The fields that every named node has."""
    return {
        "name": name.name,
        "name_span": name.span,
        "attributes": attributes or (),
        "span": span_of(first, last),
    }


def _word(token: Token) -> tree.Word:
    return tree.Word(token.text.lower(), span=token.span)


def _text(token: Token) -> str:
    try:
        return unquote(token.text)
    except ValueError:
        hint = r"the escapes are JSON's, such as \" \n and \u00e9; a backslash is \\"
        raise ParseError(token.span, "this holds a bad escape", hint) from None


def _number(token: Token) -> Literal:
    number = parse_number(token.text)
    if math.isinf(number):
        raise ParseError(token.span, "this number is too large", "the limit is about 1.8e308")
    if len(token.text) > 15 and Decimal(token.text) != Decimal(repr(number)):
        return Literal(number, span=token.span, digits=token.text)
    return Literal(number, span=token.span)


def _negated(number: Any, span: Span) -> Literal:
    return Literal(-number.value, span=span, digits=number.digits)


def _temporal(word: str, text: object, span: Span) -> Literal:
    kind = word if word in TEMPORAL else "date"
    parse, form = TEMPORAL[kind]
    if kind != word or not isinstance(text, str):
        raise ParseError(span, f"this is not a {kind} literal", f"write {form}", "bad-date")
    if (value := parse(text)) is None:
        message = (
            f"there is no such {'day' if kind == 'date' else kind} as {visible(shorten(text))}"
        )
        raise ParseError(span, message, f"write {form}", "bad-date")
    return Literal(value, span=span, digits="" if kind == "date" else text)


def _plain(name: Name) -> str:
    if "." in name.name or not name.name:
        hint = "what follows a dot is a field of the item or parameter"
        raise ParseError(name.span, "this must be a name without a dot", hint, "bad-name")
    return name.name


def too_deep(span: Span) -> ParseError:
    message = f"this expression is nested deeper than the limit of {MAX_DEPTH}"
    return ParseError(span, message, "name a part of it with `let`", "too-deep")


def _listed(item: tree.Input, start: Token, end: Token) -> tree.Input:
    if _levels(item) >= MAX_LEVELS:
        message = f"these lists are nested deeper than the limit of {MAX_LEVELS}"
        raise ParseError(start.span, message, code="too-deep")
    return replace(item, depth=item.depth + 1, span=span_of(start, end))


def _levels(node: tree.Input) -> int:
    return node.depth + max(map(_levels, node.fields), default=0)


class AstBuilder:
    def start(self, *declarations: tree.Declaration | None) -> tree.File:
        return tree.File(tuple(filter(None, declarations)))

    def several(self, *items: Node) -> tuple[Node, ...]:
        return items

    def version(self, keyword: Token, number: Token) -> tree.Version:
        return tree.Version(int(float(number.text)), span=span_of(keyword, number))

    def inputs(self, keyword: Token, attributes: Attributes, *rest: Any) -> tree.Inputs:
        return tree.Inputs(rest[1:-1], attributes or (), span=span_of(keyword, rest[-1]))

    def input(self, name: Name, attributes: Attributes, kind: tree.Input) -> tree.Input:
        return replace(kind, **_named(name, name, kind, attributes))

    def input_type(self, kind: Token | tuple[Literal, ...]) -> tree.Input:
        """Like the next two, it returns an input that has no name yet."""
        if isinstance(kind, Token):
            return tree.Input("", _word(kind), span=kind.span)
        return tree.Input("", None, kind, span=span_of(kind[0], kind[-1]))

    def list_type(self, start: Token, item: tree.Input, end: Token) -> tree.Input:
        return _listed(item, start, end)

    def record_type(self, *parts: Any) -> tree.Input:
        return _listed(tree.Input("", None, fields=parts[2:-2]), parts[0], parts[-1])

    def let(
        self, keyword: Token, name: Name, attributes: Attributes, _: Token, expr: Expr
    ) -> tree.Let:
        return tree.Let(expr=expr, **_named(name, keyword, expr, attributes))

    def include(self, keyword: Token, path: Token) -> tree.Include:
        return tree.Include(_text(path), span=span_of(keyword, path))

    def function(self, keyword: Token, word: Token, *rest: Any) -> tree.Function:
        _, parameters, _, _, expr = rest
        for parameter in parameters:
            _plain(parameter)
        if word.text.lower() in TEMPORAL:
            message = f"a function cannot be named {word.text}, which starts a literal"
            raise ParseError(word.span, message, code="bad-name")
        common = _named(Name(word.text, span=word.span), keyword, expr)
        return tree.Function(parameters=parameters, expr=expr, **common)

    def formula(self, keyword: Token, name: Name, _: Token, expr: Expr) -> tree.Decision:
        return tree.formula(name.name, expr, name_span=name.span, span=span_of(keyword, expr))

    def decision(self, *parts: Any) -> tree.Decision:
        keyword, name, attributes, values, strategy, _, members, otherwise, end = parts
        return tree.Decision(
            by=_word(strategy),
            members=members,
            otherwise=otherwise,
            values=values or (),
            **_named(name, keyword, end, attributes),
        )

    def group(self, *parts: Any) -> tree.Group:
        keyword, name, attributes, strategy, _, members, otherwise, end = parts
        return tree.Group(
            by=_word(strategy),
            members=members,
            otherwise=otherwise,
            **_named(name, keyword, end, attributes),
        )

    def rule(self, *parts: Any) -> tree.Rule:
        keyword, name, attributes, _, condition, result, extras = parts
        return tree.Rule(
            name.name,
            result,
            condition=condition,
            extras=extras or (),
            attributes=attributes or (),
            name_span=name.span,
            span=span_of(keyword, extras[-1] if extras else result),
        )

    def otherwise(
        self, keyword: Token, attributes: Attributes, result: Expr, extras: Extras
    ) -> tree.Branch:
        name = Name("otherwise", span=keyword.span)
        common = _named(name, keyword, extras[-1] if extras else result, attributes)
        return tree.Branch(result=result, extras=extras or (), **common)

    def extra(self, name: Name, _: Token, expr: Expr) -> tree.Extra:
        return tree.Extra(expr=expr, **_named(name, name, expr))

    def attributes(self, *parts: Any) -> Attributes:
        return parts[1:-1]

    def attribute(self, name: Token, given: Literal | Name | None) -> tree.Attribute:
        value = given.value if isinstance(given, Literal) else given
        return tree.Attribute(name.text.lower(), value, span=span_of(name, given or name))

    def test(self, *parts: Any) -> tree.Test:
        keyword, title, _, givens, expectations, end = parts
        return tree.Test(_text(title), givens or (), expectations, span=span_of(keyword, end))

    def given(self, name: Name, _: Token, value: tree.Example) -> tree.Given:
        return tree.Given(value=value, **_named(name, name, value))

    def expectation(
        self, name: Name, _: Token, value: tree.Example, rule: Name | None
    ) -> tree.Expectation:
        return tree.Expectation(value=value, rule=rule, **_named(name, name, rule or value))

    def list_example(self, *parts: Any) -> tree.ListExample:
        return tree.ListExample(parts[1:-1], span=span_of(parts[0], parts[-1]))

    def record_example(self, *parts: Any) -> tree.RecordExample:
        return tree.RecordExample(parts[1:-1], span=span_of(parts[0], parts[-1]))

    def no_value(self, token: Token) -> Expr:
        return tree.Missing(span=token.span)

    def missing(self, token: Token) -> Literal:
        return Literal(None, span=token.span)

    def literal(self, first: Token | None, *rest: Token) -> Literal:
        token = first or rest[0]
        if token.kind == "NUMBER":
            return _number(token)
        if token.kind == "STRING":
            return Literal(_text(token), span=token.span)
        if token.kind == "MINUS":
            return _negated(_number(rest[0]), span_of(token, rest[0]))
        if token.kind == "NAME":
            return _temporal(token.text.lower(), _text(rest[1]), span_of(token, rest[-1]))
        return Literal(token.kind == "TRUE", span=token.span)

    input_literal = literal

    def name(self, token: Token) -> Name:
        return Name(token.text if token.kind == "NAME" else _text(token), span=token.span)

    def conditional(self, keyword: Token, *rest: Any) -> Expr:
        operands = tuple(part for part in rest if not isinstance(part, Token))
        levels = 1 + max(o.levels if isinstance(o, tree.Conditional) else 0 for o in operands)
        if levels > MAX_DEPTH:
            raise too_deep(keyword.span)
        return tree.Conditional(operands, levels=levels, span=span_of(keyword, operands[-1]))

    def comprehension(
        self, result: Expr, name: Name, source: Expr, _: Token | None, condition: Expr | None
    ) -> Expr:
        body = (result,) if condition is None else (result, condition)
        bound = tuple(tree.bind(part, {_plain(name): name.name}) for part in body)
        span = span_of(result, condition or source)
        return tree.Comprehension((source,), name.name, bound, variable_span=name.span, span=span)

    def brackets(self, start: Token, inner: Expr, end: Token) -> Expr:
        return replace(inner, span=span_of(start, end))

    def any_of(self, *operands: Expr) -> Expr:
        return tree.Or(operands, span=span_of(operands[0], operands[-1]))

    def all_of(self, *operands: Expr) -> Expr:
        return tree.And(operands, span=span_of(operands[0], operands[-1]))

    def negation_of(self, keyword: Token, operand: Expr) -> Expr:
        return tree.Not((operand,), span=span_of(keyword, operand))

    def compare(self, *parts: Any) -> Expr:
        span = span_of(parts[0], parts[-1])
        if len(parts) == 3:
            for side in parts[::2]:
                if type(side) is tree.Missing:
                    hint = "test for a missing value with `is missing` or `is not missing`"
                    raise ParseError(side.span, "a comparison with `missing` is never true", hint)
            return tree.Compare(parts[::2], _SINGLE[parts[1].text], span=span)
        operators = tuple(token.text for token in parts[1::2])
        if [operator[0] for operator in operators] not in (["<", "<"], [">", ">"]):
            hint = "a range runs one way, as in 18 <= age < 65; join other tests with `and`"
            raise ParseError(span, "these comparisons cannot be chained", hint)
        return tree.Compare(parts[::2], operators, span=span)

    def member(self, value: Expr, negated: Token | None, among: Expr) -> Expr:
        if isinstance(among, Literal) and among.parenthesized:
            among = tree.ListOf((replace(among, parenthesized=False),), span=among.span)
        return tree.In((value, among), negated is not None, span=span_of(value, among))

    def is_missing(self, value: Expr, negated: Token | None, end: Token) -> Expr:
        return tree.IsMissing((value,), negated is not None, span=span_of(value, end))

    def arithmetic(self, *parts: Any) -> Expr:
        operators = tuple(token.text for token in parts[1::2])
        return tree.Arithmetic(parts[::2], operators, span=span_of(parts[0], parts[-1]))

    def negate(self, minus: Token, operand: Expr) -> Expr:
        if isinstance(operand, Literal) and is_number(operand.value):
            return _negated(operand, span_of(minus, operand))
        return tree.Negate((operand,), span=span_of(minus, operand))

    def call(self, function: Token, *rest: Any) -> Expr:
        arguments, span = rest[1:-1], span_of(function, rest[-1])
        word, only = function.text.lower(), arguments[0] if len(arguments) == 1 else None
        text = only.value if isinstance(only, Literal) else None
        if word == "timestamp" or (word in TEMPORAL and isinstance(text, str)):
            return _temporal(word, text, span)
        return tree.Call(arguments, word if word in FUNCTIONS else function.text, span=span)

    def parentheses(self, *parts: Any) -> Expr:
        if len(parts) > 3:
            return self.list_of(*parts)
        inner: Expr = parts[1]
        return replace(inner, parenthesized=True, span=span_of(parts[0], parts[-1]))

    def list_of(self, *parts: Any) -> Expr:
        return tree.list_of(parts[1:-1], span_of(parts[0], parts[-1]))
