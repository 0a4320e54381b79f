"""An editor's text, and conversion between LSP positions and source offsets."""

import os
from functools import cached_property

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec

from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.source import from_text
from ruleforge.language.tree import Span
from ruleforge.live.included import Files
from ruleforge.live.snapshot import Snapshot


class Buffer:
    """Converts positions itself, since pygls ends a line at U+2028, which no editor does."""

    def __init__(
        self, text: str, version: int, codec: PositionCodec, uri: str, files: Files
    ) -> None:
        self.version, self.uri, self.files = version, uri, files
        self._codec, self._units = codec, codec.client_num_units
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        # A byte order mark takes room in the first line, but is no part of the source.
        self._mark = self._units("\ufeff") * text.startswith("\ufeff")
        self.unreadable: list[Diagnostic] = []
        name = to_fs_path(uri) or "<rules>"
        try:
            self.source = from_text(text, name)
        except RulesError as error:
            self.source, self.unreadable = Source("", name), error.diagnostics

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.source, self.files)

    def of_file(self, source: Source) -> "Buffer":
        """Return the buffer for this file, or for one that it includes."""
        if source.name == self.source.name:
            return self
        held = self.files.opened.get(os.path.realpath(source.name), source)
        return Buffer(source.text, 0, self._codec, from_fs_path(held.name) or "", self.files)

    def location(self, span: Span) -> types.Location:
        """Return the file and the range of a span of the snapshot's whole text."""
        source, start = self.snapshot.whole.locate(span.start)
        buffer = self.of_file(source)
        return types.Location(buffer.uri, buffer.range(Span(start, start + span.end - span.start)))

    def offset(self, position: types.Position) -> int:
        text, offset = self.source.text, self.source.offset(position.line + 1, 1)
        left = position.character - (0 if position.line else self._mark)
        while left > 0 and text[offset : offset + 1] not in ("", "\n"):
            left -= self._units(text[offset])
            offset += 1
        return offset

    def span(self, range_: types.Range) -> Span:
        return Span(self.offset(range_.start), self.offset(range_.end))

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the character, as the editor counts them."""
        offset = min(offset, len(self.source.text))
        line, column = self.source.position(offset)
        before = self.source.text[offset - column + 1 : offset]
        units = len(before) if before.isascii() else self._units(before)
        return line - 1, units + self._mark * (line == 1)

    def position(self, offset: int) -> types.Position:
        return types.Position(*self.place(offset))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def edit(self, span: Span, text: str) -> types.TextEdit:
        return types.TextEdit(self.range(span), text.replace("\n", self._line_end))
