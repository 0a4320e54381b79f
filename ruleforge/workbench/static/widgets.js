// Small parts that several tabs use.
import { act, ask, store } from "./store.js";
import { ref } from "./vue.js";

const PATHS = {
  undo: "M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7",
  redo: "m10 3 3.5 3.5L10 10m3-3.5H6.5a3.5 3.5 0 0 0 0 7H9",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  bin: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  close: "m4 4 8 8M12 4l-8 8",
  theme: "M8 2.5a5.5 5.5 0 1 0 5.5 6.5A4.5 4.5 0 0 1 8 2.5z",
  folder: "M2 12.5v-9h4l1.5 2H14v7z",
  left: "M10 3 5 8l5 5",
  right: "m6 3 5 5-5 5",
};

export const IconButton = {
  props: ["icon", "label"],
  setup: () => ({ PATHS }),
  template: `
    <button type="button" class="icon" :aria-label="label" :title="label">
      <svg viewBox="0 0 16 16" aria-hidden="true"><path :d="PATHS[icon]" /></svg>
    </button>`,
};

export const Step = {
  props: ["figure"],
  template: `
    <span v-if="figure.step" class="step" :class="figure.tone" :title="'was ' + figure.was">{{ figure.step }}</span>`,
};

export const JobProgress = {
  props: { job: String, label: String, hasShare: Boolean },
  setup: () => ({ store, act }),
  template: `
    <div v-if="store.jobs[job]?.is_running" class="progress">
      <span>{{ label }}</span>
      <progress v-if="hasShare && store.jobs[job].progress" :value="store.jobs[job].progress" :aria-label="label" />
      <progress v-else :aria-label="label" />
      <button type="button" @click="act('cancel', { job })">Cancel</button>
    </div>
    <p v-else-if="store.jobs[job]?.error" class="notice bad" role="alert">{{ store.jobs[job].error }}</p>`,
};

// Lists the folder's files afresh each time that it is opened.
export const DataPicker = {
  setup() {
    const names = ref([]);
    const list = async () => (names.value = (await ask("files")).data ?? []);
    list();
    return { store, act, names, list };
  },
  template: `
    <label>Data
      <select :value="store.state.data ?? ''" @focus="list" @change="act('open_data', { path: $event.target.value })">
        <option v-if="!store.state.data" value="" disabled>Choose a file</option>
        <option v-for="name in new Set([store.state.data, ...names].filter(Boolean))" :key="name" :value="name">{{ name }}</option>
      </select>
    </label>`,
};
