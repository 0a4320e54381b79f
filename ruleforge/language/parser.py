"""From text to the syntax tree."""

import re
from collections.abc import Iterator
from typing import Any

from ruleforge.language import syntax_errors
from ruleforge.language.ast_builder import ParseError, Token, too_deep
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.parse_tables import END, State, machine
from ruleforge.language.spelling import shorten
from ruleforge.language.tree import Comment, File, Span
from ruleforge.language.vocabulary import MAX_DEPTH, VERSION

_COMMENT = re.compile(r"(#.*)(\n[^\S\n]*\n)?")
_NESTING = frozenset({"NOT", "MINUS", "LPAR", "LBRACKET", "RPAR", "RBRACKET"})


def parse(source: Source) -> File:
    """Raises RulesError at the first syntax error. Names and types are not yet checked."""
    try:
        with collector_paused():
            return _parse(source)
    except ParseError as error:
        raise source.error(error.span, error.code, error.message, error.hint) from None


def _parse(source: Source) -> File:
    """The LALR loop. It runs for every token, so it calls as little as it can."""
    text, tables, new = source.text, machine(), tuple.__new__
    state, dropped, is_ascii = tables.start, tables.dropped, text.isascii()
    stack, values, comments, depth = [state], list[Any](), list[Comment](), _Depth()
    end, next_hash = 0, -1
    # The last token, as its kind and its match.
    last = None
    while True:
        scan, kinds = state.scanner or tables.scanner(state)
        match = scan(text, end)
        if match is None:
            raise _unexpected(source, end, stack, last)
        group: Any = match.lastindex
        kind, span = kinds[group], match.span(group)
        if (not is_ascii and kind == "NAME") or (len(stack) == 2 and kind == "NUMBER"):
            _check_token(_token(kind, match))
        while type(action := state.actions.get(kind)) is tuple:
            origin, length, taken, make = action
            if make is None:
                state = stack[-1] = stack[-2].actions[origin]
                continue
            if taken == 1:
                values[-1] = make(values[-1])
            elif taken:
                values[-taken:] = (make(*values[-taken:]),)
            else:
                values.append(make())
            if length:
                del stack[-length:]
            state = stack[-1].actions[origin]
            stack.append(state)
        if next_hash < span[0]:
            comments.extend(_comments(text, end, span[0]))
            next_hash = text.find("#", span[1]) % (len(text) + 1)  # The end, if there is none.
        if action is None:
            if kind is END and state is tables.accepting:
                return File(values[0].declarations, tuple(comments))
            raise _unexpected(source, end, stack, last)
        state, end, last = action, span[1], (kind, match)
        stack.append(state)
        if kind not in dropped:
            values.append(Token(kind, match[group], new(Span, span)))
        if kind in _NESTING:
            depth.follow(values[-1])
        else:
            depth.signs = 0


def _token(kind: str, match: re.Match[str]) -> Token:
    group = match.lastindex or 0
    return Token(kind, match[group], Span(*match.span(group)))


def _unexpected(source: Source, end: int, stack: list[State], last: Any) -> RulesError:
    skipped = machine().skipped.match(source.text, end)
    assert skipped
    before = _token(*last) if last else Token("", "", Span(0, 0))
    accepted = machine().accepted(stack)
    span, message, hint = syntax_errors.unexpected(source.text, skipped.end(), accepted, before)
    return source.error(span, "syntax", message, hint)


def _check_token(token: Token) -> None:
    """Validate a non-ASCII name, or the version number after the file's first word."""
    if token.kind == "NAME":
        if not all(part.isidentifier() for part in token.text.split(".")):
            raise ParseError(token.span, *syntax_errors.bad_name(token.text))
    # The version is checked before the rest is read, which may follow a later grammar.
    elif float(token.text) != VERSION:
        message = f"this file is written in version {shorten(token.text)} of the language"
        hint = f"this release of ruleforge reads version {VERSION}"
        raise ParseError(token.span, message, hint, "version")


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
    """Enforces the nesting limit as each level opens, however much text follows.

    Each bracket is a level, and so is each `not` or `-` in a run. `not (` is one level.
    """

    def __init__(self) -> None:
        self.open = [0]
        self.signs = 0

    def follow(self, token: Token) -> None:
        if token.kind in ("NOT", "MINUS"):
            self.signs += 1
            if self.signs > 1:
                self._check(self.open[-1] + self.signs, token)
            return
        if token.kind in ("LPAR", "LBRACKET"):
            self.open.append(self.open[-1] + max(1, self.signs))
            # A list at the end of an expression does not deepen it.
            self._check(self.open[-1] - (token.kind == "LBRACKET"), token)
        elif token.kind in ("RPAR", "RBRACKET"):
            self.open.pop()
        self.signs = 0

    def _check(self, depth: int, token: Token) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(token.span)
