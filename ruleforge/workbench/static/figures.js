// The strip of figures, with the choice of what they are on.
import { store } from "./store.js";
import { computed } from "./vue.js";

const PARTS = { training: "Training", "held-out": "Held out", all: "All" };

export const Figures = {
  setup() {
    const figures = computed(() => store.figures);
    const held = (figure) => figures.value.held_out?.figures.find((other) => other.title === figure.title);
    const notes = computed(() => [figures.value?.held_out_problem, ...(figures.value?.notes ?? [])].filter(Boolean));
    return { PARTS, figures, held, notes, state: computed(() => store.state) };
  },
  template: `
    <section class="figures" aria-label="Figures">
      <div class="scope">
        <div v-if="figures?.parts.length > 1" class="segments" role="group" aria-label="Rows">
          <button v-for="part in figures.parts" :aria-pressed="figures.part === part" @click="act('choose', { part })">{{ PARTS[part] }}</button>
        </div>
        <span v-if="figures" class="rows">On {{ rowsOf(figures) }}</span>
        <span v-else-if="!state.data" class="rows">Choose data to see what the rules do on it.</span>
        <span v-if="store.isStale && figures" class="badge warn">Stale: of the last text and data that worked</span>
        <details v-if="notes.length" class="notes">
          <summary>{{ counted(notes.length, "note") }}</summary>
          <ul><li v-for="note in notes">{{ note }}</li></ul>
        </details>
        <span class="gap" />
        <DataPicker />
        <label v-if="state.decisions?.length > 1">Decision
          <select :value="state.decision" @change="act('choose', { decision: $event.target.value })">
            <option v-for="name in state.decisions" :key="name" :value="name">{{ name }}</option>
          </select>
        </label>
        <label v-if="state.columns && state.is_sound">Labels
          <select :value="state.target ?? ''" @change="act('choose', { target: $event.target.value })">
            <option value="">None</option>
            <option v-for="name in new Set([...state.columns, state.target].filter(Boolean))" :key="name" :value="name">{{ name }}</option>
          </select>
        </label>
        <label v-if="figures?.positive">Find
          <select :value="figures.positive" @change="act('choose', { positive: $event.target.value })">
            <option v-for="name in figures.classes" :key="name" :value="name">{{ name }}</option>
          </select>
        </label>
      </div>
      <p v-if="state.problem" class="notice bad" role="alert">{{ sentence(state.problem) }}</p>
      <div v-if="figures" class="cards" :class="{ stale: store.isStale }">
        <div v-for="figure in figures.figures" class="card" role="group" :aria-label="figure.title">
          <h3><b>{{ figure.title }}</b> {{ figure.note }}</h3>
          <p><strong>{{ figure.text }}</strong> <Step :figure="figure" /></p>
          <small v-if="held(figure)" :title="'On ' + rowsOf(figures.held_out)">Held out {{ held(figure).text }} <Step :figure="held(figure)" /></small>
        </div>
        <div v-if="'changed' in figures.changes" class="card changes" role="group" aria-label="Changes">
          <h3><b>Since {{ figures.since }}</b></h3>
          <p v-if="!figures.changes.changed" class="none">No row changes</p>
          <template v-else>
            <p><button class="link" @click="look({ change: 'changed' })"><strong>{{ number(figures.changes.changed) }}</strong> changed</button></p>
            <small v-if="'fixed' in figures.changes">
              <button class="link good" @click="look({ change: 'fixed' })">{{ number(figures.changes.fixed) }} {{ figures.kind === "classes" ? "fixed" : "closer" }}</button> ·
              <button class="link bad" @click="look({ change: 'broken' })">{{ number(figures.changes.broken) }} {{ figures.kind === "classes" ? "broken" : "further off" }}</button>
            </small>
          </template>
        </div>
      </div>
    </section>`,
};
