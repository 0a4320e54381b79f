"""How names and values are written, in rules and in messages."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Context, Decimal
from functools import lru_cache
from typing import cast

from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.times import iso_text
from ruleforge.language.tree import Value
from ruleforge.language.types import type_of
from ruleforge.language.vocabulary import RESERVED


def spell_value(value: Value) -> str:
    """The literal that reads back as exactly this value."""
    if value is None:
        return "missing"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return _quote(value, '"')
    if isinstance(value, date | time):
        return f'{type_of(value)}("{iso_text(value)}")'
    if isinstance(value, int) or (abs(value) < EXACT_INTEGERS and value == int(value)):
        return str(int(value))
    text = repr(float(value))
    return re.sub(r"e\+?(-?)0*", r"e\1", text) if "e" in text else text.removesuffix(".0")


def spell_bare(value: Value) -> str:
    """Return a value as a cell or an XML attribute holds it: text and dates have no quotes."""
    if isinstance(value, date | time):
        return iso_text(value)
    return str(value) if isinstance(value, str) else spell_value(value)


def spell_data(value: object) -> str:
    """Return a scalar, a list or a record as a `test` block writes it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell_data, value))}]"
    if isinstance(value, dict):
        given = (f"{spell_name(name)} = {spell_data(item)}" for name, item in value.items())
        return f"{{ {', '.join(given)} }}"
    return spell_value(cast(Value, value))


def decimal_places(number: float) -> int:
    """In its shortest spelling. An infinity has none."""
    exponent = Decimal(repr(number)).normalize(Context(prec=17)).as_tuple().exponent
    return max(0, -exponent) if isinstance(exponent, int) else 0


def is_date_format(pattern: str) -> bool:
    """Whether `strptime` can read a date by it."""
    day = datetime.fromisoformat("2001-02-01T00:00Z")
    try:
        return datetime.strptime(day.strftime(pattern), pattern).date() == day.date()
    except Exception:  # A repeated part raises the error of regular expressions.
        return False


@lru_cache(1024)
def spell_name(name: str) -> str:
    if all(map(str.isidentifier, name.split("."))) and name.lower() not in RESERVED:
        return name
    return _quote(name, "`")


def _quote(text: str, mark: str) -> str:
    return mark + visible(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def visible(text: str) -> str:
    """Escape whatever an editor would hide or a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def unquote(token: str) -> str:
    """Undo `_quote`. Raises ValueError on a bad escape."""
    body = token[1:-1]
    if "\\" not in body and body.isascii():
        return body
    if token[0] == "`":
        swaps = {"\\`": "`", '"': '\\"'}
        body = re.sub(r'\\.|"', lambda match: swaps.get(match[0], match[0]), body)
    text: str = json.loads(f'"{body}"', strict=False)
    text.encode()  # Half a surrogate pair could never be saved.
    return text


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def short_name(name: str) -> str:
    """Return a name as a message shows it: quoted if need be, and truncated."""
    return shorten(spell_name(name))


def listing(words: Sequence[str], last: str = "and", most: int = 12) -> str:
    """`a, b and c`."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def nearest(word: str, options: Iterable[str]) -> str | None:
    """The option that `word` is most likely a misspelling of."""
    import difflib  # Only a mistake needs it.

    # Comparing takes time in the square of the length.
    folded = {option[:80].casefold(): option for option in options}
    matches = difflib.get_close_matches(word[:80].casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def suggest(word: str, options: Sequence[str]) -> str:
    """A hint for a name that is none of the options."""
    match = nearest(word, options)
    if match is not None:
        return f"did you mean {spell_name(match)}?"
    if not options:
        return ""
    return "choose from " + listing([short_name(option) for option in options], "or")


class UniqueNames:
    """Generates unique names within a namespace, by adding a numeric suffix."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._collisions = set(taken), Counter[str]()

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._collisions[wanted] += 1
            name = f"{wanted}_{self._collisions[wanted] + 1}"
        self._taken.add(name)
        return name
