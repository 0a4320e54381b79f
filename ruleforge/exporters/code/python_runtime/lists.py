"""The functions of several values, of which any may be missing, as in `language/builtins.py`."""

from __future__ import annotations

import functools
import math
from typing import Any

from .arithmetic import _add


def _coalesce(*values: Any) -> Any:
    for value in values:
        if value is not None:
            return value
    return None


def _any(truths: list[bool | None]) -> bool | None:
    return True if True in truths else None if None in truths else False


def _all(truths: list[bool | None]) -> bool | None:
    return False if False in truths else None if None in truths else True


def _sum(terms: list[Any]) -> float:
    return math.nan if None in terms else functools.reduce(_add, terms, 0.0)


def _least(items: list[Any]) -> Any:
    return None if None in items else min(items, default=None)


def _greatest(items: list[Any]) -> Any:
    return None if None in items else max(items, default=None)


def _lacks(items: list[Any], value: object) -> bool:
    """Whether the value is known not to be in the list. A missing item could be anything."""
    return not items or not (value is None or value in items or None in items)
