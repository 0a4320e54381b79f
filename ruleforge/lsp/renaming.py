"""Renames a symbol in one file, unless that would break or change this file or another."""

import os

from ruleforge.errors import UsageError
from ruleforge.language.diagnostics import Source
from ruleforge.language.includes import included_files
from ruleforge.language.spelling import spell_name, visible
from ruleforge.language.tokenizer import tokenize
from ruleforge.live.snapshot import Snapshot, name_of
from ruleforge.lsp.symbols import FUNCTIONS, Mention, mention_at, mentions, references
from ruleforge.tuning.patches import Patch, Proposal, patched


def renamable(snapshot: Snapshot, offset: int) -> Mention:
    mention = mention_at(snapshot, offset)
    if not mention or (mention.scope[:1], mention.name) == (("rules",), "otherwise"):
        raise UsageError("there is no name here to rename")
    if not snapshot.is_sound:
        raise UsageError("mend the file's errors first, since they may hide a use of this name")
    found = references(snapshot, offset)
    if mention.scope == FUNCTIONS and not any(each.node for each in found):
        raise UsageError(f"{mention.name} is built in")
    for other in (each for each in found if not snapshot.is_own(each.span.start)):
        name = _short(snapshot.whole.locate(other.span.start)[0], snapshot)
        raise UsageError(f"{spell_name(mention.name)} stands in {name} too, which would break")
    return mention


def rename(snapshot: Snapshot, offset: int, typed: str) -> list[Patch]:
    """Return the patches that rename a symbol. The new name may have backticks or not."""
    old, text, words = renamable(snapshot, offset), snapshot.source.text, [*tokenize(typed)]
    quoted = len(words) == 1 and words[0].kind == "quoted" and words[0].is_closed
    if not (new := name_of(words[0]) if quoted else typed.strip()):
        raise UsageError("the new name is empty")
    if new != old.name and any((m.scope, m.name) == (old.scope, new) for m in mentions(snapshot)):
        raise UsageError(f"the name {spell_name(new)} is taken")
    patches = []
    for mention in references(snapshot, offset):
        start, end = mention.span
        # Backticks need no spaces around them, but a plain name does.
        left, right = (" " * side.isalnum() for side in (text[start - 1], text[end : end + 1]))
        spelled = spell_name(mention.before + new + mention.after)
        patches.append(Patch(mention.span, left + spelled + right))
    renamed = snapshot.with_text(patched(text, [Proposal("rename", patches)]))
    if harm := _harm(snapshot, renamed):
        raise UsageError(f"that name would break the file: {harm}")
    _check_includers(snapshot, renamed.source, old.name)
    return patches


def _check_includers(snapshot: Snapshot, renamed: Source, old: str) -> None:
    files, own = snapshot.files, os.path.realpath(snapshot.source.name)
    for other in files.others(snapshot.source):
        before = Snapshot(other, files.with_text(snapshot.source))
        if own not in map(os.path.realpath, included_files(before.whole)):
            continue
        if before.is_sound:
            harm = _harm(before, Snapshot(other, files.with_text(renamed)))
        else:
            words = (name_of(word).lower() for word in tokenize(other.text) if word.is_name)
            is_used = any(f".{old.lower()}." in f".{word}." for word in words)
            harm = f"it has errors, and may use {spell_name(old)}" * is_used
        if harm:
            name = _short(other, snapshot)
            raise UsageError(f"that would break {name}, which includes this file: {harm}")


def _harm(before: Snapshot, after: Snapshot) -> str:
    """Return why the rules would not load or would mean something else, or nothing."""
    if not after.is_sound:
        errors = (fault.message for fault in after.faults if fault.severity == "error")
        return next(errors, "nothing would tell a type")
    return "" if _bindings(before) == _bindings(after) else "a name would stand for something else"


def _bindings(snapshot: Snapshot) -> tuple[list[int], int]:
    """Return which mentions are of one symbol, and the count of names, which has the inferred."""
    numbers: dict[object, int] = {}
    symbols = [numbers.setdefault(m.symbol, len(numbers)) for m in mentions(snapshot)]
    return symbols, len(snapshot.program.types) if snapshot.program else 0


def _short(other: Source, snapshot: Snapshot) -> str:
    return visible(os.path.relpath(other.name, os.path.dirname(snapshot.source.name)))
