"""The keys of a file's JSON records and the classes of their values, at every depth."""

import json
from collections import defaultdict
from typing import Any, TypeAlias

import pyarrow as pa

# The keys that lead to a value. None stands for any item of a list.
Path: TypeAlias = tuple[str | None, ...]
# RE2 is quick only while its automaton is small.
_MOST_PATHS, _DEEPEST = 600, 8


class _Long(int):
    """A whole number that a float may round."""


class _Huge(int):
    """A whole number that 64 bits cannot hold."""


_SCALARS: dict[type, str] = {
    str: r'"(?:[^"\\]|\\.)*"',
    bool: "true|false",
    int: r"-?\d{1,15}",
    _Long: r"-?(?:\d{1,18}|[1-8]\d{18})",
    _Huge: r"-?\d{19,}",
    float: r"-?\d+[.eE][\d.eE+-]+|NaN|-?Infinity",
}
_ARROW_TYPES = (
    (set[type](), pa.null()),
    ({str}, pa.string()),
    ({bool}, pa.bool_()),
    ({int, _Long}, pa.int64()),
    ({int, float}, pa.float64()),
)


class Shape:
    def __init__(self) -> None:
        self.classes: dict[Path, set[type]] = {}
        self.children: defaultdict[Path, list[Path]] = defaultdict(list)

    def add(self, holder: dict[str, Any] | list[Any], above: Path = ()) -> None:
        pairs = holder.items() if isinstance(holder, dict) else ((None, item) for item in holder)
        for key, value in pairs:
            path, kind = (*above, key), type(value)
            if path not in self.classes:
                self.classes[path] = set()
                self.children[above].append(path)
            if kind is int and abs(value) >= 10**15:
                kind = _Long if -(2**63) <= value < 2**63 else _Huge
            if value is not None:
                self.classes[path].add(kind)
            if kind is dict or kind is list:
                self.add(value, path)

    def python_classes(self, path: Path) -> set[type]:
        return {int if kind in (_Long, _Huge) else kind for kind in self.classes[path]}

    def pattern(self) -> str:
        """A pattern for RE2, of lines that would add nothing. Not all of them are valid JSON."""
        is_small = len(self.classes) <= _MOST_PATHS
        return rf"\A\s*(?:{self._object(()) if is_small else ''})?\s*\z"

    def _object(self, path: Path) -> str:
        keys = defaultdict[str, list[str]](list)
        for child in self.children[path]:
            if child[-1] is not None:
                spellings = {json.dumps(child[-1], ensure_ascii=flag) for flag in (True, False)}
                keys[self._value(child)] += map(_escaped, sorted(spellings))
        members = "|".join(rf"(?:{'|'.join(names)})\s*:\s*{value}" for value, names in keys.items())
        return rf"\{{\s*(?:(?:{members})[\s,]*)*\}}"

    def _value(self, path: Path) -> str:
        held = self.classes.get(path, set())
        options = ["null", *(pattern for kind, pattern in _SCALARS.items() if kind in held)]
        if dict in held and len(path) < _DEEPEST:
            options.append(self._object(path))
        if list in held and len(path) < _DEEPEST:
            has_items = (*path, None) in self.classes
            item = self._value((*path, None)) if has_items else ""
            options.append(rf"\[\s*(?:{item}[\s,]*)*\]")
        return f"(?:{'|'.join(options)})"

    def arrow_type(self, path: Path) -> pa.DataType | None:
        """Return the type that holds all values at the path unchanged, if there is one."""
        held, children = self.classes.get(path, set()), self.children[path]
        if held not in ({dict}, {list}):
            return next((kind for classes, kind in _ARROW_TYPES if held <= classes), None)
        inner = [*map(self.arrow_type, children)]
        if None in inner or len(path) >= _DEEPEST or len(children) > _MOST_PATHS:
            return None
        if held == {list}:
            return pa.list_(inner[0] if inner else pa.null())
        keys = [str(child[-1]) for child in children]
        # Among keys that differ only in case, it matters which are absent and which are null.
        if not keys or len({*map(str.casefold, keys)}) < len(keys) or not all(map(is_utf8, keys)):
            return None
        return pa.struct(zip(keys, inner, strict=True))


def is_utf8(text: str) -> bool:
    """JSON can also spell half of a surrogate pair."""
    return text.encode(errors="replace").decode() == text


def _escaped(text: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in text.encode(errors="backslashreplace"))
