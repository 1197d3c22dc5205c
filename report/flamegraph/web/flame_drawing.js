// Places the frames of one zoom in rows, and turns rows into SVG. Only a frame that is wide enough
// to be seen by itself gets an element; the rest of each colour share one path.
import { svg } from "./dom.js";

/** @import { FlameTree, Frame } from "./flame_tree.js" */
/** @import { Look } from "./paint.js" */

/** @typedef {{frame: Frame | null, x: number, width: number}} Box null: too narrow to draw */

export const ROW_HEIGHT = 20;
const NARROWEST = 0.5;
const NARROWEST_ELEMENT = 12;
const NARROWEST_LABEL = 30;
const LABEL_FONT = '12px "DejaVu Sans Mono", Menlo, Consolas, monospace';

/**
 * The boxes of each row, from left to right, with `focus` and its callers at full width.
 * @param {FlameTree} tree
 * @param {Frame} focus
 * @param {number} width
 */
export function layOut(tree, focus, width) {
  /** @type {Box[][]} */
  const rows = [tree.root, ...focus.path()].map((frame) => [{ frame, x: 0, width }]);
  const scale = focus.weight ? width / focus.weight : 0;
  for (;;) {
    /** @type {Box[]} */
    const row = [];
    for (const { frame } of rows[rows.length - 1]) {
      /** @type {Box | null} */
      let run = null;
      for (const child of frame ? tree.childrenOf(frame) : []) {
        const x = (child.offset - focus.offset) * scale;
        const size = child.weight * scale;
        if (size >= NARROWEST) {
          row.push({ frame: child, x, width: size });
          run = null;
        } else {
          run ??= { frame: null, x, width: 0 };
          if (run.width < NARROWEST && run.width + size >= NARROWEST) row.push(run);
          run.width += size;
        }
      }
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

export class RowDrawer {
  #ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(1, 1).getContext("2d")
  );

  /**
   * @param {(frame: Frame) => Look} lookOf
   * @param {string} narrowColour
   */
  constructor(lookOf, narrowColour) {
    this.lookOf = lookOf;
    this.narrowColour = narrowColour;
    this.#ruler.font = LABEL_FONT;
    this.columnWidth = this.#ruler.measureText("m").width;
  }

  /**
   * @param {Box[]} row
   * @param {number} y
   */
  draw(row, y) {
    const group = svg("g", { transform: `translate(0 ${y})`, style: `font: ${LABEL_FONT}` });
    /** @type {Map<string, string>} */
    const paths = new Map();
    for (const { frame, x, width } of row) {
      const look = frame && this.lookOf(frame);
      const drawn = width > 3 ? width - 1 : width;
      if (look && width >= NARROWEST_ELEMENT) {
        group.append(this.#frame(look, x, drawn));
        continue;
      }
      const colour = look?.colour ?? this.narrowColour;
      const outline = `M${x.toFixed(1)} 0v${ROW_HEIGHT - 1}H${(x + drawn).toFixed(1)}V0z`;
      paths.set(colour, (paths.get(colour) ?? "") + outline);
    }
    for (const [fill, d] of paths) group.append(svg("path", { fill, d }));
    return group;
  }

  /**
   * @param {Look} look
   * @param {number} x
   * @param {number} width
   */
  #frame(look, x, width) {
    const classes = `frame${look.italic ? " italic" : ""}${look.dashed ? " dashed" : ""}`;
    const box = svg("rect", { x, width, height: ROW_HEIGHT - 1, rx: 2, fill: look.colour });
    const group = svg("g", { class: classes, color: look.colour }, box);
    if (width >= NARROWEST_LABEL) {
      const whole = this.#fit(look.label, width - 7) === look.label;
      const label = whole ? look.label : this.#fit(look.brief, width - 7);
      group.append(svg("text", { x: x + 4, y: 14 }, label));
    }
    return group;
  }

  /**
   * @param {string} label
   * @param {number} room in pixels
   */
  #fit(label, room) {
    const columns = Math.floor(room / this.columnWidth);
    if (/^[ -~]*$/.test(label)) {
      return label.length <= columns ? label : `${label.slice(0, columns - 1)}…`;
    }
    if (this.#ruler.measureText(label).width <= room) return label;
    let fitted = "";
    for (const character of label) {
      if (this.#ruler.measureText(`${fitted}${character}…`).width > room) break;
      fitted += character;
    }
    return `${fitted}…`;
  }
}
