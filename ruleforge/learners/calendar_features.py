"""Gives learners the hour, weekday and date of an instant, each as a `let`.

The instant itself is never tested: it does not come again, so a rule on it could only memorise.
"""

from collections.abc import Iterator

import pandas as pd

from ruleforge.language import tree
from ruleforge.language.printer import print_file
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.times import zone_named
from ruleforge.language.types import Type
from ruleforge.ruleset import loads

_PARTS = {"hour": Type.NUMBER, "weekday": Type.NUMBER, "date": Type.DATE}


def zone_of(column: pd.Series) -> str | None:
    """Return the IANA name of the column's own time zone, unless that is UTC or has none."""
    name = str(getattr(column.dtype, "tz", None) or "UTC")
    return name if name != "UTC" and zone_named(name) else None


def calendar_parts(
    column: pd.Series, name: str, zone: str | None, names: UniqueNames
) -> Iterator[tuple[tree.Let, Type, pd.Series]]:
    """Yield each part's let, its type, and its values as the engine computes them."""
    arguments: tuple[tree.Expr, ...] = (tree.Name(name), *([tree.Literal(zone)] if zone else []))
    lets = [
        tree.Let(
            names.fresh(f"{name}{' ' if ' ' in name else '_'}{part}"), tree.Call(arguments, part)
        )
        for part in _PARTS
    ]
    inputs = tree.Inputs((tree.Input(name, tree.Word(Type.TIMESTAMP.value)),))
    formulas = (tree.formula(let.name, let.expr) for let in lets)
    parts = loads(print_file(tree.File((inputs, *formulas)))).apply(column.to_frame(name))
    for let, kind in zip(lets, _PARTS.values(), strict=True):
        yield let, kind, parts[let.name]
