// Runs the lets and decisions of an exported module, in the order of engine/reference.py.

import { ConflictError, UsageError, listWords, missingError } from "./errors.mjs";
import { RecordReader } from "./inputs.mjs";
import { KnownNames } from "./records.mjs";
import { Hit, extraOf } from "./strategies.mjs";

/**
 * A let or a decision: its function, and the names that the function reads. A decision lists as
 * `calculated` the inputs that reach arithmetic on the way to it, and may `finish` its outcome.
 */
export class Step {
  constructor(name, compute, reads, { required = false, calculated = [], finish = null } = {}) {
    this.name = name;
    this.compute = compute;
    this.reads = reads;
    this.required = required;
    this.calculated = calculated;
    this.finish = finish;
  }
}

export class LetStep extends Step {
  // An outcome lists it if it is missing.
  isReported = true;

  run(values) {
    const value = this.compute(values);
    if (value === null && this.required) throw missingError(this.name);
    values.set(this.name, value);
  }
}

export class DecisionStep extends Step {
  run(values, hits) {
    const hit = this.compute(values) ?? new Hit(null, null, { confidence: null, behind: [] });
    hits.set(this.name, hit);
    values.set(this.name, hit.value);
  }
}

/** Gives the name `decision.extra` its value. */
export class ExtraStep extends Step {
  constructor(name, decision, extra) {
    super(name, (hit) => extraOf(hit, extra), [decision]);
  }

  run(values, hits) {
    values.set(this.name, this.compute(hits.get(this.reads[0])));
  }
}

/** All that some decisions depend on, each step after those that it reads. */
export class Plan {
  constructor(ruleset, targets) {
    this.targets = targets;
    this.steps = [];
    // A stack in place of recursion, since a chain of lets may be of any length.
    const seen = new Set();
    const stack = [...targets].reverse();
    while (stack.length > 0) {
      const item = stack.pop();
      if (item instanceof Step) {
        this.steps.push(item);
      } else if (!seen.has(item)) {
        seen.add(item);
        const step = ruleset.steps.get(item);
        if (step) for (const next of [...step.reads, step].reverse()) stack.push(next);
      }
    }
    const inputs = ruleset.inputs.filter((input) => seen.has(input.name));
    this.calculated = new Set(targets.flatMap((name) => ruleset.steps.get(name).calculated));
    this.reader = new RecordReader(inputs, ruleset.known);
    this.finish = ruleset.steps.get(targets[0]).finish ?? ((outcome) => outcome);
    const isReported = (name) => !ruleset.steps.has(name) || ruleset.steps.get(name).isReported;
    this.optional = [...seen].filter(isReported).sort(compareCodePoints);
  }

  run(record) {
    const values = this.reader.read(record, this.calculated);
    const hits = new Map();
    let conflict = null;
    for (const step of this.steps) {
      if (conflict && !step.reads.every((name) => values.has(name))) continue;
      try {
        step.run(values, hits);
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
        conflict ??= error; // It waits, since bad input comes first.
      }
    }
    if (conflict) throw conflict;
    return { values, hits };
  }

  outcome({ values, hits }) {
    const hit = hits.get(this.targets[0]);
    const extras = { ...hit.extras };
    for (const name of Object.keys(extras)) extras[name] = plainValue(extras[name]);
    return this.finish({
      value: plainValue(hit.value),
      rule: hit.rule,
      rules: hit.behind ? hit.behind.map((each) => each.rule) : [hit.rule],
      confidence: hit.confidence,
      extras,
      missing: this.optional.filter((name) => values.get(name) === null),
    });
  }
}

/** `unread` are inputs that no decision reads, and that could pass for a misspelling. */
export class Ruleset {
  constructor(decisions, inputs, steps, unread = []) {
    this.decisions = decisions;
    this.inputs = inputs;
    this.known = new KnownNames([...inputs.map((input) => input.name), ...unread]);
    this.steps = new Map(steps.map((step) => [step.name, step]));
    this.whole = new Plan(this, decisions);
    this.plans = new Map();
    const read = new Set(steps.flatMap((step) => step.reads));
    const final = decisions.filter((name) => !read.has(name));
    if (final.length === 1) this.plans.set(null, this.plan(final[0]));
  }

  plan(decision) {
    if (!this.plans.has(decision)) {
      if (!this.decisions.includes(decision)) {
        const unknown = `there is no decision named ${String(decision)}`;
        const fault = decision === null ? "the ruleset has several decisions" : unknown;
        throw new UsageError(`${fault}; name one of ${listWords(this.decisions, "or")}`);
      }
      this.plans.set(decision, new Plan(this, [decision]));
    }
    return this.plans.get(decision);
  }

  decide(record, decision) {
    const plan = this.plan(decision);
    return plan.outcome(plan.run(record));
  }

  decideAll(record) {
    const found = this.whole.run(record);
    return Object.fromEntries(this.decisions.map((name) => [name, this.plan(name).outcome(found)]));
  }
}

/** Callers get lists and records of their own, and never -0. */
export function plainValue(value) {
  if (Array.isArray(value)) return value.map(plainValue);
  if (value === null || typeof value !== "object") return value === 0 ? 0 : value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, plainValue(field)]));
}

/** By itself, `sort` compares UTF-16 code units. */
export function compareCodePoints(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at += 1;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
