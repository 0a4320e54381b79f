"""The workbench's actions as small edits. Each returns the new text, with its comments kept."""

import re
from dataclasses import dataclass

from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.includes import first_file
from ruleforge.language.program import Program
from ruleforge.language.spelling import spell_name
from ruleforge.language.tokenizer import tokenize
from ruleforge.language.tree import Span
from ruleforge.language.types import is_number
from ruleforge.tuning.patches import Patch, Proposal, drop_rule, patchable, patched, set_literal

_REST_OF_LINE = re.compile(r"[^\S\n]*#.*")


def applied(program: Program, *patches: Patch) -> str:
    return patched(first_file(program.source).text, [Proposal("", patches)])


def is_own(program: Program, node: tree.Node) -> bool:
    """Whether it stands in the edited file, and not in one that this includes."""
    return node.span.start < len(first_file(program.source).text)


@dataclass(frozen=True)
class Place:
    """A rule or an `otherwise`, with what holds it."""

    program: Program
    decision: tree.Decision
    group: tree.Group | None
    branch: tree.Branch

    @classmethod
    def of(cls, program: Program, decision: str, name: str) -> "Place":
        node = program.decisions.get(decision)
        for group, branch in node.branches() if node else ():
            if node and tree.full_name(group, branch) == name:
                return cls(program, node, group, branch)
        raise UsageError(f"{spell_name(decision)} has no rule named {spell_name(name)}")

    @property
    def can_lock(self) -> bool:
        is_held = self.group is not None and self.group.has("locked")
        return is_own(self.program, self.branch) and not (is_held or self.decision.formula)

    @property
    def is_free(self) -> bool:
        return is_own(self.program, self.branch) and not tree.is_locked(self.group, self.branch)

    @property
    def can_delete(self) -> bool:
        return self.is_free and isinstance(self.branch, tree.Rule)

    @property
    def points(self) -> tree.Literal | None:
        """The number that it adds to a sum, if that is written out and may be changed."""
        result = self.branch.result
        if self.is_free and self.decision.strategy.adds and isinstance(result, tree.Literal):
            is_written = any(node is result for node in patchable(self.program, result))
            return result if is_written and is_number(result.value) else None
        return None

    def neighbour(self, step: int) -> tree.Named | None:
        """Return the member that it would change places with, if it may move that way."""
        members = (self.group or self.decision).members
        at = next((n for n, member in enumerate(members) if member is self.branch), None)
        if at is None or not self.is_free or not 0 <= at + step < len(members):
            return None
        return members[at + step]

    def refusal(self, action: str) -> UsageError:
        return UsageError(f"cannot {action} {spell_name(self.branch.name)}")


def lock(place: Place) -> str:
    """Add `locked`, or take it away."""
    program, branch = place.program, place.branch
    if not place.can_lock:
        raise place.refusal("lock")
    attributes, at = branch.attributes, branch.name_span.end
    if not branch.has("locked"):
        at, text = (attributes[-1].span.end, ", locked") if attributes else (at, " (locked)")
        return applied(program, Patch(Span(at, at), text))
    words = [w for w in tokenize(program.source.text, at, branch.span.end) if w.kind != "comment"]
    start = next(each for each in attributes if each.name == "locked").span.start
    n = next(n for n, word in enumerate(words) if word.span.start == start)
    if len(attributes) == 1:
        gone = words[: n + 2 + (words[n + 1].text == ",")]
    else:
        at = words[n - 2].span.end if n > 1 else start
        gone = words[n - 1 : n + 1] if n > 1 else words[n : n + 2]
    whole = Span(at, words[n + 2].span.start if at == start else gone[-1].span.end)
    has_comment = "#" in program.source.text[whole.start : whole.end]
    spans = [word.span for word in gone] if has_comment else [whole]
    return applied(program, *(Patch(span, "") for span in spans))


def delete(place: Place) -> str:
    if not (place.is_free and isinstance(place.branch, tree.Rule)):
        raise place.refusal("delete")
    return applied(place.program, drop_rule(place.program, place.branch))


def move(place: Place, step: int) -> str:
    """Swap a rule with the one before or after it. Each takes its own comments along."""
    if (other := place.neighbour(step)) is None:
        raise place.refusal("move")
    program, patches = place.program, []
    text, spans = program.source.text, [with_comments(program, n) for n in (place.branch, other)]
    for here, (start, end) in zip(spans, spans[::-1], strict=True):
        is_commented = any(comment.span.end == end for comment in program.file.comments)
        # What follows on the line must not become a part of the comment.
        tail = "\n" * (is_commented and bool(text[here.end :].partition("\n")[0].strip()))
        patches.append(Patch(here, text[start:end] + tail))
    return applied(program, *patches)


def with_comments(program: Program, node: tree.Node) -> Span:
    """Return its span, with the comments right above it and the one that ends its line."""
    text, (start, end) = program.source.text, node.span
    for comment in reversed(program.file.comments):
        if comment.span.end <= start and not comment.trailing:
            gap = text[comment.span.end : start]
            if gap.strip() or gap.count("\n") != 1:
                break
            start = comment.span.start
    rest = _REST_OF_LINE.match(text, end)
    return Span(start, rest.end() if rest else end)


def set_points(place: Place, value: tree.Value) -> str:
    if (literal := place.points) is None:
        raise place.refusal("change the points of")
    return applied(place.program, set_literal(place.program, literal, value))
