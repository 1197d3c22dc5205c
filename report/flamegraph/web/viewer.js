// The viewer's program. It holds the one selection and the one search, and shows them in each part.
import { followAddress, numbersIn, saveInAddress } from "./address.js";
import { ROUTINE_ALL, labelOf, readPageData } from "./data.js";
import { arrowKeys, button, html, onKeys, setAttributes } from "./dom.js";
import { FlamePanel } from "./flame_panel.js";
import { FunctionPanel } from "./function_panel.js";
import { SearchBox, headingOf } from "./heading.js";
import { OldSide } from "./old_side.js";
import { NO_FILTER, Selected } from "./selection.js";
import { SelectionBar } from "./selection_bar.js";
import { Stacks } from "./stacks.js";
import { ThreadPanel } from "./thread_panel.js";
import { WeightingSwitch } from "./threading.js";
import { Timeline } from "./timeline.js";

/** @import { CountTable, PageData } from "./data.js" */
/** @import { Filter } from "./selection.js" */

const KEYS = [
  ["1 2 3", "flame graph, functions, threads"],
  ["/", "search"],
  ["← ↑ ↓ →", "move in the graph or a table"],
  ["Enter", "zoom in, or choose a row"],
  ["Backspace", "zoom out one level"],
  ["c", "callers and callees of the current frame"],
  ["Escape", "reset the zoom, then the search, then the selection"],
  ["?", "this list"],
];

function keysDialog() {
  const items = KEYS.flatMap(([key, use]) => [html("dt", {}, key), html("dd", {}, use)]);
  const dialog = html("dialog", { "aria-label": "Keys" }, html("dl", {}, ...items));
  dialog.append(button("Close", {}, () => dialog.close()));
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  return dialog;
}

class Viewer {
  #restoring = false;

  /** @param {PageData} data */
  constructor(data) {
    /** @param {Filter} filter */
    const select = (filter) => this.#select(filter);
    /** @param {number} thread */
    const toggle = (thread) => this.#toggle(thread);
    this.weighting = new WeightingSwitch(data);
    const old = data.old ? new OldSide(data.old, data.stacks) : null;
    this.stacks = new Stacks(data.stacks);
    this.selected = new Selected(this.stacks);
    this.search = this.stacks.search("");

    this.searchBox = new SearchBox(
      (text) => {
        this.search = this.stacks.search(text);
        this.#update();
      },
      () => this.#open(this.tab),
    );
    this.timeline = data.stacks.slots ? new Timeline(this.selected, select, toggle) : null;
    if (data.threading) this.timeline?.addThreading(data.threading);
    this.bar = new SelectionBar(this.selected, select);
    this.flame = new FlamePanel(data, this.selected, old, false);
    this.functions = new FunctionPanel(this.stacks, old, (routine) => this.#reveal(routine));
    const counts = /** @type {CountTable} */ (data.countTable);
    const threads = new ThreadPanel(this.stacks, counts, toggle);
    this.panels = [this.flame, this.functions, threads];
    this.tabs = ["Flame graph", "Functions", "Threads"].map((title, tab) => {
      setAttributes(this.panels[tab].element, { role: "tabpanel", "aria-label": title });
      return button(title, { role: "tab", title: `Key ${tab + 1}` }, () => this.#open(tab));
    });
    this.tab = this.firstTab = this.selected.count ? 0 : 2;
    this.#assemble(data);
    followAddress((state) => this.#restore(state));
    this.flame.changed = this.functions.changed = () => this.#save();
  }

  /** @param {URLSearchParams} state */
  #restore(state) {
    /** @type {(key: string, limit: number) => number[]} */
    const below = (key, limit) => numbersIn(state.get(key)).filter((number) => number < limit);
    const { threads, routines, slots } = this.stacks.data;
    const [from = 0] = below("from", slots);
    const [to = Infinity] = below("to", slots).filter((slot) => slot > from);
    const filter = { threads: new Set(below("threads", threads.length)), from, to };
    this.#restoring = true;
    if (filter.threads.size || from || to < slots || this.selected.filter !== NO_FILTER) {
      this.selected = new Selected(this.stacks, filter);
    }
    this.searchBox.input.value = state.get("search") ?? "";
    this.search = this.stacks.search(this.searchBox.input.value, below("only", routines.length)[0]);
    this.functions.chosen = below("function", routines.length)[0] ?? -1;
    this.flame.show(this.selected, this.search);
    this.flame.restore(state);
    this.#open(below("tab", this.tabs.length)[0] ?? this.firstTab);
    this.#restoring = false;
  }

  #save() {
    if (this.#restoring) return;
    const { threads, from, to } = this.selected.filter;
    saveInAddress({
      by: this.weighting.key,
      tab: this.tab === this.firstTab ? "" : this.tab,
      threads: [...threads].join("."),
      from: from || "",
      to: to === Infinity ? "" : to,
      search: this.searchBox.input.value,
      only: this.search.only ?? "",
      function: this.tab === 1 && this.functions.chosen >= 0 ? this.functions.chosen : "",
      ...this.flame.state,
    });
  }

  /** @param {PageData} data */
  #assemble(data) {
    const keys = keysDialog();
    const heading = headingOf(data);
    heading.lastElementChild?.before(this.weighting.element);
    heading.append(button("Keys", { title: "Key ?" }, () => keys.showModal()));
    const inspect = button("Callers and callees", { title: "Key c" }, () => this.#inspect());
    this.flame.controls.append(inspect);
    const tabs = html("div", { role: "tablist" }, ...this.tabs);
    const toolbar = html("div", { class: "toolbar" }, tabs, this.flame.controls);
    toolbar.append(this.searchBox.element);
    const parts = [heading, this.timeline?.element ?? "", this.bar.element, toolbar];
    const panels = this.panels.map((panel) => panel.element);
    document.body.append(html("main", { class: "page" }, ...parts, ...panels), keys);
    onKeys(document, {
      1: () => this.#open(0),
      2: () => this.#open(1),
      3: () => this.#open(2),
      c: () => this.tab === 0 && this.#inspect(),
      "/": () => this.searchBox.focus(),
      "?": () => keys.showModal(),
      Escape: () => this.#backOut(),
      ...arrowKeys(() => this.panels[this.tab].focus()),
    });
  }

  /** A hidden panel is brought up to date when it is opened. */
  #update() {
    this.tabs.forEach((element, tab) => {
      element.setAttribute("aria-selected", String(tab === this.tab));
      this.panels[tab].element.hidden = tab !== this.tab;
    });
    this.flame.controls.hidden = this.tab !== 0;
    for (const part of [this.searchBox, this.timeline, this.bar, this.panels[this.tab]]) {
      part?.show(this.selected, this.search);
    }
    this.#save();
  }

  /** @param {number} tab */
  #open(tab) {
    this.tab = tab;
    this.#update();
    this.panels[tab].focus();
  }

  /** @param {Filter} filter */
  #select(filter) {
    this.selected = new Selected(this.stacks, filter);
    this.#update();
  }

  /** @param {number} thread */
  #toggle(thread) {
    const threads = new Set(this.selected.filter.threads);
    if (!threads.delete(thread)) threads.add(thread);
    this.#select({ ...this.selected.filter, threads });
  }

  #inspect() {
    const { routine } = this.flame.view.current;
    this.#open(1);
    if (routine !== ROUTINE_ALL) this.functions.choose(routine);
    this.functions.focus();
  }

  /** @param {number} routine */
  #reveal(routine) {
    this.searchBox.input.value = labelOf(this.stacks.routines[routine]);
    this.search = this.stacks.search(this.searchBox.input.value, routine);
    this.#open(0);
    this.flame.reveal(routine);
  }

  #backOut() {
    if (this.tab === 0 && this.flame.resetZoom()) return;
    if (this.search.text) this.searchBox.set("");
    else this.#select(NO_FILTER);
  }
}

new Viewer(readPageData());
