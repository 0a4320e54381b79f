"""A ruleset's inputs, as a program sees them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ruleforge.engine.outcome import jsonable, plain
from ruleforge.language import tree
from ruleforge.language.missing_marks import written_marks
from ruleforge.language.program import Program
from ruleforge.language.types import field_path


@dataclass(frozen=True)
class Input:
    """One input of a ruleset, or one field of the items of a list."""

    name: str
    # Such as "number", "[text]" or "[record]", or "any" if it is only tested for being missing.
    type: str
    # Those that it has of `required`, `closed`, `missing`, `decimal` and `date_format`.
    attributes: dict[str, Any]
    values: list[Any]
    fields: tuple[Input, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same, ready for `json.dumps`."""
        fields = [field.to_dict() for field in self.fields]
        return {name: jsonable(value) for name, value in vars(self).items()} | {"fields": fields}


def list_inputs(program: Program) -> tuple[Input, ...]:
    """Return the declared inputs in file order, or else those inferred from their use."""
    blocks = (node for node in program.file.declarations if isinstance(node, tree.Inputs))
    common = {node.name: block.attributes for block in blocks for node in block.inputs}
    nodes = (node for node in program.definitions.values() if isinstance(node, tree.Input))
    return tuple(_listed(program, node, node.name, common.get(node.name, ())) for node in nodes)


def _listed(
    program: Program, node: tree.Input, path: str, common: tuple[tree.Attribute, ...]
) -> Input:
    kind = "any" if path in program.untyped else str(program.scalar_types.get(path, "record"))
    attributes: dict[str, Any] = {name: True for name in ("required", "closed") if node.has(name)}
    if marks := written_marks((*common, *node.attributes)):
        attributes["missing"] = [plain(mark) for mark in marks]
    if path in program.units:
        attributes["unit"] = program.units[path]
    spelling = {"number": "decimal", "date": "date_format", "timestamp": "date_format"}.get(kind)
    if spelling in program.spellings:
        attributes[spelling] = program.spellings[spelling]
    return Input(
        node.name,
        "[" * node.depth + kind + "]" * node.depth,
        attributes,
        [plain(literal.value) for literal in node.values],
        tuple(_listed(program, each, field_path(path, each.name), common) for each in node.fields),
    )
