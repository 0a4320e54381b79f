"""Gives each name of a ruleset one that FEEL accepts. A dotted input becomes part of a context."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames

_WORDS = re.compile(r"[^\W\d]\w*(?: \w+)*")
# Keywords, which engines cannot all read within a name.
_KEYWORDS = {"and", "or", "not", "in", "between", "instance", "if", "then", "else", "for"}
_KEYWORDS |= {"return", "some", "every", "satisfies", "function", "external"}
_KEYWORDS |= {"true", "false", "null"}
# A name would hide these functions, which the export calls, and the item of a filter.
_BUILT_IN = {"abs", "all", "any", "ceiling", "contains", "count", "date", "duration", "exp"}
_BUILT_IN |= {"flatten", "floor", "item", "log", "matches", "max", "min", "modulo", "split"}
_BUILT_IN |= {"sqrt", "string", "sum", "time", "ends with", "starts with", "list contains"}
_BUILT_IN |= {"lower case", "upper case", "string length", "round half up"}


def _is_legal(name: str) -> bool:
    return bool(_WORDS.fullmatch(name)) and _KEYWORDS.isdisjoint(name.split())


class Namespace:
    """Keeps the legal ones of these names for themselves, and makes others for the rest."""

    def __init__(self, names: Iterable[str], is_global: bool = False) -> None:
        hidden = _BUILT_IN if is_global else set()
        self._given = {name: name for name in names if _is_legal(name) and name not in hidden}
        self._unique = UniqueNames({*self._given, *_KEYWORDS, *hidden})

    def __getitem__(self, name: str) -> str:
        if name not in self._given:
            self._given[name] = self.fresh(name)
        return self._given[name]

    def fresh(self, name: str) -> str:
        wanted = "_".join(re.findall(r"\w+", name))
        return self._unique.fresh(wanted if _WORDS.match(wanted) else f"v{wanted}")


@dataclass
class Entry:
    """An input or a field, or a context of those that share the start of their names."""

    # In rules, without the part that the enclosing context stands for.
    name: str
    declared: tree.Input | None = None
    entries: dict[str, "Entry"] = field(default_factory=dict)


def nested(
    inputs: Sequence[tree.Input], others: Iterable[str] = (), is_global: bool = False
) -> tuple[dict[str, Entry], dict[str, str], Namespace]:
    """Return the entries by their names in FEEL, the path of each input, and the namespace."""
    taken = {*others, *(declared.name for declared in inputs)}
    steps = {}
    for declared in inputs:
        parts = declared.name.split(".")
        clashes = any(".".join(parts[:end]) in taken for end in range(1, len(parts)))
        is_nested = all(map(_is_legal, parts)) and not clashes
        steps[declared.name] = parts if is_nested else [declared.name]
    names = Namespace([*others, *(parts[0] for parts in steps.values())], is_global)
    top: dict[str, Entry] = {}
    paths = {}
    for declared in inputs:
        first, *rest = steps[declared.name]
        entry = top.setdefault(names[first], Entry(first))
        for part in rest:
            entry = entry.entries.setdefault(part, Entry(part))
        entry.declared, paths[declared.name] = declared, ".".join([names[first], *rest])
    return top, paths, names
