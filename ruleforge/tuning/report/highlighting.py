"""Splits a ruleset's text into runs to colour, by what the parser found there."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import fields
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import visible


class Run(NamedTuple):
    # "comment", "title", "name", "text", "number", "keyword", or "" for the rest.
    kind: str
    text: str


class Highlighter:
    def __init__(self, program: Program) -> None:
        self.text = program.source.text
        self.marks = sorted(_marks(program.file, self.text))

    def runs(self, span: tree.Span) -> list[Run]:
        """Without the indent of the first line, on any line."""
        text, found, done = self.text, [], span.start
        first, last = (bisect_left(self.marks, offset, key=lambda m: m[0].start) for offset in span)
        for (start, end), kind in self.marks[first:last]:
            if start >= done:
                found += [*_plain(text[done:start]), Run(kind, text[start:end])]
                done = end
        found += _plain(text[done : span.end])
        indent = text[text.rfind("\n", 0, span.start) + 1 : span.start]
        newline = "\n" + indent * indent.isspace()
        return [
            Run(kind, "\n".join(map(visible, part.expandtabs(2).split("\n"))))
            for kind, run in found
            if (part := run.replace(newline, "\n"))
        ]


def _plain(text: str) -> Iterator[Run]:
    """A word that is no name, literal or comment is one of the language's own."""
    for place, part in enumerate(re.split(r"([A-Za-z_]+)", text)):
        yield Run("keyword" if place % 2 else "", part)


def _marks(file: tree.File, text: str) -> Iterator[tuple[tree.Span, str]]:
    pending: list[object] = [*file.declarations, *file.comments]
    while pending:
        match node := pending.pop():
            case tuple():
                pending += node
            case tree.Comment():
                yield node.span, "comment"
            case tree.Literal():
                yield node.span, "text" if isinstance(node.value, str) else "number"
            case tree.Name():
                yield node.span, "name"
            case tree.Node():
                pending += (getattr(node, part.name) for part in fields(node) if part.compare)
                if isinstance(node, tree.Named):
                    yield node.name_span, "title" if isinstance(node, tree.Branch) else "name"
                elif isinstance(node, tree.Test):
                    title = re.compile(r'(?:[^"#]|#.*)*("(?:[^"\\]|\\.)*")').match(
                        text, node.span.start
                    )
                    yield tree.Span(*title.span(1)) if title else tree.NOWHERE, "text"
