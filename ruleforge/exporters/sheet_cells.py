"""Spells tests and results as a person would write them in a cell."""

import re
from collections.abc import Sequence

from ruleforge.data.decision_sheets import ANY, FORMULA
from ruleforge.exporters.decision_table import Test
from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.spelling import spell_bare, spell_value
from ruleforge.language.types import is_number

# A float is stored as a number, and a str as text.
Cell = str | float

_PLAIN = re.compile(r"[^\W_](?:[\w/&+%'()-]|\.(?!\.)| (?! ))*(?<! )")
_KEYWORD = re.compile(r"(?:not|is|one of|missing|all|any|anything|except)\b|.* or ", re.I)
# A spreadsheet that opens a CSV file would make a number, a date or a bool of these.
_CONVERTED = re.compile(
    r"\W*\d|(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\W*\d|(?:true|false)$", re.I
)
# How Excel spells a control character.
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
# The most characters of a number that the format General shows.
_SHOWN = 11
_NEGATIONS = ("!=", "not in", "is not missing")


def fits(tests: Sequence[Test]) -> bool:
    """Whether a cell can hold the tests, and be read in only one way."""
    for operator, values in tests:
        if operator[0] in "[(" and not values[0].value <= values[1].value:  # type: ignore[operator]
            return False
        is_bool = any(isinstance(literal.value, bool) for literal in values)
        if len(tests) > 1 and (is_bool or operator in _NEGATIONS):
            return False
    return True


def condition_cell(tests: Sequence[Test], parts: Sequence[tree.Expr], in_csv: bool) -> Cell:
    """`parts` are the tests as the rule has them, so that the cell reads back as the same ones."""
    operator, values = tests[0]
    if len(parts) > 1:
        low, high = (_operand(value, in_csv) for value in values)
        above, below = ">=" if operator[0] == "[" else ">", "<=" if operator[1] == "]" else "<"
        return f"{above} {low} and {below} {high}"
    if len(tests) == 1 and operator == "=":
        if isinstance(values[0].value, bool) and isinstance(parts[0], tree.Compare):
            return f"is {spell_value(values[0].value)}"
        if is_number(values[0].value):
            return _number(values[0], in_csv)
    text = " or ".join(_test(test, in_csv) for test in tests)
    return f"is {text}" if text.startswith("-") else text


def _test(test: Test, in_csv: bool) -> str:
    operator, words = test.operator, [_operand(value, in_csv) for value in test.values]
    if operator in ("in", "not in"):
        listed = ", ".join(words) if words[1:] else f"one of {words[0]}"
        return listed if operator == "in" else f"not {listed}"
    if not words:
        return operator.removeprefix("is ")
    if words[1:]:
        return f"{operator[0]}{words[0]}..{words[1]}{operator[1]}"
    return {"=": "", "!=": "not "}.get(operator, f"{operator} ") + words[0]


def result_cell(expr: tree.Expr, in_csv: bool) -> Cell:
    if isinstance(expr, tree.Missing):
        return "missing"
    if not isinstance(expr, tree.Literal):
        return f"{{ {print_expression(expr)} }}"
    if not isinstance(text := expr.value, str):
        return _number(expr, in_csv) if is_number(text) else _operand(expr, in_csv)
    is_plain = text.isprintable() and text == text.strip() and text[:1] not in "\"“„{'#"
    is_word = text.lower() in (*ANY, "missing") or FORMULA.match(text)
    return _text(text, is_plain and not is_word, in_csv)


def _operand(literal: tree.Literal, in_csv: bool) -> str:
    value = literal.value
    if isinstance(value, str):
        is_word = value.lower() in ANY or _KEYWORD.match(value)
        return _text(value, bool(_PLAIN.fullmatch(value)) and not is_word, in_csv)
    return (
        print_expression(_bare(literal))
        if is_number(value)
        else literal.digits or spell_bare(value)
    )


def _text(text: str, is_plain: bool, in_csv: bool) -> str:
    if is_plain and not _ESCAPE.search(text) and not (in_csv and _CONVERTED.match(text)):
        return text
    return _ESCAPE.sub(r"\\u005f", spell_value(text))


def _bare(literal: tree.Literal) -> tree.Literal:
    return tree.Literal(literal.value, digits=literal.digits)


def _number(literal: tree.Literal, in_csv: bool) -> Cell:
    """A spreadsheet keeps 15 digits, and saves to CSV just those it shows. More go in as text."""
    value, text = literal.value, print_expression(_bare(literal))
    if in_csv and (len(text) > _SHOWN or "e" in text or "0.0000" in text):
        return f"{{ {text} }}"
    is_kept = isinstance(value, float) and abs(value) < 1e15 and float(f"{value:.15g}") == value
    return value if is_kept and isinstance(value, float) and not literal.digits else text


def comment_cell(text: str, in_csv: bool) -> str:
    """A comment that could be made a number or a date keeps its #, which `import` takes off."""
    return f"# {text}" if text.startswith("# ") or (in_csv and _CONVERTED.match(text)) else text
