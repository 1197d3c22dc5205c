// The samples in some threads and a stretch of time. Every panel shows the same selection.

/** @import { Stacks } from "./stacks.js" */

/**
 * @typedef {object} Filter
 * @property {Set<number>} threads empty for all
 * @property {number} from the first slot
 * @property {number} to the slot after the last
 */

/** @type {Filter} */
export const NO_FILTER = { threads: new Set(), from: 0, to: Infinity };

/** An item is one stack in one thread. Items are sorted by call. */
export class Selected {
  /**
   * @param {Stacks} stacks
   * @param {Filter} filter
   */
  constructor(stacks, filter = NO_FILTER) {
    const cells = stacks.data.cells;
    this.stacks = stacks;
    this.filter = filter;
    this.call = new Int32Array(cells.call.length);
    this.thread = new Int32Array(cells.call.length);
    this.samples = new Float64Array(cells.call.length);
    this.weight = new Float64Array(cells.call.length);
    this.total = { samples: 0, weight: 0 };
    this.unfiltered = { samples: 0, weight: 0 };

    let item = -1;
    for (let cell = 0; cell < cells.call.length; cell++) {
      const call = cells.call[cell];
      const thread = cells.thread[cell];
      this.unfiltered.samples += cells.samples[cell];
      this.unfiltered.weight += cells.weight[cell];
      if (cells.slot[cell] < filter.from || cells.slot[cell] >= filter.to) continue;
      if (filter.threads.size && !filter.threads.has(thread)) continue;
      if (item < 0 || this.call[item] !== call || this.thread[item] !== thread) item++;
      this.call[item] = call;
      this.thread[item] = thread;
      this.samples[item] += cells.samples[cell];
      this.weight[item] += cells.weight[cell];
      this.total.samples += cells.samples[cell];
      this.total.weight += cells.weight[cell];
    }
    this.count = item + 1;
  }

  get effectiveSamples() {
    return (this.stacks.data.effectiveSamples * this.total.weight) / this.unfiltered.weight;
  }

  /** @param {Uint8Array} calls which stacks to count */
  weightIn(calls) {
    let weight = 0;
    for (let item = 0; item < this.count; item++) {
      if (calls[this.call[item]]) weight += this.weight[item];
    }
    return weight;
  }
}
