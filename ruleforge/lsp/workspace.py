"""The open files, which refresh those that include them and share their diagnostics."""

from functools import reduce
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path

from ruleforge.live.included import Files
from ruleforge.live.snapshot import UNSETTLED
from ruleforge.lsp.buffers import Buffer
from ruleforge.lsp.documents import Document, path_of


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("ruleforge", version("ruleforge"), types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        self.is_shut_down = False

    def buffer(self, uri: str) -> Buffer:
        held = self.workspace.get_text_document(uri)
        others = (each for each in self.documents.values() if each.path and each.uri != uri)
        files = Files(self.roots(), {each.real_path: each.buffer.source for each in others})
        return Buffer(held.source, held.version or 0, held.position_codec, uri, files)

    def roots(self) -> list[Path]:
        workspace = self.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return [*filter(None, map(path_of, uris))]

    def publish(self, path: str) -> None:
        """Send a file's own faults, and those that the open files which include it find in it."""
        owners = [each for each in self.documents.values() if each.real_path == path]
        others = [
            d.shown[path] for d in self.documents.values() if path in d.shown and d not in owners
        ]
        theirs = [fault for found in others for fault in found]
        for owner in (each for each in owners if each.is_published):
            # A file that includes it may declare what it lacks, and finds the rest of those faults.
            own = [f for f in owner.shown[path] if not (others and f.code in UNSETTLED)]
            self._send(owner.uri, own + theirs, owner.buffer.version)
        if not owners and (uri := from_fs_path(path)):
            self._send(uri, theirs, None)

    def _send(self, uri: str, faults: list[types.Diagnostic], version: int | None) -> None:
        distinct: dict[object, types.Diagnostic] = {}
        for fault in faults:
            distinct.setdefault((repr(fault.range), fault.message.partition("\n")[0]), fault)
        found = [*distinct.values()]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))

    def close(self, uri: str) -> None:
        if not (document := self.documents.pop(uri, None)):
            return
        document.close()
        self._send(uri, [], None)
        for path in document.shown:
            has_faults = any(other.shown.get(path) for other in self.documents.values())
            if path != document.real_path or has_faults:
                self.publish(path)
        self.refresh_includers(document)

    def refresh_includers(self, changed: Document) -> None:
        for document in self.documents.values():
            if document is not changed and document.may_include(changed.real_path):
                document.refresh()

    def capability(self, path: str) -> Any:
        """What the editor declared under `textDocument`, or None."""
        declared: Any = self.client_capabilities.text_document
        return reduce(lambda found, name: found and getattr(found, name), path.split("."), declared)
