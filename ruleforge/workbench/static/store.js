// This tab's copy of the session, and the requests that keep it current. The server holds the truth.
import { markRaw, nextTick, reactive, shallowRef, watch } from "./vue.js";

const PULSE_MS = 400;
const FINDINGS_MS = 350;

export const store = reactive({
  state: null,
  jobs: {},
  // The last that could be measured, which stay while the text or the data is broken.
  figures: null,
  outline: [],
  isStale: false,
  findings: null,
  // What was typed here and has not reached the server, or null.
  typed: null,
  // Another tab changed the text under what was typed here.
  clash: false,
  isOffline: false,
  waiting: 0,
  toast: null,
  tab: "edit",
  threshold: null,
  query: {},
});

// The fingerprint of the text that this tab's edits rest on.
let seen = "";
let queue = Promise.resolve();
const pending = new Map();

export async function ask(name, given = {}, keepalive = false) {
  let response;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(given), keepalive });
  } catch {
    store.isOffline = true;
    return { error: "The workbench is not running." };
  }
  store.isOffline = response.status === 403;
  return response.ok ? response.json() : { error: "That failed. The terminal says why." };
}

// While the data is broken, the rules can still be edited.
function withOldBars(outline) {
  const bar = (section, { name }) => store.outline.find((old) => old.name === section.name)?.rules.find((old) => old.name === name)?.bar;
  return outline.map((section) => ({ ...section, rules: section.rules.map((rule) => ({ ...rule, bar: bar(section, rule) })) }));
}

function take(answer) {
  const { state } = answer;
  if (!state) return;
  const isKept = state.file === store.state?.file;
  if (store.typed === null) seen = answer.seen;
  store.isStale = isKept && !state.figures && Boolean(state.problem || !state.is_sound) && state.text !== "";
  if (!store.isStale) store.figures = state.figures ? markRaw(state.figures) : null;
  if (!store.isStale) store.outline = markRaw(state.outline ?? []);
  else if (state.is_sound) store.outline = markRaw(withOldBars(state.outline));
  if (!isKept) Object.assign(store, { threshold: null, query: {} });
  if (state.is_sound && state.thresholds.length !== store.state?.thresholds?.length) store.threshold = null;
  if (state.text !== store.state?.text) store.findings = null;
  store.jobs = answer.jobs;
  store.state = markRaw(state);
}

function inTurn(work) {
  store.waiting++;
  const done = queue.then(work).finally(() => store.waiting--);
  queue = done.catch(() => {});
  return done;
}

// Sends an action after those before it. Resolves to whether it was done.
export function act(name, given = {}) {
  return inTurn(() => send(name, given));
}

async function send(name, given) {
  const answer = await ask(name, { ...given, seen });
  take(answer);
  if (name !== "state" && store.toast?.tone) store.toast = null;
  if (answer.clash) say("The text had just changed elsewhere, so nothing was done.", "bad");
  if (answer.error) say(answer.error, "bad");
  return !answer.error && !answer.clash;
}

// For a slider: of the values that come while a request is under way, only the last is sent.
export function actOnLatest(key, name, given) {
  const isQueued = pending.has(key);
  pending.set(key, given);
  if (isQueued) return;
  inTurn(() => {
    const latest = pending.get(key);
    pending.delete(key);
    return send(name, latest);
  });
}

export function type(text) {
  store.typed = text;
  if (pending.has("type") || store.clash) return;
  pending.set("type", true);
  inTurn(async () => {
    pending.delete("type");
    const sent = store.typed;
    if (sent === null || store.clash) return;
    const answer = await ask("type", { text: sent, seen });
    if (answer.clash) store.clash = true;
    else if (answer.error) say(answer.error, "bad");
    else {
      seen = answer.seen;
      if (store.typed === sent) store.typed = null;
    }
    take(answer);
  });
}

// Ends a clash. Undo can bring back the text that loses.
export async function settle(keepsOwn) {
  const text = store.typed;
  await inTurn(async () => {
    seen = (await ask("state")).seen;
    Object.assign(store, { clash: false, typed: null });
    await send("type", { text, alone: true });
    if (!keepsOwn) await send("undo", {});
  });
}

let toastTimer;
export function say(text, tone = "") {
  store.toast = { text: sentence(text), tone };
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (store.toast = null), tone ? 9000 : 3500);
}

// The library's messages have no full stop. They may start with a name, so their case stays.
export const sentence = (text) => (/[.\]]$/.test(text) ? text : `${text}.`);
export const focusOn = async (selector) => (await nextTick(), document.querySelector(selector)?.focus());
export const number = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const rowsOf = ({ rows, part }) =>
  part === "all" ? `all ${counted(rows, "row")}` : counted(rows, `${part} row`);

export function look(query) {
  store.query = query;
  store.tab = "look";
}

// Returns a ref to the answer to `request()`, which is asked again whenever what it reads changes.
// A request of null is not sent. One is under way at a time, and the last answer stays meanwhile.
export function follow(request, stamp = () => store.state.stamp) {
  const answer = shallowRef(null);
  let next, isAsking;
  watch(
    () => JSON.stringify([request(), stamp()]),
    async () => {
      next = request();
      if (isAsking) return;
      for (isAsking = true; next; ) {
        const asked = next;
        next = null;
        const then = store.state.stamp;
        answer.value = { ...(await ask(...asked)), asked: asked[1], stamp: then };
      }
      isAsking = false;
    },
    { immediate: true },
  );
  return answer;
}

async function pulse() {
  const jobs = await ask("pulse");
  if (!jobs.error && !store.waiting) {
    const hasTuned = store.jobs.tuning?.is_running && !jobs.tuning?.is_running;
    if (jobs.stamp > store.state.stamp || hasTuned) await act("state");
    else if (jobs.stamp === store.state.stamp && JSON.stringify(jobs) !== JSON.stringify(store.jobs)) store.jobs = jobs;
  }
  setTimeout(pulse, store.isOffline ? 5 * PULSE_MS : PULSE_MS);
}

export async function start() {
  await act("state");
  if (!store.state) return;
  pulse();
  let timer;
  const find = async () => {
    const { stamp, file } = store.state;
    const found = file && (await ask("findings"));
    if (found && !found.error && stamp === store.state.stamp) store.findings = markRaw(found);
  };
  const findSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(find, FINDINGS_MS);
  };
  watch(() => store.state.stamp, findSoon, { immediate: true });
  addEventListener("beforeunload", (event) => store.typed !== null && event.preventDefault());
  addEventListener("pagehide", () => store.typed !== null && ask("type", { text: store.typed, seen }, true));
}
