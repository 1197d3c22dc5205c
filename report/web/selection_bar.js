// Says what is selected, and lets the stretch of time be typed.
import { button, html } from "./dom.js";
import { formatCount, formatSamples, formatShare } from "./format.js";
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
    [this.from, this.to] = ["from", "to"].map((id) => {
      const label = `Select ${id}, in seconds`;
      const range = { min: 0, max: (slots * slotWidth) / 1e9, step: slotWidth / 1e9 };
      const input = html("input", { id, type: "number", "aria-label": label, ...range });
      input.addEventListener("change", () => {
        const [from, to] = [this.from.valueAsNumber, this.to.valueAsNumber]
          .map((seconds, end) => (Number.isNaN(seconds) ? end * slots : (seconds * 1e9) / slotWidth))
          .map((slot) => Math.max(0, Math.min(slots, Math.round(slot))));
        select({ ...this.filter, from, to: from < to ? to : slots });
      });
      return input;
    });
    const times = html("span", { hidden: !slots }, "From", this.from, "to", this.to, "s");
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
      `${formatSamples(total.samples)} in ` +
      (filter.threads.size === 1 ? threads[first].name : `${many} threads`) +
      `, ${formatShare(total.weight, unfiltered.weight)} of the profile. Shares are of these.`;
  }
}
