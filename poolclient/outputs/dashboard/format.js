// Writes numbers and times for people, in the browser's locale and time zone.

export const UNKNOWN = "–";

const DURATION_UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
const DAY_MS = 86400e3;

/** Writes a number with every digit of its whole part, and with up to `digits` digits in all. */
export function number(value, digits = 6) {
  const precision = value < 10 ** digits
    ? { maximumSignificantDigits: digits }
    : { maximumFractionDigits: 0 };
  return value.toLocaleString(undefined, precision);
}

export const measured = (value, unit) =>
  value === null ? UNKNOWN : `${number(Math.round(value))} ${unit}`;

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (fraction) => `${number(100 * fraction, 3)}%`;

export const rate = (hashes) => withPrefix(hashes, "H/s");

export function withPrefix(value, unit) {
  const rounded = Number(value.toPrecision(3));
  const power = Math.min(Math.max(Math.floor(Math.log10(rounded) / 3), 0), 5);
  return `${number(rounded / 1000 ** power, 3)} ${"kMGTP"[power - 1] ?? ""}${unit}`;
}

/** Writes a duration in its two largest units, such as "1 min 14 s" or "3 h". */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const largest = DURATION_UNITS.findIndex(([, size]) => whole >= size);
  if (largest < 0) return "0 s";
  const [[unit, size], [smallUnit, smallSize] = ["", 1]] = DURATION_UNITS.slice(largest);
  const rest = Math.floor((whole % size) / smallSize);
  return `${number(Math.floor(whole / size))} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

export function clockTime(time, { withSeconds = false } = {}) {
  return new Date(time).toLocaleTimeString(undefined, { timeStyle: withSeconds ? "medium" : "short" });
}

/** Writes a clock time, with its weekday unless it is today, or its date if it is far off. */
export function moment(time, options) {
  const when = new Date(time);
  if (when.toDateString() === new Date().toDateString()) return clockTime(when, options);
  const isNear = Math.abs(when - Date.now()) < 3 * DAY_MS;
  const day = isNear ? { weekday: "short" } : { day: "numeric", month: "short" };
  return `${when.toLocaleDateString(undefined, day)} ${clockTime(when, options)}`;
}

export const momentIn = (seconds) => moment(Date.now() + 1000 * seconds);

/** Returns a pool's host and port, which is its URL without the scheme. */
export const address = (pool) => pool.url.split("://").at(-1);

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Gives one of the daemon's messages a capital and a full stop, unless it begins with a URL. */
export function sentence(message) {
  const text = /^[a-z]+ /.test(message) ? capitalised(message) : message;
  return /[.?!]$/.test(text) ? text : `${text}.`;
}
