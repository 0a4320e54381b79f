"""Writes a parsed pattern for another engine, and says whether one that backtracks may run it.

Every class is spelt out, since `\\w`, `\\b`, `.` and `$` mean something else in each engine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import assert_never

from ruleforge.language.patterns import (
    LAST_CODE_POINT,
    Anchor,
    Characters,
    Choice,
    Pattern,
    Ranges,
    Repeat,
    complement,
    parse_pattern,
)

_ANY = Characters(((0, LAST_CODE_POINT),))
_W = "[0-9A-Z_a-z]"
_EDGES = {
    "b": f"(?:(?<={_W})(?!{_W})|(?<!{_W})(?={_W}))",
    "B": f"(?:(?<={_W})(?={_W})|(?<!{_W})(?!{_W}))",
}
# PostgreSQL takes no higher count.
_HIGHEST_COUNT = 255
# Of ways in which a backtracking engine may try the bounded parts at one place in the text.
_MOST_WAYS = 1000


@dataclass(frozen=True)
class Syntax:
    anchors: dict[str, str]
    # The format of a code point.
    escape: str
    # It looks for a match from each byte or UTF-16 unit, so also from within a character.
    starts_within: bool


RE2 = Syntax({"^": "^", "$": "$", "b": r"\b", "B": r"\B"}, r"\x{{{:X}}}", True)
JAVA = Syntax({"^": "^", "$": r"\z", **_EDGES}, r"\x{{{:X}}}", True)
POSTGRES = Syntax({"^": "^", "$": "$", **_EDGES}, r"\U{:08X}", False)


def simplified(text: str) -> Choice:
    """Return a pattern that is found in the same texts, with no needless repeat at either end."""
    options = [_flat(parts) for parts in parse_pattern(text).options]
    return Choice(tuple(_trimmed(_trimmed(parts)[::-1])[::-1] for parts in options))


def _flat(parts: Sequence[Pattern]) -> tuple[Pattern, ...]:
    """Return the sequence without the groups that only enclose."""
    flat: list[Pattern] = []
    for part in parts:
        if isinstance(part, Choice) and len(part.options) == 1:
            flat += _flat(part.options[0])
        else:
            flat.append(part)
    return tuple(flat)


def _trimmed(parts: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
    """`a+b` is found wherever `ab` is."""
    for place, part in enumerate(parts):
        if not isinstance(part, Repeat):
            return parts[place:]
        if part.fewest:
            return (part._replace(most=part.fewest), *parts[place + 1 :])
    return ()


def within(pattern: Pattern) -> Iterator[Pattern]:
    """Yield the pattern and all its parts."""
    yield pattern
    if isinstance(pattern, Repeat):
        yield from within(pattern.part)
    elif isinstance(pattern, Choice):
        yield from (inner for parts in pattern.options for part in parts for inner in within(part))


def spell(pattern: Choice, syntax: Syntax) -> str:
    """Return the regular expression that is found in just the texts in which the pattern is."""
    if syntax.starts_within and any(map(_may_match_within, within(pattern))):
        pattern = Choice(((Anchor("^"), Repeat(_ANY, 0, None), pattern),))
    return _options(pattern, syntax) or "^"


def _may_match_within(part: Pattern) -> bool:
    if isinstance(part, Characters):
        return any(0xFFFF < end < LAST_CODE_POINT for ends in part.ranges for end in ends)
    return part == Anchor("B")


def _options(choice: Choice, syntax: Syntax) -> str:
    return "|".join("".join(_spell(part, syntax) for part in parts) for parts in choice.options)


def _spell(pattern: Pattern, syntax: Syntax) -> str:
    match pattern:
        case Characters(ranges):
            return _class(ranges, syntax)
        case Anchor(kind):
            return syntax.anchors[kind]
        case Choice():
            return f"(?:{_options(pattern, syntax)})"
        case Repeat(part, fewest, most):
            return "" if most == 0 else _repeated(_spell(part, syntax), fewest, most)
        case _:
            assert_never(pattern)


def _repeated(atom: str, fewest: int, most: int | None) -> str:
    if (most or fewest) > _HIGHEST_COUNT:
        first = min(fewest, _HIGHEST_COUNT)
        rest = _repeated(atom, fewest - first, most and most - _HIGHEST_COUNT)
        return _repeated(atom, first, _HIGHEST_COUNT) + rest
    marks = {(0, None): "*", (1, None): "+", (0, 1): "?", (1, 1): ""}
    counts = f"{{{fewest}}}" if most == fewest else f"{{{fewest},{most or ''}}}"
    return atom + marks.get((fewest, most), counts)


def _class(ranges: Ranges, syntax: Syntax) -> str:
    def letter(code: int, special: str = r"\^-[]&:.=") -> str:
        if not 0x20 <= code < 0x7F:
            return syntax.escape.format(code)
        return "\\" * (chr(code) in special) + chr(code)

    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return letter(ranges[0][0], r"\^$.|?*+()[]{}")
    others = complement(ranges)
    negated = not ranges or (bool(others) and ranges[-1][1] == LAST_CODE_POINT)
    spans = (
        letter(low) + f"-{letter(high)}" * (high > low)
        for low, high in (others if negated else ranges)
    )
    return f"[{'^' * negated}{''.join(spans)}]"


def is_linear(pattern: Choice) -> bool:
    """Whether a backtracking search surely takes linear time, and a stack of bounded depth."""
    return all(map(_is_linear, pattern.options))


def _is_linear(parts: Sequence[Pattern]) -> bool:
    """A repeat without a bound must be of one class, and must not scan a stretch many times.

    It does not if it starts at only a few places, or only after a character that it cannot take.
    """
    few_starts, ways = parts[:1] == (Anchor("^"),), 1.0
    for before, part, after in zip((None, *parts), parts, (*parts[1:], None), strict=False):
        if not (isinstance(part, Repeat) and part.most is None):
            ways *= _ways(part)
        elif isinstance(part.part, Characters) and (few_starts or _apart(part.part, before)):
            few_starts = few_starts and _apart(part.part, after)
        else:
            return False
    return ways <= _MOST_WAYS


def _apart(own: Characters, other: Pattern | None) -> bool:
    """Whether the neighbour must take a character, and only those that the class does not."""
    if isinstance(other, Repeat) and other.fewest:
        other = other.part
    if not isinstance(other, Characters):
        return False
    return all(b < c or d < a for a, b in own.ranges for c, d in other.ranges)


def _ways(pattern: Pattern) -> float:
    """Return in how many ways it can match from one place, up to just over the limit."""
    ways = 1.0
    if isinstance(pattern, Choice):
        ways = sum(prod(map(_ways, parts)) for parts in pattern.options)
    elif isinstance(pattern, Repeat) and pattern.most is None:
        ways = _MOST_WAYS + 1
    elif isinstance(pattern, Repeat) and pattern.most:
        each = int(_ways(pattern.part))
        ways = sum(each**count for count in range(pattern.fewest, pattern.most + 1))
    return float(min(ways, _MOST_WAYS + 1))
