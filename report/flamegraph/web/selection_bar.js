// Says what is selected, and lets the stretch of time be typed.
import { button, html } from "./dom.js";
import { formatCount, formatDuration, formatSamples, formatShare } from "./format.js";
import { NO_FILTER } from "./selection.js";

/** @import { Filter, Selected } from "./selection.js" */

export class SelectionBar {
  #summary = html("output", { id: "selection" });

  /**
   * @param {Selected} all
   * @param {(filter: Filter) => void} select
   */
  constructor(all, select) {
    const { slots, slotWidth } = all.stacks.data;
    this.filter = all.filter;
    this.clear = button("Clear selection", { id: "clear" }, () => select(NO_FILTER));
    const range = { type: "number", min: 0, max: (slots * slotWidth) / 1e9, step: slotWidth / 1e9 };
    this.from = html("input", { id: "from", "aria-label": "Select from, in seconds", ...range });
    this.to = html("input", { id: "to", "aria-label": "Select to, in seconds", ...range });
    this.from.onchange = this.to.onchange = () => {
      /** @param {HTMLInputElement} input */
      const slotOf = (input) => Math.round((Number(input.value) * 1e9) / slotWidth);
      const from = Math.max(0, Math.min(slots - 1, slotOf(this.from)));
      const to = slotOf(this.to);
      select({ ...this.filter, from, to: to > from ? to : Infinity });
    };
    const times = html("span", { class: "times" }, "From", this.from, "to", this.to, "s");
    times.hidden = !slots;
    this.element = html("div", { class: "selection" }, times, this.#summary, this.clear);
  }

  /** @param {Selected} selected */
  show({ filter, stacks, total, unfiltered }) {
    const { slots, slotWidth, threads } = stacks.data;
    const filtered = filter.threads.size > 0 || filter.from > 0 || filter.to < slots;
    this.filter = filter;
    this.from.value = String((filter.from * slotWidth) / 1e9);
    this.to.value = String((Math.min(filter.to, slots) * slotWidth) / 1e9);
    this.clear.hidden = !filtered;
    this.element.classList.toggle("filtered", filtered);
    if (!filtered) {
      this.#summary.textContent = slots ? "Drag across the lanes to select time and threads." : "";
      return;
    }
    const [first] = filter.threads;
    const many = filter.threads.size ? formatCount(filter.threads.size) : "all";
    this.#summary.textContent =
      `${stacks.data.waits ? formatDuration(total.weight) : formatSamples(total.samples)} in ` +
      (filter.threads.size === 1 ? threads[first].name : `${many} threads`) +
      `, ${formatShare(total.weight, unfiltered.weight)} of the profile. Shares are of these.`;
  }
}
