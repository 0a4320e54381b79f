"""The files that an edited file includes, as the editor holds them or else as they are saved."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ruleforge.data.polling import Poller
from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.includes import Includer, Segment, Spliced
from ruleforge.language.parser import parse
from ruleforge.language.source import from_file
from ruleforge.language.tree import Span


@dataclass(frozen=True)
class Files:
    """The workspace at one moment."""

    roots: Sequence[Path] = ()
    # The texts of the open files, by their real paths.
    opened: Mapping[str, Source] = field(default_factory=dict)
    # By its real path, each file that has been asked for, and what follows it on disk.
    asked: dict[str, Poller] = field(default_factory=dict)

    def read(self, path: str, max_bytes: int | None) -> Source:
        real = os.path.realpath(path)
        self.asked.setdefault(real, Poller([Path(path)]))
        return self.opened.get(real) or from_file(path, max_bytes)

    def root_of(self, path: str) -> Path:
        """A file that was opened on its own has its folder for a workspace."""
        folder = Path(path).parent.resolve()
        roots = (root.resolve() for root in self.roots)
        return min((root for root in roots if folder.is_relative_to(root)), default=folder)

    def includer(self, source: Source) -> Includer:
        if not os.path.isabs(source.name):  # It has never been saved.
            return Includer()
        return Includer(os.path.dirname(source.name), self.root_of(source.name), read=self.read)

    def others(self, source: Source) -> Iterator[Source]:
        """Yield the other rule files of the workspace that may include one."""
        root, own = self.root_of(source.name), os.path.realpath(source.name)
        paths = {real: text.name for real, text in self.opened.items()}
        for folder, inner, names in os.walk(root) if os.path.isabs(source.name) else ():
            inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
            for path in (Path(folder, name) for name in names if name.endswith(".rules")):
                if path.is_file() and path.resolve().is_relative_to(root):
                    paths.setdefault(os.path.realpath(path), str(path))
        for real, name in sorted(paths.items()):
            with suppress(OSError, RulesError):
                other = self.opened.get(real) or from_file(name)
                if real != own and "include" in other.text.lower():
                    yield other

    def with_text(self, source: Source) -> "Files":
        return Files(self.roots, {**self.opened, os.path.realpath(source.name): source})


@dataclass(frozen=True)
class Joined:
    """A file with what it includes, which stands after it so that its own offsets hold."""

    source: Source
    # In the order in which loading would meet them, and without `include`s.
    declarations: tuple[tree.Declaration, ...]
    # Each `include` that failed, with why.
    failures: Sequence[tuple[Span, Diagnostic]] = ()


def join(source: Source, file: tree.File, files: Files) -> Joined:
    lines = [node for node in file.declarations if isinstance(node, tree.Include)]
    if not lines:
        return Joined(source, file.declarations)
    failures = []
    while True:
        includer = files.includer(source)
        try:
            spliced = includer.splice(source, tree.File(tuple(lines)))
            break
        except RulesError as error:
            failures.append((lines.pop(len(includer.insertions)).span, error.diagnostics[0]))
    shift, text = len(source.text) + 1, ""
    insertions = [(line, Span(a + shift, b + shift)) for line, (a, b) in spliced.insertions]
    for _, (start, end) in insertions:
        text = text.ljust(start) + spliced.text[start - shift : end - shift]
    segments = (segment._replace(start=segment.start + shift) for segment in spliced.segments)
    whole = replace(
        spliced,
        text=f"{source.text}\n{text[shift:]}",
        segments=(Segment(0, source, 0), *segments),
        insertions=tuple(insertions),
    )

    def place(node: tree.Node) -> int:
        start = node.span.start
        return next((line.start for line, (a, b) in insertions if a <= start < b), start)

    own = (node for node in file.declarations if not isinstance(node, tree.Include))
    nodes = sorted([*own, *parse(Source(text)).declarations], key=place)
    return Joined(whole, tuple(nodes), failures)


def offset_in(whole: Source, fault: Diagnostic) -> int:
    """Return where a fault starts in the joined text."""
    if not isinstance(whole, Spliced):
        return whole.span(fault).start
    if fault.file == whole.name:
        return whole.first.span(fault).start
    segments = [segment for segment in whole.segments if segment.source.name == fault.file]
    start = segments[0].source.span(fault).start
    last = [segment for segment in segments if segment.offset <= start][-1]
    return last.start + start - last.offset
