"""Reads the brackets and loops around the cursor from words that need not parse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ruleforge.language.tokenizer import Token
from ruleforge.language.types import ListType, RecordType, ValueType
from ruleforge.live.snapshot import name_of


@dataclass
class Bracket:
    # The place of the opening mark among the words.
    place: int
    # The places of the words that stand directly in it.
    inside: list[int] = field(default_factory=list)


def brackets_around(words: Sequence[Token], offset: int) -> list[Bracket]:
    """Return the brackets that are open at the offset, the outermost first."""
    opened: list[Bracket] = []
    around = None
    for place, word in enumerate(words):
        if around is None and word.span.start >= offset:
            around = list(opened)
        if word.text in (")", "]", "}"):
            del opened[-1:]
        elif opened:
            opened[-1].inside.append(place)
        if word.text in ("(", "[", "{"):
            opened.append(Bracket(place))
    return opened if around is None else around


def variables(
    words: Sequence[Token], offset: int, types: Mapping[str, ValueType]
) -> dict[str, ValueType | None]:
    """Return the loop variables that are in scope at the offset and their fields, with types."""
    found: dict[str, ValueType | None] = {}
    for bracket in brackets_around(words, offset):
        lowered = [words[place].text.lower() for place in bracket.inside]
        for at in (
            at for at in range(len(lowered) - 2) if lowered[at : at + 3 : 2] == ["for", "in"]
        ):
            keyword, variable, source = bracket.inside[at : at + 3]
            tests = (
                p for p, word in zip(bracket.inside[at:], lowered[at:], strict=True) if word == "if"
            )
            test = next(tests, None)
            if offset > words[keyword].span.start and not (test and words[test].span.end <= offset):
                break  # The variable is not known in its own list.
            names = (name_of(word) for word in words[source + 1 : test] if word.is_name)
            kinds = (found.get(name) or types.get(name) for name in names)
            item = next((kind.item for kind in kinds if isinstance(kind, ListType)), None)
            name = name_of(words[variable])
            found = {name: item, **dict(members(name, item))} | {
                outer: kind for outer, kind in found.items() if outer.partition(".")[0] != name
            }
    return found


def members(name: str, kind: ValueType | None) -> Iterator[tuple[str, ValueType]]:
    """Yield each field of a record, as it is read through a variable of that name."""
    for member, inner in kind.fields if isinstance(kind, RecordType) else ():
        yield f"{name}.{member}", inner
