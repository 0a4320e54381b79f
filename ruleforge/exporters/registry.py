"""The targets of `export`, and the error with which one refuses a ruleset."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ruleforge import serialization
from ruleforge.data.optional_imports import need
from ruleforge.errors import ExportError, UsageError
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing
from ruleforge.ruleset import Ruleset


@dataclass(frozen=True)
class Request:
    rules: Ruleset
    # The decisions that were asked for, in file order.
    targets: tuple[str, ...]
    dialect: str | None = None
    table: str | None = None
    predicted: bool = False


@dataclass(frozen=True)
class Target:
    """The module is imported on first use, and has `write(request)`. JSON and YAML have none."""

    module: str | None
    suffixes: tuple[str, ...]
    options: tuple[str, ...] = ()
    # The package of an extra that it needs.
    needs: str | None = None


TARGETS = {
    "sql": Target("sql.query", (".sql",), ("dialect", "table", "predicted", "decision"), "sqlglot"),
    "python": Target("code.python", (".py",), ("decision",)),
    "javascript": Target("code.javascript", (".js", ".mjs"), ("decision",)),
    "typescript": Target("code.typescript", (".d.ts", ".d.mts"), ("decision",)),
    "pmml": Target("pmml.document", (".pmml", ".xml"), ("decision",)),
    "dmn": Target("dmn.document", (".dmn",), ("decision",)),
    "csv": Target("sheet_csv", (".csv",), ("decision",)),
    "xlsx": Target("sheet_excel", (".xlsx",), ("decision",), "openpyxl"),
    "json": Target(None, (".json",)),
    "yaml": Target(None, (".yaml", ".yml")),
}


def export(rules: Ruleset, to: str, decision: str | None, **options: Any) -> Any:
    """Return text, or bytes for a workbook."""
    if to not in TARGETS:
        raise UsageError(f"export writes {listing(list(TARGETS), 'or')}, not {to}")
    target = TARGETS[to]
    for option, value in (options | {"decision": decision}).items():
        if value not in (None, False) and option not in target.options:
            raise UsageError(f"an export to {to} takes no {option}")
    if target.needs:
        need(target.needs, f"Exports to {to}")
    if target.module is None:
        return serialization.Form(to).write(rules._program)
    write = import_module(f"ruleforge.exporters.{target.module}").write
    return write(Request(rules, rules._targets(decision), **options))


def declarations_path(module: Path) -> Path | None:
    """Return where TypeScript looks for the types of a JavaScript module, if it is named as one."""
    suffix = {".js": ".d.ts", ".mjs": ".d.mts"}.get(module.suffix.lower())
    return module.with_suffix(suffix) if suffix else None


def refusal(
    program: Program, node: tree.Node, target: str, construct: str, hint: str = ""
) -> ExportError:
    """Return the error that the target cannot express a construct, with its position."""
    line, column = program.source.position(node.span.start)
    message = f"{program.source.name}:{line}:{column}: {target} cannot express {construct}"
    return ExportError(message + (hint and f"; {hint}"))
