// The tree of calls. Calls are numbered depth first, so a call's descendants are the calls from it
// up to its `end`. Call 0 stands for all.
import { ROUTINE_ALL } from "./data.js";
import { matchRoutines } from "./pattern.js";

/** @import { StacksData } from "./data.js" */

export class Stacks {
  /** @param {StacksData} data */
  constructor(data) {
    const depth = data.calls.depth;
    this.data = data;
    this.routines = data.routines;
    this.routine = data.calls.routine;
    this.count = depth.length;
    this.parent = new Int32Array(this.count);
    this.end = new Int32Array(this.count);

    const open = [0];
    for (let call = 1; call < this.count; call++) {
      this.parent[call] = open[depth[call] - 1];
      open[depth[call]] = call;
    }
    for (let call = this.count - 1; call >= 0; call--) {
      this.end[call] ||= call + 1;
      this.end[this.parent[call]] ||= this.end[call];
    }
  }

  /**
   * Which routines match a search, and which calls are in or under one of those.
   * @param {string} text
   * @param {number} [only] the routine that is meant, where its name is not its own alone
   */
  search(text, only) {
    let routines = this.routines.map((_, id) => id === only);
    if (only === undefined && text.trim() !== "") {
      routines = [false, ...matchRoutines(this.routines.slice(ROUTINE_ALL + 1), text.trim())];
    }
    text = text.trim();
    const calls = new Uint8Array(this.count);
    for (let call = 1; text !== "" && call < this.count; call++) {
      calls[call] = routines[this.routine[call]] ? 1 : calls[this.parent[call]];
    }
    return { text, only, routines, calls };
  }
}

/** @typedef {ReturnType<Stacks["search"]>} Search */
