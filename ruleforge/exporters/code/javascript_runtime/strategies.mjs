// Conflict resolution among the rules of one priority, as in engine/strategies.py.

import { add, keyOf, unlessNaN } from "./arithmetic.mjs";
import { ConflictError, listWords, spellValue } from "./errors.mjs";

/** What a rule gives when it fires, or what a strategy makes of several. */
export class Hit {
  constructor(rule, value, { confidence = 1, weight = 1, extras = null, behind = null } = {}) {
    this.rule = rule;
    this.value = value;
    this.confidence = confidence;
    this.weight = weight;
    this.extras = extras;
    this.behind = behind;
  }
}

/** Scores or totals this close to the highest are tied. */
export const TOLERANCE = 1e-9;

export function scoreOf(hit) {
  return hit.weight * hit.confidence;
}

export function byBest(fired) {
  const least = fired.reduce((top, hit) => Math.max(top, scoreOf(hit)), 0) - TOLERANCE;
  return fired.find((hit) => scoreOf(hit) >= least);
}

/** Those for the winning value. A tie goes to the first declared, or else to the earliest. */
export function votersOf(fired, declared) {
  const totals = new Map();
  for (const hit of fired) {
    const key = keyOf(hit.value);
    totals.set(key, (totals.get(key) ?? 0) + scoreOf(hit));
  }
  const least = [...totals.values()].reduce((a, b) => Math.max(a, b)) - TOLERANCE;
  const order = declared.length > 0 ? declared.map(keyOf) : [...totals.keys()];
  const winner = order.find((value) => totals.has(value) && totals.get(value) >= least);
  return fired.filter((hit) => keyOf(hit.value) === winner);
}

export function byVote(fired, declared) {
  const voters = votersOf(fired, declared);
  const confidence = addUp(voters.map(scoreOf)) / addUp(fired.map((hit) => hit.weight));
  const { rule, value, extras } = byBest(voters);
  return new Hit(rule, value, { confidence, extras, behind: voters });
}

export function byUnique(fired, decision) {
  if (fired.length > 1) {
    const rules = fired.map((hit) => hit.rule);
    throw new ConflictError(`${decision} allows one rule, but ${listWords(rules, "and")} fired`);
  }
  return fired[0];
}

export function byAny(fired, decision) {
  if (fired.some((hit) => keyOf(hit.value) !== keyOf(fired[0].value))) {
    const each = fired.map((hit) => `${hit.rule} gives ${spellValue(hit.value)}`);
    throw new ConflictError(`the rules of ${decision} must agree, but ${listWords(each, "and")}`);
  }
  return fired[0];
}

export function extraOf({ extras }, name) {
  return extras && Object.hasOwn(extras, name) ? extras[name] : null;
}

export function byCollect(fired, extraNames) {
  const results = fired.map((hit) => hit.value);
  const column = (name) => fired.map((hit) => extraOf(hit, name));
  return new Hit(fired[0]?.rule ?? null, results.includes(null) ? null : results, {
    confidence: fired[0]?.confidence ?? null,
    extras: Object.fromEntries(extraNames.map((name) => [name, column(name)])),
    behind: fired,
  });
}

/** Of whole numbers, which floats add exactly. */
export function bySum(fired, extraNames) {
  const hit = byCollect(fired, extraNames);
  hit.value = addUp(hit.value);
  return hit;
}

export function byDecimalSum(fired, extraNames) {
  const hit = byCollect(fired, extraNames);
  if (hit.rule === "otherwise") hit.value = fired[0].value;
  else if (hit.value !== null) hit.value = unlessNaN(hit.value.reduce(add, 0));
  return hit;
}

export function atLeast(hit, limit) {
  if (hit.value !== null && hit.value < limit) hit.value = limit;
  return hit;
}

export function atMost(hit, limit) {
  if (hit.value !== null && hit.value > limit) hit.value = limit;
  return hit;
}

export function byMin(fired) {
  const missing = fired.find((hit) => hit.value === null);
  return missing ?? fired.reduce((least, hit) => (hit.value < least.value ? hit : least));
}

export function byMax(fired) {
  const missing = fired.find((hit) => hit.value === null);
  return missing ?? fired.reduce((most, hit) => (hit.value > most.value ? hit : most));
}

export function addUp(terms) {
  return terms.reduce((total, term) => total + term, 0);
}
