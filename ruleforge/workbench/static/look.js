// The matrix, the rows behind any part of it, and one of those rows explained.
import { Record } from "./record.js";
import { follow, store } from "./store.js";
import { computed, ref, watch } from "./vue.js";

const Matrix = {
  props: ["overview"],
  setup(props) {
    const cell = (line, column) => [props.overview.labels[line] ?? null, props.overview.values[column]];
    const isChosen = (line, column) => JSON.stringify(store.query.cell) === JSON.stringify(cell(line, column));
    function shade(line, column) {
      const counts = props.overview.cells[line];
      const [label, value] = cell(line, column);
      const tone = store.figures.kind !== "classes" ? "accent" : label === value ? "good" : "bad";
      const share = counts[column] && 10 + (30 * counts[column]) / counts.reduce((a, b) => a + b);
      return { background: `color-mix(in srgb, var(--${tone}) ${share}%, transparent)` };
    }
    return { cell, isChosen, shade };
  },
  template: `
    <table class="matrix">
      <thead><tr><th>{{ overview.labels.length ? "Label \\\\ decided" : "Decided" }}</th><th v-for="value in overview.values" :title="value">{{ value }}</th></tr></thead>
      <tbody>
        <tr v-for="(counts, line) in overview.cells">
          <th scope="row" :title="overview.labels[line]">{{ overview.labels[line] ?? "Rows" }}</th>
          <td v-for="(count, column) in counts">
            <button :style="shade(line, column)" :disabled="!count" :aria-pressed="isChosen(line, column)"
              :aria-label="[overview.labels[line], 'decided as', overview.values[column] + ':', count].join(' ').trim()"
              @click="look({ cell: cell(line, column) })">{{ number(count) }}</button>
          </td>
        </tr>
      </tbody>
    </table>`,
};

const Dots = {
  props: ["dots", "ends"],
  emits: ["choose"],
  setup(props) {
    const scale = computed(() => {
      const values = props.dots.flatMap(([label, value]) => [label, value]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return (value) => 4 + (232 * (value - low)) / (high - low || 1);
    });
    return { scale };
  },
  template: `
    <svg class="plot dots" viewBox="-20 0 260 260" role="img" aria-label="The decided number against the label">
      <line x1="0" y1="240" x2="240" y2="0" /><line x1="0" y1="240" x2="240" y2="240" /><line x1="0" y1="0" x2="0" y2="240" />
      <circle v-for="[label, value, row] in dots" :cx="scale(label)" :cy="240 - scale(value)" r="2.5" @click="$emit('choose', row)" />
      <text x="0" y="256">{{ ends[0] }}</text><text x="240" y="256" text-anchor="end">{{ ends[1] }}</text>
      <text x="120" y="256" text-anchor="middle">Label</text><text transform="translate(-8 120) rotate(-90)" text-anchor="middle">Decided</text>
    </svg>`,
};

export const Look = {
  components: { Dots, Matrix, Record },
  setup() {
    const [start, row] = [ref(0), ref(null)];
    watch(() => store.query, () => (start.value = 0));
    watch(() => store.state.data, () => (row.value = null));
    const page = follow(() => (store.tab === "look" && store.state.figures ? ["rows", { query: store.query, start: start.value }] : null));
    watch(page, ({ rows, asked }, old) => {
      if (rows?.length && (!row.value || JSON.stringify(asked) !== JSON.stringify(old?.asked))) row.value = rows[0].row;
    });
    const title = computed(() => {
      const { rule, cell, change } = store.query;
      if (rule) return `Covered by ${rule[1]}`;
      if (cell) return cell[0] === null ? `Decided as ${cell[1]}` : `${cell[0]}, decided as ${cell[1]}`;
      const [fixed, broken] = store.figures.kind === "classes" ? ["Fixed", "Broken"] : ["Closer", "Further off"];
      return change ? `${{ changed: "Changed", fixed, broken }[change]} since ${store.figures.since}` : "Rows";
    });
    function step({ target }, sibling) {
      target.closest("tr")[sibling]?.querySelector("button").focus();
    }
    return { start, row, page, title, step, overview: computed(() => store.figures.overview) };
  },
  template: `
    <div class="look" :class="{ alone: !store.figures }">
      <section v-if="store.figures" class="panel" :class="{ stale: store.isStale }" aria-label="Overview">
        <header><h2>{{ overview.dots ? "Decided against label" : store.figures.kind === "classes" ? "Confusion matrix" : "Outcomes" }}</h2></header>
        <div class="scroll padded">
          <Dots v-if="overview.dots" :dots="overview.dots" :ends="overview.ends" @choose="row = $event" />
          <div v-else-if="overview.values.length" class="wide"><Matrix :overview="overview" /></div>
          <small v-if="overview.is_partial && overview.values.length">Only the commonest are shown.</small>
          <div class="picks">
            <template v-for="section in store.outline.filter(({ by }) => by !== 'formula')">
              <h3>Rules of {{ section.name }}</h3>
              <button v-for="rule in section.rules" :aria-pressed="store.query.rule?.join() === [section.name, rule.name].join()"
                @click="look({ rule: [section.name, rule.name] })"><span class="code">{{ rule.name }}</span> <small>{{ rule.bar && number(rule.bar.rows) }}</small></button>
            </template>
          </div>
        </div>
      </section>
      <section v-if="store.figures" class="panel listing" :class="{ stale: store.isStale }" aria-label="Rows">
        <header>
          <h2>{{ title }}</h2>
          <IconButton v-if="title !== 'Rows'" icon="close" label="Show all rows" @click="look({})" />
          <span class="gap" />
          <label v-if="['classes', 'regression'].includes(store.figures.kind)">
            <input type="checkbox" :checked="store.query.wrong" @change="look({ ...store.query, wrong: $event.target.checked })" />
            {{ store.figures.kind === "classes" ? "Only the wrong ones" : "Largest errors first" }}
          </label>
        </header>
        <p v-if="page?.error" class="notice bad">{{ sentence(page.error) }}</p>
        <p v-else-if="page && !page.total" class="empty">There are no such rows.</p>
        <template v-else-if="page">
          <div class="scroll" :key="page.start">
            <table>
              <thead><tr><th class="right">Row</th><th v-if="store.figures.kind">Label</th><th>Decided</th><th v-if="page.has_rule">Rule</th><th v-for="name in page.columns" :title="name">{{ name }}</th></tr></thead>
              <tbody @keydown.down.prevent="step($event, 'nextElementSibling')" @keydown.up.prevent="step($event, 'previousElementSibling')">
                <tr v-for="(each, n) in page.rows" :key="each.row" :class="{ chosen: each.row === row }" @click="row = each.row">
                  <td class="right"><button class="link" :tabindex="n && each.row !== row ? -1 : 0" :aria-label="'Explain row ' + each.row" @focus="row = each.row">{{ each.row }}</button></td>
                  <td v-if="store.figures.kind">{{ each.label }}</td>
                  <td :class="{ bad: each.is_wrong }"><del v-if="each.was">{{ each.was }}</del> {{ each.value }}</td>
                  <td v-if="page.has_rule" class="quiet">{{ each.rule }}</td><td v-for="cell in each.cells">{{ cell }}</td>
                </tr>
              </tbody>
            </table>
          </div>
          <footer>
            <small class="gap">{{ number(page.start + 1) }}–{{ number(page.start + page.rows.length) }} of {{ page.total < store.figures.rows ? number(page.total) + ", among " : "" }}{{ rowsOf(store.figures) }}</small>
            <IconButton icon="left" label="Earlier rows" :disabled="!page.start" @click="start = page.start - page.size" />
            <IconButton icon="right" label="Later rows" :disabled="page.start + page.size >= page.total" @click="start = page.start + page.size" />
          </footer>
        </template>
      </section>
      <Record v-if="store.state.is_sound || store.outline.length" :row="store.figures ? row : null" :class="{ stale: !store.state.is_sound }" />
      <p v-else class="empty">Write or learn some rules first.</p>
    </div>`,
};
