"""Reads and writes YAML as events, so that no object is ever constructed from a file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruleforge.dependencies import needs_dependencies
from ruleforge.language.ast_builder import ParseError
from ruleforge.language.numbers import parse_number
from ruleforge.language.spelling import shorten, spell_value
from ruleforge.language.tree import Span
from ruleforge.serialization.document import Builder, Item, Unclear
from ruleforge.serialization.encode import steps

with needs_dependencies("YAML"):
    import yaml

# The most characters that aliases may expand to, in total.
_MOST_REPEATED = 1_000_000
_WORDS = {"true": True, "false": False, "null": None}
_SPELLINGS = {s: v for word, v in _WORDS.items() for s in (word, word.title(), word.upper())}
_SPELLINGS |= {"~": None, "": None}
# The numbers on which YAML 1.1 and 1.2 agree, and all that are numbers in 1.2.
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]*)|(?:[-+]?[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+][0-9]+)?")
_NUMBER_1_2 = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|0o[0-7]+")
_PATTERNS_1_1: Any = yaml.SafeLoader.yaml_implicit_resolvers
_UNPRINTABLE: Any = yaml.reader.Reader.NON_PRINTABLE


def parse(text: str) -> tuple[Item, Span | None]:
    """Return the document, and the span of its first `#` comment, if any."""
    builder, aliases, comment, done = Builder(), _Aliases(), None, 0
    for event in _events(text):
        span = Span(event.start_mark.index, event.end_mark.index)
        if getattr(event, "tag", None):
            message = f"a ruleset takes no YAML tags, such as {shorten(event.tag)}"
            raise ParseError(span, message, "put text in quotes", "bad-data")
        if comment is None and (at := text.find("#", done, span.start)) >= 0:
            comment = Span(at, at + 1)
        done = max(done, span.end)
        match event:
            case yaml.ScalarEvent():
                is_text = event.style or builder.wants_key
                builder.add(item := Item(event.value if is_text else _plain(event.value), span))
                aliases.begin(event.anchor)
                aliases.end(item)
            case yaml.CollectionStartEvent():
                builder.begin(Item({} if isinstance(event, yaml.MappingStartEvent) else [], span))
                aliases.begin(event.anchor)
            case yaml.CollectionEndEvent():
                aliases.end(builder.end(span.end))
            case yaml.AliasEvent():
                builder.add(aliases.repeat(event.anchor, span))
            case yaml.DocumentStartEvent() if builder.open[0].value:
                raise ParseError(
                    span, "a file holds one ruleset, but a second document begins here"
                )
    return builder.root, comment


def _events(text: str) -> Iterator[Any]:
    if bad := _UNPRINTABLE.search(text):  # PyYAML would give the position in bytes.
        hint = "in double quotes, write it as an escape such as \\u001b"
        raise ParseError(Span(*bad.span()), "YAML does not allow this character", hint)
    try:
        yield from yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        at = min(error.problem_mark.index if error.problem_mark else 0, len(text))
        message = " ".join(filter(None, ["this is not YAML:", error.problem, error.context]))
        hint = 'indent with spaces, and put operators and text with punctuation in quotes, as ">"'
        raise ParseError(Span(at, at), message, hint) from None


def _plain(word: str) -> Any:
    """Return the value of an unquoted scalar, or `Unclear` if YAML versions disagree on it."""
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if _NUMBER.fullmatch(word):
        return parse_number(word)
    special = any(pattern.match(word) for _, pattern in _PATTERNS_1_1.get(word[0], ()))
    return Unclear(word) if special or _NUMBER_1_2.fullmatch(word) else word


class _Aliases:
    """Resolves aliases, and limits their total expansion (the "billion laughs" attack)."""

    def __init__(self) -> None:
        # Each finished item that has an anchor, and its size with its aliases written out.
        self.known: dict[str, tuple[Item, int]] = {}
        self.open: list[tuple[str | None, int]] = []
        self.repeated = 0

    def begin(self, anchor: str | None) -> None:
        self.open.append((anchor, self.repeated))

    def end(self, item: Item) -> None:
        anchor, before = self.open.pop()
        if anchor:
            self.known[anchor] = item, item.span.end - item.span.start + self.repeated - before

    def repeat(self, anchor: Any, span: Span) -> Item:
        if anchor not in self.known:
            raise ParseError(
                span, f"no value with the anchor &{shorten(anchor)} ends before this alias"
            )
        item, size = self.known[anchor]
        self.repeated += size
        if self.repeated > _MOST_REPEATED:
            message = f"the aliases repeat more than the limit of {_MOST_REPEATED:,} characters"
            raise ParseError(span, message, "name a repeated part with `let`", "too-large")
        return replace(item, span=span)


def dump(data: dict[str, Any]) -> str:
    text: str = yaml.emit(_emitted(data), None, yaml.SafeDumper, width=2**30, allow_unicode=True)
    return text


def _emitted(data: dict[str, Any]) -> Iterator[yaml.Event]:
    yield from (yaml.StreamStartEvent(), yaml.DocumentStartEvent())
    for step in steps(data):
        is_object = isinstance(step.value, dict)
        if step.ending:
            yield yaml.MappingEndEvent() if is_object else yaml.SequenceEndEvent()
            continue
        if step.key is not None:
            yield _scalar(step.key)
        if is_object or isinstance(step.value, list):
            begin = yaml.MappingStartEvent if is_object else yaml.SequenceStartEvent
            yield begin(None, None, True, flow_style=step.flat)
        else:
            yield _scalar(step.value)
    yield from (yaml.DocumentEndEvent(), yaml.StreamEndEvent())


def _scalar(value: Any) -> yaml.ScalarEvent:
    """Return the event for a scalar, spelled so that YAML 1.1 and 1.2 read it alike."""
    style = None
    if isinstance(value, str):
        # `y` and `n` are bools in YAML 1.1, though not to PyYAML.
        is_word = value[:1].isalpha() and value.isprintable() and value.lower() not in ("y", "n")
        style = None if is_word and type(_plain(value)) is str else '"'
    elif value is None:
        value = "null"
    else:
        value = spell_value(value) if isinstance(value, bool) else repr(value)
        value = re.sub(r"^(-?\d)e", r"\1.0e", value)
    return yaml.ScalarEvent(None, None, (True, True), value, style=style)
