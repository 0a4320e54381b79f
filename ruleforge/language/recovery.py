"""Error recovery for editors: parses a text by leaving out the pieces that do not parse.

A piece is a declaration, a rule, an input or the head of a block. One that is left out is
overwritten with spaces, so every span in the tree still points into the text as it was typed.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile

from ruleforge.language import syntax_errors
from ruleforge.language.diagnostics import Diagnostic, Hint, RulesError, Source
from ruleforge.language.parse_tables import END, machine
from ruleforge.language.parser import parse
from ruleforge.language.tokenizer import Token, tokenize
from ruleforge.language.tree import NOWHERE, File, Span

_DECLARATIONS = ("include", "inputs", "function", "let", "decide", "test")
_MEMBERS = ("rule", "group", "otherwise")
_HEADS = {*_DECLARATIONS, *_MEMBERS}
_BOUNDS = {*_HEADS, "}"}
# Each one costs a parse.
_MOST_ERRORS = 50


@dataclass(frozen=True)
class Piece:
    # Its first keyword, or "input", "}", or "" for anything else.
    kind: str
    # Without the comments.
    words: list[Token]

    @property
    def span(self) -> Span:
        return Span(self.words[0].span.start, self.words[-1].span.end)


class Recovery:
    def __init__(self, source: Source) -> None:
        self.source = source
        # The text without what was left out.
        self.repaired = source.text
        self.errors: list[Diagnostic] = []
        self.left_out: list[Piece] = []
        self.file = self._parse()

    @cached_property
    def pieces(self) -> list[Piece]:
        return _pieces(self.source.text)

    def _parse(self) -> File:
        while len(self.errors) < _MOST_ERRORS:
            try:
                return parse(Source(self.repaired))
            except RulesError as error:
                (fault,) = error.diagnostics
                span = Source(self.repaired).span(fault)
                as_found = span, fault.message, Hint(fault.hint, fault.replacement)
                span, message, hint = self._repair(span) or as_found
                self.errors.append(self.source.diagnose(span, fault.code, message, hint))
                if fault.code == "version":
                    break
        self.left_out = self.pieces
        return File(())

    def _repair(self, fault: Span) -> tuple[Span, str, str] | None:
        """Blank out or close the broken piece. Return a better span, message and hint, if any."""
        kept = [piece for piece in self.pieces if not self.repaired[piece.span.start].isspace()]
        place = bisect_right(kept, fault.start, key=lambda piece: piece.span.start) - 1
        if unclosed := next(filter(_is_unclosed, kept[: place + 1]), None):
            self._leave_out(unclosed, [])
            if fault.start >= unclosed.span.end:
                return unclosed.words[-1].span, "this list's `[{` has no `}]`", ""
            return None
        at_end = fault.start == fault.end
        piece, following = kept[place], kept[place + 1 :]
        start = len(self.repaired) if at_end else piece.span.start
        previous = place - (not at_end)
        prefix = _abridged(self.repaired[:start], kept[: previous + 1])
        accepted = machine().after(prefix)
        if kept[previous].kind == "test" and END not in accepted | machine().after(prefix + "\n}"):
            # One `}` would close only a record in it.
            accepted = {"RBRACKET" if each == "RBRACE" else each for each in accepted}
        # An unfinished piece takes the next one's first word for a name, and the parser fails late.
        if accepted and not accepted & {"RBRACE", END}:
            self._leave_out(kept[previous], kept[previous + 1 :])
            message = f"expected {syntax_errors.expected(accepted)} after this"
            return kept[previous].words[-1].span, message, ""
        if "RBRACE" in accepted and (at_end or piece.kind in _DECLARATIONS):
            return self._close(start, kept[previous])
        if piece.kind in _MEMBERS and END in accepted:  # Its block has been closed too early.
            self._leave_out(replace(piece, kind="decide"), following)
        elif piece.kind in _MEMBERS and kept[previous].kind == "otherwise":
            self._leave_out(kept[previous], [])
        else:
            self._leave_out(self._broken_part(piece, fault), following)
        return None

    def _broken_part(self, piece: Piece, fault: Span) -> Piece:
        """Return the part to drop. An error that starts a line spares the rule above it."""
        line = self.repaired.rfind("\n", 0, fault.start) + 1
        if line > piece.span.start and not self.repaired[line : fault.start].strip():
            rest = [word for word in piece.words if word.span.start >= line]
            if piece.kind != "test" and machine().after(self.repaired[:line]) & {"RBRACE", END}:
                return Piece("", rest)
        return piece

    def _leave_out(self, piece: Piece, following: list[Piece]) -> None:
        """Overwrite a piece with spaces, and its body too if it is the head of a block."""
        gone = [piece]
        opens_group = piece.kind == "group" and piece.words[-1].text == "{"
        if opens_group or piece.kind in ("decide", "inputs"):
            for inner in following:
                if inner.kind in _DECLARATIONS or (piece.kind, gone[-1].kind) == ("group", "}"):
                    break
                gone.append(inner)
        self.left_out += gone
        start, end = piece.span.start, gone[-1].span.end
        self.repaired = self.repaired[:start] + " " * (end - start) + self.repaired[end:]

    def _close(self, before: int, last: Piece) -> tuple[Span, str, str]:
        """Insert a missing `}`, over the space or the comment that follows the block."""
        text = self.repaired[:before]
        end = [word for word in tokenize(text) if word.kind != "comment"][-1].span.end
        self.repaired = text[:end] + "}".ljust(before - end) + self.repaired[max(before, end + 1) :]
        return last.words[-1].span, "expected `}` after this", ""


def _is_unclosed(piece: Piece) -> bool:
    """Whether it is an input with an open `[{`, which would take in all the inputs after it."""
    texts = [word.text for word in piece.words] if piece.kind == "input" else []
    pairs = [*pairwise(texts)]
    return pairs.count(("[", "{")) > pairs.count(("}", "]"))


def _abridged(text: str, pieces: list[Piece]) -> str:
    """Drop all but the last of the trailing rules, since only it affects what may follow."""
    rules = [*takewhile(lambda piece: piece.kind == "rule", reversed(pieces))]
    return text[: rules[-1].span.start] + text[rules[0].span.start :] if rules else text


def _pieces(text: str) -> list[Piece]:
    words = [word for word in tokenize(text) if word.kind != "comment"]
    pieces: list[Piece] = []
    # The start of the file is like the end of a block.
    before, current = Token("mark", "}", NOWHERE), ""
    # Where the last list of records among the inputs ends, and the braces open in this piece.
    ends, end, braces = _record_ends(words), 0, 0
    for place, word in enumerate(words):
        if current == "input" and place <= (end := max(end, ends.get(place, 0))):
            pieces[-1].words.append(before := word)
            continue
        if current == "rule" and word.text.lower() not in _BOUNDS and before.text != "{":
            pieces[-1].words.append(before := word)  # Most words are inside a rule.
            continue
        kind, in_inputs = None, current in ("inputs", "input")
        opens_line = not place or text.find("\n", before.span.end, word.span.start) >= 0
        if word.text == "}":
            is_own = current == "test" or (current == "input" and not opens_line)
            kind = None if braces and is_own else "}"
        elif (keyword := word.text.lower()) in _HEADS and _is_head(
            keyword, words[place + 1 : place + 3], opens_line, in_inputs
        ):
            kind = keyword
        elif in_inputs:
            is_first = (current, before.text) == ("inputs", "{")
            kind = "input" if is_first or (opens_line and word.is_name) else None
        elif before.text in ("{", "}") and not (current == "test" and braces):
            kind = ""
        if kind is not None:
            pieces.append(Piece(current := kind, []))
            braces = 0
        braces += (word.text == "{") - (word.text == "}" and braces > 0)
        pieces[-1].words.append(before := word)
    return pieces


def _record_ends(words: list[Token]) -> dict[int, int]:
    """Return the place where each `[{ ... }]` ends, even without its `]`, by that of its `{`."""
    ends, opened = {}, []
    for place, word in enumerate(words[:-1]):
        if word.text == "{":
            opened.append(place)
        elif word.text == "}" and opened:
            start = opened.pop()
            following = words[place + 1].text.lower()
            # Before a declaration, it is the brace of the `inputs` block.
            if words[start - 1].text == "[" and following not in _DECLARATIONS:
                ends[start] = place + (following == "]")
    return ends


def _is_head(keyword: str, ahead: list[Token], opens_line: bool, in_inputs: bool) -> bool:
    """Whether a contextual keyword starts a piece here, judged by the tokens after it."""
    first, second, *_ = *(word.text.lower() for word in ahead), "", ""
    if (keyword, first) == ("inputs", "(") and not in_inputs:
        return opens_line
    if first in (":", "("):
        return keyword == "otherwise" and not in_inputs
    if first in ("and", "or", "not", "in", "is", "then", "else") or first[:1] in [*"=!<>+-*/,)]"]:
        return False
    if keyword == "include":
        return opens_line or first.startswith('"')
    if first == "for" and second not in (":", "(", "=", "by"):
        return False
    if keyword == "inputs":
        return opens_line or first == "{"
    return opens_line or second in (":", "(", "{", "=", "by")
