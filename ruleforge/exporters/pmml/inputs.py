"""An input in PMML: the values that it takes for valid or missing, and what the rules read."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from ruleforge.exporters.pmml.builder import (
    Field,
    Fields,
    Term,
    absent,
    all_of,
    any_of,
    compare,
    condition,
    constant,
    number,
    present,
    when,
)
from ruleforge.exporters.pmml.dates import without_time
from ruleforge.exporters.pmml.instants import read_time, read_timestamp
from ruleforge.exporters.pmml.xml_writer import declaration, element
from ruleforge.language import tree
from ruleforge.language.number_flow import exact_inputs, number_inputs
from ruleforge.language.numbers import EXACT_INTEGERS, LONG_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_bare
from ruleforge.language.types import Type, type_of

# Each gives the one spelling of a value that may be passed in several.
_READERS: dict[Type, Callable[[Fields, Term], Term]] = {
    Type.DATE: lambda _, text: without_time(text),
    Type.TIMESTAMP: read_timestamp,
    Type.TIME: read_time,
}


class Input:
    """Derived fields test the marks and the listed values of one that has several spellings."""

    def __init__(self, program: Program, field: tree.Input) -> None:
        self.field, self.name, self.type = field, field.name, program.scalar_types[field.name]
        marks = program.missing_marks.get(field.name, ())
        self.own_marks = [mark for mark in marks if type_of(mark) is self.type]
        # pypmml cannot load a bool field with another mark than true or false.
        self.marks = self.own_marks if self.type is Type.BOOL else list(marks)
        listed = field.values if field.has("closed") else ()
        self.valid = [literal.value for literal in listed if literal.value not in self.own_marks]

    def data_field(self) -> Element:
        """An open input lists no values, since pypmml would take all others for missing."""
        valid = [] if self.type in _READERS else self.valid
        marks = dict.fromkeys(map(spell_bare, self.marks))
        values = [element("Value", value=value) for value in valid]
        values += (element("Value", value=mark, property="missing") for mark in marks)
        return declaration("DataField", self.name, self.type, *values)

    def mining_field(self) -> Element:
        treatment = "returnInvalid" if self.field.has("required") else None
        return element("MiningField", name=self.name, missingValueTreatment=treatment)

    def value(self, fields: Fields) -> Term:
        term: Term = Field(self.name, self.type)
        if self.type not in _READERS:
            return term
        term = fields.share(_READERS[self.type](fields, term), f"{self.name}:{self.type}")
        if not self.own_marks:
            return term
        unmarked = condition("isNotIn", term, *map(constant, self.own_marks))
        return fields.share(when(unmarked, term), f"{self.name}:unmarked")

    def fault(self, value: Term) -> Term:
        """Whether the value breaks `required` or `closed` in a way that the schema lets through."""
        is_respelt, faults = self.type in _READERS, []
        if is_respelt and self.own_marks and self.field.has("required"):
            faults.append(absent(value))
        if self.field.has("closed") and not self.valid:
            faults.append(present(value))
        elif self.valid and is_respelt:
            faults.append(condition("isNotIn", value, *map(constant, self.valid)))
        return any_of(faults)


def lost_digits(program: Program, decision: tree.Decision, fields: Fields) -> Term:
    """Whether an input is so long that a double may have lost digits which the decision needs.

    An `Interval` could make it invalid, but pypmml then gives false for each bool output.
    """
    given = [
        expr
        for _, branch in decision.branches()
        for expr in (branch.result, *(extra.expr for extra in branch.extras))
    ]
    names = exact_inputs(program, [decision.name]) | number_inputs(program, given)
    return any_of(fields.share(_is_long(name), f"{name}:long") for name in sorted(names))


def _is_long(name: str) -> Term:
    field = Field(name, Type.NUMBER)
    size = when(present(field), number("abs", field))
    least, end = constant(float(EXACT_INTEGERS)), constant(float(LONG_INTEGERS))
    return all_of([compare(size, ">=", least), compare(size, "<", end)])
