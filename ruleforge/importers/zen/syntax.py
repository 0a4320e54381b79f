"""Parses ZEN's expressions and unary tests, by precedence climbing."""

import re
from typing import NamedTuple

from ruleforge.importers.zen.refusal import Failure, Refusal, inexpressible, quoted


class Syntax(NamedTuple):
    # number, text, name, template, array, object, interval, member, unary, binary, if, call,
    # method, alias, assignment or sequence.
    kind: str
    text: str = ""
    parts: tuple["Syntax", ...] = ()


SUBJECT = Syntax("name", "$")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
_PRECEDENCE = {"or": 10, "and": 15, "+": 30, "-": 30, "*": 60, "/": 60, "%": 60, "^": 70, "??": 80}
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 20)
_TIGHTER_THAN_AND = _PRECEDENCE["and"] + 1
_PREFIXES = {"not": 50, "!": 50, "-": 200, "+": 200}
_CLOSURES = {"all", "some", "none", "one", "count", "filter", "map", "flatMap"}
_PREDICATES = {"contains", "startsWith", "endsWith", "matches", "isNumeric"}
_PREDICATES |= {"all", "some", "none", "one"}
# Text has no escapes.
_TOKEN = re.compile(
    r"""\s*(\d[\d_]*(?:\.(?!\.)[\d_]*)?(?:[eE][+-]?\d+)?|"[^"]*"|'[^']*'|not\s+in\b|\#"""
    r"|[A-Za-z_$][\w$]*|[=!<>]=|\?\?|\.\.|\S|$)",
    re.ASCII,
)
_NAME = re.compile(r"[A-Za-z_$#]")
_TEMPLATE_TEXT = re.compile(r"(.*?)(`|\$\{)", re.DOTALL)


def parse_expression(text: str) -> Syntax:
    parser = _Parser(text)
    found = parser.sequence()
    parser.expect("")
    return found


def parse_test(text: str) -> Syntax:
    """Return a unary test as an expression of `$`. Its commas, `or` and `and` bind alike."""
    parser = _Parser(text)
    parser.joins = False
    found = parser.test()
    while joint := parser.take(",", "or", "and"):
        found = Syntax("binary", joint.replace(",", "or"), (found, parser.test()))
    parser.expect("")
    return found


def _is_condition(node: Syntax) -> bool:
    """Whether a cell that holds this is a test in itself, and not a value to compare with."""
    match node.kind:
        case "binary":
            return node.text in (*COMPARISONS, "and", "or")
        case "unary":
            return node.text == "not" and (
                _is_condition(node.parts[0]) or node.parts[0][:2] == ("binary", "??")
            )
        case "method":
            return node.text.startswith("is")
    return node.kind == "call" and node.text in _PREDICATES


def _target(node: Syntax) -> str:
    """Return the dotted name that an assignment sets."""
    match node:
        case Syntax("name", name) if name[0] not in "$#" and name not in ("true", "false", "null"):
            return name
        case Syntax("member", _, (holder, Syntax("text", name))) if name.isidentifier():
            return f"{_target(holder)}.{name}"
    raise inexpressible("this use of =")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.end, self.token = text, 0, ""
        # Within the end of an interval, a `[` closes it.
        self.in_interval = self.in_template = False
        # In a unary test, `and` and `or` join only whole tests, or the parts of a closure.
        self.joins = True
        self.advance()

    def advance(self) -> str:
        taken, match = self.token, _TOKEN.match(self.text, self.end)
        assert match
        self.end, self.token = match.end(), re.sub(r"^not\s+", "not ", match[1])
        return taken

    def take(self, *tokens: str) -> str:
        return self.advance() if self.token in tokens else ""

    def expect(self, *tokens: str) -> str:
        if self.token not in tokens:
            raise self.unexpected()
        return self.advance()

    def unexpected(self) -> Refusal:
        if self.token in ("=", ";"):
            return inexpressible(f"this use of {self.token}")
        found = quoted(self.token) if self.token else "end"
        # Other versions of ZEN may have syntax that is unknown here.
        is_wrong = self.token in ("", "&", "|", ",", "..", *COMPARISONS) or self.token[0].isalnum()
        return (Failure if is_wrong else Refusal)(f"unexpected {found}")

    def test(self) -> Syntax:
        operator = self.take(*COMPARISONS)
        node = self.expression()
        if not operator and _is_condition(node):
            return node
        if not operator and node[:2] == ("binary", "??"):
            return Syntax("call", "bool", (node,))
        if not operator and node == SUBJECT:
            return Syntax("name", "true")
        implied = "in" if node.kind in ("array", "interval") else "=="
        return Syntax("binary", operator or implied, (SUBJECT, node))

    def sequence(self) -> Syntax:
        """Return an expression, which assignments may precede or stand in for."""
        parts = []
        while (node := self.expression()) and self.take("="):
            parts.append(Syntax("assignment", _target(node), (self.expression(),)))
            if not (self.take(";") and self.token):
                return Syntax("sequence", "", tuple(parts))
        return Syntax("sequence", "", (*parts, node)) if parts else node

    def expression(self, is_closure: bool = False) -> Syntax:
        outer, self.in_interval = self.in_interval, False
        node = self.conditional(self.binary(0 if self.joins or is_closure else _TIGHTER_THAN_AND))
        self.in_interval = outer
        return node

    def conditional(self, condition: Syntax) -> Syntax:
        if not self.take("?"):
            return condition
        then = self.expression()
        self.expect(":")
        return Syntax("if", "", (condition, then, self.expression()))

    def binary(self, least: int) -> Syntax:
        if prefix := self.take(*_PREFIXES):
            node = Syntax("unary", prefix.replace("!", "not"), (self.binary(_PREFIXES[prefix]),))
        else:
            node = self.object() if self.take("{") else self.postfix(self.atom())
        while _PRECEDENCE.get(self.token, -1) >= least:
            operator = self.advance()
            right = self.binary(_PRECEDENCE[operator] + (operator != "^"))
            node = Syntax("binary", operator, (node, right))
        return node

    def postfix(self, node: Syntax) -> Syntax:
        while True:
            if self.take("."):
                name = self.name()
                if self.take("("):
                    node = Syntax("method", name, (node, *self.items(")")))
                else:
                    node = Syntax("member", "", (node, Syntax("text", name)))
            elif not self.in_interval and self.take("["):
                key = Syntax("number", "0") if self.token == ":" else self.expression()
                if self.take(":"):
                    end = [] if self.token == "]" else [self.expression()]
                    node = Syntax("slice", "", (node, key, *end))
                else:
                    node = Syntax("member", "", (node, key))
                self.expect("]")
            else:
                return node

    def name(self) -> str:
        if not _NAME.match(self.token):
            raise self.unexpected()
        return self.advance()

    def atom(self) -> Syntax:
        token = self.token
        if token == "`":
            return self.template()
        if token[:1].isascii() and token[:1].isdigit():
            return Syntax("number", self.advance().replace("_", ""))
        if len(token) > 1 and token[0] in "'\"":
            return Syntax("text", self.advance()[1:-1])
        if opening := self.take("(", "[", "]"):
            return self.bracketed(opening)
        name = self.name()
        if self.take("("):
            return Syntax("call", name, self.items(")", name in _CLOSURES))
        return Syntax("name", name)

    def bracketed(self, opening: str) -> Syntax:
        if opening == "[" and self.take("]"):
            return Syntax("array")
        first = self.expression()
        if self.take(".."):
            outer, self.in_interval = self.in_interval, True
            last = self.binary(0)
            self.in_interval = outer
            return Syntax("interval", opening + self.expect(")", "]", "["), (first, last))
        if opening == "(":
            self.expect(")")
            return first
        if opening == "]":
            raise self.unexpected()
        if self.token != "]":
            self.expect(",")
        return Syntax("array", "", (first, *self.items("]")))

    def items(self, closing: str, has_closure: bool = False) -> tuple[Syntax, ...]:
        found: list[Syntax] = []
        while not self.take(closing):
            node = self.expression(has_closure and len(found) == 1)
            found.append(Syntax("alias", self.name(), (node,)) if self.take("as") else node)
            if self.token != closing:
                self.expect(",")
        return tuple(found)

    def object(self) -> Syntax:
        parts = []
        while not self.take("}"):
            if self.take("["):
                key = self.expression()
                self.expect("]")
            else:
                key = self.atom()
                key = Syntax("text", key.text) if key.kind in ("name", "number") else key
            self.expect(":")
            parts += [key, self.expression()]
            if self.token != "}":
                self.expect(",")
        return Syntax("object", "", tuple(parts))

    def template(self) -> Syntax:
        if self.in_template:
            raise Refusal("ZEN allows no template within another")
        parts = []
        while match := _TEMPLATE_TEXT.match(self.text, self.end):
            parts += [Syntax("text", match[1])] if match[1] else []
            self.end = match.end()
            self.advance()
            if match[2] == "`":
                return Syntax("template", "", tuple(parts))
            self.in_template = True
            parts.append(self.expression())
            self.in_template = False
            if self.token != "}":
                raise self.unexpected()
        raise Refusal("a template has no closing backtick")
