// One record: its fields to change, why it gets its outcome, and the test that keeps it.
import { act, focusOn, follow, say, store } from "./store.js";
import { computed, reactive, ref, watch } from "./vue.js";

export const Record = {
  props: ["row"],
  setup(props) {
    const isShown = () => store.tab === "look" && store.state.is_sound;
    // Without a row, the fields start from one of the file's tests, or blank.
    const source = ref(0);
    const form = follow(() => (isShown() ? ["form", props.row === null ? { test: source.value } : { row: props.row }] : null));
    const changed = reactive(new Map());
    const test = ref(null);
    watch([() => props.row, source], () => (changed.clear(), (test.value = null)));
    const texts = computed(() => Object.fromEntries((form.value?.fields ?? []).map(({ name, text }) => [name, changed.get(name) ?? text])));
    const asked = (counterfactual) => (isShown() && form.value?.fields ? ["explain", { texts: texts.value, counterfactual }] : null);
    const answer = follow(() => asked(false));
    // The search for what would change the outcome takes longer, so it comes second.
    const searched = follow(() => (answer.value?.parts ? asked(true) : null));
    const changeOf = ({ name, value }) =>
      JSON.stringify(searched.value?.asked.texts) === JSON.stringify(texts.value) &&
      searched.value.parts?.find((part) => part.name === name && part.value === value)?.change;
    function draft() {
      const { name, value } = answer.value.parts[0];
      const isRow = props.row && !changed.size;
      // A row that the rules get wrong must not keep their mistake as the right answer.
      const expected = (isRow && store.figures?.kind === "classes" && form.value.label) || value;
      test.value = { title: isRow ? `row ${props.row}` : `${name} is ${value || "missing"}`, expected };
    }
    function close() {
      test.value = null;
      focusOn(".record footer button");
    }
    async function keep() {
      const given = answer.value.parts?.[0].value;
      const differs = given !== undefined && given !== test.value.expected;
      if (!(await act("keep_test", { texts: texts.value, ...test.value }))) return;
      close();
      say(`The test is now at the end of the text${differs ? `. So far the rules give ${given || "no value"}` : ""}`);
    }
    return { source, changeOf, form, changed, texts, answer, test, draft, close, keep };
  },
  template: `
    <section class="panel record" aria-label="Record">
      <header>
        <h2>{{ row ? "Row " + number(row) : "Try a record" }}</h2>
        <small v-if="row && form?.label && !changed.size">labelled {{ form.label }}</small>
        <select v-if="row === null && form?.tests?.length" v-model="source" aria-label="Start from">
          <option v-for="(title, n) in form.tests" :value="n">Test: {{ title }}</option><option :value="-1">Blank</option>
        </select>
        <span class="gap" /><button v-if="changed.size" class="link" @click="changed.clear()">Reset</button>
      </header>
      <div class="scroll padded">
        <p v-if="form?.error" class="notice bad">{{ sentence(form.error) }}</p>
        <div class="fields">
          <label v-for="(field, n) in form?.fields" :key="field.name" :class="{ changed: texts[field.name] !== field.text }">
            <span class="code" :title="field.name">{{ field.name }}</span>
            <component :is="field.is_list ? 'textarea' : 'input'" :value="texts[field.name]" :aria-label="field.name" :placeholder="field.example"
              :list="field.choices.length ? 'choices-' + n : null" spellcheck="false" @input="changed.set(field.name, $event.target.value)" />
            <datalist :id="'choices-' + n"><option v-for="choice in field.choices" :value="choice" /></datalist>
          </label>
        </div>
        <div class="reasons" aria-live="polite">
          <p v-if="answer?.error" class="notice warn">{{ sentence(answer.error) }}</p>
          <div v-for="part in answer?.parts">
            <h3 class="code">{{ part.name }} = <b>{{ part.value || "missing" }}</b></h3>
            <p v-for="extra in part.extras" class="code quiet">{{ extra }}</p>
            <p>{{ part.why && "Why: " + sentence(part.why).replace("\`otherwise\`", "otherwise") }} {{ changeOf(part) || "" }}</p>
            <ul v-if="part.details.length">
              <li v-for="detail in part.details.slice(0, 100)" :class="detail.status">
                <template v-if="!part.is_formula"><b>{{ detail.rule }}</b> <span>{{ detail.why || (detail.status === "failed" ? "did not fire" : detail.status) }}</span></template>
                <small v-for="line in detail.tests">{{ line }}</small>
              </li>
            </ul>
          </div>
        </div>
      </div>
      <form v-if="test" class="padded fields" @submit.prevent="keep" @keydown.esc="close">
        <label><span>Title</span><input v-model="test.title" required @vue:mounted="$event.el.select()" /></label>
        <label><span>Expect</span><input v-model="test.expected" placeholder="missing" /></label>
        <div class="line"><span class="gap" /><button type="button" @click="close">Cancel</button><button class="primary">Add the test</button></div>
      </form>
      <footer v-else><span class="gap" /><button :disabled="!answer?.parts" @click="draft">Keep as a test</button></footer>
    </section>`,
};
