"""A file that can be read repeatedly: as bytes, as lines, or as blocks of lines for Arrow."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from pathlib import Path
from typing import IO, Any, NamedTuple

import chardet
import numpy as np
import pyarrow as pa

from ruleforge.data import tables
from ruleforge.data.read_options import ReadOptions
from ruleforge.data.tables import LONGEST_ROW, row_too_long
from ruleforge.errors import DataError
from ruleforge.language.spelling import listing, spell_value

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK = 1 << 16
_UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# Enough to tell ASCII from UTF-16 and from what is not text.
_ASCII_SAMPLE = 2048


class Block(NamedTuple):
    """Consecutive lines, each in UTF-8 and with its line end."""

    # The number of the first, from 1.
    first: int
    lines: pa.Array
    progress: float = 0.0
    # The place of its file among those of a folder.
    part: int = 0

    def split(self, most: int) -> Iterator["Block"]:
        """Yield parts of like size, with at most this many lines."""
        size = ceil(len(self.lines) / ceil(len(self.lines) / most)) if len(self.lines) else 1
        for start in range(0, len(self.lines), size):
            yield self._replace(first=self.first + start, lines=self.lines.slice(start, size))


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    options: ReadOptions
    wanted: tuple[str, ...] = ()

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self.path.open("rb") as packed, self._unpacked(packed) as file:
            yield file

    @contextmanager
    def _unpacked(self, file: io.BufferedReader) -> Iterator[Any]:
        suffix = ".gz" if file.peek(2).startswith(b"\x1f\x8b") else Path(self.name).suffix.lower()
        if suffix != ".zip" and suffix not in _UNPACKERS:
            yield file
            return
        try:
            with self._member(file) if suffix == ".zip" else _UNPACKERS[suffix](file) as unpacked:
                yield unpacked
        except _DAMAGED as error:
            raise DataError(f"{self.name} cannot be unzipped: {error}") from None

    def _member(self, file: io.BufferedReader) -> IO[bytes]:
        """Open the one file in a ZIP archive, beside which macOS puts hidden ones."""
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if Path(name).name[:1] != "."]
        names = [name for name in names if not name.endswith("/")]
        if len(names) != 1:
            held = listing([*map(spell_value, names)], most=4) or "nothing"
            raise DataError(f"{self.name} holds {held}; unzip it, and name one file")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # It has a password, or a method that Python lacks.
            raise zipfile.BadZipFile(error) from None

    @property
    def suffix(self) -> str:
        """The suffix of the file once it is unpacked, in lower case."""
        path = Path(self.name.lower())
        if path.suffix == ".zip":
            with self.open() as file:
                return Path(str(file.name).lower()).suffix
        return Path(path.stem).suffix if path.suffix in _UNPACKERS else path.suffix

    @cached_property
    def encoding(self) -> str:
        if self.options.encoding:
            return self.options.encoding
        with self.open() as file:
            # Plain ASCII fits several encodings, so the telling bytes may come late.
            sample = block = file.read(_BLOCK)
            unbroken = 0
            while block and block.isascii():
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if unbroken > LONGEST_ROW:  # JSON, or a file that is about to be refused.
                    return "utf-8"
                block = file.read(_BLOCK)
            sample = block + file.read(4) if block else sample[:_ASCII_SAMPLE]
        found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
        if found["encoding"] is None:
            raise DataError(f"{self.name} is not text; give its --format or its --encoding")
        return found["encoding"]

    @property
    def notes(self) -> list[str]:
        """A note if the encoding was taken for Windows-1252, which any bytes pass for."""
        guessed = not self.options.encoding and codecs.lookup(self.encoding).name == "cp1252"
        return [f"Read {self.name} as Windows-1252. For another, give --encoding."] * guessed

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(), 1):
            if len(line) > LONGEST_ROW:
                raise row_too_long(self.name, number)
            yield line

    def pieces(self) -> Iterator[str]:
        """The lines, but one that is longer than a row may be comes in several pieces."""
        count = 0
        with self.open() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            try:
                # Even without a byte order mark, a piece that was cut is over the limit.
                for count, line in enumerate(iter(partial(text.readline, LONGEST_ROW + 2), ""), 1):
                    yield line.removeprefix("\ufeff") if count == 1 else line
            except UnicodeError as error:
                raise self._not_text(error, count) from None

    def blocks(self, after: int = 0) -> Iterator[Block]:
        """Yield the lines below line `after`, about BATCH_BYTES of them at a time."""
        is_utf8 = codecs.lookup(self.encoding).name in ("ascii", "utf-8", "utf-8-sig")
        decoder = codecs.getincrementaldecoder(self.encoding)()
        count, rest, size, is_last = 0, b"", max(self.path.stat().st_size, 1), False
        with self.path.open("rb") as packed, self._unpacked(packed) as file:
            while not is_last:
                data = file.read(tables.BATCH_BYTES)
                is_last = len(data) < tables.BATCH_BYTES
                try:
                    if not (is_utf8 and data.isascii() and not decoder.getstate()[0]):
                        data = decoder.decode(data, is_last).encode()
                except UnicodeError as error:
                    raise self._not_text(error, count) from None
                data = rest + data if count else (rest + data).removeprefix(codecs.BOM_UTF8)
                ends = _line_ends(data, is_last)
                for line in np.flatnonzero(np.diff(ends, append=len(data)) > LONGEST_ROW).tolist():
                    if len(data[ends[line] : [*ends, None][line + 1]].decode()) > LONGEST_ROW:
                        raise row_too_long(self.name, count + line + 1)
                buffers = [None, pa.py_buffer(ends), pa.py_buffer(data)]
                lines = pa.Array.from_buffers(pa.binary(), len(ends) - 1, buffers)
                if len(lines) > (skipped := max(after - count, 0)):
                    progress = packed.tell() / size
                    yield Block(count + skipped + 1, lines.slice(skipped), progress)
                count, rest = count + len(lines), data[ends[-1] :]

    def empty(self) -> DataError:
        return DataError(f"{self.name} is empty; it needs named columns and rows of data")

    def _not_text(self, error: UnicodeError, lines_above: int) -> DataError:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        number = lines_above + before.count(b"\n") + 1
        return DataError(
            f"{self.name}: line {number} is not {self.encoding} text; "
            "give the file's encoding with --encoding"
        )


def _line_ends(data: bytes, is_last: bool) -> Any:
    """Return 0, and the offset after each whole line. A line ends with LF, CR LF or CR."""
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    if b"\r" in data:
        returns = np.flatnonzero(codes[:-1] == ord("\r"))
        if len(alone := returns[codes[returns + 1] != ord("\n")]):
            ends = np.union1d(ends, alone)
    unended = [len(data)] * (is_last and data[-1:] not in (b"", b"\n"))
    return np.concatenate([[0], ends + 1, unended]).astype(np.int32)
