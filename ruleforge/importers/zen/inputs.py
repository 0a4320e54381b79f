"""Declares the inputs that the definitions read."""

from collections.abc import Collection, Iterator

from ruleforge.importers.to_ruleset import literals
from ruleforge.importers.zen.shapes import LIST, OBJECT, TEXT, Path, Shape
from ruleforge.language import tree


def fields(
    shape: Shape, path: Path = (), is_sure: bool = True
) -> Iterator[tuple[str, Shape, bool]]:
    """Yield the dotted name and shape of each field within, and whether it is required."""
    for name, part in shape.fields.items():
        yield ".".join((*path, name)), part, is_sure and part.required
        if part.kind == OBJECT:
            yield from fields(part, (*path, name), is_sure and part.required)


def declare(name: str, shape: Shape, is_required: bool, members: Collection[str]) -> tree.Input:
    """Return an input. A list of objects has the fields among `members`, or else any one."""
    depth, flags = 0, ["required"] * is_required
    while shape.kind == LIST:
        depth, shape = depth + 1, shape.item
    values = literals(shape.values if shape.kind == TEXT else ())
    attributes = tuple(map(tree.Attribute, flags + ["closed"] * bool(values)))
    if shape.kind != OBJECT:
        word = None if values else tree.Word(shape.kind or TEXT)
        return tree.Input(name, word, values, depth=depth, attributes=attributes)
    known = [field for field in fields(shape) if field[1].kind != OBJECT]
    used = [field for field in known if field[0] in members] or known[:1]
    inner = tuple(declare(*field, members) for field in used or [("id", Shape(TEXT), False)])
    return tree.Input(name, None, fields=inner, depth=depth, attributes=attributes)
