// The calendar functions and the text of times, as in language/times.py. All are ISO text.

import { divide } from "./arithmetic.mjs";

export function yearOf(day) {
  return Number(day.slice(0, 4));
}

export function monthOf(day) {
  return Number(day.slice(5, 7));
}

export function dayOf(day) {
  return Number(day.slice(8, 10));
}

export function dateOf(instant) {
  return instant.slice(0, 10);
}

export function timeOf(instant) {
  return instant.slice(11, -6);
}

/** Of an instant or a time of day. */
export function hourOf(clock) {
  return Number(clock.split(":")[0].slice(-2));
}

export function minuteOf(clock) {
  return Number(clock.split(":")[1]);
}

/** Monday is 1. Text of the form YYYY-MM-DD is read as UTC, in every time zone. */
export function weekdayOf(day) {
  return new Date(dateOf(day)).getUTCDay() || 7;
}

/** Text of the form YYYY-MM-DD is read as UTC, where all days are equally long. */
export function subtractDates(a, b) {
  return (Date.parse(a) - Date.parse(b)) / 86_400_000;
}

export function daysInMonth(year, month) {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1];
}

/** Whether text of the form YYYY-MM-DD is a day. `Date.parse` would take 30 February. */
export function isCalendarDay(text) {
  const [year, day] = [yearOf(text), dayOf(text)];
  return year >= 1 && day >= 1 && day <= daysInMonth(year, monthOf(text));
}

/** As "10:00:00" or "10:00:00.250000", which compare as the times do. Null for other text. */
export function parseTime(text) {
  const found = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/.exec(text);
  if (!found) return null;
  const [, hour, minute, second = "00", fraction = ""] = found;
  const micros = fraction.slice(0, 6).padEnd(6, "0");
  return `${hour.padStart(2, "0")}:${minute}:${second}${micros === "000000" ? "" : `.${micros}`}`;
}

export const TIMESTAMP_TEXT =
  /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:[\d:.]+) ?(?:[Zz]|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/;

/**
 * A Date has no microseconds, so the rules hold an instant as text in UTC. With "+00:00" at its
 * end, where a "Z" would sort after a fraction, it compares as the instants do.
 */
export function parseTimestamp(text) {
  const [, day, clock = "00:00", sign, hours = 0, minutes = 0] = TIMESTAMP_TEXT.exec(text) ?? [];
  const time = day && isCalendarDay(day) && parseTime(clock);
  if (!time) return null;
  const offset = hours * 3600 + minutes * 60;
  return addSeconds(`${day}T${time}+00:00`, sign === "-" ? offset : -offset);
}

export function timestampText(instant) {
  return `${instant.slice(0, -6)}Z`;
}

/** Gives the "Z" to each instant that `places` marks, through any lists on the way. */
export function withTimestampTexts(value, places) {
  if (value === null) return null;
  if (Array.isArray(value)) return value.map((item) => withTimestampTexts(item, places));
  if (places === true) return timestampText(value);
  for (const [key, inner] of Object.entries(places)) {
    if (Object.hasOwn(value, key)) value[key] = withTimestampTexts(value[key], inner);
  }
  return value;
}

/** The whole seconds since 1970. */
export function epochSeconds(instant) {
  return Date.parse(`${instant.slice(0, 19)}Z`) / 1000;
}

/** Null outside the years 1 to 9999. */
export function addSeconds(instant, seconds) {
  if (seconds === 0) return instant;
  const moved = new Date((epochSeconds(instant) + seconds) * 1000);
  const year = moved.getUTCFullYear();
  return year >= 1 && year <= 9999 ? moved.toISOString().slice(0, 19) + instant.slice(19) : null;
}

/** It prints the offset of an instant, as "GMT" or such as "GMT+05:30" or "GMT-04:56:02". */
export function zoneNamed(timeZone) {
  return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
}

/** What the clocks of the zone show, as if that were UTC. */
export function inZone(instant, zone) {
  const printed = zone.format(epochSeconds(instant) * 1000);
  const offset = /GMT(?:(.)(\d\d):(\d\d)(?::(\d\d))?)?/.exec(printed);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = offset;
  const size = hours * 3600 + minutes * 60 + Number(seconds);
  return addSeconds(instant, sign === "+" ? size : -size);
}

export function secondsBetween(start, end) {
  const micros = (t) => BigInt(epochSeconds(t)) * 1_000_000n + BigInt(timeOf(t).slice(9));
  return divide(micros(end) - micros(start), 1e6);
}

/** Whole years, as of an age. One born on 29 February ages on 1 March. */
export function yearsBetween(start, end) {
  if (end < start) return 0 - yearsBetween(end, start);
  return yearOf(end) - yearOf(start) - (end.slice(4) < start.slice(4) ? 1 : 0);
}

/** Of a date or an instant. */
export function addDays(day, days) {
  const moved = Number.isInteger(days) && addSeconds(`${dateOf(day)}T00:00:00`, days * 86_400);
  return moved ? dateOf(moved) + day.slice(10) : null;
}

/** A day that the month lacks becomes its last. */
export function addMonths(day, months) {
  const count = yearOf(day) * 12 + monthOf(day) - 1 + months;
  const [year, month] = [Math.floor(count / 12), (count % 12) + 1];
  if (!Number.isInteger(months) || year < 1 || year > 9999) return null;
  const padded = (number, width) => String(number).padStart(width, "0");
  const last = Math.min(dayOf(day), daysInMonth(year, month));
  return `${padded(year, 4)}-${padded(month, 2)}-${padded(last, 2)}${day.slice(10)}`;
}
