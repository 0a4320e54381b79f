"""Appends whole lines to a file that other threads and processes append to as well."""

import errno
import os
import stat
from pathlib import Path

# A pipe that nobody reads must fail a line, and not hold up a reply.
_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0)


class Appender:
    """Opens the file for each line, so it may be rotated at any time, and needs no lock.

    A line is one write in append mode, which the system does not mix with another.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        os.close(os.open(path, _APPENDING, 0o600))
        self.path = str(Path(path).absolute())
        self._is_mid_line = _ends_mid_line(Path(path))

    def append(self, line: bytes) -> None:
        """Write a line that ends in a line break, or raise OSError."""
        data = b"\n" + line if self._is_mid_line else line
        file = os.open(self.path, _APPENDING, 0o600)
        try:
            written = os.write(file, data)
            self._is_mid_line = written < len(data)
            if written < len(data):
                self._blank(file, written)
                raise OSError(errno.ENOSPC, "there was room for only part of a line")
        finally:
            os.close(file)

    def _blank(self, file: int, size: int) -> None:
        """Turn the part just written into an empty line. Truncating could cut another's line."""
        if size and stat.S_ISREG((ours := os.fstat(file)).st_mode):
            with open(self.path, "r+b") as again:  # In append mode, a write ignores the position.
                if os.path.samestat(ours, os.fstat(again.fileno())):
                    again.seek(os.lseek(file, 0, os.SEEK_CUR) - size)
                    again.write(b"\n".rjust(size))


def _ends_mid_line(path: Path) -> bool:
    """Whether a crash has left half a line, which must not spoil the next."""
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1) != b"\n"
