// What a save would change, and the downloads.
import { act, ask, follow, say, store } from "./store.js";
import { computed, ref, watch } from "./vue.js";

const TONES = { "+": "added", "-": "removed", "@": "quiet" };

// The header of a hunk, such as "@@ -3,4 +5,6 @@", is shown as the line at which it starts.
const worded = (line) => line.replace(/^@@ \S+ \+(\d+).*/, "From line $1");

async function download(to, sql = {}) {
  const { error, name, base64 } = await ask("download", { to, ...sql });
  if (error) return say(error, "bad");
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const Save = {
  setup() {
    const review = follow(() => (store.tab === "save" ? ["changes"] : null));
    const isComparable = () => store.state.is_dirty && store.state.is_sound && !store.state.is_new;
    const behaviour = follow(() => (store.tab === "save" && isComparable() ? ["behaviour"] : null));
    const own = computed(() => store.state.file?.split("/").at(-1));
    const name = ref("");
    watch(own, () => (name.value = own.value), { immediate: true });
    async function save() {
      const named = /\.rules$/i.test(name.value) ? name.value : `${name.value}.rules`;
      if (await act("save", { name: named })) say(`Saved ${store.state.file}`);
    }
    const format = ref(0);
    const formats = computed(() =>
      (review.value?.exports ?? []).flatMap(({ to, dialects }) => (dialects.length ? dialects.map((dialect) => [to, dialect]) : [[to]])),
    );
    const table = ref("records");
    const dialect = computed(() => formats.value[format.value]?.[1]);
    const exported = () => download(formats.value[format.value][0], dialect.value && { dialect: dialect.value, table: table.value });
    const isNeeded = computed(() => store.state.is_dirty || name.value !== own.value);
    const recount = async () => (await act("recount")) && say("The counts in the text are now those of the training rows");
    return { table, dialect, exported, behaviour, recount, TONES, worded, review, name, save, format, formats, download, isNeeded };
  },
  template: `
    <div class="save">
      <section class="panel" aria-label="Changes to the text">
        <header><h2>{{ store.state.is_new ? "The new file" : "Changes to the text" }}</h2><span class="gap" />
          <button v-if="store.state.has_counts && store.state.figures?.kind" title="Rewrite covers, errors and confidence from the training rows"
            @click="recount">Refresh the counts</button></header>
        <div v-if="review?.lines?.length" class="scroll diff" tabindex="0"><p v-for="line in review.lines" :class="TONES[line[0]]">{{ worded(line) }}</p></div>
        <p v-else-if="review" class="empty">{{ review.error ?? "Everything is saved." }}</p>
      </section>
      <div class="side">
        <form class="panel padded" @submit.prevent="save">
          <p v-if="store.state.text && !store.state.is_sound" class="notice warn">The text has errors, so no program could load it as it is.</p>
          <p v-if="store.findings?.failed" class="notice warn">{{ store.findings.failed }} of {{ counted(store.findings.tests, "test") }} failed.</p>
          <div class="line">
            <input class="gap code" v-model="name" aria-label="File name" spellcheck="false" required />
            <button class="primary" :disabled="!isNeeded">Write the file</button>
          </div>
        </form>
        <section class="panel behaviour" aria-label="Changes in behaviour">
          <header><h2>Changes in behaviour</h2></header>
          <div class="scroll padded" tabindex="0">
            <p v-if="!store.state.is_dirty" class="quiet">None.</p>
            <p v-else-if="store.state.is_new" class="quiet">There is no saved version to compare with.</p>
            <template v-else>
              <p v-for="part in [store.state.figures, store.state.figures?.held_out].filter((each) => each && 'changed' in each.changes)">
                <b>{{ number(part.changes.changed) }}</b> of {{ rowsOf(part) }} get another outcome<template
                  v-if="store.figures.kind === 'classes'">: {{ number(part.changes.fixed) }} fixed, and {{ number(part.changes.broken) }} broken</template>.
              </p>
              <p v-if="!store.state.is_sound" class="quiet">They can be compared once the text has no errors.</p>
              <p v-else-if="behaviour?.stamp !== store.state.stamp" class="quiet">Comparing on all possible records…</p>
              <pre v-else>{{ behaviour.text ?? sentence(behaviour.error) }}</pre>
            </template>
          </div>
        </section>
        <section class="panel padded" aria-label="Downloads">
          <h2>Download</h2>
          <div class="line">
            <button :disabled="!store.state.figures?.kind" :title="store.figures ? 'On ' + rowsOf(store.figures) : 'It needs data with labels'" @click="download('report')">Report</button>
            <span class="gap" />
            <select v-model="format" aria-label="Format"><option v-for="(each, n) in formats" :value="n">{{ each.join(", ") }}</option></select>
            <label v-if="dialect">Table <input class="code" v-model="table" aria-label="Table" size="9" spellcheck="false" /></label>
            <button :disabled="!store.state.is_sound || !formats.length" @click="exported">Export</button>
          </div>
        </section>
      </div>
    </div>`,
};
