"""Writes expressions in FEEL.

There `=` is never null, so an equality needs a guard. Where it only matters whether a condition is
true, as in a cell or after `if`, a shorter one will do, or none.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple, assert_never

from ruleforge.errors import ExportError
from ruleforge.exporters.decision_table import Test
from ruleforge.exporters.registry import refusal
from ruleforge.language import tree
from ruleforge.language.builtins import OPPOSITES
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.times import iso_text
from ruleforge.language.tree import Expr
from ruleforge.language.types import ListType, Type, type_of

_IF, _OR, _AND, _TEST, _SUM, _PRODUCT, _POWER, _SIGN, _ATOM = range(9)
_RENAMED = {"ceil": "ceiling", "ln": "log", "mod": "modulo", "lower": "lower case"}
_RENAMED |= {"upper": "upper case", "starts_with": "starts with", "ends_with": "ends with"}
_RENAMED |= {n: n for n in ("abs", "floor", "exp", "sqrt", "min", "max", "any", "all", "contains")}
_RENAMED |= {"matches": "matches"}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_NEGATIVE = ("!=", "not in", "is not missing")
# A guard repeats its operand, which multiplies up where guards nest.
_MAX_LENGTH = 1_000_000


class Text(NamedTuple):
    text: str
    precedence: int = _ATOM

    def at(self, least: int) -> str:
        return f"({self.text})" if self.precedence < least else self.text


def spell(value: tree.Value) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, str):
        return '"' + "".join(_ESCAPES.get(letter) or _visible(letter) for letter in value) + '"'
    if isinstance(value, date | time):
        function = "date and time" if isinstance(value, datetime) else type_of(value)
        return f'{function}("{iso_text(value)}")'
    exact = int(value) if is_long(value) else repr(value + 0.0)
    return format(Decimal(exact), "f").removesuffix(".0")  # Before version 1.5 there is no `e`.


def _visible(letter: str) -> str:
    return letter if letter.isprintable() or letter > "\uffff" else f"\\u{ord(letter):04X}"


def fits_cell(_: Expr, tests: tuple[Test, ...]) -> bool:
    """A cell can be negated only as a whole."""
    return len(tests) == 1 or not any(test.operator in _NEGATIVE for test in tests)


def cell(tests: tuple[Test, ...]) -> str:
    """Return unary tests. Null would pass a negated one, so it is listed there."""
    texts = []
    for operator, literals in tests:
        values = [spell(literal.value) for literal in literals]
        if operator in _NEGATIVE:
            return f"not({', '.join([*values, 'null'])})"
        if operator in ("=", "in", "is missing"):
            texts += values or ["null"]
        else:
            is_range = len(values) == 2
            texts.append(
                "..".join(values).join(operator) if is_range else f"{operator} {values[0]}"
            )
    return ", ".join(texts) or "-"


def _joined(word: str, parts: Sequence[Text]) -> Text:
    precedence = _AND if word == "and" else _OR
    texts = dict.fromkeys(part.at(precedence) for part in parts)
    return parts[0] if len(texts) == 1 else Text(f" {word} ".join(texts), precedence)


def _call(function: str, *arguments: Text) -> Text:
    return Text(f"{function}({', '.join(argument.text for argument in arguments)})")


class Writer:
    """`paths` has the FEEL for each name and each field's path, and `variable` names an item."""

    def __init__(
        self, program: Program, paths: Mapping[str, str], variable: Callable[[str], str]
    ) -> None:
        self._program, self._paths, self._variable = program, paths, variable
        # By identity. The node is kept, so that no other gets its id.
        self._written: dict[int, tuple[Text, Expr]] = {}

    def _refusal(self, node: Expr, construct: str) -> ExportError:
        return refusal(self._program, node, "DMN", construct)

    def value(self, node: Expr) -> Text:
        if id(node) not in self._written:
            self._written[id(node)] = self._value(node), node
        if len((written := self._written[id(node)][0]).text) > _MAX_LENGTH:
            raise self._refusal(node, f"this in under {_MAX_LENGTH:,} characters")
        return written

    def _value(self, node: Expr) -> Text:
        match node:
            case tree.Literal():
                return Text(text := spell(node.value), _SIGN if text[0] == "-" else _ATOM)
            case tree.Missing():
                return Text("null")
            case tree.Name():
                return self._unmarked(node, node.name, self._paths[node.name])
            case tree.Variable():
                field = f".{self._paths[node.path]}" if node.member else ""
                return self._unmarked(node, node.path, self._variable(node.name) + field)
            case tree.ListOf() | tree.ListExpr():
                items = node.items if isinstance(node, tree.ListOf) else node.operands
                return Text(f"[{', '.join(self.value(item).text for item in items)}]")
            case tree.And() | tree.Or():
                return _joined(type(node).__name__.lower(), [*map(self.value, node.operands)])
            case tree.Not():
                return _call("not", self.value(node.operands[0]))
            case tree.IsMissing():
                return self._test(node.operands[0], "!=" if node.negated else "=", "null")
            case tree.Compare() | tree.In():
                return self._comparison(node)
            case tree.Negate():
                return Text(f"-{self.value(node.operands[0]).at(_ATOM)}", _SIGN)
            case tree.Arithmetic():
                return self._arithmetic(node)
            case tree.Call():
                return self._function(node)
            case tree.Conditional():
                pairs = zip(node.operands[::2], node.operands[1::2], strict=False)
                cases = [(self.holds(test), self.value(result)) for test, result in pairs]
                return _choice(cases, self.value(node.operands[-1]))
            case tree.Comprehension():
                return self._loop(node)
            case tree.Expansion():
                return self.value(node.operands[0])
            case _:
                assert_never(node)

    def _unmarked(self, node: Expr, name: str, text: str) -> Text:
        """Return the value of an input or a field, with null for its missing marks."""
        if not (marks := self._program.missing_marks.get(name)):
            return Text(text)
        kind = self._program.types[name]
        own = [mark for mark in marks if type_of(mark) is self._program.scalar_types.get(name)]
        if not own:
            return Text(text)
        if isinstance(kind, ListType):
            raise self._refusal(node, "a missing mark on the items of a list")
        test = Text(f"{text} in ({', '.join(map(spell, own))})", _TEST)
        return _choice([(test, Text("null"))], Text(text))

    def _test(self, left: Expr, operator: str, right: str) -> Text:
        return Text(f"{self.value(left).at(_SUM)} {operator} {right}", _TEST)

    def _may_be_null(self, node: Expr) -> bool:
        if isinstance(node, tree.Name) and (found := self._program.definitions.get(node.name)):
            return not found.has("required")
        return not isinstance(node, tree.Literal | tree.ListOf | tree.IsMissing)

    def _comparison(self, node: tree.Compare | tree.In, only_true: bool = False) -> Text:
        subject, other, *_ = node.operands
        nullable = [operand for operand in node.operands if self._may_be_null(operand)]
        if isinstance(node, tree.Compare):
            pairs = zip(node.operands, node.operators, node.operands[1:], strict=False)
            test = _joined("and", [self._test(a, op, self.value(b).at(_SUM)) for a, op, b in pairs])
            if node.operators[0] not in ("=", "!="):
                return test
            is_negative = node.operators == ("!=",)
        elif isinstance(other, tree.ListOf):
            test = self._test(subject, "in", f"({', '.join(map(spell, other.values))})")
            test, is_negative = _call("not", test) if node.negated else test, node.negated
        else:
            return self._membership(node, only_true)
        if not only_true:
            absent = [self._test(operand, "=", "null") for operand in nullable]
            return _choice([(_joined("or", absent), Text("null"))], test) if absent else test
        guarded = nullable if is_negative else nullable[1:]
        return _joined("and", [*(self._test(operand, "!=", "null") for operand in guarded), test])

    def _membership(self, node: tree.In, only_true: bool) -> Text:
        subject, items = node.operands
        if only_true and not node.negated:
            guards = [self._test(subject, "!=", "null")] * self._may_be_null(subject)
            found = _call("list contains", self.value(items), self.value(subject))
            return _joined("and", [*guards, found])
        each = self._comparison(tree.Compare((subject, tree.Variable("\0listed")), ("=",)))
        loop = f"for {self._variable(chr(0) + 'listed')} in {self.value(items).at(_SUM)}"
        found = Text(f"any({loop} return {each.text})")
        return _call("not", found) if node.negated else found

    def holds(self, node: Expr, wanted: bool = True) -> Text:
        """Return FEEL that is true just where the condition is `wanted`."""
        match node:
            case tree.And() | tree.Or() if node.operands:
                word = "and" if isinstance(node, tree.And) == wanted else "or"
                return _joined(word, [self.holds(part, wanted) for part in node.operands])
            case tree.Not() | tree.Expansion():
                return self.holds(node.operands[0], wanted == isinstance(node, tree.Expansion))
            case tree.Compare(operands, (operator,)):
                operator = operator if wanted else OPPOSITES[operator]
                return self._comparison(tree.Compare(operands, (operator,)), only_true=True)
            case tree.In(operands, negated):
                return self._comparison(tree.In(operands, negated == wanted), only_true=True)
            case tree.IsMissing(operands, negated):
                return self.value(tree.IsMissing(operands, negated == wanted))
        return self.value(node) if wanted else _call("not", self.value(node))

    def _arithmetic(self, node: tree.Arithmetic) -> Text:
        precedence = _SUM if node.operators[0] in "+-" else _PRODUCT
        first, *rest = (self.value(operand).at(precedence + 1) for operand in node.operands)
        steps = [f" {op} {operand}" for op, operand in zip(node.operators, rest, strict=True)]
        if node.operators[0] == "-" and self._program.type_of(node.operands[0]) is Type.DATE:
            first = f"({first}{steps.pop(0)}).days"
        return Text(first + "".join(steps), precedence if steps else _ATOM)

    def _loop(self, node: tree.Comprehension) -> Text:
        head = f"for {self._variable(node.variable)} in {self.value(node.operands[0]).at(_SUM)}"
        result = self.value(node.result).text
        if node.condition is None:
            return Text(f"{head} return {result}", _IF)
        if isinstance(self._program.type_of(node.result), ListType):
            raise self._refusal(node, "a loop that has an `if` and gives lists")
        # In a filter, the fields of the items would hide the model's own names.
        kept = _choice([(self.holds(node.condition), Text(f"[{result}]"))], Text("[]"))
        return Text(f"flatten({head} return {kept.text})")

    def _function(self, node: tree.Call) -> Text:
        name, given = node.function, [self.value(operand) for operand in node.operands]
        if name in _RENAMED:
            return _call(_RENAMED[name], *given)
        first, last = given[0], node.operands[-1]
        kind = self._program.type_of(node.operands[0])
        amount = last.value if isinstance(last, tree.Literal) else None
        match name:
            case "round":
                return _call("round half up", *[*given, Text("0")][:2])
            case "power":
                return Text(f"{first.at(_ATOM)} ** {given[1].at(_ATOM)}", _POWER)
            case "coalesce":
                tests = (self._test(operand, "!=", "null") for operand in node.operands[:-1])
                return _choice([*zip(tests, given, strict=False)], given[-1])
            case "count":
                return Text(f"count({first.at(_ATOM)}[item = true])")
            case "sum":  # In FEEL the sum of nothing is null.
                is_empty = Text(f"count({first.text}) = 0", _TEST)
                return _choice([(is_empty, Text("0"))], _call("sum", first))
            case "length":
                return _call("count" if isinstance(kind, ListType) else "string length", first)
            case "concat":
                return Text(" + ".join(part.at(_PRODUCT) for part in given), _SUM)
            case "split" if isinstance(amount, str) and amount:
                pattern = re.sub(r"[][\\.|?*+(){}^$]", r"\\\g<0>", amount)
                return _call("split", first, Text(spell(pattern)))
            case "text" if kind in (Type.TEXT, Type.BOOL, Type.DATE):
                return first if kind is Type.TEXT else _call("string", first)
            case "year" | "month" | "day" | "weekday" | "hour" | "minute" | "date":
                if kind is Type.TIMESTAMP:
                    first = _in_zone(first, str(amount) if given[1:] else "UTC")
                return _call(name, first) if name == "date" else Text(f"{first.at(_ATOM)}.{name}")
            case "years_between" if kind is Type.DATE:
                return Text(f"{_call('years and months duration', *given).text}.years")
            case "seconds_between":
                span = f"({given[1].at(_PRODUCT)} - {first.at(_PRODUCT)})"
                return Text(f'{span} / duration("PT1S")', _PRODUCT)
            case "add_days" | "add_months" if name == "add_days" or kind is Type.DATE:
                return _shifted(first, name[4].upper(), given[1], amount)
        of = f" of {kind.noun}" if name not in ("split", "trim", "number") else ""
        raise self._refusal(node, name + (" at a computed separator" if name == "split" else of))


def _in_zone(instant: Text, zone: str) -> Text:
    """A sum keeps the time zone of its first term."""
    start = f'date and time("2000-01-01T00:00:00@{zone}")'
    return Text(f"{start} + ({instant.at(_PRODUCT)} - {start})", _SUM)


def _shifted(day: Text, unit: str, count: Text, literal: tree.Value) -> Text:
    if isinstance(literal, float) and literal % 1 == 0 and abs(literal) < 1e9:
        step = f'duration("P{abs(int(literal))}{unit}")'
        return Text(f"{day.at(_SUM)} {'-' if literal < 0 else '+'} {step}", _SUM)
    whole = _call("floor", count).text
    moved = Text(f'{day.at(_SUM)} + duration("P1{unit}") * {whole}', _SUM)
    return _choice([(Text(f"{count.at(_SUM)} > {whole}", _TEST), Text("null"))], moved)


def _choice(cases: Sequence[tuple[Text, Text]], default: Text) -> Text:
    parts = [f"if {test.at(_OR)} then {result.at(_OR)} else " for test, result in cases]
    return Text("".join(parts) + default.text, _IF) if cases else default
