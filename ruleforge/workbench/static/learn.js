// The columns, what to learn from them, and the plot of quality against size.
import { act, focusOn, follow, store } from "./store.js";
import { computed, reactive, ref, watch } from "./vue.js";

const GOALS = {
  accuracy: ["Get the most rows right", "A short list of rules"],
  scorecard: ["Rank by risk", "A scorecard of points, for two classes"],
  alerts: ["Catch the most within a budget", "Rules that flag a set share of the rows"],
  quantity: ["Predict the number", "A base, and rules that add to it"],
};
const LIKELY_TARGET = /^(class|target|label|y|outcome)$/i;
const [WIDTH, HEIGHT, LEFT, EDGE, FOOT] = [560, 168, 52, 16, 38];

const Sizes = {
  props: ["sizes", "chosen"],
  emits: ["choose"],
  setup(props) {
    const plot = computed(() => {
      const sizes = props.sizes.map((size, number) => ({ ...size, number }))
        // Of two dots in one place, the learner's choice is drawn on top.
        .sort((a, b) => a[a.unit] - b[b.unit] || b.number - a.number);
      const figures = sizes.flatMap((size) => [size.training, size.held_out]).filter(({ value }) => value !== null);
      const ends = figures.sort((a, b) => a.value - b.value).filter((_, n) => n === 0 || n === figures.length - 1);
      const [low, high] = [ends[0]?.value, ends.at(-1)?.value];
      const root = (size) => Math.sqrt(size[size.unit]);
      const [least, most] = [root(sizes[0]), root(sizes.at(-1))];
      const x = (size) => LEFT + EDGE + (WIDTH - LEFT - 2 * EDGE) * (most > least ? (root(size) - least) / (most - least) : 0.5);
      const y = ({ value }) => EDGE + (HEIGHT - FOOT - 2 * EDGE) * (high > low ? (high - (value ?? low)) / (high - low) : 0.5);
      const line = (part) => sizes.map((size) => `${x(size)},${y(size[part])}`).join(" ");
      let last = -Infinity;
      const ticks = sizes.filter((size) => x(size) - last > 22 && (last = x(size)));
      return { sizes, ends, ticks, x, y, line };
    });
    return { plot, WIDTH, HEIGHT, LEFT, FOOT };
  },
  template: `
    <svg class="plot" :viewBox="[0, 0, WIDTH, HEIGHT].join(' ')" role="group" aria-label="Quality against size">
      <g v-for="end in plot.ends">
        <line :x1="LEFT" :x2="WIDTH" :y1="plot.y(end)" :y2="plot.y(end)" />
        <text :x="LEFT - 6" :y="plot.y(end) + 4" text-anchor="end">{{ end.text }}</text>
      </g>
      <text v-for="size in plot.ticks" :x="plot.x(size)" :y="HEIGHT - FOOT + 12" text-anchor="middle">{{ size[size.unit] }}</text>
      <text :x="(WIDTH + LEFT) / 2" :y="HEIGHT - 6" text-anchor="middle">Size, in {{ sizes[0].unit === "rules" ? "rules" : "conditions" }}</text>
      <polyline class="training" :points="plot.line('training')" />
      <polyline :points="plot.line('held_out')" />
      <circle v-for="size in plot.sizes" :key="size.number" :cx="plot.x(size)" :cy="plot.y(size.held_out)" r="6" role="button" tabindex="0"
        :aria-pressed="size.number === chosen" :aria-label="counted(size.rules, 'rule') + ', ' + size.held_out.text + ' held out'"
        @click="$emit('choose', size.number)" @keydown.enter="$emit('choose', size.number)" @keydown.space.prevent="$emit('choose', size.number)" />
    </svg>`,
};

export const Learn = {
  components: { Sizes },
  setup() {
    const table = follow(
      () => (store.state.data && store.tab === "learn" ? ["columns"] : null),
      () => [store.state.data, store.state.data_stamp],
    );
    // A reload must not bring back a column that was left out.
    const { alert_rate, ...last } = store.jobs.learning?.request ?? {};
    const percent = alert_rate ? Number((100 * alert_rate).toPrecision(12)) : 5;
    const form = reactive({ target: "", goal: "accuracy", positive: "", percent, ignore: [], ...last });
    const target = computed(() => table.value?.columns?.find(({ name }) => name === form.target));
    const goals = computed(() => {
      const { distinct, type, is_quantity } = target.value ?? {};
      const allowed = { accuracy: !is_quantity && distinct > 1, scorecard: distinct === 2, alerts: distinct === 2 };
      allowed.quantity = type === "number" && distinct > 2;
      return Object.keys(GOALS).filter((goal) => allowed[goal]);
    });
    watch(table, ({ columns, target: named }) => {
      if (!columns?.length) return;
      const names = columns.map(({ name }) => name);
      form.ignore = form.ignore.filter((name) => names.includes(name));
      const guesses = [form.target, store.state.target, named, names.find((name) => LIKELY_TARGET.test(name))];
      form.target = guesses.find((name) => names.includes(name)) ?? "";
    });
    watch(() => target.value?.name, (name) => {
      const [rarest, share] = target.value?.classes.at(-1) ?? [];
      const request = store.jobs.learning?.request;
      const asked = request && request.target === name ? request : {};
      form.positive = asked.positive ?? rarest;
      form.goal = asked.goal ?? (goals.value.includes("scorecard") && share <= 0.25 ? "scorecard" : goals.value[0]);
    });
    // The class that an accuracy has to beat, and its share.
    const commonest = computed(() => {
      const { goal, target: name } = store.jobs.learning?.request ?? {};
      return goal === "accuracy" && table.value?.columns?.find((column) => column.name === name)?.classes[0];
    });
    const chosen = ref(0);
    const sizes = computed(() => store.jobs.learning?.sizes ?? []);
    function learn() {
      const { goal, positive, percent } = form;
      chosen.value = 0;
      act("learn", {
        target: form.target,
        goal,
        ignore: form.ignore.filter((name) => name !== form.target),
        positive: ["scorecard", "alerts"].includes(goal) ? positive : null,
        alert_rate: goal === "alerts" ? Number((percent / 100).toPrecision(12)) : null,
      });
    }
    const toggle = (name) =>
      (form.ignore = form.ignore.includes(name) ? form.ignore.filter((other) => other !== name) : [...form.ignore, name]);
    function learnWithout(name) {
      form.ignore = [...new Set([...form.ignore, name])];
      learn();
    }
    function pick() {
      act("pick", { number: chosen.value });
      store.tab = "edit";
      focusOn("[role=tab][aria-selected=true]");
    }
    return { GOALS, table, form, target, goals, chosen, sizes, size: computed(() => sizes.value[chosen.value]), commonest, learn, learnWithout, toggle, pick };
  },
  template: `
    <div class="learn">
      <section class="panel" aria-label="Columns">
        <header>
          <h2>Columns</h2><small v-if="table?.columns">{{ table.columns.length }}, of {{ counted(table.rows, "row") }}</small>
          <span class="gap" /><DataPicker />
        </header>
        <p v-if="!store.state.data" class="empty">Choose a data file to learn from.</p>
        <p v-else-if="!table" class="empty">Reading…</p>
        <p v-else-if="table.error" class="notice bad" role="alert">{{ sentence(table.error) }}</p>
        <div v-else class="scroll">
          <p v-for="note in table.notes" class="notice">{{ note }}</p>
          <table>
            <thead><tr><th>Use</th><th>Column</th><th>Type</th><th class="right">Missing</th><th>Values</th></tr></thead>
            <tbody>
              <tr v-for="column in table.columns" :key="column.name" :class="{ chosen: column === target, unused: column !== target && form.ignore.includes(column.name) }">
                <td><span v-if="column === target" class="badge">Target</span>
                  <input v-else type="checkbox" :aria-label="'Use ' + column.name" :checked="!form.ignore.includes(column.name)" @change="toggle(column.name)" /></td>
                <th scope="row" class="code" :title="column.name">{{ column.name }}</th>
                <td class="quiet">{{ column.type }}</td><td class="right">{{ column.missing }}</td>
                <td class="quiet" :title="counted(column.distinct, 'different value')">{{ column.summary }}</td>
              </tr>
            </tbody>
          </table>
        </div>
        <div v-if="size?.notes.length" class="remarks" role="group" aria-label="The learner's notes" tabindex="0">
          <p v-for="note in size.notes" class="notice">{{ note }}</p>
        </div>
      </section>
      <div class="side" v-if="store.state.data && table?.columns">
        <form class="panel padded" @submit.prevent="learn">
          <label class="lead">What should the rules predict?
            <select v-model="form.target" required>
              <option value="" disabled>Choose a column</option>
              <option v-for="{ name } in table.columns" :key="name" :value="name">{{ name }}</option>
            </select>
          </label>
          <div v-if="target" class="choices" role="radiogroup" aria-label="Goal">
            <label v-for="goal in goals" :key="goal"><input type="radio" name="goal" v-model="form.goal" :value="goal" />
              <span>{{ GOALS[goal][0] }}<small>{{ GOALS[goal][1] }}</small></span></label>
          </div>
          <p v-if="target && !goals.length" class="notice warn">This column has only one value, so there is nothing to learn.</p>
          <div class="line">
            <label v-if="target && ['scorecard', 'alerts'].includes(form.goal)">Find
              <select v-model="form.positive"><option v-for="[name, share] in target.classes" :value="name">{{ name }} ({{ (100 * share).toFixed(1) }}%)</option></select>
            </label>
            <label v-if="form.goal === 'alerts'">Flag <input type="number" v-model="form.percent" min="0.01" max="99" step="any" required /> %</label>
            <small class="gap">A fifth of the rows is held out.</small>
            <button :class="{ primary: !sizes.length }" :disabled="store.jobs.learning?.is_running || (target && !goals.length)">Learn rules</button>
          </div>
        </form>
        <section v-if="store.jobs.learning" class="panel padded sizes" aria-label="Sizes">
          <JobProgress job="learning" has-share :label="sizes.length ? 'Trying other sizes' : 'Learning. The first run takes longer'" />
          <p v-if="store.jobs.learning.is_cancelled && !sizes.length" class="empty">Learning was cancelled.</p>
          <template v-if="size">
            <p v-for="[name, note] in size.leaks" class="notice warn" role="alert">
              <span>{{ note }}</span><button class="primary" @click="learnWithout(name)">Learn without it</button>
            </p>
            <div class="line"><h2 class="gap">{{ size.title }} against size</h2>
              <span class="legend"><span><i class="series-1" />Held-out rows</span><span><i class="training" />Training rows</span></span></div>
            <Sizes :sizes="sizes" :chosen="chosen" @choose="chosen = $event" />
            <div class="line">
              <p class="gap"><b>{{ counted(size.rules, "rule") }}, {{ counted(size.tests, "condition") }}</b> <span
                v-if="!chosen" class="badge">The learner's choice</span><br />
                <small>{{ size.title }} {{ size.held_out.text }} on held-out rows, and {{ size.training.text }} on training rows</small>
                <small v-if="commonest"><br />Always saying {{ commonest[0] }} gets {{ (100 * commonest[1]).toFixed(1) }}% of all rows</small></p>
              <button :class="{ primary: !size.leaks.length }" @click="pick">Use these rules</button>
            </div>
            <pre class="preview" aria-label="These rules" tabindex="0">{{ size.preview }}</pre>
          </template>
        </section>
      </div>
    </div>`,
};
