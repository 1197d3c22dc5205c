// What the timeline's lanes show. A lane is a list of layers, stacked from the bottom; a layer is a
// CSS class and an amount for each bin of time: the mean of the slots in that bin.
import { STATES } from "./data.js";
import { svg } from "./dom.js";

/** @import { Search, Stacks } from "./stacks.js" */

/** @typedef {{className: string, amounts: Float64Array}} Layer */

const SAMPLE_LAYERS = ["match", "user", "kernel"];
const MOST_BINS = 400;
const SAMPLES_IN_FULL_BIN = 16;

/**
 * The slots in a bin: so many that a busy thread does not look ragged for lack of samples.
 * @param {Stacks} stacks
 * @param {number} samples of the busiest thread
 */
export function slotsInBin(stacks, samples) {
  const bins = Math.min(MOST_BINS, Math.max(40, samples / SAMPLES_IN_FULL_BIN));
  return Math.ceil(stacks.data.slots / (stacks.data.waits ? MOST_BINS : bins));
}

/**
 * The part of the time that each of `threads` spent in each state, and then the same for all.
 * @param {Stacks} stacks
 * @param {number[]} threads
 * @param {number} binSlots
 * @returns {Layer[][]}
 */
export function stateLayers(stacks, threads, binSlots) {
  const { stays, slots, slotWidth } = stacks.data;
  const bins = Math.ceil(slots / binSlots);
  const width = binSlots * slotWidth;
  const lanes = Array.from({ length: threads.length + 1 }, () =>
    STATES.map((className) => ({ className, amounts: new Float64Array(bins) })),
  );
  const laneOf = new Map(threads.map((thread, place) => [thread, lanes[place]]));
  stays.thread.forEach((thread, stay) => {
    const [state, from, to] = [stays.state[stay], stays.from[stay], stays.to[stay]];
    const lane = laneOf.get(thread);
    for (let bin = Math.floor(from / width); bin < bins && bin * width < to; bin++) {
      const overlap = Math.min(to, (bin + 1) * width) - Math.max(from, bin * width);
      const amount = (stays.time[stay] / (to - from)) * (overlap / width);
      if (lane) lane[state].amounts[bin] += amount;
      lanes[threads.length][state].amounts[bin] += amount;
    }
  });
  return lanes;
}

/**
 * The sampled weight of each of `threads`, and then of all: what matches the search, the rest in
 * user space, and the rest in the kernel.
 * @param {Stacks} stacks
 * @param {number[]} threads
 * @param {number} binSlots
 * @param {Search} search
 * @returns {Layer[][]}
 */
export function sampleLayers(stacks, threads, binSlots, search) {
  const { cells, slots } = stacks.data;
  const bins = Math.ceil(slots / binSlots);
  const lanes = Array.from({ length: threads.length + 1 }, () =>
    SAMPLE_LAYERS.map((className) => ({ className, amounts: new Float64Array(bins) })),
  );
  const laneOf = new Map(threads.map((thread, place) => [thread, lanes[place]]));
  cells.call.forEach((call, cell) => {
    const layer = search.calls[call] ? 0 : stacks.routines[stacks.routine[call]].kernel ? 2 : 1;
    const bin = Math.floor(cells.slot[cell] / binSlots);
    const lane = laneOf.get(cells.thread[cell]);
    const amount = cells.weight[cell] / binSlots;
    if (lane) lane[layer].amounts[bin] += amount;
    lanes[threads.length][layer].amounts[bin] += amount;
  });
  return lanes;
}

/** @param {Layer[]} layers */
export function peakOf(layers) {
  const sums = layers[0].amounts.map((_, bin) =>
    layers.reduce((sum, { amounts }) => sum + amounts[bin], 0),
  );
  return Math.max(...sums);
}

/**
 * A path for each layer, in a box that is one unit wide for each slot, and 100 high.
 * @param {Layer[]} layers
 * @param {number} binSlots
 * @param {number} peak the amount that fills the height
 */
export function layerPaths(layers, binSlots, peak) {
  const tops = new Float64Array(layers[0].amounts.length).fill(100);
  return layers.map(({ className, amounts }) => {
    let d = "";
    amounts.forEach((amount, bin) => {
      if (!amount) return;
      const height = (100 * amount) / peak;
      tops[bin] -= height;
      const corner = `${bin * binSlots} ${tops[bin].toFixed(1)}`;
      d += `M${corner}h${binSlots}v${height.toFixed(1)}h-${binSlots}z`;
    });
    return svg("path", { class: className, d });
  });
}
