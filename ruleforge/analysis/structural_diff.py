"""What was added, removed, moved and changed between two files, by name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Literal

from ruleforge.language import tree
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.printer import print_attributes
from ruleforge.language.program import Program, fields_within
from ruleforge.language.spelling import listing, shorten, spell_name, spell_value
from ruleforge.language.tree import weighs

# Shorter texts are kept whole.
_LONG = 500
# An entry of a list or a term of a condition, and what parts it from the next.
_PIECE = re.compile(
    r"""((?:"(?:[^"\\]|\\.)*+"|`(?:[^`\\]|\\.)*+`|.)+?)(, | \| | and | or | [-+] |\[|(?=\])|$)"""
)
_MOST_SEAMS = 10

_Piece = tuple[str, str]


def abridged(old: str, new: str) -> tuple[str, str]:
    """Shorten two long texts to their ends and their differences, with a piece of context."""
    if max(len(old), len(new)) <= _LONG:
        return old, new
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    return _abridged(before, after), _abridged(after, before)


def _abridged(pieces: list[_Piece], others: list[_Piece]) -> str:
    # A seam is a pair of neighbours that the other text lacks. It shows where something was
    # deleted or moved, and is the only difference in a list that was sorted.
    known, seams = Counter(pairwise(others)), []
    for place, pair in enumerate(pairwise(pieces)):
        known[pair] -= 1
        if known[pair] < 0:
            seams.append(place)
    texts = {text for text, _ in others}
    kept = {0, 1, len(pieces) - 2, len(pieces) - 1}
    kept |= {place + step for place in seams[:_MOST_SEAMS] for step in (0, 1)}
    added = (place for place, (text, _) in enumerate(pieces) if text not in texts)
    kept |= {place + step for place in added for step in (-1, 0, 1)}
    # What is tested against a list tells which list it is.
    opening = 0
    for place, (_, gap) in enumerate(pieces):
        opening = place if gap == "[" else opening
        if place in kept:
            kept.add(opening)
    parts: list[str] = []
    for shown, places in groupby(range(len(pieces)), kept.__contains__):
        run = [pieces[place] for place in places]
        if not shown and len(run) > 2:
            run = [(f"... {len(run):,} more ...", run[-1][1])]
        parts += map("".join, run)
    return "".join(parts)


_MOST_SHOWN = 60
_WIDEST = 1000


@dataclass(frozen=True)
class Edit:
    # "measured" is a change to `covers`, `errors` or a `confidence` that has no say in the value.
    change: Literal["added", "removed", "changed", "moved", "measured"]
    kind: str
    name: str
    # The decision that holds a rule or group.
    decision: str | None
    # Where there are both, long ones are cut down to what differs.
    old: str | None
    new: str | None


@dataclass(frozen=True)
class _Part:
    text: str
    # The text without what was measured.
    core: str


_Key = tuple[str, str, str | None]


def edits(old: Program, new: Program) -> list[Edit]:
    """Comments, layout and `test` blocks are not compared."""
    before, after = dict(_parts(old)), dict(_parts(new))
    moved = {key for name in new.decisions for key in _moved(name, before, after)}
    found = []
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if was is None or now is None:
            cores = (was.core if was else None, now.core if now else None)
            found.append(Edit("removed" if was else "added", *key, *cores))
        elif was.core != now.core or key in moved:
            cores = abridged(was.core, now.core)
            found.append(Edit("changed" if was.core != now.core else "moved", *key, *cores))
        elif was.text != now.text:
            found.append(Edit("measured", *key, *abridged(was.text, now.text)))
    return found


def _moved(decision: str, before: dict[_Key, _Part], after: dict[_Key, _Part]) -> set[_Key]:
    old, new = (
        [key for key in parts if key[2] == decision and key in before and key in after]
        for parts in (before, after)
    )
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {*old} - {key for start, _, size in blocks for key in old[start : start + size]}


def _parts(program: Program) -> Iterator[tuple[_Key, _Part]]:
    if program.input_attributes:
        yield ("block", "inputs", None), _part(program.input_attributes, "")
    for function in program.file.functions():
        parameters = ", ".join(spell_name(parameter.name) for parameter in function.parameters)
        body = f"({parameters}) = {print_expression(function.expr)}"
        yield ("function", function.name, None), _part(function.attributes, body)
    for node in program.file.definitions():
        values = _values(getattr(node, "values", ()))
        if isinstance(node, tree.Input):
            for field in (node, *fields_within(node)):
                yield ("input", field.name, None), _part(field.attributes, _declared_type(field))
        elif isinstance(node, tree.Let):
            yield ("let", node.name, None), _part(node.attributes, print_expression(node.expr))
        elif node.formula and node.otherwise:
            body = f"{values} = {print_expression(node.otherwise.result)}"
            yield ("decision", node.name, None), _part(node.attributes, body.strip())
        else:
            head = f"{values} by {node.strategy}"
            yield ("decision", node.name, None), _part(node.attributes, head)
            for group in (m for m in node.members if isinstance(m, tree.Group)):
                head = f"by {group.strategy}"
                yield ("group", group.name, node.name), _part(group.attributes, head)
            for holder, branch in node.branches():
                name = tree.full_name(holder, branch)
                counts = weighs(node, holder, branch) or branch.confidence_name
                idle = ("covers", "errors") if counts else ("covers", "errors", "confidence")
                yield ("rule", name, node.name), _part(branch.attributes, _body(branch), idle)


def _values(literals: Iterable[tree.Literal]) -> str:
    return " | ".join(spell_value(literal.value) for literal in literals)


def _declared_type(field: tree.Input) -> str:
    """The fields of records are left out, since each is a part of its own."""
    item = "{ ... }" if field.fields else field.type.text if field.type else _values(field.values)
    return "[" * field.depth + item + "]" * field.depth


def _body(branch: tree.Branch) -> str:
    text = print_expression(branch.result)
    if isinstance(branch, tree.Rule):
        text = f"if {print_expression(branch.condition)} then {text}"
    extras = [f"{spell_name(e.name)} = {print_expression(e.expr)}" for e in branch.extras]
    return f"{text} with {', '.join(extras)}" if extras else text


def _part(attributes: Sequence[tree.Attribute], body: str, idle: Sequence[str] = ()) -> _Part:
    def spelled(some: Iterable[tree.Attribute]) -> str:
        ordered = sorted(some, key=lambda a: (a.name, print_attributes([a])))
        return f"{print_attributes(ordered)} {body}".strip()

    return _Part(spelled(attributes), spelled(a for a in attributes if a.name not in idle))


def _fitted(text: str) -> str:
    return shorten(text, _WIDEST) + " (--json has the rest)" * (len(text) > _WIDEST)


def edits_lines(found: Sequence[Edit]) -> list[str]:
    lines = []
    several = len({edit.decision for edit in found} - {None}) > 1
    shown = [edit for edit in found if edit.change != "measured"]
    for edit in shown[:_MOST_SHOWN]:
        place = f" in {spell_name(edit.decision)}" if several and edit.decision else ""
        kind = "" if edit.name.rpartition(".")[2] == "otherwise" else f"{edit.kind} "
        lines.append(f"{edit.change.capitalize()} {kind}{edit.name}{place}")
        if edit.change != "moved":
            sides = ("-", edit.old), ("+", edit.new)
            lines += [f"  {sign} {_fitted(text)}" for sign, text in sides if text]
    if shown[_MOST_SHOWN:]:
        lines.append(f"and {len(shown) - _MOST_SHOWN:,} more edits, which --json lists")
    if measured := [edit.name for edit in found if edit.change == "measured"]:
        lines.append(f"New covers, errors or confidence for {listing(measured)}")
    return lines
