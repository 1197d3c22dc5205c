// Tells a change of share from sampling noise. It is the twin of analysis/significance.c.

/**
 * @typedef {object} SampledShare
 * @property {number} share from 0 to 1
 * @property {number} samples the effective number of all samples
 */

/**
 * Half of the 95% interval in percentage points, as analysis/significance.c has it.
 * @param {SampledShare} sampled
 */
export function marginOf({ share, samples }) {
  const z = 1.96;
  const padded = samples + z * z;
  const centre = (share * samples + (z * z) / 2) / padded;
  return 100 * z * Math.sqrt((centre * (1 - centre)) / padded);
}

/**
 * @param {number} seen
 * @param {number} expected
 */
function deviance(seen, expected) {
  return seen > 0 && expected > 0 ? 2 * seen * Math.log(seen / expected) : 0;
}

/**
 * The G statistic with Yates's correction, and the sign of the change.
 * @param {SampledShare} then
 * @param {SampledShare} now
 */
export function evidenceOfChange(then, now) {
  const pooled = (then.share * then.samples + now.share * now.samples) / (then.samples + now.samples);
  const raw = (now.share - pooled) * now.samples;
  if (!(Math.abs(raw) > 0.5)) return 0;
  const excess = raw - Math.sign(raw) / 2;
  let g = 0;
  for (const [trials, shift] of [[then.samples, -excess], [now.samples, excess]]) {
    const expected = pooled * trials;
    const seen = expected + shift;
    g += deviance(seen, expected) + deviance(trials - seen, trials - expected);
  }
  return Math.sign(excess) * g;
}

/**
 * To seven digits, by the continued fraction of the normal distribution's tail.
 * @param {number} z above 1
 */
function chanceBeyond(z) {
  let fraction = z;
  for (let k = 200; k > 0; k--) fraction = z + k / fraction;
  return (Math.sqrt(2 / Math.PI) * Math.exp((-z * z) / 2)) / fraction;
}

/**
 * The value that G exceeds by that chance, where nothing changed.
 * @param {number} chance under 0.3
 */
export function thresholdFor(chance) {
  let [low, high] = [1, 40];
  while (high - low > 1e-6) {
    const middle = (low + high) / 2;
    if (chanceBeyond(middle) > chance) low = middle;
    else high = middle;
  }
  return high * high;
}
