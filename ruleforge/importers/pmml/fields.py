"""A field as a predicate sees it, after the treatment of missing, invalid and outlying values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ruleforge.engine.reference import evaluate
from ruleforge.importers import float32, to_ruleset
from ruleforge.importers.conditions import all_of, among, any_of, between, compare, negate
from ruleforge.importers.xml_document import TYPES, Element, to_value
from ruleforge.language import tree
from ruleforge.language.tree import Expr, Literal, Name, Value
from ruleforge.language.types import Type, is_number


@dataclass(frozen=True)
class Field:
    type: Type
    value: Expr
    # Whether it is a 32-bit float.
    single: bool = False
    # An ordinal field's values, from the lowest.
    ranks: tuple[Value, ...] = ()
    # Pairs of a condition (never missing) and the constant or None that then replaces the value.
    overrides: tuple[tuple[Expr, Value], ...] = ()

    def test(self, build: Callable[[Expr], Expr], strict: bool) -> Expr:
        """Return `build`'s test, with `overrides`. Unless `strict`, unknown may become false."""
        result = build(self.value)
        for condition, replacement in self.overrides:
            truth = evaluate(build(Literal(replacement)), {})
            result = any_of([condition, result]) if truth else all_of([negate(condition), result])
            if truth is None and strict:
                result = any_of([result, all_of([condition, tree.Missing()])])
        return result

    def compare(self, subject: Expr, operator: str, value: Value) -> Expr:
        if not (self.single and is_number(value)):
            return compare(subject, operator, value)
        limit = float32.single(value)
        low = {">": float32.above, ">=": float32.at_least}.get(operator)
        high = {"<": float32.below, "<=": float32.at_most}.get(operator)
        return between(subject, low(limit) if low else None, high(limit) if high else None)

    def among(self, subject: Expr, values: Sequence[Value], negated: bool = False) -> Expr:
        if not (self.single and values):
            return among(subject, values, negated)
        casts = [float32.single(value) for value in values if is_number(value)]
        found = any_of(between(subject, float32.at_least(c), float32.at_most(c)) for c in casts)
        return negate(found) if negated else found


_ON_INVALID = ("returnInvalid", "asIs", "asMissing", "asValue")
_ON_OUTLIER = ("asIs", "asMissingValues", "asExtremeValues")


class Treatment:
    def __init__(self, data: Element, mining: Element, let: Callable[[str, Expr], Name]) -> None:
        self.mining, self.let, self.name = mining, let, mining.get("name")
        kind, subject = data_type(data), Name(self.name)
        self.data, self.values = data, listed(data, "valid", kind)
        ordinal = (data.attributes | mining.attributes).get("optype") == "ordinal"
        single = data.attributes.get("dataType") == "float"
        self.raw = Field(kind, subject, single, tuple(self.values) if ordinal else ())
        self.present = tree.IsMissing((subject,), negated=True)
        # A float32 field is cast before it is compared, so a range of numbers matches each mark.
        self.cast_marks = listed(data, "missing", kind) if single else []
        self.marked = self.raw.among(subject, self.cast_marks)
        self.validity = _validity(data, self.raw)
        self.fill = mining.value("missingValueReplacement", kind)
        self.on_invalid = mining.choice(
            "invalidValueTreatment", *_ON_INVALID, default=_ON_INVALID[0]
        )
        self.required = mining.attributes.get("missingValueTreatment") == "returnInvalid"
        self.rejects = bool(self.validity) and self.on_invalid == "returnInvalid"
        only_listed = self.validity == [self.raw.among(subject, self.values)]
        self.closed = self.rejects and only_listed and not single

    def declaration(self) -> tree.Input:
        flags = ["required"] * self.required + ["closed"] * self.closed
        return declaration(self.data, *flags)

    def checks(self) -> list[Expr]:
        """Return the conditions for a valid record, beyond `required` and `closed`."""
        marked = [self.marked] if self.cast_marks else []
        checks = [negate(self.marked)] if self.required and marked else []
        if self.rejects and not self.closed:
            checks.append(any_of([negate(self.present), *marked, all_of(self.validity)]))
        return checks

    def field(self) -> Field:
        """Return the field with its treatments applied. Later overrides take precedence."""
        kind, value = self.raw.type, self.raw.value
        overrides = self._outliers()
        if self.validity and self.on_invalid in ("asMissing", "asValue"):
            substitute = self.fill
            if self.on_invalid == "asValue":
                substitute = self.mining.read(self.mining.get("invalidValueReplacement"), kind)
            overrides.append((self._named("invalid", negate(all_of(self.validity))), substitute))
        if self.cast_marks:
            overrides.append((self._named("unknown", self.marked), self.fill))
        if self.fill is not None:
            filled = tree.Call((value, Literal(self.fill)), "coalesce")
            value = self.let(f"{self.name}_filled", filled)
        return replace(self.raw, value=value, overrides=tuple(overrides))

    def _outliers(self) -> list[tuple[Expr, Value]]:
        treatment = self.mining.choice("outliers", *_ON_OUTLIER, default="asIs")
        overrides: list[tuple[Expr, Value]] = []
        for side, operator in (("low", "<"), ("high", ">")):
            if treatment != "asIs" and (limit := self.mining.number(f"{side}Value")) is not None:
                # Only a valid value can be an outlier.
                beyond = all_of([self.raw.compare(self.raw.value, operator, limit), *self.validity])
                substitute = limit if treatment == "asExtremeValues" else self.fill
                overrides.append((self._named(f"too_{side}", beyond), substitute))
        return overrides

    def _named(self, role: str, condition: Expr) -> Name:
        return self.let(f"{self.name}_{role}", all_of([self.present, condition]))


def declaration(data: Element, *flags: str) -> tree.Input:
    """Return the input for a <DataField>. A missing-value mark of another type stays text."""
    kind = data_type(data)
    texts = [v.get("value") for v in data.all("Value") if v.attributes.get("property") == "missing"]
    marks = (text if (mark := to_value(text, kind)) is None else mark for text in texts)
    field = to_ruleset.declare(data.get("name"), kind, listed(data, "valid", kind), *flags)
    attributes = (tree.Attribute("missing", mark) for mark in dict.fromkeys(marks))
    return replace(field, attributes=(*field.attributes, *attributes))


def data_type(element: Element) -> Type:
    """Return the field's type. PMML 3.0 may omit dataType, and then optype decides."""
    usual = "double" if element.attributes.get("optype") == "continuous" else "string"
    return TYPES[element.choice("dataType", *TYPES, default=usual)]


def listed(element: Element, quality: str, kind: Type) -> list[Value]:
    """Return the <Value>s whose property is `quality`. Marks of another type are skipped."""
    found = [v for v in element.all("Value") if v.attributes.get("property", "valid") == quality]
    if quality == "valid":
        return [value.read(value.get("value"), kind) for value in found]
    marks = (to_value(value.get("value"), kind) for value in found)
    return [mark for mark in marks if mark is not None]


def _validity(data: Element, field: Field) -> list[Expr]:
    """Return the conditions that a valid value meets."""
    allowed = [_interval(interval, field) for interval in data.all("Interval")]
    if valid := listed(data, "valid", field.type):
        allowed.append(field.among(field.value, valid))
    tests = [any_of(allowed)] if allowed else []
    if invalid := listed(data, "invalid", field.type):
        tests.append(field.among(field.value, invalid, negated=True))
    return tests


def _interval(interval: Element, field: Field) -> Expr:
    closure = interval.choice("closure", "openOpen", "openClosed", "closedOpen", "closedClosed")
    operators = {
        "leftMargin": ">=" if closure.startswith("closed") else ">",
        "rightMargin": "<=" if closure.endswith("Closed") else "<",
    }
    return all_of(
        field.compare(field.value, operator, interval.number(margin))
        for margin, operator in operators.items()
        if "INF" not in interval.attributes.get(margin, "INF").upper()
    )
