"""Advice for type errors: the slip that most likely caused each."""

from collections.abc import Sequence

from ruleforge.language import tree
from ruleforge.language.diagnostics import Hint, suggestion
from ruleforge.language.spelling import spell_name, spell_value
from ruleforge.language.types import Type
from ruleforge.language.unification import TypeVariable

_FORMS = {
    Type.DATE: 'date("YYYY-MM-DD")',
    Type.TIMESTAMP: 'timestamp("2026-05-04T10:00:00Z")',
    Type.TIME: 'time("17:30")',
}
# What other languages call a function or a type, and how it is written here.
_ELSEWHERE = {
    "now today": "no function reads the clock; pass the time as an input",
    "days_between date_diff datediff": "one date minus another gives days",
    "hours_between minutes_between": "divide seconds_between(a, b) by 3600, or by 60",
    "add_hours add_minutes add_seconds": "compare seconds_between(a, b) with the span instead",
    "len size": "write length(x)",
    "avg average mean": "write sum(xs) / length(xs)",
    "some exists every filter map": "write a loop, as in any(x > 1 for x in xs) or [x for x in xs]",
    "str string tostring": "text is called `text`",
    "datetime instant": "an instant is a `timestamp`",
    "list array": "a list is written in [ ], as in [text] or [{ price: number }]",
}


def word_hint(word: str, options: Sequence[str]) -> Hint | str:
    """For a function or a type that does not exist."""
    owner, _, method = word.lower().rpartition(".")
    known = next((hint for words, hint in _ELSEWHERE.items() if method in words.split()), "")
    if owner and not known:
        return f"a function stands first, as in {method}({word.rpartition('.')[0]}, ...)"
    return known or suggestion(word, options)


def quotes_hint(name: str, alternative: str = "") -> Hint:
    text = f"{alternative}if {spell_name(name)} is text, put it in quotes: {spell_value(name)}"
    return Hint(text, spell_value(name), likely=False)


def field_hint(name: str, field: str) -> str:
    """For `items.price`, where `items` is a list."""
    listed, item = spell_name(name), spell_name(f"i.{field}")
    if field in ("length", "size", "count"):
        return f"{listed} is a list; write length({listed})"
    return f"{listed} is a list; go through it, as in sum({item} for i in {listed})"


def list_hint(found: TypeVariable, where: str) -> str:
    """For a value that stands where a list must."""
    if where.startswith("`in`"):
        return 'write a list as ["a", "b"]; to search in text, use contains(text, part)'
    if where.startswith(("min", "max")):
        return "give it one list, or two or more values"
    return "split(text, separator) makes a list of text" if found.type is Type.TEXT else ""


def mismatch_hint(expr: tree.Expr, has: TypeVariable, needs: TypeVariable, where: str) -> str:
    found, wanted = has.type, needs.type
    is_arithmetic = where.startswith(("arithmetic", "`-`"))
    if isinstance(expr, tree.Literal) and isinstance(expr.value, str) and wanted:
        if wanted in _FORMS:
            return f"write {wanted.noun} as {_FORMS[wanted]}"
        if expr.value.replace(".", "", 1).isdigit() or expr.value.lower() in ("true", "false"):
            return f"write {wanted.noun} without quotes"
    if is_arithmetic and found is Type.TEXT:
        return "join texts with concat(a, b); number(s) reads a number from text"
    if is_arithmetic and found is Type.TIMESTAMP:
        return "use seconds_between(a, b), or add_days(t, n)"
    if is_arithmetic and found is Type.TIME:
        return "hour(t) and minute(t) are numbers"
    if where.startswith("concat"):
        return "text(x) makes text of any value"
    if where.startswith("count"):
        return "count() counts where a test is true; length() counts the items"
    if has.is_list and needs.is_list and where.startswith(("sum", "any", "all")):
        return "go through the list, as in sum(i.price for i in items)"
    if Type.TIMESTAMP in (found, wanted) and (part := {found, wanted} & {Type.DATE, Type.TIME}):
        if wanted is Type.TIMESTAMP and where.endswith("needs"):
            return "only a timestamp has both a day and a time, and so a time zone"
        return f'take that part of the timestamp first, as in {part.pop()}(t, "Europe/Berlin")'
    if {found, wanted} == {Type.DATE, Type.NUMBER}:
        return (
            'a date is written date("YYYY-MM-DD"), date - date is a number of days, '
            "and add_days(d, n) is a later date"
        )
    if wanted is Type.BOOL and found is not Type.BOOL:
        return "a condition is a whole test, such as age > 18"
    return ""
