"""Writes a file whole or not at all."""

import os
import shutil
from pathlib import Path


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)  # A pipe or a device cannot be replaced.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
