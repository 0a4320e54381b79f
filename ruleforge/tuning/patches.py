"""Edits to a ruleset's text that leave every comment, and all that is not edited, as it was."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.builtins import MIRRORED
from ruleforge.language.checker import load_program
from ruleforge.language.includes import first_file, include_at, with_first_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_value
from ruleforge.language.tree import Span
from ruleforge.ruleset import Ruleset
from ruleforge.tuning.clock import spell_like

_SPACE = re.compile(r"[^\S\n]*")
_UP_TO_BRACE = re.compile(r"(?:\s|#.*)*\{")
_END_OF_LINE = re.compile(r"[^\S\n]*(?:#.*)?(?=\n)")


class Patch(NamedTuple):
    span: Span
    text: str


class Proposal(NamedTuple):
    """Patches that stand or fall together."""

    # What it would do, as in "drop r2".
    action: str
    patches: Sequence[Patch]
    # The rule that it shortens, if any.
    rule: str = ""


def patched(text: str, proposals: Iterable[Proposal]) -> str:
    pieces, done = [], 0
    for (start, end), new in sorted(patch for proposal in proposals for patch in proposal.patches):
        pieces += [text[done:start], new]
        done = max(done, end)
    pieces = [*filter(None, [*pieces, text[done:]]), ""]
    # `if(a) and b` without its first test must not become `ifb`.
    return "".join(a + " " * (_in_word(a[-1:]) and _in_word(b[:1])) for a, b in pairwise(pieces))


def edited(rules: Ruleset, proposals: Iterable[Proposal]) -> Ruleset:
    """Return the patched rules, which still know the files that they include. Raises RulesError."""
    source, patches = rules._program.source, []
    for (start, end), text in (patch for proposal in proposals for patch in proposal.patches):
        if include_at(source, start):
            raise AssertionError("tuning would change an included file; this is a bug in ruleforge")
        place = source.locate(start)[1]
        patches.append(Patch(Span(place, place + end - start), text))
    return with_text(rules, patched(first_file(source).text, [Proposal("", patches)]))


def with_text(rules: Ruleset, text: str) -> Ruleset:
    """Return the rules with another text for their first file."""
    return Ruleset(load_program(with_first_file(rules._program.source, text)))


def is_locked(program: Program, group: tree.Group | None, branch: tree.Branch) -> bool:
    """Whether a branch is `locked`, or is in an included file, which others may rely on."""
    return tree.is_locked(group, branch) or bool(include_at(program.source, branch.span.start))


def patchable(program: Program, expr: tree.Expr) -> list[tree.Expr]:
    """Return the nodes whose text stands for them alone.

    That leaves out included files, the bodies of functions, and arguments that a body repeats.
    """
    nodes = tree.walk(expr)
    if include_at(program.source, expr.span.start):
        return []
    if not any(isinstance(node, tree.Expansion) for node in nodes):
        return nodes
    uses, (start, end) = Counter(node.span for node in nodes), expr.span
    return [node for node in nodes if start <= node.span.start < end and uses[node.span] == 1]


def _in_word(character: str) -> bool:
    return bool(character) and f"a{character}".isidentifier()


def set_literal(program: Program, literal: tree.Literal, value: tree.Value) -> Patch:
    text = spell_like(literal, value)
    text = f"({text})" if literal.parenthesized else text
    return Patch(literal.span, text + _comments(program, literal.span))


def set_amount(program: Program, literal: tree.Literal, value: float) -> Patch:
    """As `set_literal`, but `a + 2 * b` becomes `a - 3 * b`, and not `a + -3 * b`."""
    start, end = literal.span
    operator = program.source.text[max(start - 3, 0) : start]
    if value >= 0 or literal.parenthesized or operator not in (" + ", " - "):
        return set_literal(program, literal, value)
    flipped = " - " if operator == " + " else " + "
    return Patch(Span(start - 3, end), flipped + set_literal(program, literal, -value).text)


def drop_operand(program: Program, operation: tree.Operation, place: int) -> Patch:
    """Delete an operand with the operator on its left, or for the first the one on its right."""
    spans, text = [operand.span for operand in operation.operands], program.source.text
    if isinstance(operation, tree.Compare) and place:  # `x > 1` reads better than `1 < x`.
        bound, subject = (text[start:end] for start, end in spans[:2])
        whole = Span(spans[0].start, spans[2].end)
        if not _comments(program, whole):
            return Patch(whole, f"{subject} {MIRRORED[operation.operators[0]]} {bound}")
    before_second = Span(spans[0].start, spans[1].start)
    span = Span(spans[place - 1].end, spans[place].end) if place else before_second
    return Patch(span, _comments(program, span).lstrip(None if place == 0 else ""))


def drop_rule(program: Program, rule: tree.Rule) -> Patch:
    """Delete a rule. Its comments stay, set apart so that they lead into no other rule."""
    text, (start, end) = program.source.text, rule.span
    rest = _END_OF_LINE.match(text, end)
    if not rest:
        span = Span(start, _end(_SPACE, text, end))
        return Patch(span, _comments(program, span).lstrip())
    while text[start - 1].isspace():
        start -= 1
    kept = (c for c in program.file.comments if start <= c.span.start < rest.end())
    lines = "".join(f"\n{_indent(text, rule.span.start)}{comment.text}" for comment in kept)
    led = any(not c.trailing and c.span.end == start for c in program.file.comments)
    apart = (lines or led) and not text.startswith("\n", _end(_SPACE, text, rest.end() + 1))
    return Patch(Span(start, rest.end()), lines + "\n" * bool(apart))


def add_rule(program: Program, block: tree.Block, place: int, rule: str) -> Patch:
    """Insert a rule before the member at `place`, and before that member's leading comments."""
    text, parts = program.source.text, block.parts()
    at = parts[place - 1].span.end if place else _end(_UP_TO_BRACE, text, block.by.span.end)
    if not (rest := _END_OF_LINE.match(text, at)):
        return Patch(Span(at, at), f" {rule} ")
    indent = _indent(text, parts[min(place, len(parts) - 1)].span.start) if parts else ""
    return Patch(Span(rest.end(), rest.end()), f"\n{indent or '  '}{rule}")


def add_let(program: Program, decision: tree.Decision, let: str) -> Patch:
    """Insert a let before a decision, and before that decision's leading comments."""
    text, at = program.source.text, decision.span.start
    for comment in reversed(program.file.comments):
        gap = text[comment.span.end : at]
        if not comment.trailing and gap.isspace() and gap.count("\n") == 1:
            at = comment.span.start
    return Patch(Span(at, at), f"{let}\n")


def set_attributes(branch: tree.Branch, numbers: Mapping[str, float], text: str) -> list[Patch]:
    patches, written = [], {attribute.name: attribute for attribute in branch.attributes}
    for name in (name for name in numbers if name in written):
        start, end = written[name].span
        if written[name].value != numbers[name] and (
            old := re.search(r"(?<![\d.])[\d.][\d.eE+-]*\Z", text[start:end])
        ):
            patches.append(Patch(Span(start + old.start(), end), spell_value(numbers[name])))
    if added := ", ".join(f"{k} {spell_value(n)}" for k, n in numbers.items() if k not in written):
        at = branch.attributes[-1].span.end if written else branch.name_span.end
        patches.append(Patch(Span(at, at), f", {added}" if written else f" ({added})"))
    return patches


def _comments(program: Program, span: Span) -> str:
    """Return the comments inside a span, laid out to stay when the span is deleted."""
    text, kept = program.source.text, ""
    indent = _indent(text, span.end)
    for comment in program.file.comments:
        if span.start <= comment.span.start < span.end:
            lead = text[span.start : comment.span.start]
            kept += (lead if lead.isspace() else f"\n{indent}") + comment.text
    ends_line = text.startswith("\n", _end(_SPACE, text, span.end))
    return f"{kept}\n{indent}" if kept and not ends_line else kept


def _indent(text: str, offset: int) -> str:
    start = text.rfind("\n", 0, offset) + 1
    return text[start : _end(_SPACE, text, start)]


def _end(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    assert match
    return match.end()
