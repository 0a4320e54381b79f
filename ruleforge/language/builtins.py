"""The comparisons, and for each built-in function its signatures and its scalar code."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ruleforge.language import arithmetic, texts, times
from ruleforge.language.automaton import automaton, matches
from ruleforge.language.numbers import parse_finite
from ruleforge.language.patterns import PatternError
from ruleforge.language.spelling import counted, nearest, shorten, spell_bare, spell_value
from ruleforge.language.types import ORDERED, ListType, Type

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
OPPOSITES |= {"in": "not in", "not in": "in", "missing": "present", "present": "missing"}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Generic(Enum):
    """A type that is the same throughout a call: a scalar one, or else a list too."""

    T = auto()
    ANY = auto()


@dataclass(frozen=True)
class Items:
    """A list of these. With ANY they may be records too."""

    of: Type | Generic


@dataclass(frozen=True)
class Constant:
    """An argument that must be written as a literal."""

    # Returns what is wrong with the literal's value, or "". It gets None for any other argument.
    complaint: Callable[[Any], str]
    # Arguments that are right, for completion and tests.
    examples: tuple[Any, ...]


Parameter = Type | Generic | Items | Constant


@dataclass(frozen=True)
class Signature:
    takes: tuple[Parameter, ...]
    gives: Type | Generic | ListType
    # The last parameter may be repeated.
    variadic: bool = False
    # What T may be, if not any type. Where nothing else tells, it is the first.
    among: tuple[Type, ...] = ()

    def parameters(self, count: int) -> tuple[Parameter, ...] | None:
        """Return the parameter for each of `count` arguments, or None if the count is wrong."""
        more = count - len(self.takes)
        fits = more == 0 or (more > 0 and self.variadic)
        return self.takes + self.takes[-1:] * more if fits else None


@dataclass(frozen=True)
class Builtin:
    # Computes it on one record, for the reference interpreter, the record path and the solver.
    scalar: Callable[..., Any]
    # Overloads. A call uses the first that fits its arguments.
    signatures: list[Signature]
    # Otherwise a missing argument makes the result missing, and `scalar` is not called.
    takes_missing: bool = False
    # It is undefined for some arguments, where `scalar` returns None.
    partial: bool = False
    # It gives one of its arguments unchanged, so a long whole number stays exact.
    chooses: bool = False
    # It compares its arguments with each other to do so.
    compares: bool = False
    # It calculates with every digit of a long whole number.
    exact: bool = False

    @property
    def arity(self) -> tuple[int, int | None]:
        """The fewest arguments and the most, if there is a limit."""
        counts = [len(signature.takes) for signature in self.signatures]
        return min(counts), None if any(s.variadic for s in self.signatures) else max(counts)

    @property
    def calculates(self) -> bool:
        """Whether it does arithmetic on its number arguments."""
        numeric = (Type.NUMBER, Items(Type.NUMBER))
        takes_numbers = any(p in numeric for s in self.signatures for p in s.takes)
        return takes_numbers and not (self.chooses or self.exact)

    @property
    def on_texts(self) -> bool:
        """Whether every scalar that it takes is text."""
        taken = [p for s in self.signatures for p in s.takes if isinstance(p, Type | Generic)]
        return set(taken) == {Type.TEXT}

    @property
    def on_lists(self) -> bool:
        """Whether it can take one list, as `sum` does."""
        return any(isinstance(s.takes[0], Items) for s in self.signatures)


def spell_arity(fewest: int, most: int | None) -> str:
    bound = "at least " if most is None else f"{fewest} or " if most > fewest else ""
    return bound + counted(most or fewest, "argument")


def all_of(truths: Sequence[bool | None]) -> bool | None:
    return False if False in truths else None if None in truths else True


def any_of(truths: Sequence[bool | None]) -> bool | None:
    return True if True in truths else None if None in truths else False


def is_among(value: object, items: Sequence[object]) -> bool | None:
    """Return the `or` of `value = item` for each item."""
    if value is None:
        return None if items else False
    return True if value in items else None if None in items else False


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    def of(first: Any, *rest: Any) -> Any:
        if rest:
            return pick(first, *rest)
        return None if None in first else pick(first, default=None)

    return of


def _bad_decimals(value: Any) -> str:
    is_right = type(value) is float and value in range(10)
    return "" if is_right else "the decimals of round must be a literal from 0 to 9"


def _bad_zone(value: Any) -> str:
    if not isinstance(value, str):
        return 'a time zone is a literal, such as "Europe/Berlin"'
    if times.zone_named(value):
        return ""
    from zoneinfo import available_timezones

    if not (known := sorted(available_timezones())):
        return "this system has no time zones; install the package tzdata"
    cities = (name for name in known if name.lower().endswith(f"/{value.lower()}"))
    near = next(cities, None) or nearest(value, known)
    advice = f"did you mean {spell_value(near)}?" if near else 'name one such as "Europe/Berlin"'
    return f"there is no time zone {shorten(spell_value(value))}; {advice}"


def _bad_pattern(value: Any) -> str:
    if not isinstance(value, str):
        return "the pattern of matches must be literal text"
    if "\b" in value:
        return r'in text "\b" is a backspace; the edge of a word is written "\\b"'
    try:
        automaton(value)
    except PatternError as error:
        return f"this is not a pattern: {error}"
    return ""


_NUMBER, _TEXT, _BOOL, _T = Type.NUMBER, Type.TEXT, Type.BOOL, Generic.T
_DAYS = (Type.DATE, Type.TIMESTAMP)

DECIMALS = Constant(_bad_decimals, (*map(float, range(10)),))
ZONE = Constant(_bad_zone, ("UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"))
PATTERN = Constant(_bad_pattern, ("^a", "a$", r"\d+", r"^[^a,]?.$", r"\ba\b|(?:A|_%){1,2}"))

_OF_NUMBER = [Signature((_NUMBER,), _NUMBER)]
_OF_TWO_NUMBERS = [Signature((_NUMBER, _NUMBER), _NUMBER)]
_OF_TEXT = [Signature((_TEXT,), _TEXT)]
_TEXT_TEST = [Signature((_TEXT, _TEXT), _BOOL)]
_LIST_TEST = [Signature((Items(_BOOL),), _BOOL)]
_EXTREME = [
    Signature((_T, _T), _T, variadic=True, among=ORDERED),
    Signature((Items(_T),), _T, among=ORDERED),
]
_SHIFT = [Signature((_T, _NUMBER), _T, among=_DAYS)]


def _part(part: Callable[[Any], Any], gives: Type, *of: Type) -> Builtin:
    """Return the function for a part of a value, or of an instant in a time zone."""
    signatures = [Signature((_T,), gives, among=of), Signature((Type.TIMESTAMP, ZONE), gives)]
    return Builtin(times.local(part), signatures, partial=True)


FUNCTIONS = {
    "abs": Builtin(lambda x: abs(float(x)), _OF_NUMBER),
    "floor": Builtin(arithmetic.floor, _OF_NUMBER),
    "ceil": Builtin(lambda x: -arithmetic.floor(-x), _OF_NUMBER),
    "round": Builtin(
        arithmetic.round_half_up, [*_OF_NUMBER, Signature((_NUMBER, DECIMALS), _NUMBER)]
    ),
    "exp": Builtin(arithmetic.exp, _OF_NUMBER),
    "ln": Builtin(arithmetic.ln, _OF_NUMBER, partial=True),
    "sqrt": Builtin(arithmetic.sqrt, _OF_NUMBER, partial=True),
    "power": Builtin(arithmetic.power, _OF_TWO_NUMBERS, partial=True),
    "mod": Builtin(arithmetic.mod, _OF_TWO_NUMBERS, partial=True, exact=True),
    "min": Builtin(_extreme(min), _EXTREME, chooses=True, compares=True),
    "max": Builtin(_extreme(max), _EXTREME, chooses=True, compares=True),
    "coalesce": Builtin(
        lambda *values: next((value for value in values if value is not None), None),
        [Signature((Generic.ANY,), Generic.ANY, variadic=True)],
        takes_missing=True,
        chooses=True,
    ),
    "any": Builtin(any_of, _LIST_TEST, partial=True),
    "all": Builtin(all_of, _LIST_TEST, partial=True),
    "count": Builtin(lambda items: float(items.count(True)), [Signature((Items(_BOOL),), _NUMBER)]),
    "sum": Builtin(arithmetic.total, [Signature((Items(_NUMBER),), _NUMBER)], partial=True),
    "length": Builtin(
        lambda text_or_list: float(len(text_or_list)),
        [Signature((_TEXT,), _NUMBER), Signature((Items(Generic.ANY),), _NUMBER)],
    ),
    "lower": Builtin(texts.lower, _OF_TEXT),
    "upper": Builtin(texts.upper, _OF_TEXT),
    "trim": Builtin(texts.trim, _OF_TEXT),
    "concat": Builtin(lambda *parts: "".join(parts), [Signature((_TEXT,), _TEXT, variadic=True)]),
    "split": Builtin(texts.split, [Signature((_TEXT, _TEXT), ListType(_TEXT))], partial=True),
    "text": Builtin(spell_bare, [Signature((_T,), _TEXT)], exact=True),
    "number": Builtin(parse_finite, [Signature((_TEXT,), _NUMBER)], partial=True),
    "contains": Builtin(operator.contains, _TEXT_TEST),
    "starts_with": Builtin(str.startswith, _TEXT_TEST),
    "ends_with": Builtin(str.endswith, _TEXT_TEST),
    "matches": Builtin(matches, [Signature((_TEXT, PATTERN), _BOOL)]),
    "year": _part(lambda day: float(day.year), _NUMBER, *_DAYS),
    "month": _part(lambda day: float(day.month), _NUMBER, *_DAYS),
    "day": _part(lambda day: float(day.day), _NUMBER, *_DAYS),
    "weekday": _part(lambda day: float(day.isoweekday()), _NUMBER, *_DAYS),
    "hour": _part(lambda clock: float(clock.hour), _NUMBER, Type.TIMESTAMP, Type.TIME),
    "minute": _part(lambda clock: float(clock.minute), _NUMBER, Type.TIMESTAMP, Type.TIME),
    "date": _part(lambda instant: instant.date(), Type.DATE, Type.TIMESTAMP),
    "time": _part(lambda instant: instant.time().replace(fold=0), Type.TIME, Type.TIMESTAMP),
    "seconds_between": Builtin(
        times.seconds_between, [Signature((Type.TIMESTAMP, Type.TIMESTAMP), _NUMBER)]
    ),
    "years_between": Builtin(times.years_between, [Signature((_T, _T), _NUMBER, among=_DAYS)]),
    "add_days": Builtin(times.add_days, _SHIFT, partial=True),
    "add_months": Builtin(times.add_months, _SHIFT, partial=True),
}
