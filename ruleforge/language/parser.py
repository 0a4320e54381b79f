"""From text to the syntax tree."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from ruleforge.language import hints
from ruleforge.language.diagnostics import Source
from ruleforge.language.lowering import Lowering, Slip, span_of
from ruleforge.language.spelling import shorten
from ruleforge.language.tree import Comment, File, Span
from ruleforge.language.vocabulary import MAX_DEPTH, VERSION

_COMMENT = re.compile(r"(#.*)(\n[^\S\n]*\n)?")


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("ruleforge.lark")
    if not grammar.exists():  # Only a built package has the copy.
        grammar = Path(__file__).parents[2] / "grammar" / grammar.name
    return Lark(grammar.read_text("utf-8"), parser="lalr", transformer=Lowering())


def parse(source: Source) -> File:
    """Raises RulesError at the first syntax error. Names and types are not yet checked."""
    text = source.text
    parser = _lark().parse_interactive(text)
    comments: list[Comment] = []
    recent: deque[Token] = deque(maxlen=2)
    depth = _Depth()
    end = 0
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):  # type: ignore[no-untyped-call]
            _check_token(token, recent)
            parser.feed_token(token)
            depth.follow(token)
            if token.start_pos > end + 1:
                comments.extend(_comments(text, end, token.start_pos))
            recent.append(token)
            end = token.end_pos
        file: File = parser.feed_eof()  # type: ignore[no-untyped-call]
    except Slip as slip:
        raise source.error(slip.span, slip.code, slip.message, slip.hint) from None
    except (UnexpectedToken, UnexpectedCharacters) as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        start = len(text) if at_end else error.pos_in_stream or 0
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        span, message, hint = hints.unexpected(text, start, accepted, list(recent))
        raise source.error(span, "syntax", message, hint) from None
    comments.extend(_comments(text, end, len(text)))
    return File(file.declarations, tuple(comments))


def _check_token(token: Token, recent: deque[Token]) -> None:
    if token.type == "NAME":
        if not (token.isascii() or all(part.isidentifier() for part in token.split("."))):
            raise Slip(span_of(token), *hints.bad_name(token.value))
    # The version is checked before the rest is read, which may follow a later grammar.
    elif token.type == "NUMBER" and recent[-1].type == "RULEFORGE" and float(token) != VERSION:
        message = f"this file is written in version {shorten(token)} of the language"
        hint = f"this release of ruleforge reads version {VERSION}"
        raise Slip(span_of(token), message, hint, "version")


def _comments(text: str, start: int, end: int) -> Iterator[Comment]:
    """The comments in the gap between two tokens."""
    for match in _COMMENT.finditer(text, start, end):
        yield Comment(
            match[1].rstrip(),
            trailing=start > 0 and text.find("\n", start, match.start()) < 0,
            blank_after=match[2] is not None,
            span=Span(*match.span(1)),
        )


class _Depth:
    """Refuses deep nesting while it opens, however much text follows.

    Each bracket is a level, and so is each `not` or `-` in a run. `not (` is one level.
    """

    def __init__(self) -> None:
        self.open = [0]
        self.signs = 0

    def follow(self, token: Token) -> None:
        if token.type in ("NOT", "MINUS"):
            self.signs += 1
            if self.signs > 1:
                self._check(self.open[-1] + self.signs, token)
            return
        if token.type in ("LPAR", "LBRACKET"):
            self.open.append(self.open[-1] + max(1, self.signs))
            # The brackets of a list hold only literals, so they do not deepen what they stand in.
            self._check(self.open[-1] - (token.type == "LBRACKET"), token)
        elif token.type in ("RPAR", "RBRACKET"):
            self.open.pop()
        self.signs = 0

    def _check(self, depth: int, token: Token) -> None:
        if depth > MAX_DEPTH:
            message = f"this expression is nested deeper than the limit of {MAX_DEPTH}"
            raise Slip(span_of(token), message, "name a part of it with `let`", "too-deep")
