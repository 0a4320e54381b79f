"""Parses XML into elements that know their line, and reads their attributes by data type."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from xml.parsers import expat

from ruleforge.importers.to_ruleset import LineError
from ruleforge.language.numbers import parse_finite
from ruleforge.language.spelling import listing, shorten, spell_value
from ruleforge.language.tree import Value
from ruleforge.language.types import Type, is_number
from ruleforge.language.vocabulary import MAX_DEPTH

TYPES = dict.fromkeys(("double", "float", "integer"), Type.NUMBER)
TYPES |= {"string": Type.TEXT, "boolean": Type.BOOL, "date": Type.DATE}
_BOOLS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
_ITEM = re.compile(r'\s*(?:"((?:\\"|[^"])*+)"|([^\s"]\S*))', re.ASCII)


@dataclass(frozen=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def error(self, message: str) -> LineError:
        return LineError(self.line, message)

    def refusal(self, construct: str = "") -> LineError:
        return self.error(f"{construct or f'<{self.tag}>'} cannot be imported")

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def one(self, tag: str) -> "Element":
        if len(found := self.all(tag)) != 1:
            raise self.error(f"<{self.tag}> needs one <{tag}>, but has {len(found)}")
        return found[0]

    def get(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise self.error(f"<{self.tag}> lacks the attribute {attribute}")
        return self.attributes[attribute]

    def choice(self, attribute: str, *options: str, default: str | None = None) -> str:
        chosen = self.attributes.get(attribute, default) or self.get(attribute)
        if chosen not in options:
            found = f"{attribute}={shorten(spell_value(chosen))}"
            raise self.error(f"{found} cannot be imported, but only {listing(options, 'or')}")
        return chosen

    def number(self, attribute: str) -> float | None:
        value = self.value(attribute, Type.NUMBER)
        return value if is_number(value) else None

    def value(self, attribute: str, kind: Type) -> Value:
        """Return the attribute parsed as `kind`, or None if it is absent."""
        text = self.attributes.get(attribute)
        return None if text is None else self.read(text, kind)

    def read(self, text: str, kind: Type) -> Value:
        if (value := to_value(text, kind)) is None:
            wanted = "a finite number" if kind is Type.NUMBER else kind.noun
            raise self.error(f"<{self.tag}> needs {wanted}, not {shorten(spell_value(text))}")
        return value

    def items(self) -> list[str]:
        """Return an <Array>'s items, which are separated by spaces and may be quoted."""
        text, items, place = "".join(self.texts).strip(" \t\r\n"), [], 0
        while match := _ITEM.match(text, place):
            items.append(match[2] or match[1].replace('\\"', '"'))
            place = match.end()
        if place < len(text):
            raise self.error("<Array> has a quote that is not closed")
        if self.number("n") not in (None, len(items)):
            raise self.error(f"<Array> has n={self.get('n')}, but {len(items)} items")
        return items


def to_value(text: str, kind: Type) -> Value:
    bare = text.strip()
    match kind:
        case Type.TEXT:
            return text
        case Type.BOOL:
            return _BOOLS.get(bare.lower())
        case Type.NUMBER:
            return parse_finite(bare)
    with suppress(ValueError):  # The only other type in TYPES.
        return date.fromisoformat(bare)
    return None


def parse(data: bytes, kind: str, root: str, extension: str) -> Element:
    """Return the root of a document of this kind, without namespaces or extension elements."""
    parser = expat.ParserCreate()
    stack = [Element("", {}, 1)]

    def start(name: str, attributes: dict[str, str]) -> None:
        element = Element(name.rpartition(":")[2], attributes, parser.CurrentLineNumber)
        if len(stack) > MAX_DEPTH:
            raise element.error(f"elements are nested more than {MAX_DEPTH} deep")
        if element.tag != extension:
            stack[-1].children.append(element)
        stack.append(element)

    def doctype(*_: object) -> None:
        # Entities are declared in a DOCTYPE, so refusing it rules out XXE and entity expansion.
        raise LineError(parser.CurrentLineNumber, f"a DOCTYPE is not allowed; {kind} needs none")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].texts.append(text)
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise LineError(error.lineno, f"this is not whole, well-formed XML: {reason}") from None
    except (LookupError, ValueError):
        raise LineError(1, "the declared encoding cannot be read; save it as UTF-8") from None
    if [child.tag for child in stack[0].children] != [root]:
        raise LineError(1, f"this is XML, but its root is not <{root}>")
    return stack[0].children[0]
