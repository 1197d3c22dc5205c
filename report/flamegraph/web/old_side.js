// The recording that a --diff page compares with. Whatever is selected in the new one is selected
// in it too, or a part would be compared with a whole.
import { Selected } from "./selection.js";
import { Stacks } from "./stacks.js";
import { Comparison } from "./verdicts.js";

/** @import { StacksData } from "./data.js" */

const NO_THREAD = -1;

/**
 * The sampled threads of each name, oldest first.
 * @param {StacksData} data
 */
function threadsByName({ threads }) {
  /** @type {Map<string, number[]>} */
  const byName = new Map(threads.map(({ name }) => [name, []]));
  threads.forEach(({ name, weight }, thread) => weight && byName.get(name)?.push(thread));
  return byName;
}

export class OldSide {
  /** @type {WeakMap<Selected, Comparison>} */
  #comparisons = new WeakMap();

  /**
   * @param {StacksData} data
   * @param {StacksData} now gets a routine for each function that has gone, so that it has a row
   */
  constructor(data, now) {
    this.stacks = new Stacks(data);
    const rows = new Set(now.routines.map(({ row }) => row));
    for (const routine of data.routines) {
      if (routine.row !== undefined && !rows.has(routine.row)) now.routines.push(routine);
      rows.add(routine.row);
    }
  }

  /** @param {Selected} selected */
  compare(selected) {
    let comparison = this.#comparisons.get(selected);
    if (!comparison) {
      comparison = new Comparison(new Selected(this.stacks, this.#filterLike(selected)), selected);
      this.#comparisons.set(selected, comparison);
    }
    return comparison;
  }

  /**
   * Ids differ from run to run, so threads go by name, and namesakes by the order of their births.
   * @param {Selected} selected
   */
  #filterLike({ filter, stacks, timed }) {
    if (timed && !this.stacks.data.slots) return { ...filter, threads: new Set([NO_THREAD]) };
    if (!filter.threads.size) return filter;
    const before = threadsByName(this.stacks.data);
    const threads = new Set([NO_THREAD]);
    for (const [name, namesakes] of threadsByName(stacks.data)) {
      const chosen = namesakes.map((thread) => filter.threads.has(thread));
      const all = chosen.length > 0 && !chosen.includes(false);
      before.get(name)?.forEach((thread, place) => (all || chosen[place]) && threads.add(thread));
    }
    return { ...filter, threads };
  }
}
