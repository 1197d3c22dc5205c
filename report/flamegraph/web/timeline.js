// A lane for each thread under a time axis. Dragging selects a stretch of time, in the lanes that
// the drag crosses; a thread's name selects the thread.
import { STATES } from "./data.js";
import { button, html, svg } from "./dom.js";
import { formatCount } from "./format.js";
import { layerPaths, peakOf, sampleLayers, slotsInBin, stateLayers } from "./lanes.js";
import { WaitDetails, drawPath, parallelismLane } from "./threading.js";

/** @import { Filter, Selected } from "./selection.js" */
/** @import { Search } from "./stacks.js" */
/** @import { Threading } from "./threading.js" */

/**
 * @typedef {object} Lane
 * @property {number | null} thread null for all
 * @property {HTMLElement} element
 * @property {HTMLElement} label
 * @property {HTMLElement} track
 * @property {SVGElement} layers
 * @property {SVGElement} states
 * @property {SVGElement} marks what is drawn over both
 */

const MOST_LANES = 100;
const SHORTEST_DRAG = 3;

/**
 * @param {number} start in nanoseconds
 * @param {number} duration
 */
function axisOf(start, duration) {
  const power = 10 ** Math.floor(Math.log10(duration / 10));
  const step = power * ([1, 2, 5].find((factor) => duration / (factor * power) <= 10) ?? 10);
  const [unit, size] = start + duration >= 1e9 ? ["s", 1e9] : ["ms", 1e6];
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time < start + 0.96 * duration; time += step) {
    const style = `left: ${(100 * (time - start)) / duration}%`;
    ticks.push(html("span", { style }, `${Number((time / size).toPrecision(12))} ${unit}`));
  }
  return html("div", { class: "axis", "aria-hidden": "true" }, ...ticks);
}

function stateLegend() {
  const items = STATES.map((state) => html("span", { class: state }, state));
  return html("div", { class: "states" }, "Under each lane:", ...items);
}

export class Timeline {
  /** @type {Search | null} */
  #search = null;
  /** @type {WaitDetails | null} */
  #details = null;

  /**
   * @param {Selected} all
   * @param {(filter: Filter) => void} select
   * @param {(thread: number) => void} toggle
   */
  constructor(all, select, toggle) {
    const { threads, slots, slotWidth, offset, stays } = all.stacks.data;
    this.stacks = all.stacks;
    this.filter = all.filter;
    this.select = select;
    this.toggle = toggle;

    const costs = threads.map(({ samples, weight }, thread) => ({ thread, samples, weight }));
    const timed = new Set(stays.thread);
    const sampled = costs.filter((cost) => cost.samples || cost.weight || timed.has(cost.thread));
    sampled.sort((a, b) => b.weight - a.weight);
    this.threads = sampled.slice(0, MOST_LANES).map((cost) => cost.thread);
    this.binSlots = slotsInBin(all.stacks, sampled[0].samples / all.stacks.data.stride);
    this.lanes = [...(sampled.length > 1 ? [null] : []), ...this.threads].map((thread) =>
      this.#lane(thread),
    );

    const list = html("div", { class: "lanes" }, ...this.lanes.map((lane) => lane.element));
    if (sampled.length > MOST_LANES) {
      const rest = formatCount(sampled.length - MOST_LANES);
      list.append(html("p", {}, `${rest} lighter threads can be selected under Threads.`));
    }
    const attributes = { id: "timeline", "aria-label": "Timeline" };
    this.element = html("section", attributes, axisOf(offset, slots * slotWidth), list);
    if (timed.size) this.#drawStates();
  }

  /** @param {Threading} threading */
  addThreading(threading) {
    const legend = this.element.querySelector(".states");
    if (threading.parallelism && this.lanes.length > 1) {
      this.element.querySelector(".axis")?.after(parallelismLane(threading));
    }
    if (threading.path) {
      const unknown = Math.round(threading.unknown ?? 0);
      drawPath(threading.path, this.lanes);
      legend?.append(html("i", {}, `critical path${unknown ? `, ${unknown}% unknown` : ""}`));
    }
    this.#details = new WaitDetails(threading.waits, this.stacks.data, this.lanes);
    legend?.append(this.#details.element);
  }

  /** A strip under each lane's samples. */
  #drawStates() {
    const binSlots = slotsInBin(this.stacks, Infinity);
    const layers = stateLayers(this.stacks, this.threads, binSlots);
    for (const { thread, states, layers: samples } of this.lanes) {
      const own = layers[thread === null ? this.threads.length : this.threads.indexOf(thread)];
      states.append(...layerPaths(own, binSlots, thread === null ? peakOf(own) : 1));
      samples.setAttribute("transform", "scale(1 0.6)");
    }
    this.element.append(stateLegend());
  }

  /**
   * @param {Selected} selected
   * @param {Search} search
   */
  show({ filter }, search) {
    this.filter = filter;
    this.#mark(filter);
    if (search === this.#search) return;
    this.#search = search;
    const layers = sampleLayers(this.stacks, this.threads, this.binSlots, search);
    const ofAll = layers[this.threads.length];
    const peak = Math.max(...layers.slice(0, -1).map(peakOf));
    for (const { thread, layers: holder } of this.lanes) {
      const own = thread === null ? ofAll : layers[this.threads.indexOf(thread)];
      const paths = layerPaths(own, this.binSlots, thread === null ? peakOf(ofAll) : peak);
      holder.replaceChildren(...paths);
    }
  }

  /**
   * @param {number | null} thread
   * @returns {Lane}
   */
  #lane(thread) {
    const { threads, slots, slotWidth } = this.stacks.data;
    const about = thread === null ? null : threads[thread];
    const label = button("", { title: about?.name ?? false }, () => {
      if (thread === null) this.select({ ...this.filter, threads: new Set() });
      else this.toggle(thread);
    });
    label.append(
      html("span", {}, about?.name ?? "All threads"),
      html("small", {}, String(about?.tid ?? "")),
    );

    const born = (about?.start ?? 0) / slotWidth;
    const width = Math.max(0, (about?.end ?? slots * slotWidth) / slotWidth - born);
    const life = svg("rect", { class: "life", x: born, width, height: 100 });
    const layers = svg("g");
    const states = svg("g", { transform: "translate(0 64) scale(1 0.36)" });
    const marks = svg("g", { class: "marks" });
    const box = { viewBox: `0 0 ${slots} 100`, preserveAspectRatio: "none", "aria-hidden": "true" };
    const track = html("div", { class: "track" }, svg("svg", box, life, layers, states, marks));
    const element = html("div", {}, label, track);
    const lane = { thread, label, track, layers, states, marks, element };
    track.addEventListener("pointerdown", (event) => this.#drag(lane, event));
    return lane;
  }

  /** @param {Filter} filter */
  #mark({ threads, from, to }) {
    const { slots } = this.stacks.data;
    this.element.style.setProperty("--from", `${(100 * from) / slots}%`);
    this.element.style.setProperty("--to", `${(100 * Math.min(to, slots)) / slots}%`);
    this.element.classList.toggle("timed", from > 0 || to < slots);
    for (const { thread, element, label } of this.lanes) {
      const chosen = thread !== null && threads.has(thread);
      label.setAttribute("aria-pressed", String(chosen));
      element.classList.toggle("left-out", threads.size > 0 && !chosen);
    }
  }

  /**
   * @param {Lane} first
   * @param {PointerEvent} start
   * @param {PointerEvent} end
   * @returns {Filter}
   */
  #dragged(first, start, end) {
    const { slots } = this.stacks.data;
    const [top, bottom] = [start.clientY, end.clientY].sort((a, b) => a - b);
    const crossed = this.lanes.filter((lane) => {
      const box = lane.element.getBoundingClientRect();
      return lane === first || (box.bottom > top && box.top < bottom);
    });
    const all = this.lanes.length === 1 || crossed.some((lane) => lane.thread === null);
    const threads = new Set(all ? [] : crossed.flatMap((lane) => lane.thread ?? []));
    if (Math.abs(end.clientX - start.clientX) < SHORTEST_DRAG) {
      return { ...this.filter, threads };
    }
    const { left, width } = first.track.getBoundingClientRect();
    const [from, to] = [start.clientX, end.clientX]
      .map((x) => Math.max(0, Math.min(1, (x - left) / width)) * slots)
      .sort((a, b) => a - b);
    return { threads, from: Math.floor(from), to: to < slots ? Math.ceil(to) : Infinity };
  }

  /**
   * @param {Lane} lane
   * @param {PointerEvent} start
   */
  #drag(lane, start) {
    if (start.button !== 0) return;
    const { track } = lane;
    track.setPointerCapture(start.pointerId);
    track.onpointermove = (event) => this.#mark(this.#dragged(lane, start, event));
    track.onpointerup = (event) => {
      const { left, width } = track.getBoundingClientRect();
      const clicked = Math.abs(event.clientX - start.clientX) < SHORTEST_DRAG;
      const slot = ((event.clientX - left) / width) * this.stacks.data.slots;
      this.#details?.choose(clicked ? lane.thread : null, slot);
      this.select(this.#dragged(lane, start, event));
    };
    track.onlostpointercapture = () => {
      track.onpointermove = track.onpointerup = null;
      this.#mark(this.filter);
    };
  }
}
