"""One record as a form: its fields as texts, why it gets its outcome, and a `test` to keep it."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ruleforge.engine.fields import CONVERTERS
from ruleforge.engine.outcome import jsonable
from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import shorten, spell_bare, spell_data, spell_name, spell_value
from ruleforge.language.types import ListType, RecordType, Type, ValueType
from ruleforge.workbench.version import Json, Version

_BOOLS = {"true": True, "false": False}
_FORMS = {Type.DATE: "YYYY-MM-DD", Type.TIME: "hh:mm", Type.TIMESTAMP: "YYYY-MM-DDThh:mm:ssZ"}


def field_text(cell: Any) -> str:
    """Return a cell as a form holds it. A missing one is blank, and a list is JSON."""
    if isinstance(cell, list | tuple | dict | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=_as_json)
    return (
        "" if pd.isna(cell) else spell_bare(cell.item() if isinstance(cell, np.generic) else cell)
    )


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(jsonable(value))


def parse_field(name: str, text: str, kind: ValueType) -> Any:
    """Return the value that a field's text stands for. Raises UsageError if it is of no use."""
    if not (text if kind is Type.TEXT else text.strip()):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(kind, Type) and kind is not Type.NUMBER:
            given = _BOOLS.get(text.strip().lower()) if kind is Type.BOOL else text
            return _typed(given if kind is not Type.BOOL or given is not None else text, kind)
        if kind is Type.NUMBER:
            return _typed(int(text) if text.strip().lstrip("+-").isdigit() else float(text), kind)
        return _typed(json.loads(text), kind)
    form = f" in JSON, as {_example(kind)}" if isinstance(kind, ListType) else ""
    if kind is Type.NUMBER and "," in text:
        form = " with no comma, as in 1234.5"
    raise UsageError(f"{name} must be {kind.noun}{form}, not {shorten(spell_value(text))}")


def _typed(value: Any, kind: ValueType) -> Any:
    if value is None:
        return None
    if isinstance(kind, ListType) and isinstance(value, list):
        return [_typed(item, kind.item) for item in value]
    if isinstance(kind, RecordType) and isinstance(value, dict):
        return {name: _typed(value[name], of) for name, of in kind.fields if name in value}
    found = CONVERTERS[kind](value) if isinstance(kind, Type) else None
    if found is None or (isinstance(found, float) and not math.isfinite(found)):
        raise ValueError(value)
    return found


def form(program: Program, decision: str, row: Mapping[str, Any]) -> list[Json]:
    """Return a field for each input that the decision reads, filled in from the row."""
    fields = []
    for name in program.input_names([decision]):
        kind, listed = program.types[name], getattr(program.definitions[name], "values", ())
        choices = [*_BOOLS] if kind is Type.BOOL else [spell_bare(each.value) for each in listed]
        text = field_text(row.get(name))
        shape = {"is_list": isinstance(kind, ListType), "example": _example(kind)}
        fields.append({"name": name, "choices": choices, "text": text} | shape)
    return fields


def _example(kind: ValueType) -> str:
    """Return how a value of this type is written in a field."""
    if isinstance(kind, ListType):
        return f"[{_example(kind.item)}, …]"
    if isinstance(kind, RecordType):
        return "{" + ", ".join(f"{json.dumps(n)}: {_example(of)}" for n, of in kind.fields) + "}"
    return _FORMS.get(kind, str(kind))


def tests(version: Version) -> list[tuple[str, dict[str, Any]]]:
    """Return the title and the record of each `test`."""
    return [
        (node.title, {given.name: tree.value_of(given.value) for given in node.givens})
        for node in version.program.file.declarations
        if isinstance(node, tree.Test)
    ]


def _record(program: Program, decision: str, texts: Mapping[str, str]) -> dict[str, Any]:
    names = program.input_names([decision])
    return {n: parse_field(spell_name(n), texts.get(n, ""), program.types[n]) for n in names}


def explain(
    version: Version, decision: str, texts: Mapping[str, str], counterfactual: bool
) -> Json:
    """Return the outcome, and for it and each decision that it reads, what each rule did."""
    record = _record(version.program, decision, texts)
    explanation = version.rules.explain(record, decision, counterfactual=counterfactual)
    parts = []
    for name, found in explanation.to_dict().items():
        # Nearly any change moves a sum, so to name one says nothing.
        if change := found["strategy"] != "sum" and found["counterfactual"]:
            given = (f"{n} were {field_text(v) or 'missing'}" for n, v in change["changes"].items())
            change = (
                f"It would be {field_text(change['value']) or 'missing'} if {' and '.join(given)}."
            )
        extras = [f"{n} = {_brief(value)}" for n, value in found["extras"].items() if value != []]
        shown = {"name": name, "value": field_text(found["value"]), "change": change}
        shown["is_formula"] = bool(version.program.decisions[name].formula)
        parts.append(shown | {"extras": extras} | {key: found[key] for key in ("why", "details")})
    return {"parts": sorted(parts, key=lambda part: part["name"] != decision)}


def _brief(value: Any) -> str:
    return field_text(round(value, 4) or value if isinstance(value, float) else value) or "missing"


def with_test(
    version: Version, decision: str, texts: Mapping[str, str], title: str, expected: str
) -> str:
    """Return the text with a `test` block at its end, which expects that value of the record."""
    program = version.program
    record = {n: v for n, v in _record(program, decision, texts).items() if v is not None}
    givens = ", ".join(f"{spell_name(name)} = {spell_data(v)}" for name, v in record.items())
    value = parse_field("the expected value", expected, program.types[decision])
    expectation = f"expect {spell_name(decision)} = {spell_data(value)}"
    block = f"test {spell_value(title)} {{ {givens and f'given {givens}'} {expectation} }}"
    return f"{version.text.rstrip()}\n\n{print_file(parse(Source(block)))}"
