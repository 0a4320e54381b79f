"""Answers an editor's requests."""

import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ruleforge.errors import UsageError
from ruleforge.language import tree
from ruleforge.language.diagnostics import Source
from ruleforge.language.printer import format_source
from ruleforge.lsp import describing, renaming, symbols
from ruleforge.lsp.buffers import Buffer
from ruleforge.lsp.completion import BASIC_KINDS, complete
from ruleforge.lsp.diagnostics import quick_fixes
from ruleforge.lsp.documents import EDITING, MEASURING, Document, run_on
from ruleforge.lsp.workspace import Server

_server = Server()


def serve() -> NoReturn:
    # What a library prints must not land among the messages.
    messages, sys.stdout = sys.stdout.buffer, sys.stderr
    # The server writes no files, so it need not wait for threads that are reading or measuring.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    _server.start_io(sys.stdin.buffer, messages)
    os._exit(0 if _server.is_shut_down else 1)


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """A log filter that drops refused requests, whose traceback would pass for a crash."""
    error = record.exc_info and record.exc_info[1]
    return getattr(error, "code", None) != types.LSPErrorCodes.RequestFailed


@_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    if uri in _server.documents:
        _server.documents[uri].close()
    _server.documents[uri] = Document(_server, uri, _server.buffer(uri))
    _server.refresh_includers(_server.documents[uri])


@_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    _server.documents[uri].edit(_server.buffer(uri))
    _server.refresh_includers(_server.documents[uri])


@_server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(params: types.DidSaveTextDocumentParams) -> None:
    if document := _server.documents.get(params.text_document.uri):
        document.save()


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    _server.close(params.text_document.uri)


@_server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _change_folders(_: types.DidChangeWorkspaceFoldersParams) -> None:
    for document in _server.documents.values():
        document.refresh()


@_server.feature(types.SHUTDOWN)
def _shut_down(_: None) -> None:
    _server.is_shut_down = True
    for document in _server.documents.values():
        document.close()


def _answers(
    method: str, options: object = None, fresh: bool = False
) -> Callable[[Callable[[Buffer, Any], Any]], None]:
    """Register a handler that needs only the buffer, as it stood when the request came.

    A `fresh` buffer also has the latest text of the open files that it does not include.
    """

    def register(answer: Callable[[Buffer, Any], Any]) -> None:
        @_server.feature(method, options)
        async def handle(params: Any) -> Any:
            document = _server.documents.get(params.text_document.uri)
            if not document:
                return None
            buffer = _server.buffer(document.uri) if fresh else document.buffer
            try:
                return await run_on(EDITING, answer, buffer, params)
            except UsageError as error:
                raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None

    return register


@_answers(
    types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "`", "."])
)
def _complete(buffer: Buffer, params: types.CompletionParams) -> list[types.CompletionItem]:
    document = _server.documents.get(params.text_document.uri)
    dataset = document.scorer.dataset if document and document.scorer else None
    texts = dataset.texts if dataset else lambda _: ()
    span, offers = complete(buffer.snapshot, buffer.offset(params.position), texts)
    # An editor filters by what has been typed, which may or may not begin with a quote.
    typed = buffer.source.text[span.start : span.end]
    quote = typed[0] if typed.startswith(('"', "`")) else ""
    kinds = {} if _server.capability("completion.completion_item_kind.value_set") else BASIC_KINDS
    return [
        types.CompletionItem(
            offer.text,
            kind=kinds.get(offer.kind, offer.kind),
            detail=offer.detail,
            sort_text=f"{place:06}",
            filter_text=quote + offer.text.strip('"`') + quote,
            text_edit=buffer.edit(span, offer.text),
        )
        for place, offer in enumerate(offers)
    ]


@_answers(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _fix(buffer: Buffer, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Return the quick fixes, or none to an editor that takes only commands."""
    only = params.context.only
    is_wanted = not only or not {"", types.CodeActionKind.QuickFix.value}.isdisjoint(only)
    if not (is_wanted and _server.capability("code_action.code_action_literal_support")):
        return []
    fixes = quick_fixes(buffer, params.text_document.uri, params.range)
    if not _server.capability("code_action.is_preferred_support"):
        for fix in fixes:
            fix.is_preferred = None
    return fixes


@_answers(types.TEXT_DOCUMENT_DEFINITION)
def _definition(buffer: Buffer, params: types.DefinitionParams) -> types.Location | None:
    offset = buffer.offset(params.position)
    if path := symbols.included_at(buffer.snapshot, offset):
        other = buffer.of_file(Source("", path))
        return types.Location(other.uri, other.range(tree.NOWHERE))
    found = symbols.declaration_at(buffer.snapshot, offset)
    return buffer.location(found.span) if found else None


@_answers(types.TEXT_DOCUMENT_REFERENCES)
def _references(buffer: Buffer, params: types.ReferenceParams) -> list[types.Location]:
    return [
        buffer.location(mention.span)
        for mention in symbols.references(buffer.snapshot, buffer.offset(params.position))
        if params.context.include_declaration or not mention.node
    ]


@_answers(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _offer_rename(buffer: Buffer, params: types.PrepareRenameParams) -> types.PrepareRenameResult:
    mention = renaming.renamable(buffer.snapshot, buffer.offset(params.position))
    return types.PrepareRenamePlaceholder(buffer.range(mention.span), mention.name)


@_answers(types.TEXT_DOCUMENT_RENAME, fresh=True)
def _rename(buffer: Buffer, params: types.RenameParams) -> types.WorkspaceEdit:
    patches = renaming.rename(buffer.snapshot, buffer.offset(params.position), params.new_name)
    return types.WorkspaceEdit({params.text_document.uri: [buffer.edit(*p) for p in patches]})


@_answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(
    buffer: Buffer, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    knows_more = _server.capability("document_symbol.symbol_kind.value_set")
    kinds = describing.SYMBOL_KINDS if knows_more else describing.BASIC_SYMBOL_KINDS
    nested = describing.outline(buffer, buffer.snapshot.file.declarations, kinds)
    if _server.capability("document_symbol.hierarchical_document_symbol_support"):
        return nested
    return list(describing.flattened(nested, params.text_document.uri))


@_answers(
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    types.SemanticTokensLegend([*describing.TOKEN_TYPES.values()], []),
)
def _semantic_tokens(buffer: Buffer, _: types.SemanticTokensParams) -> types.SemanticTokens:
    return describing.semantic_tokens(buffer)


@_answers(types.TEXT_DOCUMENT_FORMATTING)
def _format(buffer: Buffer, _: types.DocumentFormattingParams) -> list[types.TextEdit]:
    """Format the file, unless it has a syntax error: printing would lose the broken part."""
    snapshot, old = buffer.snapshot, buffer.source.text
    if snapshot.recovery.errors or not snapshot.file.declarations:
        return []
    new = format_source(buffer.source, snapshot.file)
    return [] if new == old else [buffer.edit(tree.Span(0, len(old)), new)]


@_server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
async def _show_figures(params: types.InlayHintParams) -> list[types.InlayHint]:
    document = _server.documents.get(params.text_document.uri)
    if not (document and (figures := await document.figures())):
        return []
    buffer, lines = document.buffer, range(params.range.start.line, params.range.end.line + 1)
    hints = []
    for start, caption in sorted(figures.captions.items()):
        position = buffer.position(buffer.source.line_around(start).end)
        if position.line in lines:
            hints.append(types.InlayHint(position, caption, padding_left=True))
    return hints


@_server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(params: types.HoverParams) -> types.Hover | None:
    if not (document := _server.documents.get(params.text_document.uri)):
        return None
    buffer, figures = document.buffer, document.figures_if_ready()
    offset = buffer.offset(params.position)
    found = await run_on(EDITING, lambda: symbols.declaration_at(buffer.snapshot, offset))
    if found and found.node:
        text = describing.definition_text(buffer.snapshot, found)
        caption = figures and figures.captions.get(found.span.start)
        return _code(f"{text}\n# {caption}" if caption else text)
    if signatures := await run_on(EDITING, describing.builtin_text, buffer.snapshot, offset):
        return _code(signatures)
    figures = await document.figures()
    if not (figures and figures.data and buffer is document.buffer):
        return None
    from ruleforge.live.live_scores import nearby_scores

    table = await run_on(MEASURING, nearby_scores, buffer.snapshot, offset, figures.data)
    return _code(table) if table else None


def _code(text: str) -> types.Hover:
    """Return a hover of code, in a Markdown fence that nothing in the text can close."""
    if types.MarkupKind.Markdown not in (_server.capability("hover.content_format") or ()):
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text))
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    fenced = f"{fence}ruleforge\n{text}\n{fence}"
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, fenced))
