// Numbers, names and times as text. Times are in the browser's zone.

export const DAY_MS = 86_400_000;

const LOCALE = 'en-GB';
const UNITS = [
  { symbol: 'd', milliseconds: DAY_MS },
  { symbol: 'h', milliseconds: 3_600_000 },
  { symbol: 'm', milliseconds: 60_000 },
];

export const clockTime = new Intl.DateTimeFormat(LOCALE, { timeStyle: 'short' }).format;
export const shortDate = new Intl.DateTimeFormat(LOCALE, { day: 'numeric', month: 'short' }).format;
export const longDate = new Intl.DateTimeFormat(LOCALE, { weekday: 'long', day: 'numeric', month: 'long' }).format;
export const dateWithYear = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium' }).format;
export const fullTime = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium', timeStyle: 'long' }).format;
export const number = new Intl.NumberFormat(LOCALE).format;
export const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The largest whole unit, such as `5m`.
 * @param {number} milliseconds
 */
export function duration(milliseconds) {
  const unit = UNITS.find((it) => milliseconds >= it.milliseconds) ?? { symbol: 's', milliseconds: 1000 };
  return `${Math.max(0, Math.floor(milliseconds / unit.milliseconds))}${unit.symbol}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
export function kibibytes(bytes) {
  return `${number(Math.ceil(bytes / 1024))} KiB`;
}

/** @param {{ namespace: string, name: string }} object */
export function qualifiedName({ namespace, name }) {
  return [namespace, name].filter(Boolean).join('/');
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
