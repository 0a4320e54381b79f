"""The OpenAPI description of the versions in use, made from their inputs and decisions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from ruleforge.engine.outcome import jsonable, plain
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, RecordType, Type, ValueType, field_path
from ruleforge.serve.bodies import Limits
from ruleforge.serve.handlers import HASH_HEADER, OPTIONS
from ruleforge.serve.state import Version

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_TYPES: dict[Type, Schema] = {
    Type.NUMBER: {"type": "number"},
    Type.TEXT: _TEXT,
    Type.BOOL: {"type": "boolean"},
    Type.DATE: _TEXT | {"format": "date"},
    Type.TIMESTAMP: _TEXT | {"format": "date-time"},
    # The format `time` would demand a zone.
    Type.TIME: _TEXT | {"pattern": r"^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?$"},
}
_STAMP = {"ruleset": _TEXT, "hash": _TEXT}
_ERROR = {
    "type": "object",
    "properties": {
        "error": _TEXT,
        "field": {"type": ["string", "null"]},
        "index": {"type": "integer", "description": "The record's place in the batch, from 0."},
        **_STAMP,
    },
    "required": ["error"],
}
_REFUSALS = {
    "400": "The body is not JSON or is nested too deep, or a parameter is wrong.",
    "409": "Rules clash under `unique` or `any`.",
    "413": "The body or the batch is too large.",
    "422": "A record is bad.",
}
_ABOUT = {
    "errors": "With `record`, a bad record of a batch gets an error in its place in the results.",
    "counterfactual": "Whether to search for the smallest change that gives another value.",
}
_AN_ERROR = {"$ref": "#/components/schemas/Error"}


def document(versions: Mapping[str, Version], limits: Limits, guarded: bool) -> Schema:
    paths, taken = {}, set[str]()
    for name, version in versions.items():
        start = f"/rulesets/{quote(name, safe='')}" if len(versions) > 1 else ""
        for route, decision, operation in _operations(version.program, limits):
            path = f"{start}/{route}" + ("" if decision is None else f"/{quote(decision, safe='')}")
            label = re.sub(r"\W+", "_", path.removeprefix("/rulesets"), flags=re.ASCII).strip("_")
            while label in taken:
                label += "_"
            taken.add(label)
            paths[path] = {"post": {"operationId": label, "tags": [name], **operation}}
    paths["/health"] = _getter("health", "application/json", "object", security=[])
    paths["/rulesets"] = _getter("rulesets", "application/json", "object")
    paths["/metrics"] = _getter("metrics", "text/plain", "string")
    hashes = " ".join(version.stamp["hash"] for version in versions.values())
    described: Schema = {
        "openapi": "3.1.0",
        "info": {"title": f"ruleforge: {', '.join(versions)}", "version": hashes},
        "paths": paths,
        "components": {"schemas": {"Error": _ERROR}},
    }
    if guarded:
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
    return described


def _getter(name: str, media: str, kind: str, **more: object) -> Schema:
    found = {"description": f"The server's {name}.", "content": {media: {"schema": {"type": kind}}}}
    return {"get": {"operationId": name, "responses": {"200": found}, **more}}


def _operations(program: Program, limits: Limits) -> Iterator[tuple[str, str | None, Schema]]:
    outcomes = {name: _outcome(program, decision) for name, decision in program.decisions.items()}
    results: dict[str | None, Schema] = {
        None: {"decisions": _object({name: _object(each) for name, each in outcomes.items()})}
    }
    results.update(outcomes.items())
    explained = _object(_STAMP | {"decisions": {"type": "object"}, "text": _TEXT})
    for decision, result in results.items():
        fields = program.inputs(program.decisions if decision is None else [decision])
        record = _record(program, {field.name: field for field in fields})
        batch = _array(record) | {"maxItems": limits.records}
        many = {"results": _array({"oneOf": [_object(result), _AN_ERROR]})}
        decided = {"oneOf": [_object(_STAMP | result), _object(_STAMP | many)]}
        yield "decide", decision, _operation("decide", {"oneOf": [record, batch]}, decided)
        yield "explain", decision, _operation("explain", record, explained)


def _operation(route: str, takes: Schema, gives: Schema) -> Schema:
    parameters = [
        {
            "name": name,
            "in": "query",
            "description": _ABOUT[name],
            "schema": _TEXT | {"enum": values, "default": values[0]},
        }
        for name, values in OPTIONS[route].items()
    ]
    headers = {HASH_HEADER: {"schema": _TEXT}}
    answer = {"description": "The answer.", "headers": headers, **_json(gives)}
    refusals = {code: {"description": why, **_json(_AN_ERROR)} for code, why in _REFUSALS.items()}
    return {
        "parameters": parameters,
        "requestBody": {"required": True, **_json(takes)},
        "responses": {"200": answer, **refusals},
    }


def _record(program: Program, fields: Mapping[str, tree.Input]) -> Schema:
    """`fields` are the inputs, or the fields of an item with their paths as names, by key."""
    return {
        "type": "object",
        "properties": {
            key: _input(program, field, field.depth, field.has("required"))
            for key, field in fields.items()
        },
        "required": [key for key, field in fields.items() if field.has("required")],
    }


def _input(program: Program, field: tree.Input, depth: int, required: bool) -> Schema:
    if field.name in program.untyped:
        return {}
    marks = program.missing_marks.get(field.name, ())
    if depth:
        items = _input(program, field, depth - 1, depth == 1 and field.requires_records)
        schema = _array(items) | {"maxItems": program.item_limit}
    elif field.fields:
        paths = {each.name: field_path(field.name, each.name) for each in field.fields}
        schema = _record(program, {key: program.fields[path] for key, path in paths.items()})
    else:
        listed = "enum" if field.has("closed") else "examples"
        schema = _TYPES[program.scalar_types[field.name]]
        schema = schema | {listed: _values(field.values)} if field.values else schema
    if required:
        return schema
    if depth or field.fields:  # Only text can stand for a whole list or record.
        marks = tuple(mark for mark in marks if isinstance(mark, str))
    if marks:
        return {"anyOf": [_nullable(schema), {"enum": [jsonable(plain(m)) for m in marks]}]}
    return _nullable(schema)


def _outcome(program: Program, decision: tree.Decision) -> Schema:
    name = decision.name
    extras = {extra: _result(program.extra_types[name, extra]) for extra in decision.extra_names}
    if decision.strategy.aggregates:
        extras = {name: _array(extra) for name, extra in extras.items()}
    return {
        "value": _result(program.types[name], decision.values),
        "rule": _nullable(_TEXT),
        "rules": _array(_TEXT),
        "confidence": _nullable(_TYPES[Type.NUMBER]),
        "extras": {"type": "object", "properties": extras},
        "missing": _array(_TEXT),
    }


def _result(kind: ValueType, values: tuple[tree.Literal, ...] = ()) -> Schema:
    if isinstance(kind, ListType):
        return _nullable(_array(_result(kind.item, values)))
    if isinstance(kind, RecordType):
        return _nullable(_object({name: _result(field) for name, field in kind.fields}))
    if values:
        return _nullable(_TYPES[kind] | {"enum": _values(values)})
    if kind is Type.NUMBER:
        return {"anyOf": [_nullable(_TYPES[kind]), _TEXT | {"enum": ["Infinity", "-Infinity"]}]}
    return _nullable(_TYPES[kind])


def _nullable(schema: Schema) -> Schema:
    listed = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | listed


def _values(literals: Iterable[tree.Literal]) -> list[Any]:
    return [jsonable(plain(literal.value)) for literal in literals]


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
