// Numbers and times in words.

export const NOT_RECORDED = "not recorded";
const UNKNOWN = "–";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const EXACT = new Intl.NumberFormat("en");
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

/** @param {string} word */
export function capitalised(word) {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** @param {number | null | undefined} count */
export function compact(count) {
  return typeof count === "number" ? COMPACT.format(count) : UNKNOWN;
}

/** @param {number | null | undefined} count */
export function exact(count) {
  return typeof count === "number" ? EXACT.format(count) : UNKNOWN;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun, many = `${noun}s`) {
  return `${exact(count)} ${count === 1 ? noun : many}`;
}

/** @param {number | null | undefined} amount */
export function dollars(amount) {
  if (typeof amount !== "number") return UNKNOWN;
  return amount > 0 && amount < 0.1 ? `$${amount.toFixed(amount < 0.001 ? 4 : 3)}` : DOLLARS.format(amount);
}

/**
 * @param {number | null} known
 * @param {number | null} total
 * @param {boolean} isEstimated
 */
export function costBasis(known, total, isEstimated) {
  if (total === null) return known === null ? "not known" : "some has no price";
  return isEstimated ? "at list prices" : "as recorded";
}

/** @param {number | null | undefined} share */
export function percent(share) {
  return typeof share === "number" ? `${Math.floor(100 * share)}%` : UNKNOWN;
}

/** @param {number} count */
export function bytes(count) {
  if (count < 1000) return `${count} B`;
  return count < 1e6 ? `${(count / 1e3).toFixed(1)} kB` : `${(count / 1e6).toFixed(1)} MB`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "";
  const minutes = Math.round(ms / 60_000);
  if (Math.abs(ms) < 1000) return `${ms} ms`;
  if (Math.abs(ms) < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return Math.abs(minutes) < 60 ? `${minutes} min` : `${Math.trunc(minutes / 60)} h ${Math.abs(minutes % 60)} min`;
}

/** @param {string | null} time */
export function date(time) {
  return time ? DATE.format(new Date(time)) : "";
}

/** @param {string | null} time */
export function clockTime(time) {
  return time ? CLOCK.format(new Date(time)) : "";
}

/** @param {Api.Usage | null} tokens */
export function totalTokens(tokens) {
  return tokens && tokens.input + tokens.cacheRead + tokens.cacheWrite + tokens.output;
}

/** @param {(string | null | undefined | false)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
