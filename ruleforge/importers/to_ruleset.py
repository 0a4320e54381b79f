"""What every importer takes and gives, and how the result is printed as a ruleset."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ruleforge.data.checksum import with_checksum
from ruleforge.data.read_options import ReadOptions
from ruleforge.errors import DataError, UsageError
from ruleforge.language import tree
from ruleforge.language.diagnostics import RulesError, Source
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.spelling import spell_name, visible
from ruleforge.language.types import Type
from ruleforge.language.vocabulary import VERSION
from ruleforge.ruleset import Ruleset, loads

# The decision's name where nothing gives one.
DEFAULT_TARGET = "class"

# The text that goes above a declaration or a rule, without any `#`. The key is `(name,)` for an
# input, let, function or decision, `(decision, name)` for a rule, group or `otherwise`,
# `(decision, group, name)` within a group, and `("", title)` for a test.
Comments = dict[tuple[str, ...], str]


@dataclass(frozen=True)
class TableOptions:
    """What a user can say about a decision table in a sheet."""

    outputs: Sequence[str] = ()
    by: str | None = None
    # The rules in which the table replaces a decision, and whether even if that loses edits.
    into: Ruleset | None = None
    force: bool = field(default=False, compare=False)
    reading: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Request:
    name: str
    data: bytes
    target: str | None
    # The values of text inputs, in order.
    levels: Mapping[str, Sequence[str]]
    exact: bool
    table: TableOptions = field(default_factory=TableOptions)


class LineError(DataError):
    """An error at one line of the model file. `detect.convert` adds the file's name."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


@dataclass(frozen=True)
class ImportedModel:
    # Such as "JRip".
    origin: str
    # The number of the source's rules.
    size: int
    inputs: Sequence[tree.Input]
    definitions: Sequence[tree.Function | tree.Let | tree.Decision | tree.Test]
    # Where the rules may decide differently from the source, and what was left out.
    warnings: Sequence[str] = ()
    # Notes for the file's header, which explain how the model was translated.
    remarks: Sequence[str] = ()
    comments: Comments = field(default_factory=dict)


@dataclass(frozen=True)
class Imported:
    """The rules, and what to tell the user about them."""

    rules: Ruleset
    origin: str
    size: int
    warnings: Sequence[str]
    # What had to be assumed.
    notes: Sequence[str] = ()
    # Whether the rules open with a comment that holds the warnings and notes.
    has_header: bool = True


def write(model: ImportedModel, name: str) -> Ruleset:
    try:
        return loads(with_checksum(text_of(model)), max_bytes=None)
    except RulesError as error:
        reason = error.diagnostics[0].message
        raise DataError(f"{name} cannot be written as rules: {reason}") from None


def text_of(model: ImportedModel) -> str:
    header = [f"Imported from {model.origin}.", *model.remarks]
    header += [f"Warning: {warning}" for warning in model.warnings]
    comments = tuple(
        tree.Comment(f"# {line}", span=tree.Span(-1, -1))
        for text in header
        for line in textwrap.wrap(visible(text), 98, break_on_hyphens=False)
    )
    inputs = [tree.Inputs(tuple(model.inputs))] if model.inputs else []
    file = tree.File((tree.Version(VERSION), *inputs, *model.definitions), comments)
    return print_with(file, model.comments)


def print_with(file: tree.File, comments: Comments) -> str:
    """Print a file whose nodes have no positions, with each comment above its node."""
    text = print_file(file)
    if not any(comments.values()):
        return text
    file = parse(Source(text, ""))  # The printer places comments by position.
    placed = [
        tree.Comment(line, span=tree.Span(node.span.start - 1, node.span.start - 1))
        for key, node in _commentable(file)
        for line in comment_lines(comments.get(key, ""))
    ]
    return print_file(replace(file, comments=(*file.comments, *placed)))


def comment_lines(text: str) -> list[str]:
    paragraphs = text.strip().expandtabs(4).replace("\xa0", " ").splitlines()
    return [f"# {line}".rstrip() for each in paragraphs for line in _wrapped(visible(each))]


def _wrapped(line: str) -> list[str]:
    if len(line) <= 118:  # A line that a person has broken stays as it is.
        return [line]
    return textwrap.wrap(line, 94, break_long_words=False, break_on_hyphens=False)


def _commentable(file: tree.File) -> Iterator[tuple[tuple[str, ...], tree.Node]]:
    for node in file.declarations:
        if isinstance(node, tree.Inputs):
            yield from (((declared.name,), declared) for declared in node.inputs)
        elif isinstance(node, tree.Test):
            yield ("", node.title), node
        elif isinstance(node, tree.Named):
            yield (node.name,), node
        if isinstance(node, tree.Decision) and not node.formula:
            for part in node.parts():
                yield (node.name, part.name), part
                if isinstance(part, tree.Group):
                    yield from (((node.name, part.name, p.name), p) for p in part.parts())


def check_target(target: str, taken: Iterable[str]) -> str:
    if not isinstance(target, str) or not target:
        raise UsageError(f"the target is the decision's name, and cannot be {target!r}")
    if target in taken:
        raise UsageError(f"an input is named {spell_name(target)} too; give another target")
    return target


def declare(name: str, kind: Type, values: Iterable[tree.Value] = (), *flags: str) -> tree.Input:
    listed, attributes = literals(values), tuple(map(tree.Attribute, flags))
    return tree.Input(name, None if listed else tree.Word(kind), listed, attributes=attributes)


def literals(values: Iterable[tree.Value]) -> tuple[tree.Literal, ...]:
    """Return a Literal for each distinct value, in order of first appearance."""
    return tuple(map(tree.Literal, dict.fromkeys(values)))


def figures(**numbers: float | None) -> tuple[tree.Attribute, ...]:
    return tuple(tree.Attribute(name, float(n)) for name, n in numbers.items() if n is not None)


def rule(name: str, condition: tree.Expr, result: tree.Value, **numbers: float | None) -> tree.Rule:
    return tree.Rule(name, tree.Literal(result), condition=condition, attributes=figures(**numbers))


def otherwise(result: tree.Value, **numbers: float | None) -> tree.Branch:
    return tree.Branch("otherwise", tree.Literal(result), attributes=figures(**numbers))
