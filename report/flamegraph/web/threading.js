// What the viewer adds for programs with several threads: a switch between the weightings, the
// number of running threads above the lanes, the critical path across them, and a wait's waker.

import { saveInAddress } from "./address.js";
import { button, html, svg } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";

/** @import { PageData, StacksData } from "./data.js" */
/** @import { Lane } from "./timeline.js" */

/**
 * @typedef {object} Threading what report/flamegraph/threading.c writes
 * @property {{label: string, header?: string, stacks?: StacksData}[]} [weightings]
 *   the one without stacks is the page's own
 * @property {number[]} [parallelism] the running threads in equal steps of time
 * @property {number} [mean]
 * @property {number[]} [path] the thread that the critical path is on in each slot, or -1
 * @property {number} [unknown] the percentage of that path whose wakers were not recorded
 * @property {Wait[]} waits the longest, first
 */

/**
 * @typedef {object} Wait
 * @property {number} thread
 * @property {number} from from the first slot, in nanoseconds
 * @property {number} span as long as `blocked`, unless it is the sum of several
 * @property {number} blocked
 * @property {number} count
 * @property {string} kind
 * @property {string} in the program's own function
 * @property {number} [waker] a thread
 * @property {string} [wakerIn]
 * @property {string} [end] what ended it, if no thread did
 */

/** What of the address means the same under every weighting. Frames are numbered in each. */
const SHARED_STATE = ["tab", "threads", "from", "to", "search"];

/** Every part of the page is built on one set of stacks, so a switch loads the page again. */
export class WeightingSwitch {
  /** @param {PageData} data gets the stacks and the header of the weighting in the address */
  constructor(data) {
    const weightings = data.threading?.weightings ?? [];
    const wanted = () => new URLSearchParams(location.hash.slice(1)).get("by") ?? "";
    /** @param {number} place */
    const keyOf = (place) => (weightings[place].stacks ? String(place) : "");
    const chosen = weightings.find((weighting, place) => keyOf(place) === wanted());
    /** What the address must keep. */
    this.key = chosen?.stacks ? wanted() : "";
    if (chosen?.stacks) {
      data.stacks = chosen.stacks;
      data.lines = (chosen.header ?? "").trimEnd().split("\n").slice(1);
    }
    const buttons = weightings.map(({ label }, place) =>
      button(label, { "aria-pressed": String(keyOf(place) === this.key) }, () => {
        const state = [...new URLSearchParams(location.hash.slice(1))];
        const shared = state.filter(([key]) => SHARED_STATE.includes(key));
        saveInAddress({ by: keyOf(place), ...Object.fromEntries(shared) });
        location.reload();
      }),
    );
    const attributes = { id: "weighting", role: "group", "aria-label": "Weigh samples by" };
    this.element = html("div", { ...attributes, hidden: buttons.length < 2 }, ...buttons);
    window.addEventListener("hashchange", ({ newURL }) => {
      const key = new URLSearchParams(new URL(newURL).hash.slice(1)).get("by") ?? "";
      if (key !== this.key) location.reload();
    });
  }
}

/** @param {Threading} threading */
export function parallelismLane({ parallelism = [], mean = 0 }) {
  const peak = Math.max(1, Math.ceil(Math.max(...parallelism) - 0.4));
  const tops = parallelism.map((threads, step) => `V${peak - Math.min(threads, peak)}H${step + 1}`);
  const viewBox = `0 0 ${parallelism.length} ${peak}`;
  const area = svg("path", { d: `M0 ${peak}${tops.join("")}V${peak}z` });
  const picture = svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" }, area);
  const title = `Threads that ran at once: ${mean.toFixed(2)} on average; the top is ${peak}`;
  const figures = html("small", {}, `${mean.toFixed(2)}, top ${peak}`);
  return html("div", { id: "parallelism", title }, html("p", {}, "Parallelism", figures), picture);
}

/**
 * Draws the path as one line: along the lane that it is on, and across lanes where it moves.
 * @param {number[]} path
 * @param {Lane[]} lanes
 */
export function drawPath(path, lanes) {
  const placeOf = new Map(lanes.map((lane, place) => [lane.thread, place]));
  const strokes = lanes.map(() => "");
  for (let from = 0, to = 0; from < path.length; from = to) {
    while (to < path.length && path[to] === path[from]) to++;
    const [here, next] = [placeOf.get(path[from]), placeOf.get(path[to])];
    if (here === undefined) continue;
    strokes[here] += `M${from} 30H${to}`;
    const [top, bottom] = [Math.min(here, next ?? here), Math.max(here, next ?? here)];
    for (let lane = top; top < bottom && lane <= bottom; lane++) {
      strokes[lane] += `M${to} ${lane === top ? 30 : -10}V${lane === bottom ? 30 : 110}`;
    }
  }
  lanes.forEach(({ marks }, place) => {
    const d = strokes[place];
    marks.append(svg("path", { class: "halo", d }), svg("path", { class: "path", d }));
  });
}

/** Says who ended the wait that was clicked, and marks it and the wake-up in their lanes. */
export class WaitDetails {
  element = html("output", { id: "wait" });
  #wait = svg("rect", { class: "chosen-wait", height: 100 });
  #wakeUp = svg("path", { class: "wake-up" });

  /**
   * @param {Wait[]} waits
   * @param {StacksData} data
   * @param {Lane[]} lanes
   */
  constructor(waits, data, lanes) {
    this.waits = waits;
    this.data = data;
    this.lanes = lanes;
    this.choose(null, 0);
  }

  /**
   * @param {number | null} thread
   * @param {number} slot
   */
  choose(thread, slot) {
    const { threads, slotWidth } = this.data;
    const time = slot * slotWidth;
    const wait = this.waits.find(
      (one) => one.thread === thread && one.from <= time && time <= one.from + one.span,
    );
    this.#wait.remove();
    this.#wakeUp.remove();
    this.element.textContent = this.waits.length ? "Click a wait to see who ended it." : "";
    this.element.classList.toggle("chosen", Boolean(wait));
    if (!wait) return;

    /** @param {number | undefined} owner */
    const marksOf = (owner) => this.lanes.find((lane) => lane.thread === owner)?.marks;
    this.#wait.setAttribute("x", String(wait.from / slotWidth));
    this.#wait.setAttribute("width", String(wait.span / slotWidth));
    this.#wakeUp.setAttribute("d", `M${(wait.from + wait.span) / slotWidth} 0V100`);
    marksOf(wait.thread)?.append(this.#wait);
    marksOf(wait.waker)?.append(this.#wakeUp);
    const waker = wait.waker === undefined ? null : threads[wait.waker];
    this.element.textContent =
      `${wait.in} waited ${formatDuration(wait.blocked)}` +
      (wait.count > 1 ? ` in ${formatCount(wait.count)} waits` : "") +
      ` (${wait.kind}), ` +
      (waker ? `woken by ${waker.name} (${waker.tid}) in ${wait.wakerIn}` : wait.end);
  }
}
