// The edits of `tune`, each with its effect.
import { act, ask, say, store } from "./store.js";
import { computed, reactive, watch } from "./vue.js";

const KINDS = {
  thresholds: ["Move thresholds", "To where they make fewest errors"],
  prune: ["Prune", "Rules and conditions that do not pay"],
  extend: ["Learn new rules", "For the rows that are still wrong"],
  points: ["Refit points", "Of a scorecard"],
};

// Returns the text in three parts, of which the middle one has the words that the other lacks.
function apart(text, other) {
  const [words, others] = [text, other].map((each) => each.split(/( )/));
  let [head, tail] = [0, 0];
  while (other && head < words.length && words[head] === others[head]) head++;
  while (other && tail < Math.min(words.length, others.length) - head && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  return [words.slice(0, head), words.slice(head, words.length - tail), words.slice(words.length - tail)].map((part) => part.join(""));
}

export const Improve = {
  setup() {
    const form = reactive({ thresholds: true, prune: true, extend: true, points: true, percent: "" });
    const hasPoints = computed(() => store.figures?.kind !== "regression" && store.outline.some(({ by }) => by === "by sum"));
    const kinds = computed(() => Object.keys(KINDS).filter((kind) => kind !== "points" || hasPoints.value));
    const open = computed(() => store.state.suggestions ?? []);
    const effects = reactive(new Map());
    // One at a time, so that an action never waits for more than one.
    let round = 0;
    watch(
      () => [store.state, store.tab],
      async () => {
        const own = ++round;
        effects.clear();
        for (const { number } of store.tab === "improve" ? open.value : []) {
          const effect = await ask("effect", { number });
          if (own !== round) return;
          effects.set(number, effect);
        }
      },
      { immediate: true },
    );
    function suggest() {
      const asked = Object.fromEntries(kinds.value.map((kind) => [kind, form[kind]]));
      act("suggest", { ...asked, alert_rate: form.percent ? Number((form.percent / 100).toPrecision(12)) : null });
    }
    const recount = async () => (await act("recount")) && say("The counts are those of the training rows");
    const isReady = computed(() => store.state.figures?.kind);
    return { KINDS, form, kinds, open, effects, suggest, recount, apart, isReady, job: computed(() => store.jobs.tuning) };
  },
  template: `
    <div class="improve">
      <form class="panel padded" @submit.prevent="suggest">
        <h2>Look for improvements</h2>
        <div class="choices upright">
          <label v-for="kind in kinds" :key="kind"><input type="checkbox" v-model="form[kind]" /><span>{{ KINDS[kind][0] }}<small>{{ KINDS[kind][1] }}</small></span></label>
        </div>
        <label v-if="store.figures?.positive">Flag about
          <input type="number" v-model="form.percent" min="0.01" max="99" step="any" placeholder="any" :required="store.figures.kind === 'backtest'" /> % of the rows</label>
        <button class="primary" :disabled="!isReady || job?.is_running">Suggest edits</button>
        <small>{{ isReady ? "It sees only the training rows, and leaves locked rules alone." : "This needs rules without errors, and data with labels." }}</small>
        <span class="gap" />
        <button type="button" :disabled="!isReady" title="Rewrite covers, errors and confidence in the text" @click="recount">Refresh the counts in the text</button>
      </form>
      <section class="panel" aria-label="Suggestions">
        <header><h2>Suggestions</h2><small v-if="open.length">Each effect is that of the one edit, on the text as it is now</small><span class="gap" />
          <button v-if="open.length > 1" @click="act('accept', { numbers: open.map((each) => each.number) })">Accept all</button></header>
        <div class="scroll padded">
          <JobProgress job="tuning" label="Trying edits" />
          <article v-for="each in open" :key="each.number" class="suggestion" :aria-label="each.action + ' ' + each.name">
            <div class="line"><h3 class="gap">{{ each.action }} <span class="code">{{ each.name }}</span></h3>
              <button @click="act('decline', { number: each.number })">Turn down</button>
              <button class="primary" @click="act('accept', { numbers: [each.number] })">Accept</button></div>
            <div class="diff">
              <p v-for="[sign, text, other] in [['−', each.old, each.new], ['+', each.new, each.old]].filter((side) => side[1])" :class="sign === '+' ? 'added' : 'removed'"
                >{{ sign }} <span v-for="(part, n) in apart(text, other)" :class="{ differs: other && n === 1 }">{{ part }}</span></p>
            </div>
            <small v-if="!effects.has(each.number)">Measuring…</small>
            <small v-else-if="effects.get(each.number).error" class="bad">{{ sentence(effects.get(each.number).error) }}</small>
            <p v-for="part in effects.get(each.number)?.parts" class="effect">
              <small>On {{ rowsOf(part) }}</small>
              <span v-for="figure in part.figures.filter((figure, n) => !n || figure.step)">{{ figure.title }} {{ figure.text }} <Step :figure="figure" /></span>
              <small v-if="store.figures?.kind === 'classes'">{{ number(part.changes.fixed) }} fixed, {{ number(part.changes.broken) }} broken</small>
            </p>
          </article>
          <p v-if="!job" class="empty">Suggested edits will be listed here, to accept or turn down one by one.</p>
          <p v-else-if="!open.length && !job.is_running && !job.error" class="empty">{{ job.is_cancelled ? "The search was cancelled." : "There is nothing more to suggest." }}</p>
          <p v-for="note in job?.notes" class="notice">{{ note }}</p>
        </div>
      </section>
    </div>`,
};
