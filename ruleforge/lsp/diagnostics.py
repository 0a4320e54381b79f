"""Diagnostics as editors take them, and their replacements as quick fixes."""

import os
from collections.abc import Iterable
from contextlib import suppress

from lsprotocol import types

from ruleforge.language.diagnostics import Diagnostic, RulesError, Source
from ruleforge.language.spelling import visible
from ruleforge.language.tokenizer import bare
from ruleforge.language.vocabulary import MAX_BYTES
from ruleforge.lsp.buffers import Buffer

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def shown(buffer: Buffer, fault: Diagnostic) -> types.Diagnostic:
    return types.Diagnostic(
        buffer.range(buffer.source.span(fault)),
        "\n".join([fault.message, *fault._details()]),
        _SEVERITIES[fault.severity],
        fault.code,
        source="ruleforge",
    )


def by_file(
    buffer: Buffer, faults: Iterable[Diagnostic]
) -> tuple[list[types.Diagnostic], dict[str, list[types.Diagnostic]]]:
    """Return the faults to show in this file, and by real path those of each that it includes.

    A fault of an included file is there, and on the `include` line too.
    """
    found: dict[str, list[types.Diagnostic]] = {path: [] for path in [*buffer.files.asked]}
    own = []
    for fault in faults:
        if fault.file == buffer.source.name:
            own.append(shown(buffer, fault))
        elif line := buffer.snapshot.include_behind(fault):
            name = os.path.relpath(fault.file, os.path.dirname(buffer.source.name))
            message = f"{visible(name)}:{fault.line}:{fault.column}: {fault.message}"
            here = buffer.source.diagnose(line, fault.code, message, fault.hint, fault.severity)
            own.append(shown(buffer, here))
            with suppress(OSError, RulesError):  # That it cannot be read may be the fault.
                other = buffer.of_file(
                    Source(buffer.files.read(fault.file, MAX_BYTES).text, fault.file)
                )
                found[os.path.realpath(fault.file)].append(shown(other, fault))
    return own, found


def quick_fixes(buffer: Buffer, uri: str, chosen: types.Range) -> list[types.CodeAction]:
    fixes, (start, end) = [], buffer.span(chosen)
    for fault in (f for f in buffer.snapshot.faults if f.file == buffer.source.name):
        span = buffer.source.span(fault)
        if span.start <= end and start <= span.end and (word := fault.replacement):
            edit = buffer.edit(bare(buffer.source.text, span), word)
            fixes.append(
                types.CodeAction(
                    f"Change to {word}",
                    types.CodeActionKind.QuickFix,
                    [shown(buffer, fault)],
                    is_preferred=fault._likely,
                    edit=types.WorkspaceEdit({uri: [edit]}),
                )
            )
    return fixes
