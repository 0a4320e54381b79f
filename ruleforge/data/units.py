"""Percent signs, currencies and units that stand beside a number."""

import re
from collections import Counter
from collections.abc import Sequence

PERCENT = "%"
_SYMBOL = r"(?:[A-Z]{1,3}\$|[$€£¥￥₹₩₽₺₪₫฿₱₦₴¢])"
_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|"
    "MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_CURRENCY = rf"(?:{_SYMBOL}|{_CODES}|Rs\.?|Rp|kr\.?|Fr\.|zł|Kč)"
# Only these are units with no space before them, as 3A is a seat and 2nd a place.
_KNOWN = re.compile(
    rf"{_CURRENCY}|[%‰°円元]|°[CF]|[µmk]?g|lbs?|oz|[µnmck]?m[²³23]?|ft|mi|mph|km/h|m/s|m[lL]|cc"
    r"|[nµm]?s|sec|min|h|hrs?|(?:day|week|month|year|yr)s?|[kKMGT]B|[kMG]?Hz|[kM]Wh?|mAh|hp|[hk]Pa"
    r"|mmHg|bpm|rpm|ppm|dB|px|kcal"
)
_NUMBER = r"(?:\d(?:[\d.,'’ \xa0\u2009\u202f]*\d)?|\.\d+)"
_WORD = r"(?:[^\W\d_]|[%‰°])(?:[^\W_]|[/²³.]){0,14}"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[+−-])?(?:(?P<before>{_CURRENCY})\s*(?P<late>[+−(-])?)?"
    rf"(?P<number>{_NUMBER})(?:(?P<gap>\s*)(?P<after>{_SYMBOL}|{_WORD}))?(?P<close>\))?"
)
# What follows a number in a time, an ordinal or a date.
_NO_UNITS = re.compile(
    r"[ap]\.?m\.?|st|nd|rd|th|jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec", re.I
)


def split_unit(cell: str, known: bool = False) -> tuple[str, str]:
    """Return a cell's signed number and its unit, or else the cell and "".

    Brackets round an amount of money are a minus sign. Unless the unit must be `known`, any word
    after a space is one.
    """
    found = _AMOUNT.fullmatch(cell) if len(cell) < 80 else None
    if not found or bool(found["before"]) == bool(found["after"]):
        return cell, ""
    unit = found["before"] or found["after"]
    signs = "".join(filter(None, found.group("open", "sign", "late")))
    is_unit = is_known_unit(unit) or (found["gap"] and not known and not _NO_UNITS.fullmatch(unit))
    if not is_unit or len(signs) > 1 or (signs == "(") != bool(found["close"]):
        return cell, ""
    if signs == "(" and not re.fullmatch(rf"{_CURRENCY}|%", unit):
        return cell, ""
    return signs.replace("(", "-") + found["number"], unit


def is_known_unit(text: str) -> bool:
    return bool(_KNOWN.fullmatch(text))


def same_unit(one: str, other: str) -> bool:
    """Whether they differ at most by a plural, as year and years do, but m and ms do not."""
    short, long = sorted((one, other), key=len)
    return short == long or (
        long == f"{short}s" and (len(short) > 2 or short in ("lb", "yr", "hr"))
    )


def common_unit(cells: Sequence[str]) -> tuple[str, int]:
    """Return the unit that most cells have, and their number."""
    found = Counter(filter(None, (split_unit(cell)[1] for cell in cells)))
    unit = max(found, key=found.__getitem__, default="")
    return unit, sum(rows for other, rows in found.items() if same_unit(unit, other))


def without_unit(cell: str, unit: str) -> str:
    """Return the cell's number if it has this unit, and else the cell."""
    number, found = split_unit(cell)
    return number if same_unit(found, unit) else cell
