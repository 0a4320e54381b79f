"""Writes a file whole or not at all, and tells when one has changed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def writing_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:  # A pipe or a device cannot be replaced.
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with writing_whole(path) as file:
        file.write(data)


def stamps(paths: Iterable[Path]) -> tuple[tuple[int, ...], ...] | None:
    """They change when a file does. None if one is absent."""
    with suppress(OSError):
        return tuple((s.st_mtime_ns, s.st_size, s.st_ino) for s in map(Path.stat, paths))
    return None
