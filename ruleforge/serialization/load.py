"""Loads JSON or YAML by printing it as rules text, so that all formats share one checker."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from ruleforge.language import tree
from ruleforge.language.ast_builder import ParseError
from ruleforge.language.checker import check_file
from ruleforge.language.diagnostics import Diagnostic, Hint, RulesError, Severity, Source
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.includes import Spliced
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.program import Program
from ruleforge.language.tree import NOWHERE, Span
from ruleforge.serialization import Form, named_by
from ruleforge.serialization.comments import Marks, nodes
from ruleforge.serialization.decode import Reader
from ruleforge.serialization.document import Item

# Hints that quote rules text, each with its equivalent in JSON.
_AS_DATA = {
    'date("YYYY-MM-DD")': '{"date": "YYYY-MM-DD"}',
    'timestamp("2026-05-04T10:00:00Z")': '{"timestamp": "2026-05-04T10:00:00Z"}',
    'time("17:30")': '{"time": "17:30"}',
    "such as age > 18": 'such as {"op": ">", "args": [{"name": "age"}, 18]}',
    'in place of the type, as in "car" | "home"': 'under "values", in place of "type"',
    'decide NAME by first { rule r: if x > 1 then "yes"  otherwise: "no" }': (
        '{"decide": "NAME", "by": "first", "rules": []}'
    ),
}


@dataclass(frozen=True, kw_only=True)
class Printed(Source):
    """Rules text printed from a document, with a source map that moves diagnostics back to it."""

    document: Source
    form: Form
    # The first `#` comment of a YAML file, which rewriting the file would lose.
    remark: Span | None
    # The tree as it was read and as it was parsed again, which differ only in their spans.
    trees: tuple[tree.File, tree.File] = field(repr=False, compare=False)
    marks: list[Span] = field(repr=False, compare=False)

    @cached_property
    def _places(self) -> dict[Span | int, Span]:
        """Return document spans, keyed by each node's span, name span and end offsets."""
        places: dict[Span | int, Span] = {}
        for read, parsed in zip(*([*nodes(f), *f.comments] for f in self.trees), strict=True):
            place = places[parsed.span] = self.marks[read.span.start]
            for key in (*parsed.span, getattr(parsed, "name_span", parsed.span)):
                places.setdefault(key, place)
        return places

    def position(self, offset: int) -> tuple[int, int]:
        return self.document.position(self._places.get(offset, NOWHERE).start)

    def diagnose(
        self,
        span: Span,
        code: str,
        message: str,
        hint: Hint | str = "",
        severity: Severity = "error",
    ) -> Diagnostic:
        hint = hint.text if isinstance(hint, Hint) else hint  # A replacement is rules text.
        for as_rules, as_data in _AS_DATA.items():
            hint = hint.replace(as_rules, as_data)
        place = self._places.get(span) or self._places.get(span.start, NOWHERE)
        return self.document.diagnose(place, code, message, hint, severity)


@collector_paused()
def load(document: Source, form: Form) -> Program:
    marks = Marks()
    try:
        root, remark = _parse(document.text, form)
        read = Reader(marks).file(root)
        schema = root.value["$schema"].text() if "$schema" in root.value else None
    except ParseError as error:
        raise document.error(error.span, error.code, error.message, error.hint) from None
    text = print_file(read)
    try:
        parsed = parse(Source(text))
    except RulesError:
        _find_too_deep(document, read, marks)
        raise
    source = Printed(
        text,
        document.name,
        document=document,
        form=replace(form, schema=schema),
        remark=remark,
        trees=(read, parsed),
        marks=marks.places,
    )
    return check_file(source, parsed)


def _parse(text: str, form: Form) -> tuple[Item, Span | None]:
    if form.name == "json":
        from ruleforge.serialization import json_text

        return json_text.parse(text), None
    from ruleforge.serialization import yaml_text

    return yaml_text.parse(text)


def _find_too_deep(document: Source, file: tree.File, marks: Marks) -> None:
    """Raise a too-deep error at its place in the document. Printed text has no other errors."""
    for node in (*file.functions(), *file.definitions()):
        for expr in tree.expressions_of(node):
            try:
                parse(Source(f"let x = {print_expression(expr)}"))
            except RulesError as error:
                found, place = error.diagnostics[0], marks.places[expr.span.start]
                raise document.error(place, found.code, found.message, found.hint) from None


def rewriting(source: Source) -> tuple[Form | None, str]:
    """Return the format in which to overwrite a file, and the file's current text."""
    if isinstance(source, Spliced):  # As data, it would take in the included files.
        return None, source.first.text
    if not isinstance(source, Printed):
        return named_by(source.name), source.text
    if source.remark:
        message = "rewriting the file would lose this comment"
        hint = 'move it under the key "comments", or write the result to another file with -o'
        raise source.document.error(source.remark, "yaml-comment", message, hint)
    return source.form, source.document.text
