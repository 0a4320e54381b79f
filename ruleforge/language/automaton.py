"""The LALR tables that Lark makes of the grammar.

Importing Lark and analysing the grammar take longer than loading a thousand rules, so the tables
are kept in `automaton.json`. They are used only while they match the grammar. After editing it,
renew them with `python ruleforge/language/automaton.py`.
"""

import json
import os
import zlib
from typing import Any, TypedDict

_FOLDER = os.path.dirname(__file__)
STORED = os.path.join(_FOLDER, "automaton.json")


class Automaton(TypedDict):
    checksum: int
    # The patterns, in the order in which the lexer tries them.
    terminals: dict[str, str]
    ignored: list[str]
    # Those that are not passed to the lowering.
    dropped: list[str]
    # Each has the symbol that it makes, its length, the name of its method and what that is
    # passed: "." for a value, "*" for the items of a list, and "-" for an absent option.
    # A rule without a method passes its one value on, and the method `_list` makes a list.
    rules: list[tuple[str, int, str, str]]
    # By symbol, the next state, or for a reduction the complement of the rule's number.
    # Parsing begins in state 0.
    states: list[dict[str, int]]


def grammar() -> str:
    path = os.path.join(_FOLDER, "ruleforge.lark")
    if not os.path.exists(path):  # Only a built package has the copy.
        path = os.path.join(_FOLDER, os.pardir, os.pardir, "grammar", "ruleforge.lark")
    with open(path, encoding="utf-8") as file:
        return file.read()


def load() -> Automaton:
    with open(STORED, encoding="utf-8") as file:
        stored: Automaton = json.load(file)
    text = grammar()
    return stored if stored["checksum"] == zlib.crc32(text.encode()) else build(text)


def build(text: str) -> Automaton:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark: Any = Lark(text, parser="lalr")
    table, terminals = lark.parser.parser.parser.parse_table, lark.parser.lexer.root_lexer.terminals
    rules = {rule: number for number, rule in enumerate(sorted(lark.rules, key=str))}
    # Lark numbers the states anew in each run, so they are numbered here as they are reached.
    order, states = [table.start_states["start"]], []
    for state in order:
        actions = sorted(table.states[state].items())
        order += [to for _, (kind, to) in actions if kind is Shift and to not in order]
        states.append(
            {str(s): order.index(to) if k is Shift else ~rules[to] for s, (k, to) in actions}
        )
    patterns = {str(terminal.name): terminal.pattern.to_regexp() for terminal in terminals}
    return Automaton(
        checksum=zlib.crc32(text.encode()),
        terminals={name: p for name, p in patterns.items() if name not in lark.ignore_tokens},
        ignored=[patterns[name] for name in lark.ignore_tokens],
        dropped=sorted({str(s.name) for rule in rules for s in rule.expansion if _is_dropped(s)}),
        rules=[_rule(rule) for rule in rules],
        states=states,
    )


def _is_dropped(symbol: Any) -> bool:
    return bool(symbol.is_term and symbol.filter_out)


def _rule(rule: Any) -> tuple[str, int, str, str]:
    symbols, shape, origin = iter(rule.expansion), "", str(rule.origin.name)
    for absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if absent:
            shape += "-"
        elif not _is_dropped(symbol := next(symbols)):
            shape += "*" if symbol.name.startswith("_") else "."
    if rule.alias is None and rule.options.expand1 and shape == ".":
        return origin, len(rule.expansion), "", shape
    method = rule.alias or ("_list" if origin.startswith("_") else origin)
    return origin, len(rule.expansion), str(method), shape


def as_json(automaton: Automaton) -> str:
    """With a line for each rule and state, so that a change shows as a short difference."""

    def lines(value: Any) -> str:
        if isinstance(value, list):
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
        return json.dumps(value, indent=0)

    return "{\n" + ",\n".join(f'"{key}": {lines(v)}' for key, v in automaton.items()) + "\n}\n"


if __name__ == "__main__":
    with open(STORED, "w", encoding="utf-8") as stored_file:
        stored_file.write(as_json(build(grammar())))
