"""Loads a file for `check` and `test`, which also take one that is only there to be included."""

import os

from ruleforge import serialization
from ruleforge.language import includes, source
from ruleforge.ruleset import Ruleset, load


def load_any(
    path: str | os.PathLike[str], folder: str | os.PathLike[str] | None, max_bytes: int | None
) -> Ruleset:
    """As `load`, but the file needs no decision if it declares something else."""
    text, includer = source.from_file(path, max_bytes), includes.beside(path, folder, max_bytes)
    program = serialization.read(text, includer, needs_decision=False)
    if program.definitions or program.file.functions():
        return Ruleset(program)
    return load(path, folder=folder, max_bytes=max_bytes)  # Which says that it holds no rules.
