// Arithmetic that gives the decimal answer, as language/arithmetic.py does. NaN is missing.

export function unlessNaN(number) {
  return Number.isNaN(number) ? null : number;
}

/** From 1e-9 to 1e21. They are read from text, since `**` may be off in the last digit. */
export const POWERS_OF_TEN = Array.from({ length: 31 }, (_, at) => Number(`1e${at - 9}`));

/** The decimal of 13 digits that is within rounding error of the result, or else the result. */
export function corrected(result, size = Math.abs(result)) {
  if (Number.isInteger(result) || !(size > 1e-9 && size < 1e13)) return result;
  const scale = POWERS_OF_TEN[31 - POWERS_OF_TEN.findIndex((power) => power > size)];
  const nearest = Math.floor(result * scale + 0.5) / scale;
  return Math.abs(nearest - result) <= size * 1e-15 ? nearest : result;
}

export function add(a, b) {
  const [x, y] = [Number(a), Number(b)];
  return corrected(x + y, Math.max(Math.abs(x + y), Math.abs(x), Math.abs(y)));
}

export function subtract(a, b) {
  return add(a, -b);
}

export function multiply(a, b) {
  return corrected(Number(a) * Number(b));
}

/** Division by zero is missing. NaN stands for that, and fails every comparison. */
export function divide(a, b) {
  return b === 0 ? NaN : corrected(Number(a) / Number(b));
}

/** Half away from zero, as on paper: 1.005 gives 1.01. */
export function roundHalfAway(x, digits = 0) {
  const scale = POWERS_OF_TEN[9 + digits];
  const scaled = multiply(Math.abs(x), scale);
  return scaled < 2 ** 52 ? (Math.sign(x) * Math.floor(scaled + 0.5)) / scale : x;
}

/** Whether a whole number of this size is held as a BigInt, since a number would round it. */
export function isLong(number) {
  const size = number < 0 ? -number : number;
  return size >= 2 ** 53 && size < 2 ** 100;
}

/** The same value, as a BigInt if it is long. A Set or a Map tells 1e18 from the equal BigInt. */
export function keyOf(value) {
  return typeof value === "number" && isLong(value) ? BigInt(value) : value;
}

/** Math.min takes no BigInt and no date. */
export function minOf(...values) {
  return values.reduce((least, value) => (value < least ? value : least));
}

/** Math.max takes no BigInt and no date. */
export function maxOf(...values) {
  return values.reduce((most, value) => (value > most ? value : most));
}

export function naturalLog(x) {
  return x > 0 ? Math.log(x) : NaN;
}

export function squareRoot(x) {
  return corrected(Math.sqrt(x));
}

/** `**` differs from C's pow for 1 to an infinite power, and hides a division by zero. */
export function toThePower(base, exponent) {
  if (!Number.isFinite(exponent)) return Math.abs(base) === 1 ? 1 : base ** exponent;
  return base === 0 && exponent < 0 ? NaN : corrected(base ** exponent);
}

/** The remainder, with the sign of `b`. It is exact for whole numbers, however long. */
export function modulo(a, b) {
  const [x, y] = [Number(a), Number(b)];
  if (y === 0 || !Number.isFinite(x) || !Number.isFinite(y)) return NaN;
  if (Number.isInteger(x) && Number.isInteger(y)) {
    const whole = ((BigInt(a) % BigInt(b)) + BigInt(b)) % BigInt(b);
    return isLong(whole) ? whole : Number(whole);
  }
  const [rest, size] = [x % y, Math.max(Math.abs(x), Math.abs(y))];
  const snapped = corrected(Math.sign(rest) === -Math.sign(y) ? rest + y : rest, size);
  return Math.abs(snapped - y) <= size * 1e-15 ? 0 : snapped + 0;
}
