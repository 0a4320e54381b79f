"""Syntax highlighting: splits a ruleset's text into coloured runs, using the parsed tree."""

import html
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import fields
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS
from ruleforge.language.parse_tables import machine
from ruleforge.language.spelling import counted, visible
from ruleforge.language.strategies import STRATEGIES
from ruleforge.language.syntax_errors import keywords
from ruleforge.language.tokenizer import bare, tokenize
from ruleforge.language.types import Type, is_number
from ruleforge.language.validation import ATTRIBUTES

# A notebook's own colours follow its theme. The others are for where it has none.
_STYLES = {
    "comment": "color: var(--jp-mirror-editor-comment-color, #788496)",
    "keyword": "color: var(--jp-mirror-editor-keyword-color, #9a5fd6)",
    "text": "color: var(--jp-mirror-editor-string-color, #2f9457)",
    "number": "color: var(--jp-mirror-editor-number-color, #c2701a)",
    "title": "font-weight: bold",
}
_MOST_LINES = 500
_TYPES = frozenset(Type)


class Run(NamedTuple):
    # "comment", "title", "name", "text", "number", "keyword", or "" for the rest.
    kind: str
    text: str


class Highlighter:
    def __init__(self, text: str, file: tree.File) -> None:
        """Where the tree lacks part of the text, the words beside one tell if it is a keyword."""
        self.text, parsed = text, dict(_parsed(file, text))
        marks = ((span, parsed.get(span.end, kind)) for span, kind in _guessed(text))
        # In file order. None spans two lines.
        self.marks = [mark for mark in marks if mark[1]]

    def exact_runs(self, span: tree.Span) -> Iterator[Run]:
        """Yield runs that concatenate to exactly the text of the span."""
        done = span.start
        first, last = (bisect_left(self.marks, offset, key=lambda m: m[0].start) for offset in span)
        for (start, end), kind in self.marks[first:last]:
            yield from (Run("", self.text[done:start]), Run(kind, self.text[start:end]))
            done = end
        yield Run("", self.text[done : span.end])

    def runs(self, span: tree.Span) -> list[Run]:
        """Return runs for display: dedented, with control characters escaped."""
        indent = self.text[self.text.rfind("\n", 0, span.start) + 1 : span.start]
        newline = "\n" + indent * indent.isspace()
        return [
            Run(kind, "\n".join(map(visible, part.expandtabs(2).split("\n"))))
            for kind, run in self.exact_runs(span)
            if (part := run.replace(newline, "\n"))
        ]


def own_words() -> set[str]:
    attributes = (name for _, names in ATTRIBUTES.values() for name in names)
    return {*keywords(set(machine().terminals)), *STRATEGIES, *FUNCTIONS, *Type, *attributes}


def _guessed(text: str) -> Iterator[tuple[tree.Span, str]]:
    tokens, own = [*tokenize(text)], own_words()
    words = ["", *(token.text.lower() for token in tokens if token.kind != "comment"), "", ""]
    at = 0
    for token in tokens:
        at += token.kind != "comment"
        if token.is_name:
            is_keyword = words[at] in own and _is_in_place(*words[at - 1 : at + 3])
            yield token.span, "keyword" if is_keyword else "name"
        else:
            yield token.span, "" if token.kind == "mark" else token.kind


def _is_in_place(before: str, word: str, first: str, second: str) -> bool:
    """Whether one of the language's words has its meaning here. Many are common names."""
    if word == "include":
        return first.startswith('"')
    if word in ("function", "for"):
        return second == ("in" if word == "for" else "(")
    if word in ("min", "max") and before in ("(", ",") and (first == "-" or first[:1].isdigit()):
        return True
    if word in FUNCTIONS or word in _TYPES:
        return first == "(" or before == "by" or (word in _TYPES and before in (":", "["))
    return True


def as_html(text: str, file: tree.File) -> str:
    """Return highlighted HTML for a notebook, truncated since a boosted model is very long."""
    lines = text.rstrip("\n").split("\n")
    shown = "\n".join(lines[:_MOST_LINES])
    runs = Highlighter(shown, file).runs(tree.Span(0, len(shown)))
    if rest := len(lines[_MOST_LINES:]):
        runs.append(Run("comment", f"\n... and {counted(rest, 'more line')}, which print() shows"))
    parts = (
        f'<span style="{_STYLES[kind]}">{html.escape(run)}</span>'
        if kind in _STYLES
        else html.escape(run)
        for kind, run in runs
    )
    return f"<pre>{''.join(parts)}</pre>"


def _parsed(file: tree.File, text: str) -> Iterator[tuple[int, str]]:
    """Yield the end offset and kind of each token that only the parser can classify."""
    pending: list[object] = [*file.declarations]
    functions = {function.name.lower() for function in file.functions()}
    while pending:
        match node := pending.pop():
            case tuple():
                pending += node
            case tree.Name() | tree.Variable():
                yield (bare(text, node.span) if node.parenthesized else node.span).end, "name"
            case tree.Attribute() if is_number(node.value):
                yield node.span.end, ""  # So that the thresholds stand out.
            case tree.Decision(formula=True):
                pending += node.expressions()
                yield node.name_span.end, "name"
            case tree.Node():
                pending += (getattr(node, part.name) for part in fields(node) if part.compare)
                if isinstance(node, tree.Named):
                    yield node.name_span.end, "title" if isinstance(node, tree.Branch) else "name"
                elif isinstance(node, tree.Comprehension):
                    yield node.variable_span.end, "name"
                elif isinstance(node, tree.Call) and node.function.lower() in functions:
                    yield bare(text, node.span).end, "name"
