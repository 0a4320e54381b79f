"""The functions of text in SQL."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from ruleforge.exporters import regexes
from ruleforge.exporters.sql import state_table, times
from ruleforge.exporters.sql.builder import Binding, Term
from ruleforge.language import builtins, tree
from ruleforge.language.numbers import EXACT_INTEGERS
from ruleforge.language.program import Program
from ruleforge.language.spelling import shorten, spell_value
from ruleforge.language.types import Type

if TYPE_CHECKING:
    from ruleforge.exporters.sql.expressions import Function, Translator

_SYNTAX = {"duckdb": regexes.RE2, "postgres": regexes.POSTGRES, "spark": regexes.JAVA}
# As `parse_finite` takes one, in a form that a backtracking engine tries in few ways.
_NUMBER = r"^[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
_SEARCHES = ("contains", "starts_with", "ends_with")
# Of letters that SQLite changes one by one.
_MOST_REPLACED = 20


def alphabets(program: Program) -> dict[int, set[str]]:
    """Return, by the `id` of each call that is only set against literals, the letters of those."""
    uses, letters = Counter[int](), defaultdict[int, set[str]](set)
    for node in (node for step in program.definitions.values() for node in tree.nodes_in(step)):
        uses[id(node)] += 1  # A function's argument may stand in several places.
        match node:
            case tree.Call() if node.function not in _SEARCHES:
                pass
            case tree.Compare() | tree.In() | tree.Call():
                side, other = node.operands[0], program.resolve(node.operands[1])
                items = other.items if isinstance(other, tree.ListOf) else [other]
                words = [item.value for item in items if isinstance(item, tree.Literal)]
                if isinstance(side, tree.Call) and words:
                    uses[id(side)] -= 1
                    letters[id(side)].update(*map(str, words))
    return {call: found for call, found in letters.items() if not uses[call]}


@cache
def _case_table(function: str) -> tuple[str, str]:
    """Return the letters that `lower` or `upper` changes, and what each becomes."""
    own = getattr(str, function)
    candidates = "".join(c for c in map(chr, range(sys.maxunicode + 1)) if own(c) != c)
    pairs = zip(candidates, builtins.FUNCTIONS[function].scalar(candidates), strict=True)
    before, after = zip(*(pair for pair in pairs if pair[0] != pair[1]), strict=True)
    return "".join(before), "".join(after)


def _case(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    sql, name = translator.sql, node.function
    if sql.dialect.has(name):
        return sql.fill(name, *operands)
    if (alphabet := translator.alphabets.get(id(node))) is not None:
        # No other letter can change how the text compares.
        pairs = [pair for pair in zip(*_case_table(name), strict=True) if alphabet & {*pair}]
        if sql.dialect.has("translate"):
            halves = ("".join(pair[side] for pair in pairs) for side in (0, 1))
            return sql.fill("translate", *operands, *(translator.text(h, node) for h in halves))
        pairs = [pair for pair in pairs if not pair[0].isascii()]
        if len(pairs) <= _MOST_REPLACED:
            text = sql.fill(f"{name} of ASCII", *operands)
            for pair in pairs:
                text = sql.fill("replace", text, *(translator.text(c, node) for c in pair))
            return text
    tables = zip(_case_table(name), ("from", "to"), strict=True)
    columns = [sql.column(translator.text(text, node), f"{name} {role}") for text, role in tables]
    return sql.column(sql.fill(f"{name} by table", *operands, *columns), name)


def _search(translator: Translator, node: tree.Call, text: Term, pattern: str) -> Term:
    regex = regexes.spell(regexes.simplified(pattern), _SYNTAX[translator.dialect.name])
    return translator.sql.fill("matches", text, translator.text(regex, node))


def _matches(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    written = node.operands[1]
    assert isinstance(written, tree.Literal)
    translator.require("matches", node)
    pattern = str(written.value)
    if translator.dialect.name != "spark" or regexes.is_linear(regexes.simplified(pattern)):
        return _search(translator, node, operands[0], pattern)
    if found := state_table.search(translator.sql, operands[0], pattern):
        return found
    construct = f"the pattern {shorten(spell_value(pattern))} so that it takes linear time"
    raise translator.refuse(written, construct, "split it into simpler ones")


def _number(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    translator.require("number", node)
    sql, text = translator.sql, translator.sql.shared(operands[0])
    digits = sql.column(sql.case([(_search(translator, node, text, _NUMBER), text)]), "digits")
    number = sql.column(sql.fill("number", digits), "number")
    exact = sql.case([(sql.fill("is long", number), sql.fill("read exact", digits))])
    return replace(number, exact=exact)


def _text(translator: Translator, node: tree.Call, operands: list[Term]) -> Term:
    sql, [value], kind = translator.sql, operands, translator.program.type_of(node.operands[0])

    def word(text: str) -> Term:
        return translator.text(text, node)

    def clock(time: Term) -> Term:
        return sql.fill("six decimals", sql.fill("spelt", time))

    match kind:
        case Type.NUMBER:
            return _text_of_number(translator, node, sql.shared(value))
        case Type.BOOL:
            return sql.case([(sql.true, word("true")), (sql.false, word("false"))], subject=value)
        case Type.DATE:
            return sql.fill("text of date", value)
        case Type.TIME:
            return clock(value)
        case Type.TIMESTAMP:
            value = sql.shared(value)
            day = sql.fill("text of date", times.day_of(sql, value))
            parts = [day, word("T"), clock(times.time_of(sql, value)), word("Z")]
            return sql.join("||", parts, Binding.SUM)
    return value


def _text_of_number(translator: Translator, node: tree.Call, number: Term) -> Term:
    translator.require("text of number", node, "`text` of a number")
    sql, source = translator.sql, translator.program.resolve(node.operands[0])
    if isinstance(source, tree.Literal):
        return translator.text(spell_value(source.value), node)
    double, branches = sql.column(number.double, "number"), []
    is_small = sql.compare(sql.fill("abs", double), "<", Term(str(EXACT_INTEGERS)))
    is_whole = sql.all(is_small, sql.compare(double, "=", sql.fill("floor", double)))
    branches.append((is_whole, sql.fill("spelt", sql.fill("int", double))))
    if (
        number.exact
        and isinstance(source, tree.Name)
        and source.name in translator.program.field_names
    ):
        branches.append((sql.is_null(number.exact, negated=True), sql.fill("spelt", number.exact)))
    # The engine spells 10**18 as an integer or as a float, whichever it was given as.
    error = translator.fail("text() cannot spell this here: ", double, node)
    branches.append((sql.fill("is long", double), sql.fill("spelt", error)))
    return sql.case(branches, sql.fill("text of number", double))


FUNCTIONS: dict[str, Function] = {
    "lower": _case,
    "upper": _case,
    "concat": lambda translator, _, operands: translator.sql.join("||", operands, Binding.SUM),
    "matches": _matches,
    "number": _number,
    "text": _text,
}
