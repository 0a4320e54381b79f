"""Puts a decision that was read from a table into rules text, and keeps what did not change."""

import re
import textwrap
from dataclasses import replace

from ruleforge.data.decision_sheets import comments_of, layout, written
from ruleforge.importers.sheets.rows import Read
from ruleforge.importers.to_ruleset import comment_lines
from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.normal_form import essence, tests_of
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file


def splice(text: str, reads: list[Read]) -> str:
    """Return the text with these decisions in place of those of the same names."""
    file = parse(Source(text))
    is_formatted = print_file(file) == text
    pairs = [(old, read) for read in reads if (old := written(file, read.decision.name))]
    new = text
    for old, read in sorted(pairs, key=lambda pair: -pair[0].span.start):
        splicer = _Splicer(text, comments_of(text, file, old), read.comments)
        new = new[: old.span.start] + splicer.decision(old, read.decision) + new[old.span.end :]
    return print_file(parse(Source(new))) if is_formatted else new


class _Splicer:
    def __init__(self, text: str, before: dict[str, str], after: dict[str, str]) -> None:
        self.text, self.before, self.after = text, before, after

    def decision(self, old: tree.Decision, new: tree.Decision) -> str:
        default = new.otherwise
        if old.formula and old.otherwise and default and not (new.members or new.values):
            is_bare = not (default.extras or default.attributes or self.after["otherwise"])
            if is_bare and new.by.text == "first":
                if essence(old.otherwise) == essence(default):
                    return self.text[slice(*old.span)]
                return print_file(tree.File((tree.formula(new.name, default.result),))).rstrip()
        return self.block(None if old.formula else old, new, "")

    def block(
        self, old: tree.Block | None, new: tree.Block, prefix: str, notes: bool = True
    ) -> str:
        """Return the text from the keyword to the closing brace."""
        indent = "  " * bool(prefix)
        head = _printed(replace(new, members=(), otherwise=None), indent).rstrip("}").rstrip()
        tail, olds = f"\n{indent}}}", dict[str, tuple[tree.Branch | tree.Group, tree.Span]]()
        if old:
            cuts = layout(self.text, old)
            olds = {p.name: (p, span) for p, span in zip(old.parts(), cuts.parts, strict=True)}
            if notes:
                is_same = essence(old) == essence(new)
                beside = self.text[old.by.span.end : cuts.head.end].partition("#")[2]
                head = (
                    self.text[slice(*cuts.head)] if is_same else head + (beside and f"  #{beside}")
                )
                tail = self.text[slice(*cuts.tail)]
        pieces = [self.part(olds.get(part.name), part, prefix) for part in new.parts()]
        whole = [head]
        for piece in (*pieces, tail):
            # What stood on the line of another rule must not land in a comment.
            is_exposed = "#" in whole[-1].rpartition("\n")[2] and not re.match(r"[^\S\n]*\n", piece)
            whole.append("\n" * is_exposed + (piece if re.match(r"\s|}", piece) else f" {piece}"))
        return "".join(whole)

    def part(
        self,
        was: tuple[tree.Branch | tree.Group, tree.Span] | None,
        new: tree.Branch | tree.Group,
        prefix: str,
    ) -> str:
        key, indent = prefix + new.name, "  " * (1 + bool(prefix))
        old, span = was if was and type(was[0]) is type(new) else (None, None)
        lines = comment_lines(self.after[key])
        keeps_notes = bool(old) and lines == comment_lines(self.before.get(key, ""))
        if isinstance(new, tree.Group):
            body = self.block(
                old if isinstance(old, tree.Group) else None, new, f"{key}.", keeps_notes
            )
        elif isinstance(old, tree.Branch) and span:
            body = self.text[slice(*old.span)]
            has_notes = "#" in body and any(self.before.get(key, ""))
            if essence(old) != essence(new) or (has_notes and not keeps_notes):
                body, keeps_notes = (
                    _printed(_in_order_of(old, new), indent),
                    keeps_notes and not has_notes,
                )
        else:
            body = _printed(new, indent)
        if old and span and keeps_notes:
            return (
                self.text[span.start : old.span.start] + body + self.text[old.span.end : span.end]
            )
        gap = "\n" * bool(lines)
        return gap + "".join(f"\n{indent}{line}" for line in (*lines, body))


def _printed(node: tree.Block | tree.Branch, indent: str) -> str:
    """Return a decision, a group or a rule as text, whose first line has no indent."""
    if isinstance(node, tree.Decision):
        return print_file(tree.File((node,))).strip()
    members = (node,) if isinstance(node, tree.Rule | tree.Group) else ()
    default = node if isinstance(node, tree.Branch) and not members else None
    holder = tree.Decision("d", tree.Word("first"), members, default)
    lines = print_file(tree.File((holder,))).split("\n")[1:-2]
    return textwrap.indent("\n".join(lines), indent[2:]).strip()


def _in_order_of(old: tree.Branch, new: tree.Branch) -> tree.Branch:
    """Return the edited rule, with its condition as it was or else in the order that it had."""
    if not (isinstance(old, tree.Rule) and isinstance(new, tree.Rule)):
        return new
    if tests_of(old.condition) == tests_of(new.condition):
        return replace(new, condition=old.condition)
    order = [tree.names_in(test) for test in tree.conjuncts(old.condition)]

    def place(test: tree.Expr) -> int:
        names = tree.names_in(test)
        return order.index(names) if names in order else len(order)

    tests = sorted(tree.conjuncts(new.condition), key=place)
    return replace(new, condition=tree.And(tuple(tests))) if tests[1:] else new
