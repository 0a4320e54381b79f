"""The language's expressions in SQL, whose logic of missing values is the language's own."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import cache, cached_property
from typing import assert_never

from ruleforge.errors import ExportError
from ruleforge.exporters.registry import refusal
from ruleforge.exporters.sql import arrays, lists, numbers, texts, times
from ruleforge.exporters.sql.arithmetic import calculate
from ruleforge.exporters.sql.builder import NULL, Binding, Items, Term
from ruleforge.exporters.sql.dialects import Dialect
from ruleforge.exporters.sql.long_numbers import ExactBuilder
from ruleforge.frames.output_types import TOO_LONG
from ruleforge.language import builtins, tree
from ruleforge.language.compared_texts import compared_texts
from ruleforge.language.number_flow import rounded_literals
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, Type

# Line ends get changed on the way to a database, and Spark substitutes ${name} even within quotes.
_UNSAFE = re.compile(r"([\x00-\x1f]|(?<=\$)\{)")
_RESULTS = {"+": "sum", "-": "difference", "*": "product", "/": "quotient"}
# The functions that take several lines, each with the label of its column.
_LONG_CALLS = {"round": "rounded", "sqrt": "root", "seconds_between": "seconds"}
_LONG_CALLS |= {name: name for name in ("sum", "power", "mod")}


class Translator:
    """With `compact`, a calculation stays where it is used, which saves steps and columns."""

    def __init__(self, program: Program, dialect: Dialect, compact: bool) -> None:
        self.program, self.dialect, self.compact = program, dialect, compact
        self.sql: ExactBuilder = ExactBuilder(dialect)
        self.words, self.rounded = compared_texts(program), rounded_literals(program)
        # By the name of an input, let, decision or projection.
        self.values: dict[str, Term] = {}
        # By the name of a loop's variable.
        self._items: dict[str, Term] = {}
        # How many bodies of loops have been written out.
        self.unrolled = 0
        self._number = cache(dialect.number)
        self._quoted = cache(dialect.text)

    @cached_property
    def alphabets(self) -> dict[int, set[str]]:
        return texts.alphabets(self.program)

    def refuse(self, node: tree.Node, construct: str, hint: str = "") -> ExportError:
        return refusal(self.program, node, self.dialect.title, construct, hint)

    def require(self, template: str, node: tree.Node, construct: str = "") -> None:
        """Refuse a function for which the dialect has no template."""
        if not self.dialect.has(template):
            raise self.refuse(node, construct or f"the function `{template}`")

    def fail(self, message: str, number: Term, node: tree.Node) -> Term:
        """Return a term that fails the query, with the message and then the number."""
        return self.sql.fill("fail", self.text(message, node), number)

    def as_item(self, value: Term, node: tree.Node) -> Term:
        """An array holds doubles, so a long whole number that one would round is an error."""
        sql = self.sql
        if not value.exact:
            return value
        if not self.dialect.has_arrays:
            return sql.call("COALESCE", [value.exact, value])
        value = sql.shared(value)
        error = self.fail(f"an item of a list {TOO_LONG}: ", value.exact or NULL, node)
        return sql.case([(sql.is_rounded(value), error)], value.double)

    def number(self, number: float) -> Term:
        text = self._number(abs(number))
        return Term(f"-{text}", Binding.SIGN) if number < 0 else Term(text)

    def text(self, text: str, node: tree.Node) -> Term:
        if "\0" in text and not self.dialect.holds_nul:
            raise self.refuse(node, "text with the character U+0000")
        pieces = [
            self.sql.fill("character", Term(str(ord(piece)))).text
            if odd % 2
            else self._quoted(piece)
            for odd, piece in enumerate(_UNSAFE.split(text))
            if piece or not text
        ]
        joined = self.sql.join("||", [*map(Term, pieces)], Binding.SUM)
        return joined if joined.reads else Term(joined.text, joined.binding)

    def literal(self, node: tree.Expr) -> Term:
        assert isinstance(node, tree.Literal)
        return self.constant(node.value, node)

    def constant(self, value: tree.Value, node: tree.Node) -> Term:
        match value:
            case bool():
                return self.sql.true if value else self.sql.false
            case float() | int():
                term = self.number(float(value))
                return replace(term, exact=self._digits(value, node)) if is_long(value) else term
            case datetime():
                text = f"{value.date()} {_clock(value.time())}{'Z' * self.dialect.has_arrays}"
                return Term(self.sql.fill("timestamp", self.text(text, node)).text)
            case time():
                return Term(self.sql.fill("time", self.text(_clock(value), node)).text)
            case date():
                return Term(self.sql.fill("date", self.text(value.isoformat(), node)).text)
            case str():
                return self.text(value, node)
            case None:
                return NULL
            case _:
                assert_never(value)

    def _digits(self, number: float, node: tree.Node) -> Term:
        if self.dialect.name != "sqlite" or -(2**63) <= number < 2**63:
            return Term(str(int(number)), Binding.SIGN if number < 0 else Binding.ATOM)
        if float(number) != number:
            hint = f"write {float(number)} if the last digits do not matter"
            raise self.refuse(node, f"{number}, a whole number of more than 64 bits", hint)
        return self.number(float(number))

    def expression(self, expr: tree.Expr) -> Term:
        return tree.fold(tree.rewrite(expr, self._counted), self._node)

    def _counted(self, node: tree.Expr) -> tree.Expr:
        """The length of a list of literals needs none of them, so none can be refused."""
        if not (isinstance(node, tree.Call) and node.function == "length"):
            return node
        listed = self.program.resolve(node.operands[0])
        return tree.Literal(float(len(listed.items))) if isinstance(listed, tree.ListOf) else node

    def body(self, loop: tree.Comprehension, item: Term) -> tuple[Term, Term | None]:
        """Return a loop's result and its condition, for that item."""
        outer, compact = self._items, self.compact
        # Each part that a lambda names makes it deeper, so calculations stay in place there.
        self._items = outer | {loop.variable: self.sql.shared(item, "item")}
        self.compact = compact or self.dialect.has_arrays
        result = self.expression(loop.result)
        test = self.expression(loop.condition) if loop.condition else None
        self._items, self.compact = outer, compact
        return result, test

    def _node(self, node: tree.Expr, operands: list[Term]) -> Term:
        sql = self.sql
        if isinstance(node, tree.Operation) and not self.compact:
            operands = [*map(self._as_column, node.operands, operands)]
        match node:
            case tree.Literal():
                return self.literal(node)
            case tree.Name() if node.name not in self.values:  # A let of a list of literals.
                self.values[node.name] = sql.shared(
                    self.expression(self.program.resolve(node)), node.name
                )
                return self.values[node.name]
            case tree.Name():
                return self.values[node.name]
            case tree.Missing():
                return replace(
                    arrays.null(sql, self.program.type_of(node)), items=Items((), sql.false)
                )
            case tree.Variable():
                item, kind = self._items[node.name], self.program.type_of(node)
                return arrays.field(sql, item, node.member, kind) if node.member else item
            case tree.ListOf():
                return self._list(node, [*map(self.literal, node.items)])
            case tree.ListExpr():
                return self._list(node, [*map(sql.shared, operands)])
            case tree.Comprehension():
                return lists.comprehension(self, node, *operands)
            case tree.Conditional():
                branches = list(zip(operands[::2], operands[1::2], strict=False))
                return lists.choice(self, branches, operands[-1])
            case tree.Expansion():
                return operands[0]
            case tree.And():
                return sql.all(*operands)
            case tree.Or():
                return sql.any(*operands)
            case tree.Not():
                return sql.negation(*operands)
            case tree.Negate():
                return sql.negative(*operands)
            case tree.IsMissing():
                if spelt := operands[0].items:
                    return spelt.known if node.negated else sql.negation(spelt.known)
                return sql.is_null(operands[0], node.negated)
            case tree.Compare():
                return self._compare(node, operands)
            case tree.In():
                found = lists.member(self, node, *operands)
                return sql.negation(found) if node.negated else found
            case tree.Arithmetic():
                return self._arithmetic(node, operands)
            case tree.Call():
                return self._call(node, operands)
            case _:
                assert_never(node)

    def _list(self, node: tree.Expr, items: Sequence[Term]) -> Term:
        entries, kind = [(self.sql.true, item) for item in items], lists.item_type(self, node)
        return lists.of(self, entries, kind, self.sql.true, node)

    def _call(self, node: tree.Call, operands: list[Term]) -> Term:
        may_take_list = builtins.FUNCTIONS[node.function].on_lists and len(operands) == 1
        if may_take_list and isinstance(self.program.type_of(node.operands[0]), ListType):
            return lists.call(self, node, *operands)
        if node.function in FUNCTIONS:
            return FUNCTIONS[node.function](self, node, operands)
        self.require(node.function, node)
        return self.sql.fill(node.function, *operands)

    def _as_column(self, node: tree.Expr, term: Term) -> Term:
        """A calculation takes several lines, so it reads best as a column of its own."""
        if isinstance(node, tree.Arithmetic):
            return self.sql.column(term, _RESULTS[node.operators[-1]])
        if isinstance(node, tree.Expansion):
            return self.sql.shared(term, node.written.function)
        if isinstance(node, tree.Call) and node.function in _LONG_CALLS:
            return self.sql.column(term, _LONG_CALLS[node.function])
        return term

    def _compare(self, node: tree.Compare, operands: list[Term]) -> Term:
        sides = [*map(_compared, node.operands, operands)]
        sides[1:-1] = map(self.sql.shared, sides[1:-1])
        operators = ("<>" if operator == "!=" else operator for operator in node.operators)
        return self.sql.all(*map(self.sql.compare, sides, operators, sides[1:]))

    def among(self, value: Term, items: Sequence[Term]) -> Term:
        zero = self.number(0.0)
        if self.dialect.name == "spark" and zero in items:  # Its sets tell -0.0 from 0.0.
            value = replace(self.sql.add([value, zero]), exact=value.exact)
        return self.sql.among(value, items)

    def _arithmetic(self, node: tree.Arithmetic, operands: list[Term]) -> Term:
        sql, (result, *terms) = self.sql, operands
        rest = list(zip(node.operators, terms, strict=True))
        if node.operators[0] == "-" and self.program.type_of(node.operands[0]) is Type.DATE:
            result = sql.fill("days", result, rest.pop(0)[1])
        return calculate(sql, result, rest, self.compact)

    def extreme(self, function: str, operands: Sequence[Term]) -> Term:
        """Return the `min` or `max`, which is NULL if an operand is."""
        sql, values = self.sql, [self.sql.shared(operand) for operand in operands]
        present = [sql.is_null(value, negated=True) for value in values if value.reads]
        return sql.only_if(sql.all(*present), sql.extreme(function, values))

    def _coalesce(self, _: tree.Call, operands: list[Term]) -> Term:
        spelt = [(operand.items.known, operand) for operand in operands if operand.items]
        if self.dialect.has_arrays or len(spelt) < len(operands):
            return self.sql.coalesce(operands)
        return lists.choice(self, spelt[:-1], operands[-1])


Function = Callable[[Translator, tree.Call, list[Term]], Term]
# Every other function of scalars is one of the dialect's templates.
FUNCTIONS: dict[str, Function] = {
    "min": lambda translator, _, operands: translator.extreme("min", operands),
    "max": lambda translator, _, operands: translator.extreme("max", operands),
    "coalesce": Translator._coalesce,
    **numbers.FUNCTIONS,
    **texts.FUNCTIONS,
    **times.FUNCTIONS,
}


def _clock(value: time) -> str:
    return value.isoformat("microseconds").rstrip("0").removesuffix(".")


def _compared(node: tree.Expr, term: Term) -> Term:
    """Beside a double, a small whole number needs no type."""
    value = node.value if isinstance(node, tree.Literal) else None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**31:
        return Term(str(int(value)), term.binding)
    return term
