// Says what is selected, and lets the stretch of time be typed.
import { button, html } from "./dom.js";
import { formatCount, formatDuration, formatSamples, formatShare } from "./format.js";
import { NO_FILTER } from "./selection.js";

/** @import { Filter, Selected } from "./selection.js" */

export class SelectionBar {
  #summary = html("output", { id: "selection" });
  #refusal = html("output", { id: "refusal", role: "alert" });
  /** @type {Selected | null} */
  #shown = null;

  /**
   * @param {Selected} all
   * @param {(filter: Filter) => void} select
   */
  constructor(all, select) {
    this.data = all.stacks.data;
    this.all = all;
    this.select = select;
    this.clear = button("Clear selection", { id: "clear" }, () => select(NO_FILTER));
    const { slots, slotWidth } = this.data;
    const range = {
      type: "number",
      min: this.#secondsAt(0),
      max: this.#secondsAt(slots),
      step: slotWidth / 1e9,
      autocomplete: "off",
    };
    this.from = html("input", { id: "from", "aria-label": "Select from, in seconds", ...range });
    this.to = html("input", { id: "to", "aria-label": "Select to, in seconds", ...range });
    this.from.onchange = this.to.onchange = () => this.#takeTyped();
    const times = html("span", { class: "times" }, "From", this.from, "to", this.to, "s");
    times.hidden = !slots;
    const parts = [times, this.#refusal, this.#summary, this.clear];
    this.element = html("div", { class: "selection" }, ...parts);
  }

  /** @param {Selected} selected */
  show(selected) {
    if (selected === this.#shown) return;
    this.#shown = selected;
    const { filter, total, timed, stride } = selected;
    const { slots, threads, waits } = this.data;
    const filtered = filter.threads.size > 0 || timed;
    this.from.value = String(this.#secondsAt(filter.from));
    this.to.value = String(this.#secondsAt(Math.min(filter.to, slots)));
    this.#refuse("");
    this.clear.hidden = !filtered;
    this.element.classList.toggle("filtered", filtered);
    if (!filtered) {
      this.#summary.textContent = slots ? "Drag across the lanes to select time and threads." : "";
      return;
    }
    const [first] = filter.threads;
    const many = filter.threads.size ? formatCount(filter.threads.size) : "all";
    this.#summary.textContent =
      `${waits ? formatDuration(total.weight) : formatSamples(total.samples)} in ` +
      (filter.threads.size === 1 ? threads[first].name : `${many} threads`) +
      `, ${formatShare(total.weight, this.all.total.weight)} of the profile. Shares are of these` +
      (stride > 1 ? `, and are estimated from about 1 sample in ${formatCount(stride)}.` : ".");
  }

  /** @param {number} slot */
  #secondsAt(slot) {
    return (this.data.offset + slot * this.data.slotWidth) / 1e9;
  }

  /** An empty box stands for the start or the end. What is refused stays there to be mended. */
  #takeTyped() {
    const { slots, slotWidth, offset } = this.data;
    const [start, end] = [this.#secondsAt(0), this.#secondsAt(slots)];
    const from = this.from.value === "" ? start : this.from.valueAsNumber;
    const to = this.to.value === "" ? end : this.to.valueAsNumber;
    if (this.from.validity.badInput || this.to.validity.badInput) {
      return this.#refuse("that is not a number");
    }
    if (to <= from) return this.#refuse("the range ends before it starts");
    if (from >= end || to <= start) return this.#refuse(`there is only ${start} to ${end} s`);
    const [first, after] = [from, to].map((time) => Math.round((time * 1e9 - offset) / slotWidth));
    const slot = Math.max(0, Math.min(slots - 1, first));
    this.select({
      threads: (this.#shown ?? this.all).filter.threads,
      from: slot,
      to: after >= slots ? Infinity : Math.max(after, slot + 1),
    });
  }

  /** @param {string} reason "" if there is none */
  #refuse(reason) {
    this.#refusal.textContent = reason && `Not selected: ${reason}.`;
    this.#refusal.hidden = !reason;
    for (const input of [this.from, this.to]) input.ariaInvalid = String(Boolean(reason));
  }
}
