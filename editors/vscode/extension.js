// Starts `ruleforge lsp`, and starts it again when the setting that names the program changes.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start() {
  // The server runs in the first folder of the workspace, so a relative path starts there.
  const command = vscode.workspace.getConfiguration("ruleforge").get("path");
  const documentSelector = [{ language: "ruleforge" }];
  client = new LanguageClient("ruleforge", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    const advice = "Install ruleforge with its lsp extra, and name the program in ruleforge.path.";
    vscode.window.showErrorMessage(`Could not run the language server. ${advice}`);
  }
}

async function stop() {
  if (client?.isRunning()) await client.dispose();
}

exports.activate = async (context) => {
  const watcher = vscode.workspace.onDidChangeConfiguration(async (change) => {
    if (change.affectsConfiguration("ruleforge.path")) await stop().then(start);
  });
  context.subscriptions.push(watcher);
  await start();
};

exports.deactivate = stop;
