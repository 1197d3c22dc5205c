// The flame graph with its controls, its legend, and a line about the current frame.
import { numbersIn } from "./address.js";
import { button, html } from "./dom.js";
import { FlameTree } from "./flame_tree.js";
import { FlameView } from "./flame_view.js";
import { Painter } from "./paint.js";

/** @import { PageData } from "./data.js" */
/** @import { OldSide } from "./old_side.js" */
/** @import { Selected } from "./selection.js" */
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
  #boxes = { byThread: this.#checkbox("byThread"), reverse: this.#checkbox("reverse") };
  /** Hears that `state` may have changed. */
  changed = () => {};

  /**
   * @param {PageData} data
   * @param {Selected} selected
   * @param {OldSide | null} old
   * @param {boolean} upward whether the root is at the bottom, unless the graph is reversed
   */
  constructor(data, selected, old, upward) {
    this.data = data;
    this.selected = selected;
    this.upward = upward;
    this.old = old;
    this.arrangement = { byThread: data.byThread, reverse: data.reverse, comparing: !!data.old };
    this.view = new FlameView(this.#painter(), selected.stacks.search(""), () => this.#moved());
    this.view.show(this.view.painter, upward && !data.reverse);
    this.controls = html(
      "div",
      { class: "controls" },
      html("label", {}, this.#boxes.byThread, "By thread"),
      html("label", {}, this.#boxes.reverse, "Reverse"),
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
    this.view.element.focus({ preventScroll: true });
  }

  /** For the address. The zoom is the place of each frame on its path among its siblings. */
  get state() {
    const { byThread, reverse } = this.arrangement;
    const path = this.view.focus.path();
    return {
      byThread: byThread === this.data.byThread ? "" : Number(byThread),
      reverse: reverse === this.data.reverse ? "" : Number(reverse),
      zoom: path.map((frame) => frame.parent?.children?.indexOf(frame)).join("."),
    };
  }

  /** @param {URLSearchParams} state */
  restore(state) {
    for (const key of /** @type {const} */ (["byThread", "reverse"])) {
      this.#boxes[key].checked = state.has(key) ? state.get(key) === "1" : this.data[key];
    }
    this.#rearrange();
    const { tree } = this.view.painter;
    let frame = tree.root;
    for (const place of numbersIn(state.get("zoom"))) frame = tree.childrenOf(frame)[place] ?? frame;
    this.view.zoom(frame);
  }

  /** @param {number} routine */
  reveal(routine) {
    this.view.reveal(this.view.painter.tree.frameOf(routine));
  }

  /** @returns {boolean} whether there was a zoom */
  resetZoom() {
    const zoomed = this.view.focus.parent !== null;
    if (zoomed) this.view.zoom(this.view.painter.tree.root);
    return zoomed;
  }

  #painter() {
    const tree = new FlameTree(this.selected, { ...this.arrangement });
    return new Painter(this.data.palette, tree, this.old?.compare(tree.selected) ?? null);
  }

  #rebuild() {
    this.view.show(this.#painter(), this.upward && !this.arrangement.reverse);
  }

  /** @param {string} id */
  #checkbox(id) {
    // The browser must not restore it behind the page's back.
    const box = html("input", { id, type: "checkbox", autocomplete: "off" });
    box.addEventListener("change", () => this.#rearrange());
    return box;
  }

  #rearrange() {
    const [byThread, reverse] = [this.#boxes.byThread.checked, this.#boxes.reverse.checked];
    if (byThread === this.arrangement.byThread && reverse === this.arrangement.reverse) return;
    Object.assign(this.arrangement, { byThread, reverse });
    this.view.focus = this.view.painter.tree.root;
    this.#rebuild();
  }

  #moved() {
    const { current, focus, painter } = this.view;
    const any = current.samples || current.weight;
    const facts = any ? painter.describe(current).join(" · ") : "no samples";
    this.#details.replaceChildren(html("strong", {}, current.title), html("span", {}, facts));
    this.#reset.disabled = !focus.parent;
    this.changed();
  }
}
