// The SVG's program: it replaces the static picture with a graph that fills the window.
import { readPageData } from "./data.js";
import { html, onKeys, setAttributes, svg } from "./dom.js";
import { FlamePanel } from "./flame_panel.js";
import { SearchBox, headingOf } from "./heading.js";
import { Selected } from "./selection.js";
import { Stacks } from "./stacks.js";

/** @param {SVGSVGElement} root */
function startPicture(root) {
  const data = readPageData();
  const selected = new Selected(new Stacks(data.stacks));
  const flame = new FlamePanel(data, selected, true);
  const searchBox = new SearchBox(
    (text) => {
      const search = selected.stacks.search(text);
      searchBox.show(selected, search);
      flame.show(selected, search);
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
  });
}

// Pasted into another document, the picture stays as it is.
if (document.documentElement instanceof SVGSVGElement) startPicture(document.documentElement);
