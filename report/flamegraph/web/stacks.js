// The tree of calls. Calls are numbered depth first, so a call's descendants are the calls from it
// up to its `end`. Call 0 stands for all.
import { ROUTINE_ALL } from "./data.js";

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
   * As with --parent, text that is a function's name means that name, and any other is a regular
   * expression. That ignores case unless it has a capital, and is plain text if it is malformed.
   * @param {string} text
   * @returns {(name: string) => boolean}
   */
  matcher(text) {
    if (text === "") return () => false;
    if (this.routines.some((routine) => routine.name === text)) return (name) => name === text;
    try {
      const expression = new RegExp(text, text === text.toLowerCase() ? "i" : "");
      return (name) => expression.test(name);
    } catch {
      return (name) => name.toLowerCase().includes(text.toLowerCase());
    }
  }

  /**
   * Which routines match a search, and which calls are in or under one of those.
   * @param {string} text
   */
  search(text) {
    const matches = this.matcher(text);
    const routines = this.routines.map(({ name }, id) => id !== ROUTINE_ALL && matches(name));
    const calls = new Uint8Array(this.count);
    for (let call = 1; text !== "" && call < this.count; call++) {
      calls[call] = routines[this.routine[call]] ? 1 : calls[this.parent[call]];
    }
    return { text, routines, calls };
  }
}

/** @typedef {ReturnType<Stacks["search"]>} Search */
