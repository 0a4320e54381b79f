"""Writes the objects that read and validate the inputs of an exported module."""

import re
from collections.abc import Iterable, Sequence

from ruleforge.exporters.code.scope import Scope
from ruleforge.language import tree
from ruleforge.language.number_flow import exact_inputs, rounded_literals
from ruleforge.language.types import field_path

# As pandas prints one.
_INTERVAL = re.compile(r"[(\[].+, .+[)\]]")


def input_readers(scope: Scope, targets: Sequence[str]) -> list[str]:
    """Return the code that makes a reader for each input that the targets depend on."""
    readers = _Readers(scope, targets)
    return [readers.of_field(field, field.name) for field in scope.program.inputs(targets)]


class _Readers:
    """A `field` is named by its path. `name` is its key in a record, and "" for a list's item."""

    def __init__(self, scope: Scope, targets: Sequence[str]) -> None:
        self.scope, self.program = scope, scope.program
        self.exact = exact_inputs(self.program, targets)
        self.rounded = rounded_literals(self.program)

    def of_field(self, field: tree.Input, name: str) -> str:
        scope = self.scope
        options = {"required": scope.literal(True)} if field.has("required") else {}
        if "." in name:
            options["find"] = scope.emit("find nested")
        elif name.isdecimal() and len(name) < 19 and name == str(int(name)):
            options["find"] = scope.emit("find numbered")
        if field.depth and name == field.name:
            options["limit"] = str(self.program.item_limit)
        return self._of_value(field, name, field.depth, options)

    def _of_value(self, field: tree.Input, name: str, depth: int, options: dict[str, str]) -> str:
        scope, marks = self.scope, self.program.missing_marks.get(field.name, ())
        if depth or field.fields:
            marks = tuple(mark for mark in marks if isinstance(mark, str))
        if marks:
            options["missing"] = self._list(marks)
        if depth:
            item = self._of_value(field, "", depth - 1, {})
            return scope.construct("list input", [scope.literal(name), item], options)
        if field.fields:
            options |= {"required": scope.literal(True)} if field.requires_records else {}
            paths = {inner.name: field_path(field.name, inner.name) for inner in field.fields}
            fields = [self.of_field(self.program.fields[path], key) for key, path in paths.items()]
            return scope.construct("record input", [f"[{scope.syntax.column(fields)}]"], options)
        return self._of_scalar(field, name, options)

    def _of_scalar(self, field: tree.Input, name: str, options: dict[str, str]) -> str:
        scope, path = self.scope, field.name
        if field.has("closed"):
            options["closed"] = self._list(value.value for value in field.values)
        if self.rounded.get(path) and scope.syntax.takes_long_floats:
            options["rounded"] = self._list(sorted(self.rounded[path]))
        if path in self.exact and path != name:
            options["path"] = scope.literal(path)
        kind = "untyped" if path in self.program.untyped else self.program.scalar_types[path].value
        template = "exact number input" if path in self.exact else f"{kind} input"
        intervals = [v.value for v in field.values if _INTERVAL.fullmatch(str(v.value))]
        if intervals and "interval input" in scope.syntax.templates:
            template, options["listed"] = "interval input", self._list(intervals)
        return scope.construct(template, [scope.literal(name)], options)

    def _list(self, values: Iterable[tree.Value]) -> str:
        return f"[{self.scope.literals(values)}]"
