// Reads the inputs from a record, as engine/inputs.py does.

import { isLong, keyOf } from "./arithmetic.mjs";
import { InputError, missingError } from "./errors.mjs";
import { describeValue, kindOf, listWords, spellValue } from "./errors.mjs";
import { caseError, foldCase, isMissing, isRecord, lookUp } from "./records.mjs";
import { isCalendarDay, parseTime, parseTimestamp } from "./times.mjs";

/**
 * A field of the record. `find` looks for it if no key has its very name. A subclass has
 * `convert`, which gives the value as the rules take it, or null if it is of another type.
 * Within a list, `path` is the name by which a decision lists it as calculated.
 */
export class InputField {
  constructor(name, { required = false, closed = null, missing = null, find = null, path } = {}) {
    this.name = name;
    this.path = path ?? name;
    this.required = required;
    this.closed = closed && closed.map(keyOf);
    this.marks = missing;
    this.find = find;
    this.folded = foldCase(name);
  }

  absent() {
    if (this.required) throw missingError(this.name);
    return null;
  }

  /** The `calculated` inputs reach arithmetic, and must fit a number. */
  read(raw, calculated) {
    if (isMissing(raw)) return this.absent();
    const { name, marks } = this;
    if (marks?.includes(raw)) return this.absent();
    const value = this.convert(raw);
    if (marks?.some((mark) => keyOf(mark) === keyOf(value))) return this.absent();
    if (value === null) {
      throw new InputError(`${name} must be ${this.wanted}, but is ${describeValue(raw)}`, name);
    }
    if (this.closed && !this.closed.includes(keyOf(value))) {
      const options = listWords(this.closed.map(spellValue), "or");
      throw new InputError(`${name} must be ${options}, but is ${spellValue(value)}`, name);
    }
    if (typeof value === "bigint" && calculated.has(this.path) && Number(value) != value) {
      const fault = "which has too many digits for the arithmetic that the rules do with it";
      throw new InputError(`${name} is ${value}, ${fault}`, name);
    }
    return value;
  }
}

export class NumberInput extends InputField {
  wanted = "a number";

  convert(raw) {
    if (typeof raw === "number") return raw;
    if (typeof raw !== "bigint" || !Number.isFinite(Number(raw))) return null;
    return isLong(raw) ? raw : Number(raw);
  }
}

/** The rules need its every digit, and a long number may have lost some, as in JSON.parse. */
export class ExactNumberInput extends NumberInput {
  convert(raw) {
    if (typeof raw === "number" && isLong(raw)) {
      const fault = "which may have been rounded; pass a number of this size as a BigInt";
      throw new InputError(`${this.name} is ${raw}, ${fault}`, this.name);
    }
    return super.convert(raw);
  }
}

export class TextInput extends InputField {
  wanted = "text";

  convert(raw) {
    return typeof raw === "string" ? raw : null;
  }
}

/** The rules only ask whether it is missing. */
export class UntypedInput extends InputField {
  convert() {
    return "";
  }
}

export class BoolInput extends InputField {
  wanted = "a bool (true or false)";

  convert(raw) {
    return typeof raw === "boolean" ? raw : null;
  }
}

/** The rules hold a date as "YYYY-MM-DD", which sorts as the days do and has no time zone. */
export class DateInput extends InputField {
  wanted = "a date (YYYY-MM-DD)";

  convert(raw) {
    const text = typeof raw !== "string" && kindOf(raw) === "Date" ? this.inUTC(raw) : raw;
    const found = typeof text === "string" && /^(\d{4}-\d\d-\d\d)([Tt ]\d[^\n]*)?$/.exec(text);
    return found && isCalendarDay(found[1]) ? found[1] : null;
  }

  /** As in JSON. But a local midnight, which a date picker gives, may mean the local day. */
  inUTC(date) {
    const isMidnight = new Date(date).setHours(0, 0, 0, 0) === date.getTime();
    if (isMidnight && date.getDate() !== date.getUTCDate()) {
      const fault = "is a Date at local midnight, which is the day before in UTC";
      throw new InputError(`${this.name} ${fault}; pass the day as "YYYY-MM-DD"`, this.name);
    }
    return date.toJSON();
  }
}

export class TimestampInput extends InputField {
  wanted = "a timestamp (such as 2026-05-04T10:00:00Z)";

  convert(raw) {
    const text = typeof raw !== "string" && kindOf(raw) === "Date" ? raw.toJSON() : raw;
    return typeof text === "string" ? parseTimestamp(text) : null;
  }
}

export class TimeInput extends InputField {
  wanted = "a time of day without a zone (such as 17:30)";

  convert(raw) {
    return typeof raw === "string" ? parseTime(raw) : null;
  }
}

/** Reads some inputs, or the fields of a list's item. */
export class RecordReader {
  constructor(inputs, known) {
    this.inputs = inputs;
    this.known = known;
  }

  read(record, calculated, tally = null) {
    if (!isRecord(record)) {
      throw new InputError(`a record is an object or a Map, not ${describeValue(record)}`);
    }
    const values = new Map();
    let strays = null;
    for (const input of this.inputs) {
      const name = input.name;
      let raw = lookUp(record, name);
      if (raw === undefined) {
        raw = input.find?.(record, name, this.known) ?? null;
        const stray = raw === null && (strays ??= this.known.strays(record)).get(input.folded);
        if (stray) throw caseError(name, stray);
      }
      values.set(name, input.read(raw, calculated, tally));
    }
    return values;
  }
}
