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
   * @param {boolean} byThread whether the items must have their threads
   */
  constructor(stacks, filter = NO_FILTER, byThread = filter.threads.size > 0) {
    const { totals, totalsByThread, slots } = stacks.data;
    /** Whether it leaves out some of the time. */
    this.timed = filter.from > 0 || filter.to < slots;
    const exact = totals && !this.timed && (totalsByThread || !byThread);
    const cells = exact ? totals : stacks.data.cells;
    /** It is made from one sample in this many. */
    this.stride = exact ? 1 : stacks.data.stride;
    this.hasThreads = !exact || totalsByThread;
    this.stacks = stacks;
    this.filter = filter;
    this.call = new Int32Array(cells.call.length);
    this.thread = new Int32Array(cells.call.length);
    this.samples = new Float64Array(cells.call.length);
    this.weight = new Float64Array(cells.call.length);
    this.total = { samples: 0, weight: 0 };

    let item = -1;
    for (let cell = 0; cell < cells.call.length; cell++) {
      const call = cells.call[cell];
      const thread = cells.thread[cell];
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

  /**
   * The same selection, in items that have their threads.
   * @returns {Selected}
   */
  withThreads() {
    return this.hasThreads ? this : new Selected(this.stacks, this.filter, true);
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
