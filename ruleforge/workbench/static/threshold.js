// A threshold on the distribution of what it cuts, by class.
import { act, actOnLatest, follow, store } from "./store.js";
import { computed, ref, watch } from "./vue.js";

export const Threshold = {
  setup() {
    const cut = computed(() => store.state.thresholds[store.threshold]);
    // The axis must hold still while the threshold moves along it.
    const stamp = () => {
      const { data, decision, target, figures } = store.state;
      return [data, decision, target, figures?.part, figures?.rows, figures?.positive, cut.value?.subject, typed.value];
    };
    const typed = ref(0);
    const field = ref("");
    watch(() => [cut.value?.text, store.threshold, typed.value].join(), () => (field.value = cut.value?.text), { immediate: true });
    const answer = follow(() => (store.state.figures && cut.value ? ["distribution", { number: store.threshold }] : null), stamp);
    const chart = computed(() => (store.state.figures && answer.value?.asked.number === store.threshold ? answer.value.histogram : null));
    const dragged = ref(null);
    watch(() => store.waiting, (waiting) => waiting || (dragged.value = null));
    const place = computed(() => dragged.value ?? cut.value.place);
    const asShares = ref(false);
    const bars = computed(() => {
      const { series, width, low, high, step } = chart.value;
      const totals = series[0].counts.map((_, bin) => series.reduce((sum, { counts }) => sum + counts[bin], 0));
      const [most, reach] = [Math.max(...totals), high - low + step];
      const floors = totals.map(() => 100);
      return series.flatMap(({ counts }, colour) =>
        counts.map((count, bin) => {
          const height = (100 * count) / ((asShares.value ? totals[bin] : most) || 1);
          const x = (100 * bin * width) / reach;
          return { class: `series-${colour}`, x, y: (floors[bin] -= height), width: Math.min((88 * width) / reach, 100 - x), height };
        }),
      );
    });
    const left = computed(() => {
      const { low, high, step } = chart.value;
      return `${Math.max(0, Math.min(100, (100 * (place.value - low + step / 2)) / (high - low + step)))}%`;
    });
    function moveTo(to) {
      dragged.value = to;
      actOnLatest("threshold", "move_threshold", { number: store.threshold, to });
    }
    async function enter({ target }) {
      await act("move_threshold", { number: store.threshold, to: target.value });
      typed.value++;
    }
    function close() {
      document.querySelector(".chip[aria-pressed=true]")?.focus();
      store.threshold = null;
    }
    // The arrows in the field move it as they would the slider.
    function nudge(steps) {
      if (!chart.value) return;
      const { low, step } = chart.value;
      moveTo(low + step * (Math.round((place.value - low) / step) + steps));
    }
    return { close, nudge, field, cut, chart, place, bars, left, asShares, moveTo, enter };
  },
  template: `
    <section class="panel threshold" aria-label="Threshold" @keydown.esc="close">
      <header>
        <h2 class="code">{{ cut.subject }}</h2>
        <input class="code" aria-label="Threshold value" v-model="field" :size="Math.max(6, cut.text.length)"
          @change="enter" @keydown.up.prevent="nudge(1)" @keydown.down.prevent="nudge(-1)" />
        <span class="gap" />
        <div v-if="chart" class="segments" role="group" aria-label="Bars">
          <button :aria-pressed="!asShares" @click="asShares = false">Rows</button>
          <button :aria-pressed="asShares" @click="asShares = true">Shares</button>
        </div>
        <IconButton icon="close" label="Close" @click="close" />
      </header>
      <template v-if="chart">
        <div class="histogram">
          <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true"><rect v-for="bar in bars" v-bind="bar" /></svg>
          <input type="range" aria-label="Move the threshold" :aria-valuetext="cut.text"
            :min="chart.low" :max="chart.high" :step="chart.step" :value="place" @input="moveTo($event.target.valueAsNumber)" />
          <i class="marker" :style="{ left }" />
        </div>
        <footer>
          <span>{{ chart.ends[0] }}</span>
          <span class="legend">
            <span v-for="(each, n) in chart.series"><i :class="'series-' + n" />{{ each.name }}</span>
            <span>{{ rowsOf(store.figures) }}<template v-if="chart.missing">, {{ number(chart.missing) }} missing</template></span>
          </span>
          <span>{{ chart.ends[1] }}</span>
        </footer>
      </template>
    </section>`,
};
