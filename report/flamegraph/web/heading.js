// The top of both pages: the report's header, the choice of theme, and the search box.
import { button, html, onKeys } from "./dom.js";
import { formatShare } from "./format.js";

/** @import { PageData } from "./data.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Search } from "./stacks.js" */

function themeButton() {
  let dark = window.matchMedia("(prefers-color-scheme: dark)").matches;
  const element = button(dark ? "Light" : "Dark", { id: "theme", title: "Switch theme" }, () => {
    dark = !dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    element.textContent = dark ? "Light" : "Dark";
  });
  return element;
}

/** @param {PageData} data */
export function headingOf(data) {
  const lines = data.lines.map((line) => html("p", {}, line));
  const text = html("div", { id: "heading" }, html("h1", {}, data.title), ...lines);
  return html("header", {}, text, themeButton());
}

export class SearchBox {
  #matched = html("output", { id: "matched" });
  input = html("input", {
    id: "search",
    type: "search",
    placeholder: "Search functions  /",
    "aria-label": "Search functions by name or regular expression",
    spellcheck: "false",
    autocomplete: "off",
  });
  element = html("div", { class: "search" }, this.#matched, this.input);

  /**
   * @param {(text: string) => void} changed
   * @param {() => void} left hears that the user is done with the box
   */
  constructor(changed, left) {
    this.changed = changed;
    this.input.addEventListener("input", () => changed(this.input.value));
    onKeys(this.input, {
      Enter: left,
      Escape: () => {
        this.set("");
        left();
      },
    });
  }

  /** @param {string} text */
  set(text) {
    this.input.value = text;
    this.changed(text);
  }

  focus() {
    this.input.focus();
    this.input.select();
  }

  /**
   * The share counts each sample once, and counts frames that are too narrow to draw.
   * @param {Selected} selected
   * @param {Search} search
   */
  show(selected, search) {
    const weight = selected.weightIn(search.calls);
    const result = weight ? `${formatShare(weight, selected.total.weight)} matched` : "No match";
    this.#matched.textContent = search.text === "" ? "" : result;
  }
}
