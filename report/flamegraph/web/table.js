// A table that sorts by any column, and whose rows can be chosen with the pointer or the keys.
import { button, html, onKeys } from "./dom.js";
import { formatCount, formatShare } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {"name" | "text" | "number" | "share"} kind
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => Node | string} [cell] by default, the value
 */

const ROWS_AT_ONCE = 200;

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {() => number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, whole) {
  /** @param {Row} row */
  function cell(row) {
    const share = formatShare(value(row), whole());
    return html("span", { class: "bar", style: `--share: ${share}` }, share);
  }
  return { title, kind: "share", value, cell };
}

/** @template Row */
export class Table {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Row[]} */
  #footRows = [];
  #limit = ROWS_AT_ONCE;
  #body = html("tbody");
  #foot = html("tfoot");
  #more = button("", { class: "more" }, () => {
    this.#limit *= 2;
    this.#draw();
  });

  /**
   * @param {object} options
   * @param {string} options.id
   * @param {Column<Row>[]} options.columns
   * @param {number} options.sortBy the place of a column
   * @param {(row: Row) => void} options.choose
   * @param {(row: Row) => boolean} [options.isChosen]
   */
  constructor({ id, columns, sortBy, choose, isChosen = () => false }) {
    this.columns = columns;
    this.choose = choose;
    this.isChosen = isChosen;
    this.sortBy = columns[sortBy];
    this.descending = true;
    this.headings = columns.map((column) => {
      const sort = button(column.title, { class: "sort" }, () => this.#sort(column));
      return html("th", { class: column.kind, scope: "col" }, sort);
    });
    const head = html("thead", {}, html("tr", {}, ...this.headings));
    const table = html("table", { id, role: "grid" }, head, this.#body, this.#foot);
    this.element = html("div", { class: "table" }, table, this.#more);
    onKeys(this.#body, {
      ArrowDown: () => this.focus(this.#focused() + 1),
      ArrowUp: () => this.focus(this.#focused() - 1),
      Home: () => this.focus(0),
      End: () => this.focus(Infinity),
      Enter: () => this.#body.rows[this.#focused()].click(),
      " ": () => this.#body.rows[this.#focused()].click(),
    });
  }

  /**
   * @param {Row[]} rows
   * @param {Row[]} footRows which stay last
   */
  show(rows, footRows = []) {
    this.#rows = rows;
    this.#footRows = footRows;
    this.#draw();
  }

  /** @param {number} place by default, of the first chosen row */
  focus(place = [...this.#body.rows].findIndex((row) => row.ariaSelected === "true")) {
    const rows = this.#body.rows;
    rows[Math.max(0, Math.min(place, rows.length - 1))]?.focus();
  }

  #focused() {
    return [...this.#body.rows].findIndex((row) => row === document.activeElement);
  }

  /** @param {Column<Row>} column */
  #sort(column) {
    const numeric = column.kind === "number" || column.kind === "share";
    this.descending = column === this.sortBy ? !this.descending : numeric;
    this.sortBy = column;
    this.#draw();
    this.element.scrollTop = 0;
  }

  /** @param {Row} row */
  #line(row) {
    const cells = this.columns.map(({ kind, value, cell }) => {
      const content = cell ? cell(row) : String(value(row));
      const mayBeCut = (kind === "name" || kind === "text") && typeof content === "string";
      return html("td", { class: kind, title: mayBeCut && content }, content);
    });
    return html("tr", {}, ...cells);
  }

  #draw() {
    const { value } = this.sortBy;
    const sign = this.descending ? -1 : 1;
    this.#rows.sort((a, b) => sign * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
    this.columns.forEach((column, place) => {
      const order = this.descending ? "descending" : "ascending";
      this.headings[place].setAttribute("aria-sort", column === this.sortBy ? order : "none");
    });

    const focused = this.#focused();
    const shown = this.#rows.filter((row, place) => place < this.#limit || this.isChosen(row));
    const lines = shown.map((row, place) => {
      const line = this.#line(row);
      line.tabIndex = place ? -1 : 0;
      line.setAttribute("aria-selected", String(this.isChosen(row)));
      line.addEventListener("click", () => this.choose(row));
      return line;
    });
    this.#body.replaceChildren(...lines);
    this.#foot.replaceChildren(...this.#footRows.map((row) => this.#line(row)));
    this.#more.hidden = lines.length === this.#rows.length;
    this.#more.textContent = `Show more (${formatCount(this.#rows.length - lines.length)} left)`;
    if (focused >= 0) this.focus(focused);
  }
}
