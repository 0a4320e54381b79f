"""The file that an import builds: its inputs, definitions and comments."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ruleforge.importers.dmn.functions import HELPERS
from ruleforge.importers.dmn.values import Shape, Term, identifier, reading
from ruleforge.importers.to_ruleset import Comments, ImportedModel, declare
from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse
from ruleforge.language.program import dependency_order
from ruleforge.language.spelling import UniqueNames, listing, spell_name
from ruleforge.language.types import Type

Definition = tree.Function | tree.Let | tree.Decision


class Draft:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.inputs: dict[str, Shape] = {}
        self.definitions: list[Definition] = []
        self.comments: Comments = {}
        self.names = UniqueNames(reserved)
        # The lets and functions that stay only if something reads them.
        self._optional: set[str] = set()
        self._function_names = {*FUNCTIONS, *HELPERS, "timestamp"}
        self._functions: dict[tuple[object, ...], str] = {}
        self._warnings: dict[str, None] = {}
        self._remarks: dict[str, None] = {}

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def remark(self, remark: str) -> None:
        self._remarks[remark] = None

    def input(self, name: str, shape: Shape) -> Term:
        """Return the input of this name, which gets the shape if it is new."""
        return reading(tree.Name(name), self.inputs.setdefault(name, shape))

    def clock(self, name: str, kind: Type) -> Term:
        self.remark(f"No rule reads the clock, so {name}() is the input `{name}`.")
        found = self.input(name, Shape(kind))
        Shape(kind).unify(found.shape)
        return found

    def add(self, definition: Definition, comment: str = "", optional: bool = False) -> None:
        self.definitions.append(definition)
        self.comments[definition.name,] = comment
        if optional:
            self._optional.add(_key(definition))

    def let(self, label: str, value: Term, comment: str = "") -> Term:
        """Return the value by a new name, unless it is a name already."""
        if isinstance(value.expr, tree.Name | tree.Missing):
            return value
        name = self.names.fresh(identifier(label, "value"))
        self.add(tree.Let(name, value.expr), comment, optional=True)
        return Term(tree.Name(name), value.shape, value.nullable)

    def function(self, label: str, parameters: list[str], body: tree.Expr, comment: str) -> str:
        """Define a function, unless just this one exists, and return its name."""
        key = (label, *parameters, body)
        if key not in self._functions:
            name = identifier(label, "model")
            lowered = UniqueNames(self._function_names).fresh(name.lower())
            self._function_names.add(lowered)
            name = self._functions[key] = name + lowered[len(name.lower()) :]
            self.add(tree.Function(name, tuple(map(tree.Name, parameters)), body), comment, True)
        return self._functions[key]

    def helper(self, name: str) -> None:
        if f"{name}()" not in self._optional:
            parameters, text = HELPERS[name]
            (function,) = parse(Source(f"function {name}(x) = {text}", "")).functions()
            body = tree.rewrite(function.expr, lambda node: replace(node, span=tree.NOWHERE))
            self.add(
                tree.Function(name, tuple(map(tree.Name, parameters.split())), body), optional=True
            )

    def model(self, origin: str, size: int) -> ImportedModel:
        reads = {_key(node): tuple(_reads(node)) for node in self.definitions}
        used = set(dependency_order(reads, [key for key in reads if key not in self._optional]))
        guessed: list[str] = []
        inputs = [
            declared
            for name, shape in self.inputs.items()
            for declared in self._declarations(name, shape, guessed, True)
        ]
        if guessed := [spell_name(name) for name in guessed if name in used]:
            self.warn(f"The model gives no type for {listing(guessed)}. Check the inputs block.")
        definitions = [node for node in self.definitions if _key(node) in used]
        notes = (list(self._warnings), list(self._remarks))
        return ImportedModel(origin, size, inputs, definitions, *notes, self.comments)

    def _declarations(
        self, name: str, shape: Shape, guessed: list[str], is_outer: bool, above: str = ""
    ) -> Iterator[tree.Input]:
        """Yield an input for each value within a record, named by its path."""
        item, depth = shape, 0
        while isinstance(item.kind, Shape):
            item, depth = item.kind, depth + 1
        comment = "\n".join(filter(None, [above, shape.comment, item.comment if depth else ""]))
        if item.fault:
            return
        if isinstance(fields := item.kind, dict) and not depth:
            for key, field in fields.items():
                path = f"{name}.{field.name or key}"
                yield from self._declarations(path, field, guessed, is_outer, comment)
                comment = ""
            return
        if is_outer:
            self.comments[name,] = comment
        flags = dict.fromkeys((*shape.flags, *item.flags))
        if isinstance(fields, dict):
            inner = (self._declarations(f.name or k, f, [], False) for k, f in fields.items())
            within = tuple(declared for each in inner for declared in each)
            yield replace(
                declare(name, Type.TEXT, (), *flags), type=None, fields=within, depth=depth
            )
            return
        guessed += [name] * (item.kind is None and item.root.usual is not Type.DATE)
        kind = item.kind if isinstance(item.kind, Type) else item.root.usual
        declared = declare(name, kind, item.values, *flags)
        marks = (tree.Attribute("missing", mark) for mark in shape.marks)
        yield replace(declared, depth=depth, attributes=(*declared.attributes, *marks))


def _key(node: Definition) -> str:
    return f"{node.name}()" if isinstance(node, tree.Function) else node.name


def _reads(definition: Definition) -> Iterator[str]:
    for node in tree.nodes_in(definition):
        if isinstance(node, tree.Name):
            yield node.name
        elif isinstance(node, tree.Call):
            yield f"{node.function}()"
