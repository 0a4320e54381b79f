"""Builds the typed tree while Lark parses. Each method is named after a rule of the grammar."""

import math
import re
from dataclasses import replace
from datetime import date
from typing import Any, cast

from lark import Token, Transformer, v_args

from ruleforge.language import tree
from ruleforge.language.spelling import unquote
from ruleforge.language.tree import Expr, Literal, Name, Node, Span

Attributes = tuple[tree.Attribute, ...] | None
Extras = tuple[tree.Extra, ...] | None


class Slip(Exception):
    """Text that the grammar lets through but that has no meaning."""

    def __init__(self, span: Span, message: str, hint: str = "", code: str = "syntax") -> None:
        self.span, self.message, self.hint, self.code = span, message, hint, code


def span_of(first: Token | Node, last: Token | Node | None = None) -> Span:
    last = first if last is None else last
    start = first.start_pos if isinstance(first, Token) else first.span.start
    end = last.end_pos if isinstance(last, Token) else last.span.end
    return Span(cast(int, start), cast(int, end))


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
    return tree.Word(token.lower(), span=span_of(token))


def _text(token: Token) -> str:
    try:
        return unquote(token.value)
    except ValueError:
        hint = r"the escapes are JSON's, such as \" \n and \u00e9; a backslash is \\"
        raise Slip(span_of(token), "this holds a bad escape", hint) from None


def _number(token: Token) -> float:
    number = float(token)
    if math.isinf(number):
        raise Slip(span_of(token), "this number is too large", "the limit is about 1.8e308")
    return number


def _date(text: object, span: Span) -> Literal:
    hint = 'write a day of the calendar as date("YYYY-MM-DD")'
    if not (isinstance(text, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", text)):
        raise Slip(span, "this is not a date", hint, "bad-date")
    try:
        return Literal(date.fromisoformat(text), span=span)
    except ValueError:
        raise Slip(span, f"there is no such day as {text}", hint, "bad-date") from None


@v_args(inline=True)
class Lowering(Transformer[Token, Any]):
    def start(self, *declarations: tree.Declaration | None) -> tree.File:
        return tree.File(tuple(filter(None, declarations)))

    def several(self, *items: Node) -> tuple[Node, ...]:
        return items

    def version(self, keyword: Token, number: Token) -> tree.Version:
        return tree.Version(int(float(number)), span=span_of(keyword, number))

    def inputs(self, keyword: Token, *rest: Any) -> tree.Inputs:
        return tree.Inputs(rest[:-1], span=span_of(keyword, rest[-1]))

    def input(
        self, name: Name, attributes: Attributes, kind: Token | tuple[Literal, ...]
    ) -> tree.Input:
        if isinstance(kind, Token):
            return tree.Input(type=_word(kind), **_named(name, name, kind, attributes))
        return tree.Input(type=None, values=kind, **_named(name, name, kind[-1], attributes))

    def let(
        self, keyword: Token, name: Name, attributes: Attributes, _: Token, expr: Expr
    ) -> tree.Let:
        return tree.Let(expr=expr, **_named(name, keyword, expr, attributes))

    def decision(self, *parts: Any) -> tree.Decision:
        keyword, name, values, strategy, members, otherwise, end = parts
        return tree.Decision(
            strategy=_word(strategy),
            members=members,
            otherwise=otherwise,
            values=values or (),
            **_named(name, keyword, end),
        )

    def group(self, *parts: Any) -> tree.Group:
        keyword, name, attributes, strategy, members, otherwise, end = parts
        return tree.Group(
            strategy=_word(strategy),
            members=members,
            otherwise=otherwise,
            **_named(name, keyword, end, attributes),
        )

    def rule(self, *parts: Any) -> tree.Rule:
        keyword, name, attributes, condition, result, extras = parts
        common = _named(name, keyword, extras[-1] if extras else result, attributes)
        return tree.Rule(condition=condition, result=result, extras=extras or (), **common)

    def otherwise(
        self, keyword: Token, attributes: Attributes, result: Expr, extras: Extras
    ) -> tree.Branch:
        name = Name("otherwise", span=span_of(keyword))
        common = _named(name, keyword, extras[-1] if extras else result, attributes)
        return tree.Branch(result=result, extras=extras or (), **common)

    def extra(self, name: Name, _: Token, expr: Expr) -> tree.Extra:
        return tree.Extra(expr=expr, **_named(name, name, expr))

    def attributes(self, *parts: Any) -> Attributes:
        return parts[1:-1]

    def attribute(self, name: Token, number: Literal | None) -> tree.Attribute:
        value = cast(float, number.value) if number else None
        return tree.Attribute(name.lower(), value, span=span_of(name, number))

    def test(self, *parts: Any) -> tree.Test:
        keyword, title, givens, expectations, end = parts
        return tree.Test(_text(title), givens or (), expectations, span=span_of(keyword, end))

    def given(self, name: Name, _: Token, value: Literal) -> tree.Given:
        return tree.Given(value=value, **_named(name, name, value))

    def expectation(
        self, name: Name, _: Token, value: Literal | tree.ListOf, rule: Name | None
    ) -> tree.Expectation:
        return tree.Expectation(value=value, rule=rule, **_named(name, name, rule or value))

    def missing(self, token: Token) -> Literal:
        return Literal(None, span=span_of(token))

    def literal(self, *parts: Token | None) -> Literal:
        tokens = [token for token in parts if token is not None]
        span = span_of(tokens[0], tokens[-1])
        match tokens[0].type:
            case "NUMBER":
                return Literal(_number(tokens[0]), span=span)
            case "MINUS":
                return Literal(-_number(tokens[1]), span=span)
            case "STRING":
                return Literal(_text(tokens[0]), span=span)
            case "NAME":
                return _date(_text(tokens[2]) if tokens[0].lower() == "date" else None, span)
        return Literal(tokens[0].type == "TRUE", span=span)

    input_literal = literal

    def name(self, token: Token) -> Name:
        return Name(token.value if token.type == "NAME" else _text(token), span=span_of(token))

    def any_of(self, *operands: Expr) -> Expr:
        return tree.Or(operands, span=span_of(operands[0], operands[-1]))

    def all_of(self, *operands: Expr) -> Expr:
        return tree.And(operands, span=span_of(operands[0], operands[-1]))

    def negation_of(self, keyword: Token, operand: Expr) -> Expr:
        return tree.Not((operand,), span=span_of(keyword, operand))

    def compare(self, *parts: Any) -> Expr:
        operators = tuple("=" if token == "==" else token.value for token in parts[1::2])
        span = span_of(parts[0], parts[-1])
        directions = [operator[0] for operator in operators]
        if len(operators) > 1 and directions not in (["<", "<"], [">", ">"]):
            hint = "a range runs one way, as in 18 <= age < 65; join other tests with `and`"
            raise Slip(span, "these comparisons cannot be chained", hint)
        return tree.Compare(parts[::2], operators, span=span)

    def member(self, value: Expr, negated: Token | None, among: Expr) -> Expr:
        if isinstance(among, Literal) and among.parenthesized:
            among = tree.ListOf((replace(among, parenthesized=False),), span=among.span)
        return tree.Member((value, among), negated is not None, span=span_of(value, among))

    def is_missing(self, value: Expr, negated: Token | None, end: Token) -> Expr:
        return tree.IsMissing((value,), negated is not None, span=span_of(value, end))

    def arithmetic(self, *parts: Any) -> Expr:
        operators = tuple(token.value for token in parts[1::2])
        return tree.Arithmetic(parts[::2], operators, span=span_of(parts[0], parts[-1]))

    def negate(self, minus: Token, operand: Expr) -> Expr:
        if isinstance(operand, Literal) and isinstance(operand.value, float):
            return Literal(-operand.value, span=span_of(minus, operand))
        return tree.Negate((operand,), span=span_of(minus, operand))

    def call(self, function: Token, *rest: Any) -> Expr:
        arguments, span = rest[1:-1], span_of(function, rest[-1])
        if function.lower() != "date":
            return tree.Call(arguments, function.lower(), span=span)
        is_literal = len(arguments) == 1 and isinstance(arguments[0], Literal)
        return _date(arguments[0].value if is_literal else None, span)

    def parentheses(self, *parts: Any) -> Expr:
        if len(parts) > 3:
            return self.list_of(*parts)
        inner: Expr = parts[1]
        return replace(inner, parenthesized=True, span=span_of(parts[0], parts[-1]))

    def list_of(self, *parts: Any) -> Expr:
        return tree.ListOf(parts[1:-1], span=span_of(parts[0], parts[-1]))
