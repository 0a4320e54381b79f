"""Puts the text of included files in place, with a source map back to each file."""

import os
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic, Hint, RulesError, Severity, Source
from ruleforge.language.parser import parse
from ruleforge.language.source import from_file
from ruleforge.language.spelling import shorten, spell_value, visible
from ruleforge.language.tree import Span
from ruleforge.language.vocabulary import MAX_BYTES, MAX_INCLUDES


class Segment(NamedTuple):
    """From `start` on, the whole text is that of `source` from `offset` on."""

    start: int
    source: Source
    offset: int


@dataclass(frozen=True, kw_only=True)
class Spliced(Source):
    """The text of several files as one, which loads without them."""

    first: Source = field(repr=False, compare=False)
    segments: tuple[Segment, ...] = field(repr=False, compare=False)
    # For each `include` of the first file, its span there and that of its text in the whole.
    insertions: tuple[tuple[Span, Span], ...] = field(repr=False, compare=False)

    def locate(self, offset: int) -> tuple[Source, int]:
        segment = self.segments[bisect_right(self.segments, offset, key=lambda s: s.start) - 1]
        return segment.source, min(segment.offset + offset - segment.start, len(segment[1].text))

    def position(self, offset: int) -> tuple[int, int]:
        source, offset = self.locate(offset)
        return source.position(offset)

    def diagnose(
        self,
        span: Span,
        code: str,
        message: str,
        hint: Hint | str = "",
        severity: Severity = "error",
    ) -> Diagnostic:
        source, start = (self.first, 0) if span == tree.NOWHERE else self.locate(span.start)
        end = min(start + span.end - span.start, len(source.text))
        return source.diagnose(Span(start, end), code, message, hint, severity)


def first_file(source: Source) -> Source:
    """Return the file that was loaded, with its `include` lines."""
    return source.first if isinstance(source, Spliced) else source


def include_at(source: Source, offset: int) -> Span | None:
    """Return the first file's `include` that brought in this place, or None if it is its own."""
    insertions = source.insertions if isinstance(source, Spliced) else ()
    return next((line for line, (start, end) in insertions if start <= offset < end), None)


def with_first_file(source: Source, text: str) -> Source:
    """Return the whole after an edit to the first file that kept its `include`s, reading none."""
    first = Source(text, source.name)
    if not isinstance(source, Spliced):
        return first
    lines = [node.span for node in parse(first).declarations if isinstance(node, tree.Include)]
    whole, done, segments, insertions = "", 0, list[Segment](), []
    for line, (_, (start, end)) in zip(lines, source.insertions, strict=True):
        segments.append(Segment(len(whole), first, done))
        whole += text[done : line.start]
        for at, file, offset in (s for s in source.segments if start <= s.start < end):
            place = (first, line.start) if file is source.first else (file, offset)
            segments.append(Segment(len(whole) + at - start, *place))
        insertions.append((line, Span(len(whole), len(whole) + end - start)))
        whole, done = whole + source.text[start:end], line.end
    segments.append(Segment(len(whole), first, done))
    return replace(
        source,
        text=whole + text[done:],
        first=first,
        segments=tuple(segments),
        insertions=tuple(insertions),
    )


@dataclass
class Includer:
    """Reads the files that one ruleset includes. Each is read once, however often it is named."""

    # The folder that the first file's paths start from. Without one, nothing is included.
    start: str | None = None
    # The folder that included files must be within, if not `start`.
    folder: str | os.PathLike[str] | None = None
    max_bytes: int | None = MAX_BYTES
    # Each path within the folder that was named, whether or not it could be read.
    paths: list[str] = field(default_factory=list)
    # An editor has texts that are not yet saved.
    read: Callable[[str, int | None], Source] = from_file
    # Those of `Spliced`. After an error, they end before the `include` that led to it.
    insertions: list[tuple[Span, Span]] = field(default_factory=list, init=False)

    def splice(self, source: Source, file: tree.File) -> Spliced:
        """Raises RulesError."""
        self._texts: list[str] = []
        self._segments: list[Segment] = []
        self.insertions = []
        self._length, self._bytes = 0, len(source.text.encode())
        self._seen: set[str] = set()
        self._add(source, file, self.start, [os.path.realpath(source.name)])
        text, segments = "".join(self._texts), tuple(self._segments)
        insertions = tuple(self.insertions)
        return Spliced(text, source.name, first=source, segments=segments, insertions=insertions)

    def _write(self, text: str, source: Source, offset: int) -> None:
        self._texts.append(text)
        self._segments.append(Segment(self._length, source, offset))
        self._length += len(text)

    def _add(self, source: Source, file: tree.File, start: str | None, chain: list[str]) -> None:
        done = 0
        for node in file.declarations:
            is_inner_version = isinstance(node, tree.Version) and len(chain) > 1
            if is_inner_version or isinstance(node, tree.Include):
                self._write(source.text[done : node.span.start], source, done)
                done = node.span.end
            if isinstance(node, tree.Include):
                before = self._length
                self._include(source, node, start, chain)
                if len(chain) == 1:
                    self.insertions.append((node.span, Span(before, self._length)))
        self._write(source.text[done:], source, done)

    def _include(
        self, source: Source, node: tree.Include, start: str | None, chain: list[str]
    ) -> None:
        name = spell_value(node.path)

        def fault(problem: str, hint: str = "") -> RulesError:
            return source.error(node.span, "include", f"{shorten(name)} {problem}", hint)

        if start is None:
            hint = "load the file by its path, or give `loads` a folder"
            raise fault("cannot be included, since this text has no folder", hint)
        if os.path.isabs(node.path) or visible(node.path) != node.path or "\\" in node.path:
            raise fault("is not a relative path", 'write it as in "shared/common.rules"')
        path = os.path.join(start, node.path)
        real, folder = os.path.realpath(path), os.path.realpath(self.folder or self.start or ".")
        if not real.startswith(os.path.join(folder, "")) and real != folder:
            hint = "allow a wider one with --include-folder, or with `folder` in Python"
            raise fault("is outside the folder that rules may be included from", hint)
        if real in chain:
            raise fault("includes this file in turn" if real != chain[-1] else "is this file")
        if real in self._seen:
            self._write(f"# {name} stands above.\n", source, node.span.start)
            return
        self._seen.add(real)
        self.paths.append(path)
        if len(self._seen) > MAX_INCLUDES:
            raise fault(f"is past the limit of {MAX_INCLUDES} included files")
        try:
            if os.path.exists(path) and not os.path.isfile(path):
                raise fault("is not a file")
            inner = Source(self.read(path, self.max_bytes).text, os.path.normpath(path))
        except OSError as error:
            raise fault(f"cannot be read: {(error.strerror or 'error').lower()}") from None
        self._bytes += len(inner.text.encode())
        if self.max_bytes is not None and self._bytes > self.max_bytes:
            raise fault(f"takes the ruleset past the size limit of {self.max_bytes:,} bytes")
        self._write(f"# Start of {name}.\n\n", source, node.span.start)
        self._add(inner, parse(inner), os.path.dirname(path), [*chain, real])
        self._write(f"\n# End of {name}.\n", source, node.span.start)


def included_files(source: Source) -> list[str]:
    """Return the names of the files, other than the first, that the text came from."""
    segments = source.segments if isinstance(source, Spliced) else ()
    return [*dict.fromkeys(s.source.name for s in segments if s.source is not first_file(source))]


def beside(
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    max_bytes: int | None = MAX_BYTES,
) -> Includer:
    """Return the includer for the ruleset in a file."""
    return Includer(os.path.dirname(path), folder, max_bytes)
