"""Reads the parts that DMN's elements have in common, and the types that a model defines."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import permutations
from typing import cast

from ruleforge.importers.dmn import times
from ruleforge.importers.dmn.syntax import Names, Node, Refusal, comments_in, parse_tests
from ruleforge.importers.dmn.values import Shape, constant
from ruleforge.importers.xml_document import Element
from ruleforge.language import tree
from ruleforge.language.spelling import short_name
from ruleforge.language.types import Type, is_number, type_of

# Camunda adds integer, long and double.
_TYPES = dict.fromkeys(("number", "integer", "long", "double", "decimal", "int"), Type.NUMBER)
_TYPES |= {"string": Type.TEXT, "boolean": Type.BOOL, "date": Type.DATE, "time": Type.TIME}
_TYPES |= {"date and time": Type.TIMESTAMP, "datetime": Type.TIMESTAMP}
_MAX_FIELDS = 50_000


class PlacedRefusal(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message
        # Outermost first, such as the decision and then its rule.
        self.places: list[str] = []


@contextmanager
def within(element: Element, place: str = "") -> Iterator[None]:
    """Add the element's line, and words for its place, to a refusal."""
    try:
        try:
            yield
        except Refusal as refusal:
            raise PlacedRefusal(element.line, str(refusal)) from None
    except PlacedRefusal as placed:
        placed.places[:0] = [place] if place else []
        raise


def child(element: Element | None, *tags: str) -> Element | None:
    return next((c for c in element.children if c.tag in tags), None) if element else None


def text_of(element: Element | None) -> str:
    """Return what the element's <text> holds, or else what it holds itself."""
    return "".join((child(element, "text") or element).texts).strip() if element else ""


def attribute(element: Element | None, name: str) -> str:
    """Return an attribute with any prefix, or the empty text."""
    pairs = element.attributes.items() if element else ()
    return next((value for key, value in pairs if key.rpartition(":")[2] == name), "")


def description(element: Element) -> str:
    """Return what the element says of itself, with the comments in its FEEL."""
    texts = [text_of(child(element, tag)) for tag in ("description", "question", "allowedAnswers")]
    texts += comments_in(text_of(element)) if element.tag == "literalExpression" else []
    return "\n".join(line.strip() for text in texts for line in text.splitlines())


def annotations(root: Element) -> dict[str, list[str]]:
    """Return the diagram's text annotations by the id that each is attached to, or else by ""."""
    texts = {attribute(note, "id"): text_of(note) for note in root.all("textAnnotation")}
    found, loose = defaultdict(list), dict(texts)
    for link in root.all("association"):
        ends = [attribute(child(link, tag), "href") for tag in ("sourceRef", "targetRef")]
        for note, other in permutations(end.rpartition("#")[2] for end in ends):
            if note in texts:
                found[other].append(texts[note])
                loose.pop(note, None)
    return found | {"": [*loose.values()]}


def descendants(element: Element) -> Iterator[Element]:
    for each in element.children:
        yield each
        yield from descendants(each)


def listed_values(text: str) -> tuple[tree.Value, ...]:
    """Return the allowed values, if they are a list of literals of one type. Null is left out."""
    values = _literals(text)
    return values if len(set(map(type_of, values))) == 1 else ()


def _literals(text: str) -> tuple[tree.Value, ...]:
    with suppress(Refusal):
        tests = parse_tests(text, Names(["date and time"]))
        values = dict.fromkeys(map(_literal, tests.parts if tests else ()))
        return tuple(value for value in values if value is not None)
    return ()


def _literal(node: Node) -> tree.Value:
    match node:
        case ("literal", _, _):
            return cast(tree.Value, node.value)
        case ("negate", _, (("literal", value, _),)) if is_number(value):
            return -value
        case (
            "call",
            _,
            (("name", "date" | "time" | "date and time" as name, _), (_, str(text), ())),
        ):
            return constant(times.from_text(text, name))
    raise Refusal("this is not a literal")


class ItemDefinitions:
    def __init__(self, root: Element) -> None:
        self._by_name = {item.get("name"): item for item in root.all("itemDefinition")}
        self._made = 0

    def of(self, element: Element | None) -> Shape:
        """Return a new shape for an element's `typeRef`. It is open if there is none."""
        return self._named(attribute(element, "typeRef"), ())

    def _named(self, reference: str, enclosing: tuple[str, ...]) -> Shape:
        # Version 1.1 has prefixes, as in `feel:string`.
        name = reference if reference in self._by_name else reference.rpartition(":")[2].strip()
        if name in enclosing:
            return Shape(
                fault=f"the type {short_name(name)}, which holds itself, cannot be imported"
            )
        if name in self._by_name:
            return self._defined(self._by_name[name], (*enclosing, name))
        if name.lower() in ("", "any", "context", "<undefined>"):
            return Shape()
        if name == "list":
            return Shape(Shape())
        if kind := _TYPES.get(name.lower()):
            return Shape(kind)
        return Shape(fault=f"a value of the type {short_name(name)} cannot be imported")

    def _defined(self, item: Element, enclosing: tuple[str, ...]) -> Shape:
        self._made += 1
        if self._made > _MAX_FIELDS:
            raise item.error(f"written out, the types have more than {_MAX_FIELDS:,} parts")
        if components := item.all("itemComponent"):
            shape = Shape({c.get("name"): self._defined(c, enclosing) for c in components})
        else:
            shape = self._named(text_of(child(item, "typeRef")), enclosing)
        if allowed := child(item, "allowedValues") or child(item, "typeConstraint"):
            values = listed_values(text_of(allowed))
            if values and shape.kind is type_of(values[0]):
                shape.values, shape.flags = values, ("closed",)
            elif text_of(allowed):
                shape.comment = f"The model allows {text_of(allowed)}, which is not checked."
        if attribute(item, "isCollection") in ("true", "1"):
            shape = Shape(shape)
        return annotated(shape, item) if item.tag == "itemComponent" else shape


def annotated(shape: Shape, element: Element) -> Shape:
    """Add what an input or a field says of itself, and what `export` noted on it."""
    shape.name = attribute(element, "rulesName")
    if isinstance(shape.kind, Type):
        shape.values = shape.values or listed_values(attribute(element, "rulesValues"))
    shape.marks = _literals(attribute(element, "rulesMarks"))
    shape.flags += ("required",) * (attribute(element, "rulesKind") == "required")
    shape.comment = "\n".join(filter(None, [description(element), shape.comment]))
    return shape
