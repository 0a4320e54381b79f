"""Decodes a document to a syntax tree. Only its shape is checked here, not names or types."""

from collections.abc import Callable, Sequence
from typing import Any

from ruleforge.language import tree
from ruleforge.language.ast_builder import TEMPORAL, too_deep
from ruleforge.language.spelling import spell_value
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import MAX_DEPTH, MAX_LEVELS, VERSION
from ruleforge.serialization.comments import BRACE_COMMENTS, COMMENTS, HEAD_COMMENTS, Marks
from ruleforge.serialization.decode_expressions import (
    function_name,
    plain_name,
    read_expression,
    read_literal,
)
from ruleforge.serialization.document import Fields, Item
from ruleforge.serialization.encode import ATTRIBUTES, NUMBERS, TEXTS

# The keys for the attributes of each part.
_LET = ("required", "attribute_order")
_INPUT = ("closed", "missing", "unit", *_LET)
_INPUTS = ("missing", *TEXTS, "attribute_order")
_OTHERWISE = ("confidence", "covers", "errors", "locked", "attribute_order")
_RULE = ("priority", "weight", *_OTHERWISE)
_GROUP = ("priority", "weight", "confidence", "locked", "attribute_order")
# The keys of which one says what an input holds.
_TYPES = ("type", "values", "items")


def _only(item: Item, noun: str, keys: Sequence[str]) -> str:
    """Return the one of `keys` that the object has."""
    kind = item.kind(noun, keys)
    if other := next((key for key in keys if key != kind and item.has(key)), None):
        raise item.value[kind].fault(f'{noun} with "{other}" takes its type from them')
    return kind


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
            "function": self.function,
            "let": self.let,
            "decide": self.decision,
            "test": self.test,
        }
        if item.has("include"):
            hint = "`ruleforge export` writes a .rules file together with those that it includes"
            raise item.fault("JSON and YAML hold a whole ruleset, and include nothing", hint)
        return readers[item.kind("a declaration", [*readers])](item)

    def inputs(self, item: Item) -> tree.Inputs:
        fields = item.fields("the block of inputs", ("inputs",), (*_INPUTS, *BRACE_COMMENTS))
        start = self.marks.begin(fields, item)
        attributes = self.attributes(fields)
        self.marks.beside(fields, "head_comment", item)
        inputs = tuple(map(self.input, fields["inputs"].items()))
        return tree.Inputs(inputs, attributes, span=self.marks.end(fields, item, start))

    def input(self, item: Item, levels: int = 0) -> tree.Input:
        """`levels` is the number of lists around it."""
        comments = BRACE_COMMENTS if item.has("items") else COMMENTS
        fields = item.fields("an input", ("name",), (*_TYPES, *_INPUT, *comments))
        start = self.marks.begin(fields, fields["name"])
        self.marks.beside(fields, "head_comment", fields["name"])
        kind, depth = _only(item, "an input", _TYPES), 0
        while kind == "items":
            item, depth, noun = item.value[kind], depth + 1, "the type of a list's items"
            if levels + depth > MAX_LEVELS:
                message = f"these lists are nested deeper than the limit of {MAX_LEVELS}"
                raise item.fault(message, code="too-deep")
            kind = _only(item, noun, (*_TYPES, "fields"))
            item.fields(noun, (kind,), ())
        held = item.value[kind]
        inner = held.items(fewest=1) if kind == "fields" else []
        return tree.Input(
            type=self.word(held, "type", list(Type)) if kind == "type" else None,
            values=self.values(item.value),
            fields=tuple(self.input(field, levels + depth) for field in inner),
            depth=depth,
            **self.named(fields, "name", start),
        )

    def function(self, item: Item) -> tree.Function:
        fields = item.fields("a function", ("function", "parameters", "value"), HEAD_COMMENTS)
        function_name(fields["function"])
        start = self.marks.begin(fields, fields["function"])
        names = fields["parameters"].items()
        parameters = tuple(tree.Name(plain_name(n), span=self.marks.mark(n)) for n in names)
        expr = self.formula(fields)
        return tree.Function(
            parameters=parameters, expr=expr, **self.named(fields, "function", start)
        )

    def formula(self, fields: Fields) -> tree.Expr:
        self.marks.beside(fields, "head_comment", fields["value"])
        return read_expression(fields["value"], self.marks)

    def let(self, item: Item) -> tree.Let:
        fields = item.fields("a let", ("let", "value"), (*_LET, *HEAD_COMMENTS))
        start = self.marks.begin(fields, fields["let"])
        return tree.Let(expr=self.formula(fields), **self.named(fields, "let", start))

    def decision(self, item: Item) -> tree.Decision:
        if item.has("value") and not item.has("rules"):
            fields = item.fields("a formula", ("decide", "value"), HEAD_COMMENTS)
            name = fields["decide"]
            start, expr = self.marks.begin(fields, name), self.formula(fields)
            return tree.formula(name.text(), expr, span=self.marks.end(fields, name, start))
        optional = ("values", "otherwise", "min", "max", "attribute_order", *BRACE_COMMENTS)
        fields = item.fields("a decision", ("decide", "by", "rules"), optional)
        start = self.marks.begin(fields, fields["decide"])
        return tree.Decision(values=self.values(fields), **self.block(fields, "decide", start))

    def member(self, item: Item, nested: bool) -> tree.Rule | tree.Group:
        if item.kind("a rule or a group", ("rule", "group")) == "rule":
            optional = ["with", *_RULE, *HEAD_COMMENTS]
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

    def given(self, item: Item, depth: int = 0) -> tree.Given:
        fields = item.fields("a given value", ("name", "value"), COMMENTS)
        start = self.marks.begin(fields, fields["name"])
        value = self.example(fields["value"], depth)
        return tree.Given(value=value, **self.named(fields, "name", start))

    def expectation(self, item: Item) -> tree.Expectation:
        fields = item.fields("an expected value", ("name", "value"), ("by", *COMMENTS))
        start, by = self.marks.begin(fields, fields["name"]), fields.get("by")
        value = self.example(fields["value"], 0)
        rule = tree.Name(by.text(), span=self.marks.mark(by)) if by else None
        return tree.Expectation(value=value, rule=rule, **self.named(fields, "name", start))

    def example(self, item: Item, depth: int, in_list: bool = False) -> tree.Example:
        if depth > MAX_DEPTH:
            raise too_deep(item.span)
        is_record = item.has("fields")
        if is_record and not in_list:
            raise item.fault("a record can only be an item of a list", "put it in [ ]")
        if not (is_record or isinstance(item.unwrapped().value, list)):
            if in_list and isinstance(item.value, dict):
                item.kind("a record or a literal", ("fields", *TEMPORAL, "value"))
            return read_literal(item, self.marks, missing=True)
        noun, key = ("a record", "fields") if is_record else ("a list", "value")
        fields = item.fields(noun, (key,), BRACE_COMMENTS) if item.has(key) else {key: item}
        start, parts = self.marks.begin(fields, item), fields[key].items()
        self.marks.beside(fields, "head_comment", item)
        if is_record:
            givens = tuple(self.given(part, depth + 1) for part in parts)
            return tree.RecordExample(givens, span=self.marks.end(fields, item, start))
        items = tuple(self.example(part, depth + 1, in_list=True) for part in parts)
        return tree.ListExample(items, span=self.marks.end(fields, item, start))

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
