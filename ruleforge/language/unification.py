"""Types that may not be known yet, and their unification by union-find."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ruleforge.language.types import ListType, RecordType, Type, ValueType
from ruleforge.language.vocabulary import MAX_LEVELS


@dataclass(eq=False)
class TypeVariable:
    """A root has at most one of `known`, `item` and `fields`. With none, it is free."""

    known: Type | None = None
    item: TypeVariable | None = None
    fields: dict[str, TypeVariable] | None = None
    # The `path` of a record. One that is inferred gains fields until it is given this.
    path: str | None = None
    parent: TypeVariable | None = None

    @classmethod
    def of(cls, kind: ValueType) -> TypeVariable:
        if isinstance(kind, RecordType):
            return cls(fields={name: cls.of(of) for name, of in kind.fields}, path=kind.path)
        return cls(item=cls.of(kind.item)) if isinstance(kind, ListType) else cls(kind)

    def root(self) -> TypeVariable:
        variable = self
        while variable.parent:
            variable.parent = variable.parent.parent or variable.parent
            variable = variable.parent
        return variable

    @property
    def type(self) -> Type | None:
        return self.root().known

    @property
    def is_list(self) -> bool:
        return self.root().item is not None

    @property
    def is_record(self) -> bool:
        return self.root().fields is not None

    @property
    def is_free(self) -> bool:
        root = self.root()
        return root.known is None and root.item is None and root.fields is None

    @property
    def noun(self) -> str:
        if item := self.root().item:
            of = item.type or ("lists" if item.is_list else "records" if item.is_record else "")
            return f"a list of {of}" if of else "a list"
        return self.type.noun if self.type else "a record"

    def levels(self) -> Iterator[set[TypeVariable]]:
        """Yield itself, then its items or fields, and so on, to just past the limit of depth."""
        level = {self.root()}
        for _ in range(2 * MAX_LEVELS + 2):
            yield level
            inner = (v for one in level for v in (one.item, *(one.fields or {}).values()))
            if not (level := {variable.root() for variable in inner if variable}):
                return

    @property
    def is_too_deep(self) -> bool:
        return sum(any(v.item for v in level) for level in self.levels()) > MAX_LEVELS

    def resolved(self) -> ValueType:
        """Return the type. Where nothing tells it, as for `missing` alone, any will do."""
        root = self.root()
        if root.fields is not None:
            fields = tuple((name, field.resolved()) for name, field in root.fields.items())
            return RecordType(root.path or "", fields)
        return ListType(root.item.resolved()) if root.item else root.known or Type.NUMBER


def unify(first: TypeVariable, second: TypeVariable) -> bool:
    """Make two types one, or return False if they differ."""
    a, b = first.root(), second.root()
    while a.item and b.item:
        a, b = a.item.root(), b.item.root()
    if a is b or (a.known and a.known is b.known):
        return True
    for free, other in ((a, b), (b, a)):
        if free.is_free and (other.known or not any(free in level for level in other.levels())):
            free.parent = other
            return True
    return a.path is not None and a.path == b.path
