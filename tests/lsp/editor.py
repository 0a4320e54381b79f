"""An editor's side of the protocol, over a real client and the real server process."""

import asyncio
import re
import sys
from contextlib import suppress

import pytest_lsp
from lsprotocol import types
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

COMMAND = [sys.executable, "-m", "ruleforge", "lsp"]


class Client(pytest_lsp.LanguageClient):
    def __init__(self):
        super().__init__()
        self.published, self.refreshes = [], 0

        def publish(params):
            self.published.append(params)

        def refresh(_):
            self.refreshes += 1

        own = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: publish,
            types.WORKSPACE_INLAY_HINT_REFRESH: refresh,
        }
        register_lsp_features(self, DEFAULT_CLIENT_FEATURES | own)


async def until(find):
    async with asyncio.timeout(60):
        while not (found := find()):
            await asyncio.sleep(0.005)
    return found


class File:
    """Counts positions in UTF-16, with nothing from the server or from pygls."""

    def __init__(self, client, uri, text):
        self.client, self.uri, self.text, self.version = client, uri, text, 1
        self.id = types.TextDocumentIdentifier(uri)
        item = types.TextDocumentItem(uri, "ruleforge", self.version, text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, old, new):
        assert old in self.text
        self.text, self.version = self.text.replace(old, new, 1), self.version + 1
        named = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = types.TextDocumentContentChangeWholeDocument(self.text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(named, [change]))

    def close(self):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))

    def at(self, marked):
        """The position of the `^` in the first place that reads so."""
        offset = self.text.index(marked.replace("^", "")) + marked.index("^")
        *above, line = self.text[:offset].split("\n")
        return types.Position(len(above), len(line.encode("utf-16-le")) // 2)

    def offset(self, position):
        lines = self.text.split("\n")
        before = lines[position.line].encode("utf-16-le")[: 2 * position.character]
        return sum(len(line) + 1 for line in lines[: position.line]) + len(
            before.decode("utf-16-le")
        )

    def within(self, range_):
        return self.text[self.offset(range_.start) : self.offset(range_.end)]

    def with_edits(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
            start, end = self.offset(edit.range.start), self.offset(edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text

    async def ask(self, method, marked=None, **fields):
        method = f"textDocument/{method}"
        fields |= {"position": self.at(marked)} if marked else {}
        params = types.METHOD_TO_TYPES[method][2](text_document=self.id, **fields)
        return await self.client.protocol.send_request_async(method, params)

    def latest(self):
        own = [p for p in self.client.published if (p.uri, p.version) == (self.uri, self.version)]
        return own[-1] if own else None

    async def faults(self, *codes):
        """Waits until this version has just these."""

        def shown():
            return self.latest() and [fault.code for fault in self.latest().diagnostics]

        with suppress(TimeoutError):
            await until(lambda: shown() == [*codes])
        assert shown() == [*codes]
        return self.latest().diagnostics

    async def figures(self):
        """By the name of the rule or the decision on their line."""
        whole = types.Range(types.Position(0, 0), types.Position(10_000, 0))
        lines, found = self.text.split("\n"), {}
        for hint in await self.ask("inlayHint", range=whole):
            line = lines[hint.position.line]
            name = re.match(r"\s*(?:rule |decide )?(\w+)", line)[1]
            assert self.text[self.offset(hint.position)] in "\r\n"
            found.setdefault(name, hint.label)
        return found

    async def hover(self, marked):
        found = await self.ask("hover", marked)
        return found and found.contents.value
