// The edits of `tune`, each with its effect.
import { act, ask, focusOn, store } from "./store.js";
import { computed, reactive, watch } from "./vue.js";

const KINDS = {
  thresholds: ["Move thresholds", "To where they make fewest errors"],
  prune: ["Prune", "Rules and conditions that do not pay"],
  extend: ["Learn new rules", "For the rows that are still wrong"],
  points: ["Refit points", "Or the amounts and slopes of a quantity"],
};

// Returns the text in three parts, of which the middle one has the words that the other lacks.
function apart(text, other) {
  const [words, others] = [text, other].map((each) => each.split(/( )/));
  let [head, tail] = [0, 0];
  while (other && head < words.length && words[head] === others[head]) head++;
  while (other && tail < Math.min(words.length, others.length) - head && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  return [words.slice(0, head), words.slice(head, words.length - tail), words.slice(words.length - tail)].map((part) => part.join(""));
}

const Effect = {
  props: ["effect"],
  template: `
    <small v-if="!effect">Measuring…</small>
    <small v-else-if="effect.error" class="bad">{{ sentence(effect.error) }}</small>
    <table v-else class="effect">
      <tr><td /><th v-for="figure in effect.parts[0].figures" scope="col">{{ figure.title }}</th><th scope="col">Rows</th></tr>
      <tr v-for="part in effect.parts">
        <th scope="row">On {{ rowsOf(part) }}</th>
        <td v-for="figure in part.figures">{{ figure.text }} <Step :figure="figure" /></td>
        <td v-if="store.figures?.kind === 'classes'">{{ number(part.changes.fixed) }} fixed, {{ number(part.changes.broken) }} broken</td>
        <td v-else>{{ number(part.changes.changed) }} changed</td>
      </tr>
    </table>`,
};

export const Improve = {
  components: { Effect },
  setup() {
    const form = reactive({ thresholds: true, prune: true, extend: true, points: true, percent: "", cost: "" });
    const hasPoints = computed(() => store.figures?.kind === "regression" || store.outline.some(({ by }) => by === "by sum"));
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
        const numbers = store.tab === "improve" ? open.value.map(({ number }) => number) : [];
        for (const key of numbers.length > 1 ? ["all", ...numbers] : numbers) {
          const effect = await ask("effect", { numbers: key === "all" ? numbers : [key] });
          if (own !== round) return;
          effects.set(key, effect);
        }
      },
      { immediate: true },
    );
    function suggest() {
      const asked = Object.fromEntries(kinds.value.map((kind) => [kind, form[kind]]));
      const { kind, positive } = store.figures;
      const alert_rate = positive && form.percent ? Number((form.percent / 100).toPrecision(12)) : null;
      const miss_cost = kind === "classes" && !alert_rate && form.cost ? (positive ? Number(form.cost) : 1) : null;
      act("suggest", { ...asked, alert_rate, miss_cost });
    }
    // The focus goes on to the suggestion that takes its place.
    async function answer(name, given) {
      const place = open.value.findIndex(({ number }) => number === (given.number ?? given.numbers[0]));
      await act(name, given);
      const next = open.value[place] ?? open.value.at(-1);
      focusOn(next ? `[data-suggestion="${next.number}"] button` : ".improve form .primary");
    }
    const isReady = computed(() => store.state.figures?.kind);
    return { KINDS, form, kinds, open, effects, suggest, answer, apart, isReady, job: computed(() => store.jobs.tuning) };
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
        <template v-if="store.figures?.kind === 'classes'">
          <label v-if="store.figures.positive">Or a miss costs
            <input type="number" v-model="form.cost" min="0.001" step="any" :disabled="Boolean(form.percent)" /> false alarms</label>
          <label v-else><input type="checkbox" v-model="form.cost" :true-value="1" false-value="" /> Give all mistakes equal costs</label>
        </template>
        <button class="primary" :disabled="!isReady || job?.is_running">Suggest edits</button>
        <small>{{ isReady ? "It sees only the training rows, and leaves locked rules alone." : "This needs rules without errors, and data with labels." }}</small>
      </form>
      <section class="panel" aria-label="Suggestions">
        <header><h2>Suggestions</h2><small v-if="open.length">Each effect is measured against the text as it is now</small></header>
        <div class="scroll padded">
          <JobProgress job="tuning" label="Trying edits" />
          <article v-if="open.length > 1" class="suggestion together" aria-label="All together">
            <div class="line"><h3 class="gap">All {{ open.length }} together</h3>
              <button @click="answer('accept', { numbers: open.map((each) => each.number) })">Accept all</button></div>
            <Effect :effect="effects.get('all')" />
          </article>
          <article v-for="each in open" :key="each.number" :data-suggestion="each.number" class="suggestion" :aria-label="each.action + ' ' + each.name">
            <div class="line"><h3 class="gap">{{ each.action }} <span class="code">{{ each.name }}</span></h3>
              <button @click="answer('decline', { number: each.number })">Turn down</button>
              <button class="primary" @click="answer('accept', { numbers: [each.number] })">Accept</button></div>
            <div class="diff">
              <p v-for="[sign, text, other] in [['−', each.old, each.new], ['+', each.new, each.old]].filter((side) => side[1])" :class="sign === '+' ? 'added' : 'removed'"
                >{{ sign }} <span v-for="(part, n) in apart(text, other)" :class="{ differs: other && n === 1 }">{{ part }}</span></p>
            </div>
            <Effect :effect="effects.get(each.number)" />
          </article>
          <p v-if="!job" class="empty">Suggested edits will be listed here, to accept or turn down one by one.</p>
          <p v-else-if="!open.length && !job.is_running && !job.error" class="empty">{{ job.is_cancelled ? "The search was cancelled." : "There is nothing more to suggest." }}</p>
          <p v-for="note in job?.notes" class="notice">{{ note }}</p>
        </div>
      </section>
    </div>`,
};
