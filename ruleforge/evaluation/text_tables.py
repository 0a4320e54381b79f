"""Figures and tables as text."""

import math
from collections.abc import Sequence
from typing import Any

from ruleforge.language.diagnostics import width
from ruleforge.language.spelling import shorten, spell_value, visible

ERROR_TITLES = {"rmse": "RMSE", "mae": "MAE", "r2": "R squared"}


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align a table without ever cutting or folding it. The first `left` columns align left."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]

    def pad(place: int, cell: str) -> str:
        space = " " * (widths[place] - width(cell))
        return cell + space if place < left else space + cell

    return "\n".join("  ".join(map(pad, range(len(row)), row)).rstrip() for row in cells)


def percent(share: float | None) -> str:
    """Format a share as a percentage, which is 0% or 100% only if the share is exactly that."""
    if share is None:
        return "-"
    return f"{share if share in (0, 1) else min(max(share, 0.001), 0.999):.1%}"


def amount(cost: float) -> str:
    """Format a cost with three decimals, or with three significant digits if it is tiny."""
    return f"{cost:.3g}" if 0 < abs(cost) < 0.01 else f"{cost:,.3f}"


def quantity(number: float | None, beside: float | None = None, sign: str = "") -> str:
    """Format a number to the places that show four digits of it, or of an error `beside` it."""
    if number is None:
        return "-"
    size = abs(beside or number) or 1000
    if not 1e-6 <= size < 1e15:
        return f"{number:{sign}z.{6 if beside else 4}g}"
    return f"{number:{sign}z,.{max(3 - math.floor(math.log10(size)), 0)}f}"


def error_text(key: str, number: float | None, beside: float | None = None, sign: str = "") -> str:
    """Format an RMSE or MAE, or with three decimals an R squared."""
    if key == "r2" and number is not None and abs(number) < 1e6:
        return f"{number:{sign}z,.3f}"
    return quantity(number, None if key == "r2" else beside, sign)


def error_change(key: str, before: float, after: float) -> str:
    old, new = (error_text(key, each) for each in (before, after))
    return f"{old} -> {new} ({error_text(key, after - before, max(before, after), '+')})"


def count(rows: float) -> str:
    """Format a number of rows, or a sum of their weights."""
    if rows >= 100 or rows == int(rows):
        return f"{rows:,.0f}"
    return f"{rows:.3g}"


def quoted(value: Any) -> str:
    return shorten(spell_value(value))


def accuracy_change(before: float, after: float) -> str:
    return f"{before:.2%} -> {after:.2%} ({points(before, after)})"


def points(before: float, after: float) -> str:
    return f"{(after - before) * 100:+.2f} points"


def cost_change(before: float, after: float) -> str:
    return f"{amount(before)} -> {amount(after)} a record ({after - before:+.3f})"
