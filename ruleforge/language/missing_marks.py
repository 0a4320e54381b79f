"""The values that an `inputs` block declares to mean missing, such as -999."""

from collections.abc import Iterable
from typing import assert_never

from ruleforge.language import times, tree
from ruleforge.language.numbers import parse_finite
from ruleforge.language.spelling import spell_bare
from ruleforge.language.tree import Value
from ruleforge.language.types import Type, type_of


def written_marks(attributes: Iterable[tree.Attribute]) -> list[Value]:
    written = (attribute.value for attribute in attributes if attribute.name == "missing")
    return [mark for mark in written if not isinstance(mark, tree.Name)]


def marks_for(written: Iterable[Value], kind: Type) -> tuple[Value, ...]:
    """Return the marks as they apply to one type: each is text, or a value of that type.

    A mark of another type stands for its spelling, and text also for the value that it spells.
    """
    marks: list[Value] = []
    for mark in written:
        if isinstance(mark, str):
            marks += [mark, _spelled_by(mark, kind)]
        else:
            marks.append(mark if type_of(mark) is kind else spell_bare(mark))
    return tuple(dict.fromkeys(mark for mark in marks if mark is not None))


def _spelled_by(text: str, kind: Type) -> Value:
    match kind:
        case Type.NUMBER:
            return parse_finite(text)
        case Type.DATE:
            return times.parse_date(text)
        case Type.TIMESTAMP:
            return times.parse_timestamp(text)
        case Type.TIME:
            return times.parse_time(text)
        case Type.TEXT | Type.BOOL:
            return None
        case _:
            assert_never(kind)
