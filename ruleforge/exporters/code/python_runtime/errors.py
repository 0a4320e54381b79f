"""What an exported module raises, and the words for it."""

from __future__ import annotations

import json


class RuleforgeError(Exception):
    """The base of the errors that this module raises."""


class InputError(RuleforgeError):
    """The input or let named by `field` has the wrong type, or breaks `required` or `closed`."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class ConflictError(RuleforgeError):
    """Rules clash under `unique` or `any`."""


class UsageError(RuleforgeError, ValueError):
    """The decision is unknown, or must be named."""


def _missing_error(name: str) -> InputError:
    return InputError(f"{name} is required, but is missing", name)


def _listing(words: list[str], last: str) -> str:
    if len(words) > 12:
        words = [*words[:11], f"{len(words) - 11:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]


def _spell(value: object) -> str:
    if isinstance(value, str) and len(value) > 60:
        value = value[:57] + "..."
    if isinstance(value, (str, bool)):
        return json.dumps(value, ensure_ascii=False)
    return str(value).removesuffix(".0")


def _describe(value: object) -> str:
    if isinstance(value, str):
        return f"the text {_spell(value)}"
    if isinstance(value, bool):
        return f"the bool {_spell(value)}"
    if isinstance(value, int) and value.bit_length() > 1023:
        return "an integer too large for a 64-bit float"
    if isinstance(value, (int, float)):
        return f"the number {_spell(value)}"
    if hasattr(value, "isoformat"):
        return f"the {type(value).__name__} {value.isoformat()}"
    return f"a value of type {type(value).__name__}"
