// Numbers as the text reports have them, whatever the browser's locale.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export function formatCount(value) {
  return GROUPED.format(value);
}

/** @param {number} samples */
export function formatSamples(samples) {
  return `${formatCount(samples)} sample${samples === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  return `${(nanoseconds / 1e6).toFixed(2)} ms`;
}
