"""The error for what cannot be imported, which gathers its place as it rises."""

from collections.abc import Iterator
from contextlib import contextmanager

from ruleforge.errors import DataError
from ruleforge.language.spelling import shorten, spell_value


class Refusal(DataError):
    pass


class Failure(Refusal):
    """ZEN always fails here too, at the syntax or at a value's type."""


def quoted(text: str) -> str:
    return shorten(spell_value(" ".join(text.split())), 80)


def inexpressible(construct: str) -> Refusal:
    return Refusal(f"{construct} cannot be expressed in rules")


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as error:
        raise Refusal(f"{place}: {error}") from None
    except RecursionError:
        raise Refusal(f"{place}: this is too long, or nested too deeply") from None
