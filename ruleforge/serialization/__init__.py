"""Reads and writes a ruleset as JSON or YAML. Each format's modules are imported on first use."""

import os
import re
from dataclasses import dataclass

from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Source
from ruleforge.language.includes import Includer
from ruleforge.language.program import Program

_SKIPPED = r"(?:\s|#.*)*+"
_RULES = re.compile(_SKIPPED + r"(?i:ruleforge|include|inputs|function|let|decide|test)\b(?!\s*:)")
_JSON = re.compile(r"\s*\{")
_YAML = re.compile(
    _SKIPPED + r"""(?:---|%YAML|["']?(?:ruleforge|declarations|\$schema|\w*comments)["']? *:)"""
)


@dataclass(frozen=True)
class Form:
    name: str
    # The `$schema` of a file that is being rewritten.
    schema: str | None = None

    def read(self, source: Source) -> Program:
        from ruleforge.serialization.load import load

        return load(source, self)

    def write(self, program: Program) -> str:
        from ruleforge.serialization.encode import to_data

        if self.name == "json":
            from ruleforge.serialization.json_text import dump
        else:
            from ruleforge.serialization.yaml_text import dump
        return dump(({} if self.schema is None else {"$schema": self.schema}) | to_data(program))


JSON, YAML = Form("json"), Form("yaml")
_SUFFIXES = {".json": JSON, ".yaml": YAML, ".yml": YAML}


def named_by(path: str | os.PathLike[str] | None) -> Form | None:
    """Return the format that the path's suffix names, or None for rules text."""
    return _SUFFIXES.get(os.path.splitext(path or "")[1].lower())


def form_of(source: Source) -> Form | None:
    """Return the format, or None for rules: text that starts with a keyword, under any name."""
    if _RULES.match(source.text):
        return None
    # In a .rules file, `ruleforge: 1` is a typo, and not the start of YAML.
    is_yaml = _YAML.match(source.text) and not source.name.lower().endswith(".rules")
    return named_by(source.name) or (
        JSON if _JSON.match(source.text) else YAML if is_yaml else None
    )


def read(source: Source, includer: Includer | None = None, needs_decision: bool = True) -> Program:
    """Load rules text, JSON or YAML."""
    form = form_of(source)
    return form.read(source) if form else load_program(source, includer, needs_decision)
