// The functions of several values, of which any may be missing, as in language/builtins.py.

import { add } from "./arithmetic.mjs";

export function coalesce(...values) {
  return values.find((value) => value !== null) ?? null;
}

export function anyOf(truths) {
  return truths.includes(true) ? true : truths.includes(null) ? null : false;
}

export function allOf(truths) {
  return truths.includes(false) ? false : truths.includes(null) ? null : true;
}

export function countOf(truths) {
  return truths.filter((truth) => truth === true).length;
}

export function sumOf(terms) {
  return terms.includes(null) ? NaN : terms.reduce(add, 0);
}

export function leastOf(items) {
  if (items.length === 0 || items.includes(null)) return null;
  return items.reduce((least, item) => (item < least ? item : least));
}

export function greatestOf(items) {
  if (items.length === 0 || items.includes(null)) return null;
  return items.reduce((most, item) => (item > most ? item : most));
}

/** Whether the value is known not to be in the list. A missing item could be anything. */
export function listLacks(items, value) {
  return items.length === 0 || !(value === null || items.includes(value) || items.includes(null));
}
