"""The types of ZEN's values, inferred by unification from the schema, the tests and their use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruleforge.importers.zen.refusal import Refusal
from ruleforge.language.times import parse_timestamp
from ruleforge.language.types import Type

NUMBER, TEXT, BOOL, LIST, OBJECT = "number", "text", "bool", "list", "object"
# Text that is read as an instant, and what ZEN's `d()` makes of it.
TIMESTAMP, DATE = "timestamp", "date"
# Text that is read as a time of day.
TIME = "time"
PLAIN = (NUMBER, TEXT, BOOL, LIST)
_NOUNS = {kind.value: kind.noun for kind in Type} | {LIST: "a list", OBJECT: "an object"}
_NOUNS |= {TIMESTAMP: "the text of a date"}
_BY_SCHEMA = {"number": NUMBER, "integer": NUMBER, "string": TEXT, "boolean": BOOL}
_BY_SCHEMA |= {"array": LIST, "object": OBJECT}
_BY_CLASS = {bool: BOOL, int: NUMBER, float: NUMBER, str: TEXT, list: LIST, dict: OBJECT}
_DEEPEST = 30
_MOST_FIELDS = 20_000

Path = tuple[str, ...]


@dataclass(eq=False)
class Shape:
    """A type variable. That of an input also holds what the schema says of it."""

    own_kind: str = ""
    own_item: Shape | None = None
    own_fields: dict[str, Shape] = field(default_factory=dict)
    link: Shape | None = None
    # What to take it for if no use settles it.
    guess: str = ""
    # A test or the schema gave it its kind.
    is_shown: bool = False
    required: bool = False
    whole: bool = False
    # The schema's `format` has ZEN read this text as a date.
    is_date: bool = False
    values: tuple[Any, ...] = ()
    comment: str = ""
    # That of the input's field.
    name: str = ""

    @property
    def root(self) -> Shape:
        shape = self
        while shape.link:
            shape = shape.link
        return shape

    @property
    def kind(self) -> str:
        return self.root.own_kind

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.kind, "a value")

    @property
    def fields(self) -> dict[str, Shape]:
        return self.root.own_fields

    @property
    def item(self) -> Shape:
        root = self.require(LIST).root
        root.own_item = root.own_item or Shape()
        return root.own_item

    def member(self, name: str) -> Shape:
        return self.require(OBJECT).fields.setdefault(name, Shape(name=name))

    def require(self, kind: str) -> Shape:
        is_date = self.kind == TEXT and kind in (TIMESTAMP, TIME) and self.root.is_shown
        if self.kind not in ("", kind) and not is_date:
            raise Refusal(
                f"{self.noun} is used as {_NOUNS[kind]}, and rules have one type for each"
            )
        self.root.own_kind = kind
        return self

    def suggest(self, kind: str) -> str:
        """Return its kind so far, and take it for this one if nothing else tells."""
        self.root.guess = self.root.guess or kind
        return self.kind

    def unify(self, other: Shape) -> None:
        a, b = self.root, other.root
        if a is b:
            return
        if not (a.own_kind and b.own_kind):
            unknown, known = (b, a) if a.own_kind else (a, b)
            unknown.link = known
            known.guess = known.guess or unknown.guess
        elif a.own_kind != b.own_kind:
            raise Refusal(f"{a.noun} is mixed with {b.noun}, and rules have one type for each")
        elif a.own_kind == LIST:
            a.item.unify(b.item)
        elif a.own_kind == OBJECT:
            raise Refusal("the objects of two lists are mixed, which rules cannot do")


def is_plural(name: str) -> bool:
    return name.endswith("s") and not name.endswith(("ss", "us", "is"))


def walk(root: Shape) -> Iterator[tuple[Path, Shape]]:
    """Yield each shape with its path, in which `[]` stands for an item."""
    stack: list[tuple[Path, Shape]] = [((), root)]
    for _ in range(_MOST_FIELDS):
        if not stack:
            return
        path, shape = stack.pop()
        if len(path) > _DEEPEST:
            raise Refusal(f"the input is nested more than {_DEEPEST} deep, or holds itself")
        yield path, shape
        inner = {"[]": shape.item} if shape.kind == LIST else shape.fields
        stack += (((*path, name), part) for name, part in reversed(inner.items()))
    raise Refusal(f"the input has more than {_MOST_FIELDS:,} fields")


def read_schema(root: Shape, document: Any) -> None:
    """Take the types, `required`, `enum` and descriptions from a JSON Schema."""
    stack, count = [(root, document, True, 0)], 0
    while stack and count < _MOST_FIELDS:
        shape, schema, is_required, depth = stack.pop()
        schema, count = _referred(schema, document), count + 1
        named = schema.get("type")
        names = [str(name) for name in (named if isinstance(named, list) else [named])]
        kinds = {_BY_SCHEMA[name] for name in names if name in _BY_SCHEMA}
        shape.required = is_required and bool(kinds) and "null" not in names
        shape.whole = "integer" in names and "number" not in names
        shape.is_date = kinds == {TEXT} and schema.get("format") in ("date", "date-time")
        shape.comment = str(schema.get("description") or "")
        listed = schema.get("enum")
        if isinstance(listed, list) and all(isinstance(value, str) for value in listed):
            shape.values, kinds = tuple(listed), {TEXT}
        if shape is not root and len(kinds) == 1:
            _show(shape, kinds.pop())
        properties, needed = schema.get("properties"), schema.get("required")
        if depth > _DEEPEST // 3:  # A schema may refer to itself.
            continue
        if shape.kind == LIST:
            stack.append((shape.item, schema.get("items"), True, depth + 1))
        elif isinstance(properties, dict) and shape.kind in ("", OBJECT):
            needed = needed if isinstance(needed, list) and (shape.required or not depth) else []
            stack += [(shape.member(n), s, n in needed, depth + 1) for n, s in properties.items()]


def _referred(schema: Any, document: Any) -> dict[str, Any]:
    target = schema.get("$ref") if isinstance(schema, dict) else None
    if isinstance(target, str) and target.startswith("#"):
        schema = document
        for key in target.split("/")[1:]:
            schema = schema.get(key) if isinstance(schema, dict) else None
    return schema if isinstance(schema, dict) else {}


def read_samples(shape: Shape, samples: list[Any]) -> None:
    """Take the types from the values that the tests give, where those agree."""
    kinds = {_BY_CLASS[type(sample)] for sample in samples if sample is not None}
    if len(kinds) == 1 and not shape.kind:
        _show(shape, kinds.pop())
    if any(isinstance(sample, str) and parse_timestamp(sample) for sample in samples):
        shape.guess = TIMESTAMP
    if shape.kind == LIST:
        read_samples(shape.item, [item for s in samples if isinstance(s, list) for item in s])
    elif shape.kind == OBJECT:
        by_name: dict[str, list[Any]] = {}
        for sample in samples:
            for name, value in sample.items() if isinstance(sample, dict) else ():
                by_name.setdefault(name, []).append(value)
        for name, values in by_name.items():
            read_samples(shape.member(name), values)


def _show(shape: Shape, kind: str) -> None:
    shape.require(kind).is_shown = True
