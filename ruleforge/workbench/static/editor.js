// CodeMirror. The colours, the faults and the history all come from the server.
import * as CM from "./codemirror/index.js";
import { act, focusOn, store, type } from "./store.js";
import { onMounted, ref, watch } from "./vue.js";

const EXAMPLE = `Write rules here, or learn them from data. For example:

decide action by first {
  rule large: if amount > 1000 then "review"
  otherwise: "approve"
}`;
const fromServer = CM.Annotation.define();
const decorate = CM.StateEffect.define();
const decorations = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (old, change) => change.effects.find((effect) => effect.is(decorate))?.value ?? old.map(change.changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});

// Python counts characters, and JavaScript the two halves of some.
function offsets(text) {
  if (!/[\ud800-\udbff]/.test(text)) return (at) => Math.min(at, text.length);
  const places = [0];
  for (const character of text) places.push(places.at(-1) + character.length);
  return (at) => places[at] ?? text.length;
}

// Returns the smallest change, so that the cursor and the scroll stay.
function difference(old, text) {
  const most = Math.min(old.length, text.length);
  let from = 0;
  let same = 0;
  while (from < most && old[from] === text[from]) from++;
  while (same < most - from && old.at(-1 - same) === text.at(-1 - same)) same++;
  return { from, to: old.length - same, insert: text.slice(from, text.length - same) };
}

export const allFaults = () => [...store.state.faults, ...(store.findings?.faults ?? [])];

function marked() {
  const { text, marks, thresholds = [] } = store.state;
  const at = offsets(text);
  const ranges = [];
  const add = (from, to, name, attributes) =>
    at(to) > at(from) && ranges.push(CM.Decoration.mark({ class: name, attributes }).range(at(from), at(to)));
  for (const [from, to, kind] of marks) add(from, to, `is-${kind}`);
  thresholds.forEach(({ span }, n) => add(...span, n === store.threshold ? "cut chosen" : "cut", { "data-cut": `${n}` }));
  for (const { span, severity, text: title } of allFaults())
    add(Math.max(0, Math.min(span[0], span[1] - 1)), span[1], `fault ${severity}`, { title });
  return CM.Decoration.set(ranges, true);
}

// Selects the threshold under the cursor, or else the next one.
function chooseAtCursor({ state }) {
  const at = offsets(store.state.text);
  const number = (store.state.thresholds ?? []).findIndex(({ span }) => at(span[1]) >= state.selection.main.head);
  if (number >= 0) (store.threshold = number), focusOn(".threshold input");
  return true;
}

function extensions() {
  const history = { historyUndo: "undo", historyRedo: "redo" };
  return [
    CM.lineNumbers(),
    CM.highlightActiveLine(),
    CM.highlightSpecialChars(),
    CM.placeholder(EXAMPLE),
    CM.EditorView.lineWrapping,
    CM.keymap.of([{ key: "Mod-Enter", run: chooseAtCursor }, ...CM.defaultKeymap]),
    CM.EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
    CM.EditorView.contentAttributes.of({ "aria-label": "Rules text" }),
    decorations,
    // With no server, nothing would keep what is typed.
    CM.EditorState.changeFilter.of((change) => !store.isOffline || Boolean(change.annotation(fromServer))),
    CM.EditorView.domEventHandlers({
      beforeinput: ({ inputType }) => inputType in history && Boolean(act(history[inputType])),
      click({ target }) {
        const cut = target.closest("[data-cut]");
        if (cut) store.threshold = Number(cut.dataset.cut);
      },
    }),
    CM.EditorView.updateListener.of((update) => {
      if (update.docChanged && !update.transactions.some((each) => each.annotation(fromServer)))
        type(update.state.doc.toString());
    }),
  ];
}

export const Editor = {
  setup(_, { expose }) {
    const parent = ref(null);
    let view;
    function show() {
      if (store.typed !== null) return;
      const old = view.state.doc.toString();
      const changes = old === store.state.text ? undefined : difference(old, store.state.text);
      const effects = [decorate.of(marked())];
      if (changes && changes.to - changes.from < old.length / 2)
        effects.push(CM.EditorView.scrollIntoView(changes.from, { yMargin: 60 }));
      // Learned rules open at the first rule, below their inputs.
      const first = !old && changes && store.state.outline?.flatMap(({ rules }) => rules).find(({ span }) => span)?.span[0];
      if (first) effects.push(CM.EditorView.scrollIntoView(offsets(store.state.text)(first), { y: "center" }));
      view.dispatch({ changes, effects, annotations: fromServer.of(true) });
    }
    onMounted(() => {
      view = new CM.EditorView({ parent: parent.value, doc: store.state.text, extensions: extensions() });
      // The list of problems takes its room from the text, and must not hide the line being typed.
      const keepCursor = (now, before) => now > before && view.hasFocus && view.dispatch({ scrollIntoView: true });
      watch(() => store.state.faults?.length, keepCursor, { flush: "post" });
      watch(() => [store.state, store.findings, store.threshold, store.typed === null], show, { immediate: true });
    });
    expose({
      reveal([start], takesFocus = true) {
        const anchor = Math.min(offsets(store.state.text)(start), view.state.doc.length);
        view.dispatch({ selection: { anchor }, effects: CM.EditorView.scrollIntoView(anchor, { y: "center" }) });
        if (takesFocus) view.focus();
      },
      mend([start, end, insert]) {
        const at = offsets(store.state.text);
        if (store.typed === null) view.dispatch({ changes: { from: at(start), to: at(end), insert } });
      },
    });
    return { parent };
  },
  template: `<div class="editor" ref="parent" />`,
};
