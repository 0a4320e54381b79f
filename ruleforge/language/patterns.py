"""Parses the regular expressions of `matches`: the syntax that RE2, Python and JavaScript share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

LAST_CODE_POINT = 0x10FFFF
MAX_LENGTH = 1000
_MOST_GROUPS_OPEN = 20

Ranges: TypeAlias = tuple[tuple[int, int], ...]


class Characters(NamedTuple):
    """One code point from sorted, separate ranges, which include both ends."""

    ranges: Ranges


class Anchor(NamedTuple):
    # ^, $, b or B.
    kind: str


class Repeat(NamedTuple):
    part: Pattern
    fewest: int
    most: int | None


class Choice(NamedTuple):
    """Alternatives, each a sequence."""

    options: tuple[tuple[Pattern, ...], ...]


Pattern: TypeAlias = Characters | Anchor | Repeat | Choice


class PatternError(ValueError):
    pass


def _merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), LAST_CODE_POINT]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)


def _spans(*pairs: str) -> Ranges:
    return _merged((ord(pair[0]), ord(pair[-1])) for pair in pairs)


WORD = _spans("09", "AZ", "az", "_")
_CLASSES = {"d": _spans("09"), "w": WORD, "s": _spans("\t\r", " ")}
_CLASSES |= {letter.upper(): complement(ranges) for letter, ranges in _CLASSES.items()}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v"}
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
# A lazy quantifier finds a match just where a greedy one does.
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]+)(,?)([0-9]*)\})\??")


def parse_pattern(text: str) -> Choice:
    """Raises PatternError, which says what is wrong."""
    if len(text) > MAX_LENGTH:
        raise PatternError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
    parser = _Parser(text)
    pattern = parser.choice(0)
    if parser.at < len(text):
        raise PatternError("a `)` has no `(`")
    return pattern


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def sees(self, *starts: str) -> bool:
        return self.text.startswith(starts, self.at)

    def takes(self, start: str) -> bool:
        seen = self.sees(start)
        self.at += seen * len(start)
        return seen

    def next(self, otherwise: str) -> str:
        if self.at == len(self.text):
            raise PatternError(otherwise)
        self.at += 1
        return self.text[self.at - 1]

    def choice(self, depth: int) -> Choice:
        options: list[list[Pattern]] = [[]]
        while self.at < len(self.text) and not self.sees(")"):
            if self.takes("|"):
                options.append([])
            else:
                options[-1].append(self.repeated(self.atom(depth)))
        return Choice(tuple(map(tuple, options)))

    def repeated(self, part: Pattern) -> Pattern:
        match = _QUANTIFIER.match(self.text, self.at)
        if match is None or isinstance(part, Anchor):
            return part
        self.at = match.end()
        mark, fewest, comma, most = match.groups()
        if mark:
            return Repeat(part, *_COUNTS[mark])
        if most and int(most) < int(fewest):
            raise PatternError(f"the counts of `{match[0]}` are in the wrong order")
        return Repeat(part, int(fewest), int(most) if most else None if comma else int(fewest))

    def atom(self, depth: int) -> Pattern:
        if _QUANTIFIER.match(self.text, self.at):
            raise PatternError(f"`{self.text[self.at]}` has nothing to repeat")
        if self.sees("{,"):
            raise PatternError("a count needs its lower end, as in {0,3}")
        if self.takes("("):
            return self.group(depth + 1)
        if self.takes("["):
            return self.bracketed()
        if self.takes("."):
            return Characters(complement(_spans("\n")))
        for anchor in ("^", "$", "\\b", "\\B"):
            if self.takes(anchor):
                return Anchor(anchor[-1])
        return Characters(self.character(""))

    def group(self, depth: int) -> Choice:
        if depth > _MOST_GROUPS_OPEN:
            raise PatternError(f"its groups nest deeper than the limit of {_MOST_GROUPS_OPEN}")
        if self.sees("?i"):
            raise PatternError("it has no flags; to ignore case, match lower(...)")
        if not self.takes("?:") and self.sees("?"):
            raise PatternError("lookarounds, flags and named groups are not supported")
        inner = self.choice(depth)
        self.next("a `(` has no `)`")
        return inner

    def bracketed(self) -> Characters:
        negated, unclosed = self.takes("^"), "a `[` has no `]`"
        if self.sees("]"):
            raise PatternError("a `]` at the start of a class needs a backslash")
        ranges: list[tuple[int, int]] = []
        while not self.takes("]"):
            if self.sees("[:"):
                raise PatternError("classes such as [:alpha:] are not supported; write [A-Za-z]")
            first = self.character(unclosed)
            if self.sees("-]") or not self.takes("-"):
                ranges += first
                continue
            last = self.character(unclosed)
            if first[0][0] != first[-1][1] or last[0][0] != last[-1][1] or last < first:
                raise PatternError("a range runs from one character up to another; put `-` last")
            ranges.append((first[0][0], last[0][0]))
        return Characters(complement(_merged(ranges)) if negated else _merged(ranges))

    def character(self, at_end: str) -> Ranges:
        if not self.takes("\\"):
            return _spans(self.next(at_end))
        letter = self.next("it ends in a backslash")
        if letter in _CLASSES:
            return _CLASSES[letter]
        if letter == "x" and re.fullmatch("[0-9A-Fa-f]{2}", self.text[self.at : self.at + 2]):
            return _spans(chr(int(self.next("") + self.next(""), 16)))
        if letter.isdigit():
            raise PatternError("backreferences are not supported")
        if letter.isalpha() and letter not in _CONTROLS:
            raise PatternError(f"`\\{letter}` is not supported")
        return _spans(_CONTROLS.get(letter, letter))
