// The cost of each function in a selection. A sample counts once in each sum, even in recursion.
import { ROUTINE_CUT } from "./data.js";

/** @import { Selected } from "./selection.js" */

/** @typedef {{routine: number, self: number, total: number, samples: number}} FunctionCost */

/** @typedef {{routine: number, weight: number}} Neighbour */

/**
 * The weight of the stacks that pass through each call.
 * @param {Selected} selected
 */
function callTotals(selected) {
  const { count, parent } = selected.stacks;
  const totals = new Float64Array(count);
  for (let item = 0; item < selected.count; item++) {
    totals[selected.call[item]] += selected.weight[item];
  }
  for (let call = count - 1; call > 0; call--) totals[parent[call]] += totals[call];
  return totals;
}

/** Sums the weight under calls, by routine. Calls must come in order: one that lies under another
 * that was added for the same routine is already counted. */
class OutermostSums {
  /** @param {Selected} selected */
  constructor(selected) {
    this.end = selected.stacks.end;
    this.weights = new Float64Array(selected.stacks.routines.length);
    this.countedUpTo = new Int32Array(this.weights.length);
  }

  /**
   * @param {number} routine
   * @param {number} call
   * @param {number} weight
   */
  add(routine, call, weight) {
    if (call < this.countedUpTo[routine]) return;
    this.countedUpTo[routine] = this.end[call];
    this.weights[routine] += weight;
  }

  /** @returns {Neighbour[]} */
  list() {
    const all = Array.from(this.weights, (weight, routine) => ({ routine, weight }));
    return all.filter(({ weight }) => weight > 0);
  }
}

export class FunctionCosts {
  /** @param {Selected} selected */
  constructor(selected) {
    const { count, routine, routines } = selected.stacks;
    this.selected = selected;
    this.totals = callTotals(selected);
    const sums = new OutermostSums(selected);
    for (let call = 1; call < count; call++) sums.add(routine[call], call, this.totals[call]);
    /** @type {FunctionCost[]} by routine */
    this.all = routines.map((_, id) => ({
      routine: id,
      self: 0,
      total: sums.weights[id],
      samples: 0,
    }));
    for (let item = 0; item < selected.count; item++) {
      const cost = this.all[routine[selected.call[item]]];
      cost.self += selected.weight[item];
      cost.samples += selected.samples[item];
    }
    this.sampled = this.all.filter((cost) => cost.total > 0 && cost.routine !== ROUTINE_CUT);
  }

  /** @param {number} wanted a routine */
  neighbours(wanted) {
    const { count, routine, parent } = this.selected.stacks;
    const callers = new OutermostSums(this.selected);
    const callees = new OutermostSums(this.selected);
    for (let call = 1; call < count; call++) {
      if (!parent[call]) continue;
      const [caller, callee] = [routine[parent[call]], routine[call]];
      if (callee === wanted) callers.add(caller, call, this.totals[call]);
      if (caller === wanted) callees.add(callee, call, this.totals[call]);
    }
    return { callers: callers.list(), callees: callees.list() };
  }
}
