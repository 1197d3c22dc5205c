// The frames of a flame graph. A frame's children are made when they are first asked for, so the
// work follows what is on the screen, not the size of the profile.
import { CALL_INFERRED, CALL_INLINED, CALL_TAIL_CALL, ROUTINE_ALL, labelOf } from "./data.js";

/** @import { Routine } from "./data.js" */
/** @import { Selected } from "./selection.js" */

/**
 * @typedef {object} Arrangement
 * @property {boolean} byThread
 * @property {boolean} reverse
 * @property {boolean} comparing threads go by name alone, since ids differ from run to run
 */

/**
 * What finds a frame among its siblings, in any tree.
 * @typedef {object} Step
 * @property {string} name
 * @property {Routine} [routine]
 * @property {boolean} [hasNamesake]
 */

/**
 * @param {Routine} routine
 * @param {Routine} other
 */
function isInPlaceOf({ path, file }, other) {
  return !other.file || `/${path ?? file}`.endsWith(`/${other.file}`);
}

export class Frame {
  /**
   * @param {Frame | null} parent
   * @param {string} name
   * @param {number} routine the first of that name; ROUTINE_ALL for the root and for threads
   */
  constructor(parent, name, routine) {
    this.parent = parent;
    this.name = name;
    /** As it is shown: with its file, if a sibling has its name. */
    this.title = name;
    this.routine = routine;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Set<number> | null} the other routines of that name that it holds */
    this.namesakes = null;
    /** The weight of all that lies to its left. */
    this.offset = 0;
    this.samples = 0;
    this.weight = 0;
    // The parts of its weight that were such frames.
    this.kernel = 0;
    this.inlined = 0;
    this.inferred = 0;
    this.tailCall = 0;
    /** @type {number[]} those that pass through it, until its children take them over */
    this.items = [];
    /** @type {Frame[] | null} */
    this.children = null;
  }

  /** From the root's child down to this frame. */
  path() {
    /** @type {Frame[]} */
    const frames = [];
    for (let at = /** @type {Frame} */ (this); at.parent; at = at.parent) frames.push(at);
    return frames.reverse();
  }
}

export class FlameTree {
  /**
   * @param {Selected} selected
   * @param {Arrangement} arrangement
   */
  constructor(selected, arrangement) {
    if (arrangement.byThread) selected = selected.withThreads();
    this.selected = selected;
    this.stacks = selected.stacks;
    this.arrangement = arrangement;
    /** The call that each item has reached. */
    this.reached = new Int32Array(selected.count);
    this.root = Object.assign(new Frame(null, "all", ROUTINE_ALL), selected.total);
    for (let item = 0; item < selected.count; item++) this.root.items.push(item);
  }

  /**
   * Sorted by name.
   * @param {Frame} frame
   */
  childrenOf(frame) {
    if (frame.children) return frame.children;
    const threads = this.arrangement.byThread && !frame.parent;
    const byName = threads ? this.#splitByThread(frame) : this.#splitByCall(frame);
    frame.items = [];
    frame.children = [...byName.values()].sort((a, b) =>
      (a.name === b.name ? a.title < b.title : a.name < b.name) ? -1 : 1,
    );
    let offset = frame.offset;
    for (const child of frame.children) {
      child.offset = offset;
      offset += child.weight;
    }
    return frame.children;
  }

  /**
   * @param {Frame} frame
   * @returns {Step}
   */
  stepTo({ name, title, routine }) {
    return { name, routine: this.stacks.routines[routine], hasNamesake: title !== name };
  }

  /**
   * The twin of tree_child_like() in analysis/tree.c.
   * @param {Frame} frame
   * @param {Step} step
   */
  childLike(frame, { name, routine, hasNamesake }) {
    const children = this.childrenOf(frame);
    let [low, high] = [0, children.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (children[middle].name < name) low = middle + 1;
      else high = middle;
    }
    const isAlone = !hasNamesake && children[low + 1]?.name !== name;
    for (; children[low]?.name === name; low++) {
      const own = this.stacks.routines[children[low].routine];
      if (isAlone || !routine || (isInPlaceOf(own, routine) && isInPlaceOf(routine, own))) {
        return children[low];
      }
    }
    return null;
  }

  /**
   * The deepest frame that lies on the same path of names as a frame of another tree of these stacks.
   * @param {Frame} other
   */
  follow(other) {
    return this.#descend(other.path().map((frame) => this.stepTo(frame)));
  }

  /**
   * The frame of a routine in the heaviest stack that has it; the root if none has.
   * @param {number} wanted
   */
  frameOf(wanted) {
    const { routine, routines, parent } = this.stacks;
    const { count, call: leaves, weight, thread } = this.selected;
    const outermost = new Int32Array(this.stacks.count);
    for (let call = 1; call < outermost.length; call++) {
      outermost[call] = outermost[parent[call]] || (routine[call] === wanted ? call : 0);
    }
    let best = -1;
    for (let item = 0; item < count; item++) {
      if (outermost[leaves[item]] && (best < 0 || weight[item] > weight[best])) best = item;
    }
    if (best < 0) return this.root;
    const calls = [];
    for (let call = leaves[best]; call; call = parent[call]) calls.push(call);
    if (!this.arrangement.reverse) calls.reverse();
    calls.length = calls.findIndex((call) => routine[call] === wanted) + 1;
    /** @type {Step[]} */
    const steps = calls.map((call) => ({
      name: routines[routine[call]].name,
      routine: routines[routine[call]],
    }));
    if (this.arrangement.byThread) steps.unshift({ name: this.#threadName(thread[best]) });
    return this.#descend(steps);
  }

  /** @param {number} thread */
  #threadName(thread) {
    const { name, tid } = this.stacks.data.threads[thread];
    return this.arrangement.comparing ? name : `${name}-${tid}`;
  }

  /** @param {Step[]} steps */
  #descend(steps) {
    let frame = this.root;
    for (const step of steps) {
      const child = this.childLike(frame, step);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /** @param {Frame} frame */
  #splitByThread(frame) {
    /** @type {Map<string, Frame>} */
    const byName = new Map();
    const names = this.stacks.data.threads.map((_, thread) => this.#threadName(thread));
    for (const item of frame.items) {
      const name = names[this.selected.thread[item]];
      this.#add(this.#childFor(byName, frame, name, ROUTINE_ALL), item);
    }
    return byName;
  }

  /** @param {Frame} frame */
  #splitByCall(frame) {
    /** @type {Map<string, Frame>} */
    const byName = new Map();
    const { routine, routines, data } = this.stacks;
    let previous = 0;
    /** @type {Frame | undefined} */
    let child;
    for (const item of frame.items) {
      const call = this.arrangement.reverse ? this.#stepUp(item) : this.#stepDown(item, previous);
      if (!call) continue;
      const { name, kernel } = routines[routine[call]];
      if (!child || call !== previous) child = this.#childFor(byName, frame, name, routine[call]);
      this.reached[item] = previous = call;
      this.#add(child, item);
      const weight = this.selected.weight[item];
      if (kernel) child.kernel += weight;
      if (data.calls.flags[call] & CALL_INLINED) child.inlined += weight;
      if (data.calls.flags[call] & CALL_INFERRED) child.inferred += weight;
      if (data.calls.flags[call] & CALL_TAIL_CALL) child.tailCall += weight;
    }
    this.#titleNamesakes(byName);
    return byName;
  }

  /** @param {Map<string, Frame>} byLabel */
  #titleNamesakes(byLabel) {
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const [label, { name }] of byLabel) {
      if (label !== name) uses.set(name, (uses.get(name) ?? Number(byLabel.has(name))) + 1);
    }
    for (const [label, child] of byLabel) {
      if ((uses.get(child.name) ?? 0) > 1) child.title = label;
    }
  }

  /**
   * The item's next call towards the root, or 0.
   * @param {number} item
   */
  #stepUp(item) {
    return this.reached[item] ? this.stacks.parent[this.reached[item]] : this.selected.call[item];
  }

  /**
   * The item's next call towards its leaf, or 0. Items come in order of their leaves, so the scan
   * of the siblings goes on where the last item's ended.
   * @param {number} item
   * @param {number} previous
   */
  #stepDown(item, previous) {
    const { parent, end } = this.stacks;
    const at = this.reached[item];
    const leaf = this.selected.call[item];
    if (at === leaf) return 0;
    let call = previous && parent[previous] === at ? previous : at + 1;
    while (end[call] <= leaf) call = end[call];
    return call;
  }

  /**
   * @param {Map<string, Frame>} byName
   * @param {Frame} parent
   * @param {string} name
   * @param {number} routine
   */
  #childFor(byName, parent, name, routine) {
    const label = routine === ROUTINE_ALL ? name : labelOf(this.stacks.routines[routine]);
    let child = byName.get(label);
    if (!child) byName.set(label, (child = new Frame(parent, name, routine)));
    if (child.routine !== routine) (child.namesakes ??= new Set()).add(routine);
    return child;
  }

  /**
   * @param {Frame} child
   * @param {number} item
   */
  #add(child, item) {
    child.items.push(item);
    child.samples += this.selected.samples[item];
    child.weight += this.selected.weight[item];
  }
}
