// The text, and beside it the rules with their bars.
import { allFaults, Editor } from "./editor.js";
import { act, focusOn, store } from "./store.js";
import { Threshold } from "./threshold.js";
import { computed, nextTick, ref } from "./vue.js";

const STRATEGIES = { "by first": "the first rule that fires decides", "by sum": "the rules that fire add up" };

const Pieces = {
  props: ["pieces"],
  emits: ["choose"],
  template: `
    <template v-for="piece in pieces"><span v-if="piece.threshold === null">{{ piece.text }}</span><button
      v-else class="chip" title="Move this threshold" :aria-pressed="store.threshold === piece.threshold"
      @click="$emit('choose', piece.threshold)">{{ piece.text }}</button></template>`,
};

const Rule = {
  props: ["rule", "decision", "widest"],
  emits: ["reveal", "choose"],
  components: { Pieces },
  setup(props) {
    async function edit(name, more, { currentTarget }) {
      const line = currentTarget.closest("li");
      const neighbour = line.nextElementSibling ?? line.previousElementSibling;
      await act(name, { decision: props.decision, rule: props.rule.name, ...more });
      await nextTick();
      // A browser drops the focus of what is moved, disabled or deleted.
      if (document.activeElement !== document.body && !document.activeElement.disabled) return;
      const isUsable = currentTarget.isConnected && !currentTarget.disabled;
      (isUsable ? currentTarget : (line.isConnected ? line : neighbour)?.querySelector("button"))?.focus();
    }
    function step({ target, currentTarget }, sibling) {
      if (!target.matches("input")) currentTarget[sibling]?.querySelector("button").focus();
    }
    return { edit, step };
  },
  template: `
    <li class="rule" :class="{ locked: rule.is_locked }" :aria-label="rule.is_formula ? decision : rule.name"
      @keydown.down="step($event, 'nextElementSibling')" @keydown.up="step($event, 'previousElementSibling')">
      <button class="link name" :title="rule.span ? 'Show ' + rule.name + ' in the text' : 'In an included file'"
        @click="rule.span && $emit('reveal', rule.span)">{{ rule.is_formula ? decision : rule.name }}</button>
      <p class="code" v-memo="[JSON.stringify([rule.condition, rule.result, rule.points])]">
        <Pieces :pieces="rule.condition" @choose="$emit('choose', $event)" />
        <span class="arrow">{{ rule.condition.length ? " → " : "→ " }}</span>
        <input v-if="rule.points" type="number" step="any" :aria-label="'Points of ' + rule.name" :value="rule.points"
          :style="{ width: rule.points.length + 6 + 'ch' }" @change="edit('set_points', { points: $event.target.value }, $event)" />
        <b v-else><Pieces :pieces="rule.result" @choose="$emit('choose', $event)" /></b>
      </p>
      <button v-if="rule.bar" class="bar" title="Open these rows" @click="look({ rule: [decision, rule.name] })">
        <span class="track"><span :style="{ width: (100 * rule.bar.share) / widest + '%' }"><span
          :class="rule.bar.tone" :style="{ width: 100 * rule.bar.part + '%' }" /></span></span>
        <small><span>{{ counted(rule.bar.rows, "row") }}</span> <span :class="rule.bar.part ? rule.bar.tone : ''">{{ rule.bar.note }}</span></small>
      </button>
      <span class="actions" :class="{ unseen: rule.is_formula }" v-memo="[...rule.can_move, rule.can_delete, rule.can_lock, rule.is_locked, rule.is_formula]">
        <IconButton icon="up" :label="'Move ' + rule.name + ' up'" :disabled="!rule.can_move[0]" @click="edit('move', { step: -1 }, $event)" />
        <IconButton icon="down" :label="'Move ' + rule.name + ' down'" :disabled="!rule.can_move[1]" @click="edit('move', { step: 1 }, $event)" />
        <IconButton icon="bin" :label="'Delete ' + rule.name" :disabled="!rule.can_delete" @click="edit('delete', {}, $event)" />
        <IconButton icon="lock" :label="'Lock ' + rule.name" :aria-pressed="rule.is_locked" :disabled="!rule.can_lock" @click="edit('lock', {}, $event)" />
      </span>
    </li>`,
};

export const Edit = {
  components: { Editor, Rule, Threshold },
  setup() {
    const editor = ref(null);
    const widest = (section) => Math.max(1e-9, ...section.rules.map((rule) => rule.bar?.share ?? 0));
    function choose(number) {
      store.threshold = number;
      editor.value.reveal(store.state.thresholds[number].span, false);
      focusOn(".threshold input");
    }
    const sections = computed(() => store.outline.map((section) => ({ ...section, widest: widest(section) })));
    return { STRATEGIES, editor, sections, choose, faults: computed(allFaults) };
  },
  template: `
    <div class="edit">
      <section class="panel" aria-label="Text">
        <Editor ref="editor" />
        <ul class="faults" aria-label="Problems">
          <li v-for="fault in faults.slice(0, 100)" :class="fault.severity">
            <button class="link" @click="editor.reveal(fault.span)">Line {{ fault.line }}</button>
            <span><b>{{ fault.severity }}:</b> {{ fault.text }}</span>
            <button v-if="fault.fix" @click="editor.mend(fault.fix)">Change to {{ fault.fix[2] }}</button>
          </li>
          <li v-if="!faults.length" class="fine">
            <template v-if="!store.state.is_sound">There is no decision yet</template>
            <template v-else-if="!store.findings">Checking…</template>
            <template v-else>No problems<template v-if="store.findings.tests">, and {{ counted(store.findings.tests, "test") }} passed</template></template>
          </li>
        </ul>
      </section>
      <div class="side">
        <section class="panel outline" aria-label="Rules">
          <div :class="{ stale: store.isStale }" :inert="!store.state.is_sound">
            <template v-for="section in sections" :key="section.name">
              <header><h2>{{ section.name }}</h2><small>{{ STRATEGIES[section.by] ?? section.by }}</small><span class="gap" />
                <small v-if="section === sections[0] && store.state.thresholds?.length">Select a threshold to move it</small>
              </header>
              <ol>
                <Rule v-for="rule in section.rules" :key="rule.name" :rule="rule" :decision="section.name" :widest="section.widest"
                  @reveal="editor.reveal($event)" @choose="choose" />
              </ol>
              <p v-if="section.more" class="empty">The text has {{ counted(section.more, "more rule") }}.</p>
            </template>
          </div>
          <p v-if="!sections.length" class="empty">Each rule will be listed here, with the rows that it covers.</p>
        </section>
        <Threshold v-if="store.state.thresholds?.[store.threshold]" />
      </div>
    </div>`,
};
