"""Reads the data dictionary, the mining schema and derived fields, as inputs and lets."""

from dataclasses import replace

from ruleforge.importers.pmml.fields import Field, Treatment, data_type, declaration, listed
from ruleforge.importers.xml_document import TYPES, Element, to_value
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, spell_name, suggest
from ruleforge.language.tree import Expr, Literal, Name
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import MAX_DEPTH

_ARITHMETIC = ("+", "-", "*", "/")
_FUNCTIONS = ("abs", "floor", "ceil")


class Schema:
    """Converts fields lazily, so that an unsupported field which no rule reads is no error."""

    def __init__(self, root: Element, model: Element, target: str | None) -> None:
        self.dictionary = _by_name(root.one("DataDictionary").all("DataField"))
        mining = _by_name(model.one("MiningSchema").all("MiningField"))
        usage = {name: m.attributes.get("usageType", "active") for name, m in mining.items()}
        self.targets = [mining[n] for n, use in usage.items() if use in ("predicted", "target")]
        self.active = {name: mining[name] for name, use in usage.items() if use == "active"}
        holders = root.all("TransformationDictionary") + model.all("LocalTransformations")
        self.derived = _by_name([d for holder in holders for d in holder.all("DerivedField")])
        self.names = UniqueNames([*self.dictionary, *self.derived, *filter(None, [target])])
        self.fields: dict[str, Field] = {}
        self.declared: dict[str, tree.Input] = {}
        self.lets: list[tree.Let] = []
        # A record gets no result unless all of these hold.
        self.checks: list[Expr] = []
        # The current nesting of derived fields and expressions, to catch cycles.
        self.depth = 0

    def field(self, element: Element) -> Field:
        name = element.get("field")
        if name not in self.fields:
            if name in self.derived:
                self.fields[name] = self._derived(self.derived[name])
            elif name in self.active:
                self.fields[name] = self._input(self.active[name])
            else:
                hint = suggest(name, [*self.active, *self.derived])
                message = f"{spell_name(name)} is no active field of the model"
                raise element.error(message + (hint and f"; {hint}"))
        return self.fields[name]

    def described(self, mining: Element) -> Element:
        if (name := mining.get("name")) not in self.dictionary:
            raise mining.error(f"{spell_name(name)} is not in the <DataDictionary>")
        return self.dictionary[name]

    def inputs(self) -> list[tree.Input]:
        """Return the active inputs, with those that no rule reads, so that edits can use them."""
        inputs = []
        for name in self.active:
            data = self.dictionary.get(name)
            if name in self.declared:
                inputs.append(self.declared[name])
            elif data and data.attributes.get("dataType") in TYPES:
                inputs.append(declaration(data))
        return inputs

    def let(self, wanted: str, expr: Expr) -> Name:
        self.lets.append(tree.Let(self.names.fresh(wanted), expr))
        return Name(self.lets[-1].name)

    def _input(self, mining: Element) -> Field:
        data, name = self.described(mining), mining.get("name")
        treated = Treatment(data, mining, self.let)
        field = treated.field()
        self.declared[name] = treated.declaration()
        self.checks += treated.checks()
        return field

    def _derived(self, derived: Element) -> Field:
        kind = data_type(derived)
        single = derived.attributes.get("dataType") == "float"
        expressions = [child for child in derived.children if child.tag != "Value"]
        if len(expressions) != 1:
            raise derived.error("<DerivedField> needs one expression")
        field = self._expression(expressions[0])
        if field.type is not kind or derived.attributes.get("dataType") == "integer":
            raise derived.refusal(f"a <DerivedField> that converts to {derived.get('dataType')}")
        self.lets.append(tree.Let(derived.get("name"), field.value))
        ordinal = derived.attributes.get("optype") == "ordinal"
        ranks = tuple(listed(derived, "valid", kind)) if ordinal else ()
        if field.single and not single:  # The value is cast, but what it is compared with is not.
            raise derived.refusal("a <DerivedField> that widens a float")
        return Field(kind, Name(derived.get("name")), single, ranks, field.overrides)

    def _expression(self, element: Element) -> Field:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise element.error("derived fields read each other in a cycle, or nest too deep")
        readers = {"FieldRef": self._reference, "Constant": _constant, "Apply": self._apply}
        if element.tag not in readers:
            raise element.refusal()
        field = readers[element.tag](element)
        self.depth -= 1
        return field

    def _reference(self, element: Element) -> Field:
        field = self.field(element)
        if (fill := element.value("mapMissingTo", field.type)) is None:
            return field
        overrides = tuple((when, fill if new is None else new) for when, new in field.overrides)
        filled = tree.Call((field.value, Literal(fill)), "coalesce")
        return replace(field, value=filled, overrides=overrides)

    def _apply(self, element: Element) -> Field:
        function = element.choice("function", *_ARITHMETIC, *_FUNCTIONS)
        arguments = [self._expression(child) for child in element.children]
        count = 2 if function in _ARITHMETIC else 1
        if [argument.type for argument in arguments] != [Type.NUMBER] * count:
            raise element.error(f"the function {function} needs {count} numbers")
        if any(argument.single or argument.overrides for argument in arguments):
            raise element.refusal("arithmetic on a float, or on a field whose values are replaced")
        if {"mapMissingTo", "defaultValue"} & element.attributes.keys():
            raise element.refusal("<Apply> with mapMissingTo or defaultValue")
        operands = tuple(argument.value for argument in arguments)
        if function in _ARITHMETIC:
            return Field(Type.NUMBER, tree.Arithmetic(operands, (function,)))
        return Field(Type.NUMBER, tree.Call(operands, function))


def _constant(element: Element) -> Field:
    text = "".join(element.texts)
    if element.attributes.get("missing") == "true":
        raise element.refusal("a missing <Constant>")
    guess = "string" if to_value(text, Type.NUMBER) is None else "double"
    word = element.choice("dataType", *TYPES, default=guess)
    return Field(TYPES[word], Literal(element.read(text, TYPES[word])), word == "float")


def _by_name(elements: list[Element]) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in elements:
        if found.setdefault(element.get("name"), element) is not element:
            raise element.error(f"two fields are named {spell_name(element.get('name'))}")
    return found
