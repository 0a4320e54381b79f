// Reads lists and the records in them, as engine/inputs.py does.
//
// Every error starts with its field's name, which for an item is "". So each level adds its place.

import { InputError, describeValue, kindOf } from "./errors.mjs";
import { InputField, RecordReader } from "./inputs.mjs";
import { KnownNames, isMissing, isRecord } from "./records.mjs";

/** `item` reads each item. Only the outermost list has a `limit`, for all items within it. */
export class ListInput extends InputField {
  constructor(name, item, { limit = 0, ...options } = {}) {
    super(name, options);
    this.item = item;
    this.limit = limit;
  }

  read(raw, calculated, tally) {
    if (isMissing(raw) || this.marks?.includes(raw)) return this.absent();
    const name = this.name;
    if (!(Array.isArray(raw) || /^Set$|Array$/.test(kindOf(raw)))) {
      throw new InputError(`${name} must be a list, but is ${describeValue(raw)}`, name);
    }
    tally ??= { limit: this.limit, items: 0 };
    tally.items += raw.length ?? raw.size;
    if (tally.items > tally.limit) {
      const limit = tally.limit.toLocaleString("en-US");
      throw new InputError(`${name} has more items than the limit of ${limit}`, name);
    }
    const values = [];
    try {
      for (const item of raw) values.push(this.item.read(item, calculated, tally));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`${name}[${values.length}]${error.message}`, name);
    }
    return values;
  }
}

/** An item of a list. The rules get an object of all its fields. */
export class RecordInput extends InputField {
  constructor(fields, options) {
    super("", options);
    this.reader = new RecordReader(fields, new KnownNames(fields.map((field) => field.name)));
  }

  read(raw, calculated, tally) {
    if (isMissing(raw) || this.marks?.includes(raw)) return this.absent();
    if (!isRecord(raw)) throw new InputError(` must be a record, but is ${describeValue(raw)}`);
    try {
      return Object.fromEntries(this.reader.read(raw, calculated, tally));
    } catch (error) {
      throw error instanceof InputError ? new InputError(`.${error.message}`) : error;
    }
  }
}
