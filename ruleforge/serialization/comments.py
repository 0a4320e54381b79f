"""Carries comments between rules text and data, where each belongs to a node."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ruleforge.language import tree
from ruleforge.language.tree import Span
from ruleforge.serialization.document import Fields, Item

# The keys for comments, on any part, on one whose first line can stand alone, and on one with
# braces or brackets.
COMMENTS = ("comments", "line_comment")
HEAD_COMMENTS = (*COMMENTS, "head_comment")
BRACE_COMMENTS = (*HEAD_COMMENTS, "end_comments")


class Marks:
    """A source map. It issues synthetic spans in print order, so the printer can place comments."""

    def __init__(self) -> None:
        # For each synthetic offset, its span in the JSON or YAML document.
        self.places: list[Span] = []
        self.comments: list[tree.Comment] = []

    def mark(self, item: Item) -> Span:
        self.places.append(item.span)
        return Span(len(self.places) - 1, len(self.places))

    def begin(self, fields: Fields, item: Item) -> int:
        """Record the comments above a node and return its start. Diagnostics point at `item`."""
        self.lines(fields, "comments", item)
        return self.mark(item).start

    def end(self, fields: Fields, item: Item, start: int) -> Span:
        self.lines(fields, "end_comments", item)
        span = Span(start, self.mark(item).end)
        self.beside(fields, "line_comment", item)
        return span

    def lines(self, fields: Fields, key: str, owner: Item) -> None:
        """Record the whole-line comments under `key`. An empty string is a blank line."""
        lines = [_line(item) for item in fields[key].items()] if key in fields else []
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            if line:
                text, blank = spell_comment(line), following == ""
                self.comments.append(tree.Comment(text, blank_after=blank, span=self.mark(owner)))

    def beside(self, fields: Fields, key: str, owner: Item) -> None:
        if key in fields and (line := _line(fields[key])):
            self.comments.append(tree.Comment(spell_comment(line), True, span=self.mark(owner)))


def _line(item: Item) -> str:
    text = item.text()
    if "\n" in text or "\r" in text:
        hint = 'give each line an item of its own under "comments"'
        raise item.fault("a comment cannot hold a line break", hint)
    return text


_HEADED = (tree.Rule, tree.Let, tree.Function, tree.Decision)


def _is_braced(node: tree.Node) -> bool:
    match node:
        case tree.Decision():
            return not node.formula
        case tree.Input():
            return bool(node.fields)
    return isinstance(
        node, tree.Inputs | tree.Group | tree.Test | tree.ListExample | tree.RecordExample
    )


def nodes(file: tree.File) -> Iterator[tree.Node]:
    """Yield every node except comments, in pre-order."""
    stack: list[Any] = [file.declarations]
    while stack:
        node = stack.pop()
        if isinstance(node, tree.Decision) and node.formula:
            yield node
            stack += node.expressions()  # Its strategy and its `otherwise` are not in the text.
        elif isinstance(node, tree.Node):
            yield node
            stack += [getattr(node, part.name) for part in fields(node) if part.compare]
        elif isinstance(node, tuple):
            stack += node


def attach(file: tree.File, text: str) -> dict[int, dict[str, Any]]:
    """Return each node's comment keys (`comments`, `line_comment`...), by the node's `id`.

    In formatted text, comments stand only between the lines that the printer makes.
    """
    following: dict[int, tuple[object, str]] = {len(text): (file, "end_comments")}
    ending: dict[int, tree.Node] = {}
    headed: dict[int, tree.Node] = {}
    for node in nodes(file) if file.comments else ():
        following.setdefault(node.span.start, (node, "comments"))
        ending.setdefault(node.span.end, node)
        if _is_braced(node):
            following[node.span.end - 1] = node, "end_comments"
        if _is_braced(node) or isinstance(node, _HEADED):
            headed[node.span.start] = node
    starts, ends, heads = sorted(following), sorted(ending), sorted(headed)
    attached: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for comment in file.comments:
        at, words = comment.span.start, _words(comment.text)
        if not comment.trailing:
            owner, key = following[starts[bisect_left(starts, at)]]
            attached[id(owner)].setdefault(key, []).extend([words, *[""] * comment.blank_after])
        elif text.endswith(("{  ", "[  ", ":  ", "=  "), 0, at):
            attached[id(headed[heads[bisect_left(heads, at) - 1]])]["head_comment"] = words
        else:
            attached[id(ending[ends[bisect_right(ends, at) - 1]])]["line_comment"] = words
    return dict(attached)


def _words(comment: str) -> str:
    """Return the comment without its leading `# `, if `spell_comment` would restore that."""
    words = comment.removeprefix("# ")
    return words if spell_comment(words) == comment else comment


def spell_comment(words: str) -> str:
    return (words if words.startswith("#") else f"# {words}").rstrip()
