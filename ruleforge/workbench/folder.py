"""The one folder in which the workbench reads and writes."""

import os
import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from ruleforge.data.read_options import SUFFIXES
from ruleforge.errors import UsageError
from ruleforge.language.spelling import visible

RULES = ".rules"
_DRAFT = re.compile(r"\.(.+)\.draft")
_MOST_FOLDERS, _MOST_FILES = 200, 200


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def inside(self, path: str | Path) -> Path:
        """Return the absolute path. Raises UsageError if it leads outside, by a link or not."""
        full = self.root / path
        if "\0" in str(path) or not Path(os.path.realpath(full)).is_relative_to(self.root):
            raise UsageError(
                f"{self.short(str(path))} is outside the folder where the workbench was started; "
                "start it in a folder that holds both the rules and the data"
            )
        return full.parent.resolve() / full.name

    def rules_file(self, path: str | Path) -> Path:
        if (found := self.inside(path)).suffix.lower() != RULES:
            name = self.short(str(path))
            raise UsageError(f"the workbench edits rules as text, so {name} must end in {RULES}")
        if found.exists() and not found.is_file():
            raise UsageError(f"{self.short(str(path))} is no file")
        return found

    def new_rules_file(self, data: Path) -> Path:
        """Return a name beside the data that no file has."""
        stem = Path(data.name.removesuffix(".gz")).stem
        paths = (data.with_name(f"{stem}{f'-{n}' * (n > 1)}{RULES}") for n in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def short(self, message: str) -> str:
        """Return a message with its paths relative to the folder, and no control characters."""
        lines = message.replace(f"{self.root}{os.sep}", "").split("\n")
        return "\n".join(map(visible, lines))

    def listing(self) -> dict[str, list[str]]:
        """Return the names of the rule files and of the data files, the nearest first."""
        found: dict[str, list[str]] = {"rules": [], "data": []}
        for path in islice(self._files(), 100 * _MOST_FILES):
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            if suffix == RULES or suffix in SUFFIXES:
                found["rules" if suffix == RULES else "data"].append(self.name(path))
        return {kind: names[:_MOST_FILES] for kind, names in found.items()}

    def _files(self) -> Iterator[Path]:
        for folder, inner, names in islice(os.walk(self.root), _MOST_FOLDERS):
            inner[:] = sorted(n for n in inner if n[0] not in "._" and n != "node_modules")
            # Rules that were never saved have only their draft.
            shown = {drafted[1] if (drafted := _DRAFT.fullmatch(n)) else n for n in names}
            yield from (Path(folder, name) for name in sorted(shown) if name[0] != ".")
