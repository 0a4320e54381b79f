"""Writes terms as XML, in the forms that consumers read alike."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, indent, tostring

from ruleforge.exporters.pmml.arithmetic import functions_called
from ruleforge.exporters.pmml.builder import (
    COMPARISONS,
    FALSE,
    TESTS,
    TRUE,
    Apply,
    Constant,
    Field,
    Fields,
    Term,
)
from ruleforge.language.spelling import spell_bare
from ruleforge.language.tree import Value
from ruleforge.language.types import Type

_DATA_TYPES = {
    Type.NUMBER: "double",
    Type.TEXT: "string",
    Type.BOOL: "boolean",
    Type.DATE: "string",
    Type.TIMESTAMP: "string",
    Type.TIME: "string",
}
# These can give a result that is not a number, which the language takes for missing.
_ARITHMETIC = ("+", "-", "*", "/", "sum")
# pypmml loses part of any other text that stands in an element. It reads attributes whole.
_PLAIN = re.compile(r"[^&<>\]\x00-\x1f\U00010000-\U0010ffff]{1,1000}")


def element(tag: str, *children: Element, **attributes: Value) -> Element:
    """An attribute that is None is left out."""
    made = Element(tag, {name: spell_bare(v) for name, v in attributes.items() if v is not None})
    made.extend(children)
    return made


def declaration(tag: str, name: str, kind: Type, *children: Element, **more: Value) -> Element:
    optype = "continuous" if _DATA_TYPES[kind] == "double" else "categorical"
    attributes = {"name": name, "optype": optype, "dataType": _DATA_TYPES[kind], **more}
    return element(tag, *children, **attributes)


def document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


class XmlWriter:
    """Keeps track of the fields that its elements read, so that only those are derived."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._read: list[Term] = []
        # Always missing, so that its `mapMissingTo` can carry any text.
        self._no_text = Field(fields.names.fresh("no_text"), Type.TEXT)
        self._carries_text = False

    def reference(self, term: Term, name: str) -> Element:
        """Return a FieldRef to a field that holds the term, and is called `name` if it is new."""
        field = term if isinstance(term, Field) else self._fields.derive(term, name, term.type)
        self._read.append(field)
        return self._expression(field)

    def _expression(self, term: Term) -> Element:
        if isinstance(term, Field):
            return element("FieldRef", field=term.name)
        if isinstance(term, Apply):
            return element(
                "Apply",
                *map(self._expression, term.arguments),
                function=term.function,
                mapMissingTo=False if term.function in TESTS else None,
                invalidValueTreatment="asMissing" if term.function in _ARITHMETIC else None,
            )
        if term == Constant(None, Type.BOOL):  # pypmml cannot load it as a Constant.
            return self._expression(Apply("if", (FALSE, FALSE), Type.BOOL))
        if term.value is None:
            return element("Constant", dataType=_DATA_TYPES[term.type], missing=True)
        text = spell_bare(term.value)
        if not _PLAIN.fullmatch(text):
            self._carries_text = True
            return element("FieldRef", field=self._no_text.name, mapMissingTo=text)
        return _with_text(element("Constant", dataType=_DATA_TYPES[term.type]), text)

    def predicate(self, truth: Term) -> Element:
        """Return a predicate that is true where the condition is, and else false or unknown."""
        match truth:
            case Constant():
                return element("True" if truth == TRUE else "False")
            case Apply("and" | "or" as operator, parts):
                return _compound(operator, map(self.predicate, parts))
            case Apply("isMissing" | "isNotMissing" as operator, (Field() as field,)):
                return self._simple(field, operator, None)
            case Apply(operator, (Field() as field, Constant(value))) if (
                operator in COMPARISONS.values() and value is not None
            ):
                return self._simple(field, operator, value)
            case Apply("isIn" | "isNotIn" as operator, (Field() as field, *items)):
                values = [item.value for item in items if isinstance(item, Constant)]
                return self._membership(field, operator, values)
        field = truth if isinstance(truth, Field) else self._fields.derive(truth, "test", Type.BOOL)
        return self._simple(field, "equal", True)

    def _simple(self, field: Field, operator: str, value: Value) -> Element:
        self._read.append(field)
        return element("SimplePredicate", field=field.name, operator=operator, value=value)

    def _membership(self, field: Field, operator: str, values: list[Value]) -> Element:
        texts = [spell_bare(value) for value in values]
        # No Array holds bools, and none can end an item with a backslash.
        plain = all(_PLAIN.fullmatch(text) and not {'"', "\\"} & set(text) for text in texts)
        if field.type is Type.BOOL or not plain:
            joint, test = ("or", "equal") if operator == "isIn" else ("and", "notEqual")
            return _compound(joint, (self._simple(field, test, value) for value in values))
        self._read.append(field)
        kind, quote = ("real", "") if _DATA_TYPES[field.type] == "double" else ("string", '"')
        items = " ".join(quote + text + quote for text in texts)
        array = _with_text(element("Array", n=len(texts), type=kind), items)
        return element("SimpleSetPredicate", array, field=field.name, booleanOperator=operator)

    def derived_fields(self) -> list[Element]:
        """Return the DerivedFields that the elements written so far need."""
        fields = [self._definition(*pair) for pair in self._fields.needed_by(self._read)]
        if self._carries_text:
            fields.insert(0, self._definition(self._no_text, Constant(None, Type.TEXT)))
        return fields

    def functions(self) -> list[Element]:
        """Return a DefineFunction for each function that the derived fields call."""
        called = functions_called(term for _, term in self._fields.needed_by(self._read))
        return [
            declaration(
                "DefineFunction",
                name,
                Type.NUMBER,
                *(declaration("ParameterField", p.name, p.type) for p in function.parameters),
                self._expression(function.body),
            )
            for name, function in called.items()
        ]

    def _definition(self, field: Field, term: Term) -> Element:
        return declaration("DerivedField", field.name, field.type, self._expression(term))


def _with_text(made: Element, text: str) -> Element:
    made.text = text
    return made


def _compound(operator: str, predicates: Iterable[Element]) -> Element:
    first, *rest = predicates
    return element("CompoundPredicate", first, *rest, booleanOperator=operator) if rest else first
