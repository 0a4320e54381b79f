// The frame: the header, the notices, the figures and the five tabs.
import { Edit } from "./edit.js";
import { Figures } from "./figures.js";
import { Improve } from "./improve.js";
import { Learn } from "./learn.js";
import { Look } from "./look.js";
import { Save } from "./save.js";
import * as session from "./store.js";
import { createApp, watch, watchEffect } from "./vue.js";
import * as widgets from "./widgets.js";

const { store, act, focusOn, follow } = session;
const TABS = { learn: Learn, edit: Edit, look: Look, improve: Improve, save: Save };
const NAMES = Object.keys(TABS);

const Start = {
  setup: () => ({ files: follow(() => ["files"]) }),
  template: `
    <div class="start" v-if="files">
      <section class="panel">
        <header><h2>Learn rules from data</h2></header>
        <button v-for="path in files.data" @click="act('open_data', { path })">{{ path }}</button>
        <p v-if="!files.data?.length" class="empty">This folder has no data file, such as a CSV file.</p>
      </section>
      <section class="panel">
        <header><h2>Open rules</h2></header>
        <button v-for="path in files.rules" @click="act('open_rules', { path })">{{ path }}</button>
        <button class="new" @click="act('open_rules', { path: files.new })">Write new rules by hand</button>
      </section>
    </div>`,
};

function flipTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function onKey(event) {
  if (!store.state.file) return;
  const key = event.key.toLowerCase();
  const hasCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
  // A form's field has its own undo, and on a Mac it takes Alt with a digit as a character.
  const isInField = event.target.matches("input:not([type=range], [type=checkbox], [type=radio]), textarea");
  const tab = event.altKey && /^\d$/.test(key) && NAMES[key - 1];
  if (tab) showTab(tab);
  else if (hasCommand && key === "s") (store.tab = "save"), focusOn(".save form input");
  else if (hasCommand && !isInField && key === "z") act(event.shiftKey ? "redo" : "undo");
  else if (hasCommand && !isInField && key === "y") act("redo");
  else return;
  event.preventDefault();
}

function showTab(name) {
  store.tab = name;
  focusOn("[role=tab][aria-selected=true]");
}

const stepTab = (step) => showTab(NAMES.at((NAMES.indexOf(store.tab) + step) % NAMES.length));

const App = {
  components: { Figures, Start },
  setup: () => ({ TABS, NAMES, flipTheme, stepTab }),
  template: `
    <header class="top" :aria-busy="store.waiting > 0">
      <div class="file">
        <img src="icon.svg" alt="" />
        <h1>{{ store.state.file ?? "ruleforge" }}</h1>
        <span v-if="store.state.is_dirty" class="badge">Unsaved</span>
      </div>
      <nav v-if="store.state.file" role="tablist" @keydown.left="stepTab(-1)" @keydown.right="stepTab(1)">
        <button v-for="(name, n) in NAMES" role="tab" :aria-selected="store.tab === name" :title="'Alt+' + (n + 1)"
          :tabindex="store.tab === name ? 0 : -1" @click="store.tab = name">{{ name[0].toUpperCase() + name.slice(1) }}</button>
      </nav>
      <div class="tools">
        <IconButton v-if="store.state.file" icon="folder" label="Open another file" @click="act('close')" />
        <IconButton icon="undo" label="Undo" :disabled="!store.state.can_undo" @click="act('undo')" />
        <IconButton icon="redo" label="Redo" :disabled="!store.state.can_redo" @click="act('redo')" />
        <IconButton icon="theme" label="Light or dark" @click="flipTheme" />
      </div>
    </header>
    <p v-if="store.isOffline" class="notice bad" role="alert">
      The workbench has stopped. Start it again on the same file, and your unsaved work comes back.
    </p>
    <p v-if="store.clash" class="notice warn" role="alert">
      <span>The text changed elsewhere while you typed here. Undo can bring back either one.</span>
      <button @click="settle(true)">Keep this one</button><button @click="settle(false)">Take the other</button>
    </p>
    <p v-if="store.state.is_outdated" class="notice warn" role="alert">
      <span>{{ store.state.file }} has changed on disk. Your text is kept, and will not overwrite it.</span>
      <button @click="store.tab = 'save'">Save a copy</button><button @click="act('reload')">Load the file</button>
    </p>
    <p v-if="store.state.is_restored" class="notice">This is the work that you left unsaved. Undo goes back to the file.</p>
    <p v-if="store.state.draft_problem" class="notice warn">{{ store.state.draft_problem }}</p>
    <Start v-if="!store.state.file" />
    <template v-else>
      <Figures v-if="store.tab !== 'learn'" />
      <main role="tabpanel" :aria-label="store.tab"><KeepAlive><component :is="TABS[store.tab]" /></KeepAlive></main>
    </template>
    <div role="status"><p v-if="store.toast" class="toast" :class="store.toast.tone">{{ store.toast.text }}</p></div>`,
};

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
await session.start();
const firstTab = () => (store.state.data && !store.state.text ? "learn" : "edit");
store.tab = NAMES.find((name) => location.hash === `#${name}`) ?? firstTab();
watch(
  () => store.state.file,
  (_, before) => before || (store.tab = firstTab()),
);
watchEffect(() => {
  document.title = [(store.state.is_dirty ? "• " : "") + (store.state.file ?? "Workbench"), "ruleforge"].join(" – ");
  if (store.state.file) history.replaceState(null, "", `#${store.tab}`);
});
addEventListener("keydown", onKey);

const app = createApp(App);
Object.assign(app.config.globalProperties, session);
for (const [name, widget] of Object.entries(widgets)) app.component(name, widget);
app.mount("#app");
