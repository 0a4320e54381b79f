import shutil

import pytest
import pytest_lsp
from lsprotocol import types

from tests.lsp.editor import COMMAND, Client, File
from tests.support import ROOT


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest_lsp.fixture(scope="session", config=pytest_lsp.ClientServerConfig(COMMAND, Client))
async def client(started: Client, workspace):
    capabilities = pytest_lsp.client_capabilities("neovim@v0.11")
    capabilities.general.position_encodings = None  # Which means UTF-16.
    folders = [types.WorkspaceFolder(workspace.as_uri(), "workspace")]
    await started.initialize_session(
        types.InitializeParams(capabilities, workspace_folders=folders)
    )
    yield
    await started.shutdown_session()
    assert started._server.returncode == 0


@pytest.fixture
def folder(workspace, tmp_path):
    """The test's own, in the workspace, with the example rulesets."""
    return shutil.copytree(ROOT / "rulesets", workspace / f"{tmp_path.name} 规则")


@pytest.fixture
def edit(client, folder):
    """Saves a text, if one is given, and opens the file."""
    opened = []

    def open_file(text=None, name="a.rules"):
        path = folder / name
        if text is not None:
            path.write_bytes(text.encode())
        opened.append(File(client, path.as_uri(), path.read_bytes().decode()))
        return opened[-1]

    yield open_file
    for file in opened:
        file.close()
    assert not client.messages
