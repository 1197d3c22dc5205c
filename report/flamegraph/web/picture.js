// The SVG's program: it replaces the static picture with a graph that fills the window.
import { followAddress, saveInAddress } from "./address.js";
import { readPageData } from "./data.js";
import { arrowKeys, html, onKeys, setAttributes, svg } from "./dom.js";
import { FlamePanel } from "./flame_panel.js";
import { SearchBox, headingOf } from "./heading.js";
import { OldSide } from "./old_side.js";
import { Selected } from "./selection.js";
import { Stacks } from "./stacks.js";

/** @param {SVGSVGElement} root */
function startPicture(root) {
  const data = readPageData();
  const old = data.old ? new OldSide(data.old, data.stacks) : null;
  const selected = new Selected(new Stacks(data.stacks));
  const flame = new FlamePanel(data, selected, old, true);
  const save = () => saveInAddress({ ...flame.state, search: searchBox.input.value });
  const searchBox = new SearchBox(
    (text) => {
      const search = selected.stacks.search(text);
      searchBox.show(selected, search);
      flame.show(selected, search);
      save();
    },
    () => flame.focus(),
  );
  const toolbar = html("div", { class: "toolbar" }, flame.controls, searchBox.element);
  const page = html("div", { class: "page picture" }, headingOf(data), toolbar, flame.element);

  const whole = { width: "100%", height: "100%" };
  document.getElementById("static")?.replaceWith(svg("foreignObject", whole, page));
  // The width and height attributes stay, as the size for a page that embeds this one.
  setAttributes(root, { style: "width: 100vw; height: 100vh", viewBox: false });
  document.title = data.title;
  onKeys(document, {
    "/": () => searchBox.focus(),
    Escape: () => flame.resetZoom() || searchBox.set(""),
    ...arrowKeys(() => flame.focus()),
  });
  followAddress((state) => {
    flame.restore(state);
    searchBox.set(state.get("search") ?? "");
  });
  flame.changed = save;
  if (window === window.top) flame.focus();
}

// Pasted into another document, the picture stays as it is.
if (document.documentElement instanceof SVGSVGElement) startPicture(document.documentElement);
