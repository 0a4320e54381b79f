"""Parses FEEL, the expression language of DMN, by recursive descent.

A name may hold spaces and signs, as `Pre-bureau risk` does, so the longest known name is taken.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from ruleforge.language.numbers import parse_finite
from ruleforge.language.spelling import shorten, spell_value

_TOKEN = re.compile(
    r"""\s+|//[^\n]*|/\*.*?(?:\*/|\Z)
    |("(?:[^"\\]|\\.)*+"?|`[^`]*`?|\.\.|\*\*|[<>!]=|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)
    (?:[eE][+-]?[0-9]+)?|(?:\w|[^\0-\x7f\s])+|.)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"[A-Za-z_]|[^\0-\x7f]")
# Such as curly quotes and ≤, which a word processor puts in.
_SIGN = re.compile("[\\x80-\\xb6\\u2010-\\u206f\\u2190-\\u2bff]")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|[\"'\\nrt])")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_KEYWORDS = {"and", "or", "in", "between", "instance", "then", "else", "return", "satisfies"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_MAX_DEPTH = 50


class Refusal(Exception):
    """What is wrong with an expression. Whoever knows its element adds the place."""


def unsupported(construct: str) -> Refusal:
    return Refusal(f"{construct} cannot be imported")


class Node(NamedTuple):
    kind: str
    # Whatever is not an expression: a name, a literal's value, operators or keys.
    value: Any = None
    parts: tuple["Node", ...] = ()

    def mentions(self, name: str) -> bool:
        return self[:2] == ("name", name) or any(part.mentions(name) for part in self.parts)


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token]


def comments_in(text: str) -> list[str]:
    found = (match[0] for match in _TOKEN.finditer(text) if match[0].startswith(("//", "/*")))
    return [comment.strip("/* \t\r\n") for comment in found]


class Names:
    """The known names, in a trie of their tokens."""

    def __init__(self, names: Iterable[str]) -> None:
        self._root: dict[str | None, Any] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        node = self._root
        for token in _tokens(name):
            node = node.setdefault(token, {})
        node[None] = name

    def longest(self, tokens: list[str], start: int) -> tuple[str, int]:
        """Return the longest name at `start` and where it ends. With none, it is empty."""
        node, found = self._root, ("", start)
        while (node := node.get(tokens[start], {})) and (start := start + 1):
            found = (node[None], start) if None in node else found
        return found


def parse_expression(text: str, names: Names) -> Node:
    parser = _Parser(text, names)
    return parser.ended(parser.expression())


def parse_tests(text: str, names: Names) -> Node | None:
    """Return the unary tests of a cell, or None if it takes any value."""
    parser = _Parser(text, names)
    if parser.tokens in ([""], ["-", ""]):
        return None
    if parser.tokens[:2] == ["not", "("]:
        with suppress(Refusal):  # It may also begin an expression, as in `not(a) and b`.
            parser.at = 2
            tests = Node("tests", None, parser.several(")"))
            return parser.ended(Node("none of", None, (tests,)))
        parser.at = parser.depth = 0
    return Node("tests", None, parser.several(""))


def _unescaped(text: str) -> str:
    def one(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if code[1:] else _CONTROLS.get(code, code)

    try:
        return _ESCAPE.sub(one, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise Refusal(f"{shorten(spell_value(text))} has an escape that is no character") from None


class _Parser:
    def __init__(self, text: str, names: Names) -> None:
        self.text, self.names = text, names
        self.tokens, self.at, self.depth = [*_tokens(text), ""], 0, 0

    @property
    def next(self) -> str:
        return self.tokens[self.at]

    def takes(self, *options: str) -> str:
        if (token := self.next) not in options:
            return ""
        self.at += 1
        return token

    def needs(self, *options: str) -> str:
        if not (token := self.takes(*options)):
            raise self.error()
        return token

    def error(self) -> Refusal:
        found = f"{shorten(spell_value(self.next))} is unexpected" if self.next else "it ends early"
        return Refusal(f"{shorten(spell_value(self.text.strip()))} is not FEEL: {found}")

    def ended(self, node: Node) -> Node:
        if self.next:
            raise self.error()
        return node

    def several(self, end: str) -> tuple[Node, ...]:
        parts = [self.expression()]
        while self.takes(","):
            parts.append(self.expression())
        if self.next != end:
            raise self.error()
        self.at += bool(end)
        return tuple(parts)

    def expression(self) -> Node:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise Refusal(f"an expression is nested more than {_MAX_DEPTH} deep")
        node = self.chain("or", ("or",), lambda: self.chain("and", ("and",), self.comparison))
        self.depth -= 1
        return node

    def chain(self, kind: str, operators: tuple[str, ...], operand: Callable[[], Node]) -> Node:
        parts, between = [operand()], []
        while operator := self.takes(*operators):
            between.append(operator)
            parts.append(operand())
        return Node(kind, tuple(between), tuple(parts)) if between else parts[0]

    def comparison(self) -> Node:
        node = self.sum()
        while operator := self.takes(*_COMPARISONS, "between", "in", "instance"):
            if operator == "instance":
                raise unsupported("`instance of`")
            other = self.sum()
            if operator == "between":
                self.needs("and")
                other = Node("range", ("<=", "<="), (other, self.sum()))
            node = Node("compare" if operator in _COMPARISONS else "in", operator, (node, other))
        return node

    def sum(self) -> Node:
        return self.chain("arithmetic", ("+", "-"), self.product)

    def product(self) -> Node:
        return self.chain(
            "arithmetic", ("*", "/"), lambda: self.chain("arithmetic", ("**",), self.signed)
        )

    def signed(self) -> Node:
        """In FEEL a sign binds tighter than a power, so `-2 ** 2` is 4."""
        if self.takes("-"):
            return Node("negate", None, (self.signed(),))
        node = self.primary()
        while True:
            if self.takes("."):
                node = Node("path", self.name(), (node,))
            elif self.takes("("):
                keys, parts = self.entries(")", self.has_key())
                node = Node("call", keys, (node, *parts))
            elif self.next == "[" and self.tokens[self.at + 1] not in ("", ",", ")", *_KEYWORDS):
                self.at += 1  # Any other `[` closes a range.
                node = Node("filter", None, (node, self.expression()))
                self.needs("]")
            else:
                return node

    def primary(self) -> Node:
        token, (known, _) = self.next, self.names.longest(self.tokens, self.at)
        if _WORD.match(token) and known not in ("", token):
            return Node("name", self.name())
        if self.takes(*_CONSTANTS):
            return Node("literal", _CONSTANTS[token])
        if (number := parse_finite(token)) is not None:
            self.at += 1
            return Node("literal", number)
        if token.startswith('"'):
            return Node("literal", self.string())
        if self.takes("@"):
            return Node("temporal", self.string())
        if self.takes("?"):
            return Node("name", "?")
        if self.takes(*_COMPARISONS):
            return Node("test", token, (self.sum(),))
        if self.takes("(", "[", "]"):
            return self.bracketed(token)
        if self.takes("{"):
            return Node("context", *self.entries("}", True))
        if self.takes("if"):
            return self.conditional()
        if not known and self.takes("for", "some", "every"):
            return self.loop(token)
        if not known and self.takes("function"):
            return self.function()
        return Node("name", self.name())

    def string(self) -> str:
        if not (match := _STRING.fullmatch(self.next)):
            raise self.error()
        self.at += 1
        return _unescaped(match[1])

    def name(self) -> str:
        start, token = self.at, self.next
        if len(token) > 2 and token[0] == token[-1] == "`":  # Camunda's quoting.
            self.at += 1
            return token[1:-1]
        known, end = self.names.longest(self.tokens, start)
        if not _WORD.match(token) or (_SIGN.search(token) and not known):
            raise self.error()
        self.at = max(end, start + 1)
        while (_WORD.match(self.next) or self.next.isdigit()) and self.next not in _KEYWORDS:
            self.at += 1
        return known if self.at == end else " ".join(self.tokens[start : self.at])

    def bracketed(self, opener: str) -> Node:
        if opener == "[" and self.takes("]"):
            return Node("list")
        parts = [self.expression()]
        if self.takes(".."):
            ends = (parts[0], self.expression())
            closed = (opener == "[", self.needs("]", ")", "[") == "]")
            return Node("range", tuple("<=" if end else "<" for end in closed), ends)
        if opener == "]":
            raise self.error()
        while self.takes(","):
            parts.append(self.expression())
        if self.needs("]" if opener == "[" else ")") == "]":
            return Node("list", None, tuple(parts))
        return Node("tests", None, tuple(parts)) if parts[1:] else parts[0]

    def has_key(self) -> bool:
        """Whether a named argument comes next."""
        at = self.at
        while _WORD.match(self.tokens[at]) or self.tokens[at].isdigit() or self.tokens[at] == "-":
            at += 1
        return self.tokens[at] == ":"

    def entries(self, end: str, keyed: bool) -> tuple[tuple[str, ...], tuple[Node, ...]]:
        keys: list[str] = []
        parts: list[Node] = []
        while not self.takes(end):
            if parts:
                self.needs(",")
            if keyed:
                keys.append(self.key())
                self.names.add(keys[-1])
                self.needs(":")
            parts.append(self.expression())
        return tuple(keys), tuple(parts)

    def key(self) -> str:
        key = self.string() if self.next.startswith('"') else self.name()
        while self.next in ("-", "/", "+", "*", "'", *_KEYWORDS):
            space = " " * (self.next in _KEYWORDS)
            key += space + self.needs(self.next) + space + self.name()
        return key

    def conditional(self) -> Node:
        parts = []
        while True:
            parts.append(self.expression())
            self.needs("then")
            parts.append(self.expression())
            self.needs("else")
            if not self.takes("if"):
                return Node("if", None, (*parts, self.expression()))

    def loop(self, kind: str) -> Node:
        variable = self.name()
        self.needs("in")
        source = self.expression()
        if self.next == "..":
            raise unsupported("a loop over a range of numbers")
        if self.takes(","):
            if kind == "for":
                raise unsupported("a `for` over several lists")
            return Node(kind, variable, (source, self.loop(kind)))
        self.needs("return" if kind == "for" else "satisfies")
        return Node(kind, variable, (source, self.expression()))

    def function(self) -> Node:
        self.needs("(")
        parameters: list[str] = []
        while not self.takes(")"):
            if parameters:
                self.needs(",")
            parameters.append(self.name())
            if self.takes(":"):
                self.name()
        if self.takes("external"):
            raise unsupported("an external function")
        return Node("function", tuple(parameters), (self.expression(),))
