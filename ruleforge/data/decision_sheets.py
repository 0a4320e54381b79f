"""What the export of a decision to a sheet and its import agree on."""

import hashlib
import re
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.normal_form import essence
from ruleforge.language.program import Program
from ruleforge.language.spelling import visible
from ruleforge.language.tree import Span
from ruleforge.language.types import Type

# The cells that any value passes, in lower case.
DASHES = ("-", "--", "---", "‐", "‑", "‒", "–", "—", "−")
ANY = ("", *DASHES, "*", "any", "anything", "all", "otherwise", "else")
MOST_CELLS, LONGEST_TEXT = 1_000_000, 32_767
# The sheets of a workbook that hold no table.
GUIDE_SHEET, AROUND_SHEET = "How to edit", "Other rules"
CHECKSUM = "# Checksum of the decision as exported: "
# Each line of the rules around the tables follows this.
MARGIN = "|"
# In CSV, text that starts so is guarded by an apostrophe.
FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")

_LINE_END = re.compile(r"(?:[^\S\n]*#.*)?")
_OPENING = re.compile(r"(?:\s|#.*)*\{")


class Layout(NamedTuple):
    """A block's text, cut so that each rule keeps the comments above and beside it."""

    # Up to the opening brace, and any comment beside that.
    head: Span
    # One for each of `Block.parts`.
    parts: list[Span]
    # The comments below the last part, and the closing brace.
    tail: Span


def layout(text: str, block: tree.Block) -> Layout:
    opening = _OPENING.match(text, block.by.span.end)
    assert opening
    ends = [line_end(text, end) for end in (opening.end(), *(p.span.end for p in block.parts()))]
    parts = [*map(Span, ends, ends[1:])]
    return Layout(Span(block.span.start, ends[0]), parts, Span(ends[-1], block.span.end))


def line_end(text: str, start: int) -> int:
    found = _LINE_END.match(text, start)
    return found.end() if found else start


def comments_of(text: str, file: tree.File, block: tree.Block) -> dict[str, str]:
    """Return the words of the comments of each rule and group, by its full name."""
    found: dict[str, list[str]] = {}
    waiting = [c for c in reversed(file.comments) if block.span.start < c.span.start]

    def take(key: str, end: int) -> None:
        while waiting and waiting[-1].span.start < end:
            words = waiting.pop().text[1:].removeprefix(" ")
            found.setdefault(key, []).append(visible(words.expandtabs(4).replace("\xa0", " ")))

    if not (isinstance(block, tree.Decision) and block.formula):
        cuts = layout(text, block)
        waiting = [comment for comment in waiting if comment.span.start >= cuts.head.end]
        for part, span in zip(block.parts(), cuts.parts, strict=True):
            if isinstance(part, tree.Group):
                inner = layout(text, part)
                take(part.name, inner.head.end)
                for branch, within in zip(part.parts(), inner.parts, strict=True):
                    take(f"{part.name}.{branch.name}", within.end)
            take(part.name, span.end)
    return {key: "\n".join(lines).strip() for key, lines in found.items()}


def written(file: tree.File, name: str) -> tree.Decision | None:
    """Return the decision as it is written, with its functions not expanded."""
    decisions = (node for node in file.declarations if isinstance(node, tree.Decision))
    return next((node for node in decisions if node.name == name), None)


def checksum(program: Program, name: str) -> str:
    """Return a digest of a decision's rules and their comments, whatever their layout."""
    decision = written(program.file, name)
    assert decision
    comments = comments_of(program.source.text, program.file, decision)
    groups = [member for member in decision.members if isinstance(member, tree.Group)]
    nodes: list[tree.Block | tree.Branch] = [decision, *decision.parts()]
    nodes += (part for group in groups for part in group.parts())
    words = [(key, comment.split()) for key, comment in comments.items() if comment]
    text = repr([*((node.name, essence(node)) for node in nodes), *words])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def output_types(program: Program, name: str) -> dict[str | None, Type]:
    """Return the type of one rule's result, under None, and of each extra. Lists have none."""
    first: dict[str | None, tree.Expr] = {}
    for _, branch in program.decisions[name].branches():
        for key, expr in [(None, branch.result), *((e.name, e.expr) for e in branch.extras)]:
            if not isinstance(expr, tree.Missing):
                first.setdefault(key, expr)
    kinds = {key: program.type_of(expr) for key, expr in first.items()}
    return {key: kind for key, kind in kinds.items() if isinstance(kind, Type)}
