// Zoom and search for the SVG flame graph. Each frame is a <g> whose data-x and data-w give its
// place as fractions of the whole.
"use strict";

(function () {
  const CHARACTER_WIDTH = 7.2;
  const MARGIN = 10;
  const width = Number(document.documentElement.getAttribute("width")) - 2 * MARGIN;
  const matched = /** @type {Element} */ (document.getElementById("status"));

  const frames = Array.from(document.querySelectorAll("#frames > g"), (group) => ({
    group,
    box: group.children[1],
    label: group.children[2],
    name: group.getAttribute("data-name") ?? "",
    x: Number(group.getAttribute("data-x")),
    w: Number(group.getAttribute("data-w")),
  }));

  /** @param {{x: number, w: number}} focus */
  function zoom(focus) {
    for (const frame of frames) {
      const left = Math.max(0, (frame.x - focus.x) / focus.w) * width;
      const right = Math.min(1, (frame.x + frame.w - focus.x) / focus.w) * width;
      frame.group.classList.toggle("hidden", right - left < 0.01);
      frame.box.setAttribute("x", String(MARGIN + left));
      frame.box.setAttribute("width", String(Math.max(0, right - left)));
      frame.label.setAttribute("x", String(MARGIN + left + 3));
      const room = Math.floor((right - left - 6) / CHARACTER_WIDTH);
      const characters = Array.from(frame.name);
      const cut = room < 3 ? "" : characters.slice(0, room - 1).join("") + "…";
      frame.label.textContent = characters.length <= room ? frame.name : cut;
    }
  }

  /** @param {string} text */
  function search(text) {
    let share = 0;
    let end = 0;
    for (const frame of frames) {
      const matches = text !== "" && frame.name.includes(text);
      frame.group.classList.toggle("match", matches);
      // Frames come in depth-first order, so a match inside another starts before `end`.
      if (matches && frame.x + frame.w / 2 > end) {
        share += frame.w;
        end = frame.x + frame.w;
      }
    }
    matched.textContent = text === "" ? "" : `Matched: ${(100 * share).toFixed(2)}%`;
  }

  for (const frame of frames) {
    frame.group.addEventListener("click", () => zoom(frame));
  }
  document.getElementById("reset")?.addEventListener("click", () => zoom(frames[0]));
  document.getElementById("search")?.addEventListener("click", () => {
    search(window.prompt("Highlight functions whose name contains:") ?? "");
  });
})();
