// The functions of text, as in language/texts.py, and those between text and other values.

import { isLong } from "./arithmetic.mjs";

/** By Unicode's simple case mapping, which gives one code point for one. */
export function lowerCase(text) {
  return Array.from(text, (letter) => [...letter.toLowerCase()][0]).join("");
}

/** By Unicode's simple case mapping, which gives one code point for one. */
export function upperCase(text) {
  const capital = (letter) => {
    if ([...letter.toUpperCase()].length === 1) return letter.toUpperCase();
    // Of the letters whose capital is several, only Greek ones with an iota below have another.
    const code = letter.codePointAt(0);
    if (code >= 0x1f80 && code <= 0x1faf) return String.fromCodePoint(code | 8);
    return [0x1fb3, 0x1fc3, 0x1ff3].includes(code) ? String.fromCodePoint(code + 9) : letter;
  };
  return Array.from(text, capital).join("");
}

/** `trim` has another idea of a space. */
export function trimSpaces(text) {
  const isSpace = (at) => /\p{White_Space}/u.test(text[at]);
  let [start, end] = [0, text.length];
  while (start < end && isSpace(start)) start += 1;
  while (start < end && isSpace(end - 1)) end -= 1;
  return text.slice(start, end);
}

/** In code points, so an emoji counts once. */
export function lengthOf(text) {
  return [...text].length;
}

/** Whether `part` stands at that offset, with neither end inside a surrogate pair. */
export function standsAt(text, part, offset) {
  const splits = (at) => text.codePointAt(at - 1) > 0xffff;
  return text.startsWith(part, offset) && !splits(offset) && !splits(offset + part.length);
}

export function contains(text, part) {
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + 1)) {
    if (standsAt(text, part, at)) return true;
  }
  return false;
}

export function startsWith(text, part) {
  return standsAt(text, part, 0);
}

export function endsWith(text, part) {
  return part.length <= text.length && standsAt(text, part, text.length - part.length);
}

export function splitText(text, separator) {
  if (separator === "") return null;
  const pieces = [];
  let start = 0;
  for (let at = text.indexOf(separator); at !== -1; ) {
    if (standsAt(text, separator, at)) {
      pieces.push(text.slice(start, at));
      start = at + separator.length;
    }
    at = text.indexOf(separator, Math.max(start, at + 1));
  }
  return [...pieces, text.slice(start)];
}

/** The value as the rule language prints it, without quotes. */
export function textOf(value) {
  if (typeof value !== "number") return String(value);
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const [digits, exponent] = value.toExponential().split("e");
  const power = Number(exponent);
  return power < -4 || power >= 16 ? `${digits}e${power}` : String(value);
}

/** The finite number that the text spells, or NaN. A long whole number keeps its digits. */
export function parseNumber(text) {
  const found = /^[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/.exec(text);
  const number = found ? Number(text) : NaN;
  const size = Math.abs(number);
  if (!(size >= 2 ** 53 && size <= 2 ** 100)) return Number.isFinite(number) ? number : NaN;
  const [, before, after = "", exponent] = found;
  const point = before.length + Number(exponent?.slice(1) ?? 0);
  const digits = (before + after).padEnd(point, "0");
  if (/[1-9]/.test(digits.slice(point))) return number;
  const whole = BigInt(digits.slice(0, point));
  // 1.2345678901234568e18 is how a float is printed, so it means that float.
  const [printed, power] = size.toExponential().replace(".", "").split("e");
  if (exponent && whole === BigInt(printed.padEnd(Number(power) + 1, "0"))) return number;
  return !isLong(whole) ? number : number < 0 ? -whole : whole;
}
