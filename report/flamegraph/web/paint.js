// How a frame looks and what is said about it. The rules for colours are those of
// report/flamegraph/paint.c, which draws the static picture.
import { ROUTINE_ALL, ROUTINE_CUT } from "./data.js";
import { FlameTree } from "./flame_tree.js";
import { formatCount, formatDuration, formatSamples, formatShare } from "./format.js";
import { marginOf } from "./significance.js";

/** @import { PageData } from "./data.js" */
/** @import { Frame } from "./flame_tree.js" */
/** @import { Search } from "./stacks.js" */
/** @import { Comparison } from "./verdicts.js" */

/**
 * @typedef {object} Look
 * @property {string} colour
 * @property {string} label
 * @property {string} brief for where the label does not fit
 * @property {boolean} italic
 * @property {boolean} dashed
 */

const MATCH_COLOUR = "#ee7fe0";
const SMALLEST_CHANGE = 0.00005;
const LARGE_RATIO = 1.5;
const VERDICT_WORDS = {
  grew: "grew",
  shrank: "shrank",
  displaced: "displaced by other changes",
  noise: "within noise",
  untested: "untested",
};

export class Painter {
  /** @type {Map<Frame, Frame | null>} */
  #oldFrames = new Map();

  /**
   * @param {PageData["palette"]} palette
   * @param {FlameTree} tree
   * @param {Comparison | null} comparison
   */
  constructor(palette, tree, comparison) {
    this.palette = palette;
    this.tree = tree;
    this.comparison = comparison;
    this.old = comparison && new FlameTree(comparison.old, tree.arrangement);
    this.#oldFrames.set(tree.root, this.old?.root ?? null);
  }

  /**
   * @param {Frame} frame
   * @param {Search} search
   * @returns {Look}
   */
  look(frame, search) {
    const kernel = frame.kernel > frame.weight / 2;
    const italic = frame.inlined > frame.weight / 2;
    const dashed = frame.inferred + frame.tailCall > frame.weight / 2;
    let paint = kernel ? "kernel" : italic ? "inlined" : "user";
    if (dashed) paint = frame.inferred > frame.tailCall ? "inferred" : "tailCall";
    if (frame.routine === ROUTINE_CUT) paint = "cut";
    else if (this.old) paint = this.#change(frame, this.old).paint;
    else if (frame.routine === ROUTINE_ALL) paint = "group";
    const { shade, brief = frame.name } = this.tree.stacks.routines[frame.routine];
    const matched = [frame.routine, ...(frame.namesakes ?? [])].some((id) => search.routines[id]);
    const colour = matched ? MATCH_COLOUR : this.palette[paint][shade];
    const mark = this.old && kernel ? " [k]" : "";
    const place = frame.title.slice(frame.name.length);
    return { colour, label: frame.title + mark, brief: brief + place + mark, italic, dashed };
  }

  /**
   * Short facts about a frame, its cost first.
   * @param {Frame} frame
   */
  describe(frame) {
    const { data, routines } = this.tree.stacks;
    const whole = this.tree.root.weight;
    const amount = data.clock ? formatDuration(frame.weight) : formatCount(frame.weight);
    const cost = [formatShare(frame.weight, whole)];
    if (data.counted && data.drawWeight && whole && frame !== this.tree.root) {
      const samples = whole / (data.drawWeight * this.tree.selected.stride);
      cost[0] += ` ±${marginOf({ share: frame.weight / whole, samples }).toFixed(2)}`;
    }
    if (!data.waits && data.counted) cost.push(formatSamples(frame.samples));
    if (frame.weight !== frame.samples) cost.push(`${amount} of ${data.event}`);
    const facts = [cost.join(", ")];
    if (this.tree.selected.stride > 1) facts[0] = `about ${facts[0]}`;
    if (this.old?.root.weight) {
      const { verdict, then } = this.#change(frame, this.old);
      facts.push(`was ${formatShare(then, 1)}${verdict ? `, ${VERDICT_WORDS[verdict]}` : ""}`);
    } else if (this.old) {
      facts.push("the old recording has nothing in this selection");
    }
    if (frame.routine === ROUTINE_CUT) facts.push("these stacks did not reach their root");
    if (frame.routine === ROUTINE_CUT || frame.routine === ROUTINE_ALL) return facts;

    if (!this.tree.arrangement.reverse) {
      const below = this.tree.childrenOf(frame).reduce((sum, child) => sum + child.weight, 0);
      facts.push(`${formatShare(frame.weight - below, whole)} self`);
    }
    const { object } = routines[frame.routine];
    facts.push(frame.namesakes ? "several functions of this name" : `object: ${object}`);
    const { kernel, inlined, inferred, tailCall } = frame;
    for (const [kind, part] of Object.entries({ kernel, inlined, inferred, "tail call": tailCall })) {
      if (part === 0) continue;
      const partly = part < frame.weight;
      facts.push(partly ? `${kind} in ${formatShare(part, frame.weight)} of it` : kind);
    }
    return facts;
  }

  /**
   * @param {Frame} frame
   * @param {FlameTree} old
   */
  #oldFrame(frame, old) {
    const unknown = [];
    let at = frame;
    for (; at.parent && !this.#oldFrames.has(at); at = at.parent) unknown.push(at);
    let found = this.#oldFrames.get(at) ?? null;
    for (const step of unknown.reverse()) {
      found = found && old.childLike(found, this.tree.stepTo(step));
      this.#oldFrames.set(step, found);
    }
    return found;
  }

  /**
   * @param {Frame} frame
   * @param {FlameTree} old
   */
  #change(frame, old) {
    const now = frame.weight / this.tree.root.weight;
    const before = this.#oldFrame(frame, old)?.weight ?? 0;
    const then = before / old.root.weight;
    if (!(Math.abs(now - then) >= SMALLEST_CHANGE)) return { paint: "same", then };
    const verdict = this.comparison?.verdictOfPart([before, frame.weight]);
    const large = Math.max(now, then) >= LARGE_RATIO * Math.min(now, then);
    const size = verdict === "noise" || verdict === "displaced" ? "Noise" : large ? "Much" : "";
    return { paint: (now > then ? "grew" : "shrank") + size, then, verdict };
  }
}
