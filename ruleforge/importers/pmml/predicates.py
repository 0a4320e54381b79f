"""Converts PMML predicates to conditions. Both use the same three-valued logic."""

from functools import reduce

from ruleforge.importers.conditions import all_of, any_of
from ruleforge.importers.pmml.fields import Field
from ruleforge.importers.pmml.schema import Schema
from ruleforge.importers.xml_document import Element
from ruleforge.language import tree
from ruleforge.language.builtins import COMPARISONS
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.tree import Expr

_ORDERS = {"lessThan": "<", "lessOrEqual": "<=", "greaterThan": ">", "greaterOrEqual": ">="}


def condition(predicate: Element, schema: Schema, strict: bool = False) -> Expr:
    """Return the condition. `strict` keeps unknown apart from false, as xor and surrogate need."""
    match predicate.tag:
        case "True" | "False":
            return tree.Literal(predicate.tag == "True")
        case "SimplePredicate":
            return _simple(predicate, schema.field(predicate), strict)
        case "SimpleSetPredicate":
            field, array = schema.field(predicate), predicate.one("Array")
            negated = predicate.choice("booleanOperator", "isIn", "isNotIn") == "isNotIn"
            values = [array.read(item, field.type) for item in array.items()]
            return field.test(lambda subject: field.among(subject, values, negated), strict)
        case "CompoundPredicate":
            return _compound(predicate, schema, strict)
    raise predicate.error(f"expected a predicate, but found <{predicate.tag}>")


def _compound(predicate: Element, schema: Schema, strict: bool) -> Expr:
    operator = predicate.choice("booleanOperator", "and", "or", "xor", "surrogate")
    strict = strict or operator in ("xor", "surrogate")
    parts = [condition(child, schema, strict) for child in predicate.children]
    if not parts:
        raise predicate.error("<CompoundPredicate> is empty")
    if operator == "xor":
        return reduce(lambda parity, part: tree.Compare((parity, part), ("!=",)), parts)
    if operator == "surrogate":
        return tree.Call(tuple(parts), "coalesce")
    return all_of(parts) if operator == "and" else any_of(parts)


def _simple(predicate: Element, field: Field, strict: bool) -> Expr:
    word = predicate.choice("operator", "equal", "notEqual", *_ORDERS, "isMissing", "isNotMissing")
    if word.endswith("Missing"):
        return field.test(lambda subject: tree.IsMissing((subject,), word != "isMissing"), strict)
    value, name = predicate.read(predicate.get("value"), field.type), predicate.get("field")
    if word not in _ORDERS:
        return field.test(lambda subject: field.among(subject, [value], word != "equal"), strict)
    operator, ranks = _ORDERS[word], field.ranks
    if field.type.ordered and ranks == tuple(sorted(ranks)):  # type: ignore[type-var]
        return field.test(lambda subject: field.compare(subject, operator, value), strict)
    if not ranks:
        raise predicate.refusal(f"{word} on {spell_name(name)}, whose values have no listed order,")
    if value not in ranks:
        raise predicate.error(f"{spell_value(value)} is not a value of {spell_name(name)}")
    passing = [v for rank, v in enumerate(ranks) if COMPARISONS[operator](rank, ranks.index(value))]
    return field.test(lambda subject: field.among(subject, passing), strict)
