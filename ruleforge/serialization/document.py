"""A parsed JSON or YAML document: values with source spans, and accessors that check types."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from ruleforge.language.ast_builder import ParseError
from ruleforge.language.spelling import listing, nearest, shorten, spell_name, spell_value, suggest
from ruleforge.language.tree import NOWHERE, Span
from ruleforge.language.types import is_number
from ruleforge.language.vocabulary import MAX_DEPTH

# One level of an expression can hold up to eight operations, and each is an object and a list.
MAX_NESTING = 20 * MAX_DEPTH


class Unclear(str):
    """An unquoted YAML scalar, such as `no`, that only some YAML parsers read as text."""


# Not frozen: there is one for each value of a file, and frozen ones are slower to make.
@dataclass(slots=True, eq=False)
class Item:
    # None, a bool, a number, text, a list of items, or a dict of items.
    value: Any
    span: Span
    # The span of its key, if it is in an object.
    key: Span = NOWHERE

    def fault(self, message: str, hint: str = "", code: str = "bad-data") -> ParseError:
        return ParseError(self.span, message, hint, code)

    def wrong(self, wanted: str, hint: str = "") -> ParseError:
        kinds = {dict: "an object", list: "a list", type(None): "null"}
        found = kinds.get(type(self.value)) or shorten(spell_value(self.value))
        return self.fault(f"expected {wanted}, but found {found}", hint)

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.wrong("text", "put it in quotes" * isinstance(self.value, int | float))
        try:
            return self.value.encode().decode()
        except UnicodeEncodeError:
            raise self.fault("this text holds half of a surrogate pair") from None

    def word(self, what: str, options: Sequence[str], hint: str = "") -> str:
        """Return one of the options. The `hint` is for a word that is like none of them."""
        if (word := self.text()) not in options:
            message = f"unknown {what} {shorten(spell_value(word))}"
            if not hint or nearest(word, options):
                hint = suggest(word, options)
            raise self.fault(message, hint, f"unknown-{what}")
        return word

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def unwrapped(self) -> "Item":
        """Return what stands under "value", where a literal or a list has comments beside it."""
        return self.value["value"] if self.has("value") else self

    def scalar(self) -> Any:
        """Return the value, after refusing ambiguous YAML, infinities and invalid Unicode."""
        if isinstance(self.value, Unclear):
            hint = (
                "put text in quotes, and write other values as true, false, 1000, 1.0e+3 "
                "or {date: 2026-01-31}"
            )
            message = f"YAML readers do not agree on what {shorten(self.value)} means here"
            raise self.fault(message, hint)
        if isinstance(self.value, float) and not isfinite(self.value):
            raise self.fault("this number is too large", "the limit is about 1.8e308")
        return self.text() if isinstance(self.value, str) else self.value

    def number(self) -> float:
        if not is_number(number := self.scalar()):
            raise self.wrong("a number")
        return number

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.wrong("true or false")
        return self.value

    def items(self, fewest: int = 0) -> list["Item"]:
        if not isinstance(self.value, list):
            raise self.wrong("a list")
        if len(self.value) < fewest:
            raise self.fault("this list is empty")
        return self.value

    def fields(self, noun: str, required: Sequence[str], optional: Sequence[str]) -> "Fields":
        if not isinstance(self.value, dict):
            raise self.wrong(f"{noun}, as an object with {_keys(required, 'and')}")
        for key, item in self.value.items():
            if key not in required and key not in optional:
                message = f"{noun} has no key {shorten(spell_name(key))}"
                raise ParseError(
                    item.key, message, suggest(key, [*required, *optional]), "bad-data"
                )
        if absent := [key for key in required if key not in self.value]:
            raise self.fault(f"{noun} needs {_keys(absent, 'and')}")
        return self.value

    def kind(self, noun: str, keys: Sequence[str]) -> str:
        """Return the first of `keys` that the object has, which identifies its kind."""
        wanted = f"{noun}, as an object with {_keys(keys, 'or')}"
        if not isinstance(self.value, dict):
            raise self.wrong(wanted)
        for key in keys:
            if key in self.value:
                return key
        found = listing([shorten(spell_value(key)) for key in self.value]) or "no key"
        raise self.fault(f"expected {wanted}, but this one has {found}")


Fields = dict[str, Item]


def _keys(keys: Sequence[str], last: str) -> str:
    return listing([spell_value(key) for key in keys], last)


class Builder:
    """Builds the tree of items from parser events. Iterative, as documents may be deep."""

    def __init__(self) -> None:
        # The objects and lists that are open, within a list for the document itself.
        self.open = [Item([], NOWHERE)]
        self._key: Item | None = None

    @property
    def wants_key(self) -> bool:
        return self._key is None and isinstance(self.open[-1].value, dict)

    @property
    def root(self) -> Item:
        if not self.open[0].value:
            raise ParseError(NOWHERE, "the file holds no rules", code="no-decision")
        return self.open[0].items()[0]

    def add(self, item: Item) -> None:
        within = self.open[-1].value
        if self._key is not None:
            item.key, within[self._key.value], self._key = self._key.span, item, None
        elif isinstance(within, list):
            within.append(item)
        elif item.text() in within:
            message = f"the key {shorten(spell_name(item.value))} is given twice"
            raise item.fault(message, code="duplicate")
        else:
            self._key = item

    def begin(self, item: Item) -> None:
        if len(self.open) > MAX_NESTING:
            message = f"this is nested deeper than the limit of {MAX_DEPTH} for an expression"
            raise item.fault(message, "name a part of it with `let`", "too-deep")
        self.add(item)
        self.open.append(item)

    def end(self, offset: int) -> Item:
        item = self.open.pop()
        item.span = Span(item.span.start, offset)
        return item
