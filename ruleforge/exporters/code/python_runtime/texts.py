"""The functions of text, as in `language/texts.py`, and those between text and other values."""

from __future__ import annotations

import decimal
import math
import re
from typing import Any


def _lower(text: str) -> str:
    """By Unicode's simple case mapping, which gives one code point for one."""
    return text.lower() if text.isascii() else "".join([letter.lower()[0] for letter in text])


def _upper(text: str) -> str:
    """By Unicode's simple case mapping, which gives one code point for one."""
    if text.isascii():
        return text.upper()
    return "".join(next(f for f in (c.upper(), c.title(), c) if len(f) == 1) for c in text)


# The characters with Unicode's White_Space property.
_SPACES = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


def _split(text: str, separator: str) -> list[str] | None:
    return text.split(separator) if separator else None


def _text(value: Any) -> str:
    """The value as the rule language prints it, without quotes."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        return re.sub(r"e\+?(-?)0*", r"e\1", repr(value).removesuffix(".0"))
    return value.isoformat().replace("+00:00", "Z") if hasattr(value, "isoformat") else str(value)


_NUMBER_TEXT = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def _number(text: str) -> float:
    """The finite number that the text spells, or NaN. A long whole number keeps its digits."""
    number = float(text) if _NUMBER_TEXT.fullmatch(text) else math.nan
    if not 2**53 <= abs(number) <= 2**100:
        return number if math.isfinite(number) else math.nan
    exact = decimal.Decimal(text)
    # 1.2345678901234568e18 is how a float is printed, so it means that float.
    if "e" in text.lower() and exact == decimal.Decimal(repr(number)):
        return number
    return int(exact) if exact == int(exact) and 2**53 <= abs(int(exact)) < 2**100 else number
