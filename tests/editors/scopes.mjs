// Prints the innermost scope of each UTF-16 unit of the texts on standard input, as VS Code finds it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const extension = new URL("../../editors/vscode/", import.meta.url);
const require = createRequire(extension);
const { Registry } = require("vscode-textmate");
const oniguruma = require("vscode-oniguruma");

const [{ scopeName, path }] = require("./package.json").contributes.grammars;
await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new Registry({ onigLib: oniguruma, loadGrammar: async () => require(`./${path}`) });
const grammar = await registry.loadGrammar(scopeName);

function scopes(text) {
  let state = null;
  return text.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    const at = (unit) => tokens.findLast((token) => token.startIndex <= unit).scopes.at(-1);
    return Array.from({ length: line.length + 1 }, (_, unit) => at(unit));
  });
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(scopes)));
