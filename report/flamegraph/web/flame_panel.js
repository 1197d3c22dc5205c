// The flame graph with its controls, its legend, and a line about the current frame.
import { button, html } from "./dom.js";
import { FlameTree } from "./flame_tree.js";
import { FlameView } from "./flame_view.js";
import { Painter } from "./paint.js";
import { Selected } from "./selection.js";
import { Stacks } from "./stacks.js";

/** @import { PageData } from "./data.js" */
/** @import { Search } from "./stacks.js" */

/** @param {PageData["legend"]} items */
function legendOf(items) {
  const entries = items.map(({ label, colour, italic, dashed }) => {
    const swatch = html("i", { class: dashed && "dashed", style: `background: ${colour}` });
    return html("li", { class: italic ? "italic" : !label && "joined" }, swatch, label);
  });
  return html("ul", { id: "legend", "aria-label": "Legend" }, ...entries);
}

export class FlamePanel {
  #details = html("p", { id: "details", "aria-live": "polite" });
  #reset = button("Reset zoom", { id: "reset", title: "Escape" }, () => this.resetZoom());

  /**
   * @param {PageData} data
   * @param {Selected} selected
   * @param {boolean} upward whether the root is at the bottom, unless the graph is reversed
   */
  constructor(data, selected, upward) {
    this.data = data;
    this.selected = selected;
    this.upward = upward;
    this.old = data.old && new Selected(new Stacks(data.old));
    this.arrangement = { byThread: data.byThread, reverse: data.reverse, comparing: !!data.old };
    this.view = new FlameView(this.#painter(), selected.stacks.search(""), () => this.#moved());
    this.view.show(this.view.painter, upward && !data.reverse);
    this.controls = html(
      "div",
      { class: "controls" },
      this.#toggle("byThread", "By thread"),
      this.#toggle("reverse", "Reverse"),
      this.#reset,
    );
    const footer = html("footer", {}, this.#details, legendOf(data.legend));
    const { element, tooltip } = this.view;
    this.element = html("section", { class: "panel" }, element, footer, tooltip);
  }

  /**
   * @param {Selected} selected
   * @param {Search} search
   */
  show(selected, search) {
    if (search !== this.view.search) this.view.highlight(search);
    if (selected === this.selected) return;
    this.selected = selected;
    this.#rebuild();
  }

  focus() {
    this.view.element.focus();
  }

  /** @returns {boolean} whether there was a zoom */
  resetZoom() {
    const zoomed = this.view.focus.parent !== null;
    if (zoomed) this.view.zoom(this.view.painter.tree.root);
    return zoomed;
  }

  #painter() {
    const arrangement = { ...this.arrangement };
    const old = this.old ? new FlameTree(this.old, arrangement) : null;
    return new Painter(this.data.palette, new FlameTree(this.selected, arrangement), old);
  }

  #rebuild() {
    this.view.show(this.#painter(), this.upward && !this.arrangement.reverse);
  }

  /**
   * @param {"byThread" | "reverse"} key
   * @param {string} label
   */
  #toggle(key, label) {
    const box = html("input", { id: key, type: "checkbox", checked: this.arrangement[key] });
    box.addEventListener("change", () => {
      this.arrangement[key] = box.checked;
      this.view.focus = this.view.painter.tree.root;
      this.#rebuild();
    });
    return html("label", {}, box, label);
  }

  #moved() {
    const { current, focus, painter } = this.view;
    const any = current.samples || current.weight;
    const facts = any ? painter.describe(current).join(" · ") : "no samples";
    this.#details.replaceChildren(html("strong", {}, current.name), html("span", {}, facts));
    this.#reset.disabled = !focus.parent;
  }
}
