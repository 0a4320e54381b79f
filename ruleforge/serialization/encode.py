"""Encodes the syntax tree as the plain data that ruleset.schema.json describes."""

from collections.abc import Iterator
from datetime import date, time
from typing import Any, NamedTuple, assert_never

from ruleforge.engine.outcome import plain
from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.missing_marks import written_marks
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program
from ruleforge.language.times import iso_text
from ruleforge.language.types import type_of
from ruleforge.language.vocabulary import VERSION
from ruleforge.serialization.comments import attach

_WIDTH = 100
_LEAST_ROOM = 50


class Step(NamedTuple):
    """An event for a writer. A container comes before its members, and again as `ending`."""

    key: str | None
    value: Any
    depth: int
    # Whether an object or a list goes on one line.
    flat: bool
    ending: bool = False


def steps(data: Any) -> Iterator[Step]:
    """Yield the events for `data`. Iterative, as deep expressions overflow the usual `dump`s."""
    stack = [Step(None, data, 0, False)]
    while stack:
        yield (step := stack.pop())
        if step.ending or not isinstance(step.value, dict | list):
            continue
        stack.append(step._replace(ending=True))
        depth = step.depth + 1
        for key, value in reversed(_members(step.value)):
            room = max(_LEAST_ROOM, _WIDTH - 2 * depth - len(key or "") - 5)
            stack.append(Step(key, value, depth, step.flat or _fits(value, room)))


def _members(value: dict[str, Any] | list[Any]) -> list[tuple[str | None, Any]]:
    return [*value.items()] if isinstance(value, dict) else [(None, item) for item in value]


def _fits(value: Any, room: int) -> bool:
    """Return whether the value's estimated length as one line of JSON is at most `room`."""
    stack = [value]
    while stack and room >= 0:
        value = stack.pop()
        if isinstance(value, dict):
            room -= sum(map(len, value)) + 6 * len(value)
            stack += value.values()
        elif isinstance(value, list):
            room -= 2 * len(value)
            stack += value
        else:
            room -= len(repr(value))
    return room >= 0


Data = dict[str, Any]

# The order in which attributes are printed, unless `attribute_order` gives another.
NUMBERS = ("priority", "weight", "confidence", "covers", "errors", "min", "max")
TEXTS = ("decimal", "date_format")
ATTRIBUTES = (*NUMBERS, "locked", "required", "closed", "missing", "unit", *TEXTS)
# The keys under which null is the missing value.
_VALUES = ("value", "if", "then", "else", "each", "in")


@collector_paused()
def to_data(program: Program) -> Data:
    file, text = program.file, program.source.text
    if file.comments and (text := print_file(file)) != program.source.text:
        file = parse(Source(text))
    return _Writer(attach(file, text), {f.name.lower() for f in file.functions()}).file(file)


class _Writer:
    def __init__(self, comments: dict[int, Data], functions: set[str]) -> None:
        self.comments, self.functions = comments, functions

    def part(self, node: object, data: Data) -> Data:
        """Return `data` with the node's comments, and without the keys that are null for absent."""
        merged = {"comments": None} | data | self.comments.get(id(node), {})
        return {key: item for key, item in merged.items() if item is not None or key in _VALUES}

    def file(self, file: tree.File) -> Data:
        first = file.declarations[0]
        versioned = isinstance(first, tree.Version)
        head = self.comments.get(id(first), {}) if versioned else {"version_line": False}
        declarations = [self.declaration(node) for node in file.declarations[versioned:]]
        return {"ruleforge": VERSION, **head, **self.part(file, {"declarations": declarations})}

    def declaration(self, node: tree.Declaration) -> Data:
        match node:
            case tree.Version() | tree.Include():
                raise AssertionError("the version and the included files are in place by now")
            case tree.Inputs():
                inputs = [self.input(field) for field in node.inputs]
                return self.part(node, _attributes(node) | {"inputs": inputs})
            case tree.Let():
                value = self.expression(node.expr)
                return self.part(node, {"let": node.name, **_attributes(node), "value": value})
            case tree.Function():
                head = {"function": node.name, "parameters": [p.name for p in node.parameters]}
                return self.part(node, head | {"value": self.expression(node.expr)})
            case tree.Decision(formula=True, otherwise=tree.Branch(result=expr)):
                return self.part(node, {"decide": node.name, "value": self.expression(expr)})
            case tree.Decision():
                return self.block(node, {"decide": node.name, "values": self.values(node.values)})
            case tree.Test():
                given = [self.pair(each, self.example(each.value)) for each in node.givens] or None
                expected = [self.pair(e, self.example(e.value), e.rule) for e in node.expectations]
                return self.part(node, {"test": node.title, "given": given, "expect": expected})
            case _:
                assert_never(node)

    def input(self, node: tree.Input) -> Data:
        kind: Data = {"type": node.type.text} if node.type else {"values": self.values(node.values)}
        if node.fields:
            kind = {"fields": [self.input(field) for field in node.fields]}
        for _ in range(node.depth):
            kind = {"items": kind}
        return self.part(node, {"name": node.name, **kind, **_attributes(node)})

    def values(self, literals: tuple[tree.Literal, ...]) -> list[Any] | None:
        return [self.expression(literal) for literal in literals] or None

    def block(self, node: tree.Block, head: Data) -> Data:
        members = [
            self.branch(m) if isinstance(m, tree.Rule) else self.block(m, {"group": m.name})
            for m in node.members
        ]
        otherwise = node.otherwise and self.branch(node.otherwise)
        body = {"by": node.by.text, "rules": members, "otherwise": otherwise}
        return self.part(node, head | _attributes(node) | body)

    def branch(self, node: tree.Branch) -> Data:
        head = _attributes(node)
        if isinstance(node, tree.Rule):
            head = {"rule": node.name, **head, "if": self.expression(node.condition)}
        extras = [self.pair(extra, self.expression(extra.expr)) for extra in node.extras]
        return self.part(
            node, head | {"then": self.expression(node.result), "with": extras or None}
        )

    def pair(self, node: tree.Named, value: Any, rule: tree.Name | None = None) -> Data:
        data = {"name": node.name, "value": value}
        return self.part(node, data | ({"by": rule.name} if rule else {}))

    def example(self, node: tree.Example) -> Any:
        if isinstance(node, tree.Literal):
            return self.expression(node)
        if isinstance(node, tree.ListExample):
            return _unwrapped(self.part(node, {"value": [*map(self.example, node.items)]}))
        fields = [self.pair(field, self.example(field.value)) for field in node.fields]
        return self.part(node, {"fields": fields})

    def expression(self, expr: tree.Expr) -> Any:
        return tree.fold(expr, self._visit)

    def _visit(self, node: tree.Expr, operands: list[Any]) -> Any:
        match node:
            case tree.Literal():
                data = _literal(node)
            case tree.Missing():
                data = {"value": None}
            case tree.ListOf():
                data = {"value": [self.expression(item) for item in node.items]}
            case tree.ListExpr():
                data = {"value": operands}
            case tree.Name():
                data = {"name": node.name}
            case tree.Variable():
                data = {"name": node.text}
            case tree.Conditional():
                pairs = zip(operands[:-1:2], operands[1::2], strict=True)
                data = {"cases": [{"if": c, "then": a} for c, a in pairs], "else": operands[-1]}
            case tree.Comprehension():
                data = {"each": self.expression(node.result), "for": node.variable}
                data["in"] = operands[0]
                if node.condition:
                    data["if"] = self.expression(node.condition)
            case tree.Expansion():
                raise AssertionError("a file holds its calls as they were written")
            case tree.Call(function=name) if name.lower() in self.functions:
                data = {"call": name, "args": operands}
            case _:
                data = _operator(node) | {"args": operands}
        return _unwrapped(
            self.part(node, data | ({"parentheses": True} if node.parenthesized else {}))
        )


def _literal(node: tree.Literal) -> Data:
    if isinstance(node.value, date | time):
        return {type_of(node.value).value: node.digits or iso_text(node.value)}
    return {"value": plain(node.value)}


def _unwrapped(data: Data) -> Any:
    return data["value"] if data.keys() == {"value"} else data


def _operator(node: tree.Condition | tree.Calculation) -> Data:
    match node:
        case tree.Compare(operators=[_, _]):
            return {"ops": list(node.operators)}
        case tree.Compare(operators=operators) | tree.Arithmetic(operators=operators):
            return {"ops": list(operators)} if len({*operators}) > 1 else {"op": operators[0]}
        case tree.In():
            return {"op": "not in" if node.negated else "in"}
        case tree.IsMissing():
            return {"op": "is not missing" if node.negated else "is missing"}
        case tree.Call():
            return {"op": node.function}
        case tree.Negate():
            return {"op": "-"}
        case tree.And() | tree.Or() | tree.Not():
            return {"op": type(node).__name__.lower()}
        case _:
            assert_never(node)


def _attributes(node: tree.Named | tree.Inputs) -> Data:
    data: Data = {a.name: True if a.value is None else plain(a.value) for a in node.attributes}
    if isinstance(let := data.get("confidence"), tree.Name):
        data["confidence"] = {"name": let.name}
    if marks := written_marks(node.attributes):
        data["missing"] = [_unwrapped(_literal(tree.Literal(mark))) for mark in marks]
    if [*data] != sorted(data, key=ATTRIBUTES.index):
        data["attribute_order"] = [*data]
    return data
