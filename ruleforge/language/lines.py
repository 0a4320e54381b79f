"""Breaks printed pieces into lines, and puts the comments back between those."""

from bisect import bisect_left
from collections import deque
from math import inf

from ruleforge.language import tree
from ruleforge.language.expression_printer import Piece

WIDTH = 100

# Its depth, its text, where it began in the source, and whether a blank line goes before it.
_Line = tuple[int, str, int, bool]


class Lines:
    def __init__(self, comments: tuple[tree.Comment, ...]) -> None:
        self.comments = comments
        self.comment_starts = [comment.span.start for comment in comments]
        self.lines: list[_Line] = []
        # Whether a blank line goes before the next line.
        self.gap = False

    def comments_in(self, start: int, end: int) -> tuple[tree.Comment, ...]:
        starts = self.comment_starts
        return self.comments[bisect_left(starts, start) : bisect_left(starts, end)]

    def introduced(self, node: tree.Node) -> bool:
        """Whether a comment will stand on a line of its own before the node."""
        _, _, last_start, _ = self.lines[-1]
        due = self.comments_in(last_start, node.span.start)
        return len(due) > 1 or any(not comment.trailing for comment in due)

    def line(self, depth: int, text: str, start: int) -> None:
        self.lines.append((depth, text, start, self.gap))
        self.gap = False

    def flow(self, depth: int, head: str, start: int, pieces: list[Piece]) -> None:
        """Word-wrap the pieces, breaking where a line is full or a comment stood."""
        if len(pieces) == 1:  # As most lines of a learned file are.
            self.line(depth, head + pieces[0].text, start)
            return
        text, indent, widths = head, depth, self.group_widths(pieces)
        # For each open group, the indent of its clauses, or 0 if it stands on one line.
        groups: list[int] = []
        ended: list[int] = []
        for at, piece in enumerate(pieces):
            within = max(groups, default=depth)
            if at:
                # A group is better moved to the next line than broken.
                whole = widths[at][0] if piece.opens else inf
                width = whole if 2 * (within + 1) + whole <= WIDTH else len(piece.text)
                full = 2 * indent + len(text) + 1 + width > WIDTH
                if groups and not groups[-1]:
                    text += " "
                elif piece.leads or any(ended) or full or self.comment_before(pieces, at):
                    self.line(indent, text, start)
                    text, start, indent = "", piece.start, within + (not piece.leads)
                else:
                    text += " "
            ended = [groups.pop() for _ in range(piece.closes)]
            for whole in widths.get(at, ()):
                fits = 2 * indent + len(text) + whole <= WIDTH or (groups and not groups[-1])
                groups.append(0 if fits else max([indent, *groups]) + 1)
            text += piece.text
        self.line(indent, text, start)

    def comment_before(self, pieces: list[Piece], at: int) -> bool:
        return bool(self.comments_in(pieces[at - 1].start, pieces[at].start))

    def group_widths(self, pieces: list[Piece]) -> dict[int, list[float]]:
        """Return the widths of the groups that each piece opens, outermost first.

        One with a comment in it is too wide for any line.
        """
        widths: dict[int, list[float]] = {}
        opened: list[tuple[int, int]] = []
        column = 0
        for at, piece in enumerate(pieces):
            for _ in range(piece.closes):
                first, left = opened.pop()
                noted = self.comments_in(pieces[first].start, piece.start)
                width = inf if noted else column + len(piece.text) - left
                widths.setdefault(first, []).insert(0, width)
            opened += [(at, column)] * piece.opens
            column += len(piece.text) + 1
        return widths

    def render(self) -> str:
        """Put each comment before the first line that began after it, or at the end of the last."""
        out: list[str] = []
        waiting = deque(self.comments)
        for line in [*self.lines, None]:
            depth, text, start, gap = line or (0, "", inf, False)
            due = []
            while waiting and waiting[0].span.start < start:
                due.append(waiting.popleft())
            if due and due[0].trailing and out:
                out[-1] += "  " + due.pop(0).text
            if out and (gap if line else due):
                out.append("")
            for comment in due:
                out.append("  " * (depth + text.startswith(("}", "]"))) + comment.text)
                if comment.blank_after:
                    out.append("")
            if line:
                out.append("  " * depth + text)
        return "\n".join(out).rstrip("\n") + "\n"
