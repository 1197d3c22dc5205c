// The graph itself: it scrolls, zooms, and follows the pointer and the keys.
import { html, onKeys, setAttributes, svg } from "./dom.js";
import { ROW_HEIGHT, RowDrawer, layOut } from "./flame_drawing.js";

/** @import { Box } from "./flame_drawing.js" */
/** @import { Frame } from "./flame_tree.js" */
/** @import { Painter } from "./paint.js" */
/** @import { Search } from "./stacks.js" */

const SPARE_ROWS = 10;
const CALLERS_IN_SIGHT = 2;
const EASILY_SEEN = 0.1;

export class FlameView {
  /** @type {Box[][]} */
  #rows = [];
  /** @type {Map<number, SVGElement>} those near the window, by depth */
  #drawnRows = new Map();
  #rowCount = 0;
  #width = 0;
  #upward = false;
  #frames = svg("g");
  #hover = svg("rect", { class: "hover", height: ROW_HEIGHT - 1, rx: 2, width: 0 });
  #cursor = svg("rect", { class: "cursor", height: ROW_HEIGHT - 1, rx: 2, width: 0 });
  #canvas = svg("svg", { "aria-hidden": "true" }, this.#frames, this.#hover, this.#cursor);
  tooltip = html("div", { id: "tooltip", role: "tooltip", hidden: true });

  /**
   * @param {Painter} painter
   * @param {Search} search
   * @param {() => void} moved hears that the zoom or the cursor changed
   */
  constructor(painter, search, moved) {
    this.painter = painter;
    this.search = search;
    this.moved = moved;
    /** The frame that fills the width. */
    this.focus = painter.tree.root;
    /** The frame that the keys act on. */
    this.current = this.focus;
    this.drawer = new RowDrawer(
      (frame) => this.painter.look(frame, this.search),
      painter.palette.narrow[0],
    );
    const label = "Flame graph. Arrow keys move, Enter zooms, Backspace zooms out.";
    const attributes = { id: "flame", tabindex: 0, role: "application", "aria-label": label };
    this.element = html("div", attributes, this.#canvas);
    this.#listen();
  }

  /**
   * Shows another tree, zoomed in on the same path as far as it has it.
   * @param {Painter} painter
   * @param {boolean} upward
   */
  show(painter, upward) {
    this.painter = painter;
    this.#upward = upward;
    this.#rowCount = 0;
    this.zoom(painter.tree.follow(this.focus));
  }

  /** @param {Search} search */
  highlight(search) {
    this.search = search;
    this.#redraw();
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.focus = frame;
    this.#layOut();
    this.#scrollTo(this.#rows.length - 1);
    this.#scrollTo(Math.max(0, frame.depth - CALLERS_IN_SIGHT));
    this.#moveTo(frame);
  }

  /**
   * Puts the cursor on a frame, zoomed in no further than it takes to read it.
   * @param {Frame} frame
   */
  reveal(frame) {
    let around = frame;
    while (around.parent && frame.weight >= EASILY_SEEN * around.parent.weight) {
      around = around.parent;
    }
    this.zoom(around);
    this.#scrollTo(Math.min(frame.depth + CALLERS_IN_SIGHT, this.#rows.length - 1));
    this.#moveTo(frame);
  }

  #listen() {
    const { element } = this;
    new ResizeObserver(() => {
      if (!element.clientWidth) return;
      if (element.clientWidth === this.#width) return this.#drawNearRows();
      this.#layOut();
      this.#moveTo(this.current);
    }).observe(element);
    element.addEventListener("scroll", () => this.#drawNearRows());
    element.addEventListener("pointermove", (event) => this.#point(event));
    element.addEventListener("pointerleave", () => this.#point(null));
    element.addEventListener("click", (event) => {
      const frame = this.#boxAt(event)?.frame;
      if (frame) this.zoom(frame);
    });
    onKeys(element, {
      ArrowLeft: () => this.#moveAlong(-1),
      ArrowRight: () => this.#moveAlong(1),
      ArrowUp: () => this.#moveAcross(this.#upward),
      ArrowDown: () => this.#moveAcross(!this.#upward),
      Enter: () => this.zoom(this.current),
      Backspace: () => this.zoom(this.focus.parent ?? this.focus),
    });
  }

  #layOut() {
    this.#width = this.element.clientWidth;
    if (!this.#width) return;
    this.#rows = layOut(this.painter.tree, this.focus, this.#width);
    // Flames that grow upward keep their ground, or a zoom would move them from under the pointer.
    const before = this.#rowCount;
    const scrolled = this.element.scrollTop;
    this.#rowCount = Math.max(this.#rows.length, this.#upward ? before : 0);
    setAttributes(this.#canvas, { width: this.#width, height: this.#rowCount * ROW_HEIGHT });
    if (this.#upward) this.element.scrollTop = scrolled + (this.#rowCount - before) * ROW_HEIGHT;
    this.#point(null);
    this.#redraw();
  }

  /**
   * A depth's place from the top, and the other way round.
   * @param {number} row
   */
  #flip(row) {
    return this.#upward ? this.#rowCount - 1 - row : row;
  }

  #redraw() {
    this.#frames.replaceChildren();
    this.#drawnRows.clear();
    this.#drawNearRows();
  }

  #drawNearRows() {
    const first = this.element.scrollTop / ROW_HEIGHT - SPARE_ROWS;
    const last = first + this.element.clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS;
    this.#rows.forEach((row, depth) => {
      const place = this.#flip(depth);
      const drawn = this.#drawnRows.get(depth);
      if (place < first || place > last) {
        drawn?.remove();
        this.#drawnRows.delete(depth);
      } else if (!drawn) {
        const group = this.drawer.draw(row, place * ROW_HEIGHT);
        group.classList.toggle("caller", depth < this.focus.depth);
        this.#drawnRows.set(depth, this.#frames.appendChild(group));
      }
    });
  }

  /** @param {MouseEvent} event */
  #boxAt(event) {
    const corner = this.#canvas.getBoundingClientRect();
    const x = event.clientX - corner.left;
    const row = this.#rows[this.#flip(Math.floor((event.clientY - corner.top) / ROW_HEIGHT))];
    return row?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /**
   * @param {SVGElement} outline
   * @param {Box | undefined} box
   */
  #outline(outline, box) {
    const y = this.#flip(box?.frame?.depth ?? 0) * ROW_HEIGHT;
    const width = box?.frame ? Math.max(box.width - 1, 1) : 0;
    setAttributes(outline, { x: box?.x ?? 0, y, width });
  }

  /** @param {MouseEvent | null} event */
  #point(event) {
    const box = event ? this.#boxAt(event) : undefined;
    this.#outline(this.#hover, box);
    this.element.classList.toggle("pointing", Boolean(box?.frame));
    this.tooltip.hidden = !box;
    if (!event || !box) return;
    const facts = box.frame ? this.painter.describe(box.frame) : ["Zoom in to see them."];
    this.tooltip.replaceChildren(
      html("strong", {}, box.frame?.title ?? "Frames too narrow to draw"),
      ...facts.map((fact) => html("div", {}, fact)),
    );
    this.tooltip.style.left = "0";
    const { offsetWidth, offsetHeight } = this.tooltip;
    const fitsBelow = event.clientY + 18 + offsetHeight < window.innerHeight;
    const left = Math.min(event.clientX + 12, window.innerWidth - offsetWidth - 8);
    const top = fitsBelow ? event.clientY + 18 : event.clientY - offsetHeight - 10;
    this.tooltip.style.left = `${Math.max(0, left)}px`;
    this.tooltip.style.top = `${Math.max(0, top)}px`;
  }

  /** @param {Frame} frame */
  #moveTo(frame) {
    this.current = frame;
    this.#outline(this.#cursor, this.#rows[frame.depth]?.find((box) => box.frame === frame));
    this.#scrollTo(frame.depth);
    this.moved();
  }

  /** @param {number} depth the row to bring into sight, by the shortest way */
  #scrollTo(depth) {
    const top = this.#flip(depth) * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.element.clientHeight;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, least), top);
  }

  /** @param {number} depth */
  #framesAt(depth) {
    return (this.#rows[depth] ?? []).flatMap((box) => box.frame ?? []);
  }

  /** @param {number} step */
  #moveAlong(step) {
    const frames = this.#framesAt(this.current.depth);
    this.#moveTo(frames[frames.indexOf(this.current) + step] ?? this.current);
  }

  /** @param {boolean} deeper to the widest child; otherwise to the parent */
  #moveAcross(deeper) {
    const { current } = this;
    const children = this.#framesAt(current.depth + 1).filter(({ parent }) => parent === current);
    const [widest] = children.sort((a, b) => b.weight - a.weight);
    this.#moveTo((deeper ? widest : current.parent) ?? current);
  }
}
