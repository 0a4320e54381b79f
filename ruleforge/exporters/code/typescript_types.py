"""The TypeScript types of a record and of an outcome. `N` is the type of the record's numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ruleforge.exporters.code.javascript import JAVASCRIPT
from ruleforge.language import tree
from ruleforge.language.number_flow import reaching
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, RecordType, Type, ValueType, field_path

_TAKEN = {
    Type.NUMBER: "N",
    Type.TEXT: "string",
    Type.BOOL: "boolean",
    Type.DATE: "string | Date",
    Type.TIMESTAMP: "string | Date",
    Type.TIME: "string",
}
# More texts than this are just `string`, since the compiler is slow on a long union.
_MOST_LISTED = 200
_literal = JAVASCRIPT.literal


def union_of(types: Iterable[str]) -> str:
    return " | ".join(dict.fromkeys(types)) or "never"


def object_type(members: Sequence[str]) -> str:
    return f"{{\n{JAVASCRIPT.indented(members)}\n}}" if members else "{}"


def _texts(values: Iterable[tree.Value]) -> str:
    distinct = dict.fromkeys(values)
    return union_of(map(_literal, distinct)) if len(distinct) <= _MOST_LISTED else "string"


@dataclass
class _Key:
    """A key of a record: the types of its value, and the keys of a record nested under it."""

    types: list[str] = field(default_factory=list)
    inner: dict[str, _Key] = field(default_factory=dict)
    is_required: bool = False

    def at(self, *path: str) -> _Key:
        key = self
        for name in path:
            key = key.inner.setdefault(name, _Key())
        return key

    def spell_inner(self) -> str:
        members = []
        for name, key in self.inner.items():
            types = [*key.types, *([key.spell_inner()] if key.inner else [])]
            if key.is_required:
                members.append(f"{_literal(name)}: {union_of(key.types)};")
            else:
                members.append(f"{_literal(name)}?: {union_of([*types, 'null', 'undefined'])};")
        return object_type(members)


def inputs_type(
    program: Program, fields: Sequence[tree.Input], required: Collection[str], path: str = ""
) -> str:
    """Return the type of a record, or of an item of the list at `path`."""
    record = _Key()
    for written in fields:
        node = program.fields[field_path(path, written.name)] if path else written
        kind, parts = _taken(program, node, node.depth), written.name.split(".")
        record.at(written.name).types.append(kind)
        record.at(written.name).is_required = written.name in required
        # A name of very many parts is only typed flat, so that nothing recurses deeply.
        if 1 < len(parts) <= 20:
            record.at(*parts).types.append(kind)
    return record.spell_inner()


def _taken(program: Program, node: tree.Input, depth: int) -> str:
    marks = program.missing_marks.get(node.name, ())
    if depth or node.fields:
        marks = tuple(mark for mark in marks if isinstance(mark, str))
    if depth:
        gaps = "" if depth == 1 and node.requires_records else " | null | undefined"
        kind = f"readonly ({_taken(program, node, depth - 1)}{gaps})[]"
    elif node.fields:
        required = {f.name for f in node.fields if f.has("required") and "." not in f.name}
        kind = inputs_type(program, node.fields, required, node.name)
    elif node.name in program.untyped:
        kind = "unknown"
    else:
        kind = _scalar_taken(program.scalar_types[node.name], node, marks)
    return union_of([kind, *(_literal(mark) for mark in marks if isinstance(mark, str))])


def _scalar_taken(kind: Type, node: tree.Input, marks: Sequence[tree.Value]) -> str:
    values = [literal.value for literal in node.values]
    if node.has("closed") and kind is Type.TEXT:
        return _texts(values)
    if node.has("closed") and kind in (Type.NUMBER, Type.BOOL):
        allowed = (v for v in (*values, *marks) if not isinstance(v, str))
        return union_of("Extract<N, bigint>" if type(v) is int else _literal(v) for v in allowed)
    # Any text will do, and an editor still offers those that are listed.
    return f"{_texts(values)} | (string & {{}})" if values and kind is Type.TEXT else _TAKEN[kind]


def outcome_type(program: Program, decision: tree.Decision) -> str:
    branches = list(decision.branches())
    rules = _texts(tree.full_name(*pair) for pair in branches)
    undecided = "" if decision.otherwise else " | null"
    is_computed = any(branch.confidence_name for _, branch in branches)
    members = [
        f"value: {_value(program, decision)};",
        f"rule: {rules}{undecided};",
        "rules: string[];",
        f"confidence: number{' | null' if is_computed else undecided};",
        f"extras: {object_type([_extra(program, decision, n) for n in decision.extra_names])};",
        "missing: string[];",
    ]
    return object_type(members)


def _value(program: Program, decision: tree.Decision) -> str:
    results = [branch.result for _, branch in decision.branches()]
    strategy, kind = decision.strategy, program.types[decision.name]
    if strategy.collects and isinstance(kind, ListType):
        kind = kind.item
    # A sum is arithmetic, which gives no BigInt, but its `otherwise` is passed on as it is.
    passed_on = results[len(results) - bool(decision.otherwise) :] if strategy.adds else results
    spelled = _given(kind, _numbers(program, passed_on), results)
    texts = [result.value for result in results if isinstance(result, tree.Literal)]
    if kind is Type.TEXT and all(isinstance(r, tree.Literal | tree.Missing) for r in results):
        spelled = _texts([*(literal.value for literal in decision.values), *texts])
    if strategy.collects:
        spelled = f"({spelled})[]"
    is_sure = _are_present(results) and (decision.otherwise or strategy.aggregates)
    return spelled if is_sure else f"{spelled} | null"


def _extra(program: Program, decision: tree.Decision, name: str) -> str:
    branches = [branch for _, branch in decision.branches()]
    exprs = [extra.expr for branch in branches for extra in branch.extras if extra.name == name]
    spelled = _given(program.extra_types[decision.name, name], _numbers(program, exprs), exprs)
    in_all, aggregates = len(exprs) == len(branches), decision.strategy.aggregates
    if not _are_present(exprs) or (aggregates and not in_all):
        spelled += " | null"
    if aggregates:
        return f"{_literal(name)}: ({spelled})[];"
    return f"{_literal(name)}{'' if in_all and decision.otherwise else '?'}: {spelled};"


def _are_present(exprs: Sequence[tree.Expr]) -> bool:
    kinds = tree.Literal | tree.ListOf | tree.ListExpr
    return all(isinstance(expr, kinds) for expr in exprs)


def _given(kind: ValueType, numbers: str, exprs: Sequence[tree.Expr] = ()) -> str:
    """Return the type of a value that is present. `exprs` give it, if they are known."""
    if isinstance(kind, ListType):
        is_whole = exprs and all(isinstance(expr, tree.ListOf) for expr in exprs)
        return f"({_given(kind.item, numbers)}{'' if is_whole else ' | null'})[]"
    if isinstance(kind, RecordType):
        return object_type([f"{_literal(n)}: {_given(of, 'N')} | null;" for n, of in kind.fields])
    return {Type.NUMBER: numbers, Type.BOOL: "boolean"}.get(kind, "string")


def _numbers(program: Program, exprs: Sequence[tree.Expr]) -> str:
    """Return the type of the numbers that these give, by whether one can be a BigInt."""
    found = "number"
    for node in reaching(program, exprs):
        match node:
            case tree.Input():
                found = "number | N"
            case tree.Call(function="mod", operands=(_, tree.Literal(value=float(divisor)))) if (
                abs(divisor) < EXACT_INTEGERS
            ):
                pass
            case tree.Call(function="mod" | "number"):
                return "number | bigint"
            case tree.Literal() if type(node.value) is int:
                return "number | bigint"
    return found
