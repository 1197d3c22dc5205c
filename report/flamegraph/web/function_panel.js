// The table of functions, beside the callers and callees of the chosen one.
import { ROUTINE_CUT, labelOf } from "./data.js";
import { button, html } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
import { FunctionCosts } from "./functions.js";
import { Table, shareColumn } from "./table.js";

/** @import { FunctionCost, Neighbour } from "./functions.js" */
/** @import { OldSide } from "./old_side.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Search, Stacks } from "./stacks.js" */
/** @import { Column } from "./table.js" */
/** @import { Comparison } from "./verdicts.js" */

const VERDICTS_BY_WEIGHT = ["untested", "noise", "displaced", "shrank", "grew"];

export class FunctionPanel {
  /** @type {FunctionCosts | null} */
  #costs = null;
  /** @type {FunctionCost[]} */
  #listed = [];
  /** @type {Comparison | null} */
  #comparison = null;
  chosen = -1;
  /** Hears that `chosen` may have changed. */
  changed = () => {};
  #name = html("h2", { id: "chosen" });
  #facts = html("p");
  #whole = () => this.#costs?.selected.total.weight ?? 0;

  /**
   * @param {Stacks} stacks
   * @param {OldSide | null} old
   * @param {(routine: number) => void} showInGraph
   */
  constructor(stacks, old, showInGraph) {
    this.old = old;
    this.routines = stacks.routines;
    /** @type {Column<FunctionCost>[]} */
    const columns = [
      ...(old ? this.#changeColumns() : []),
      shareColumn("Self", (row) => row.self, this.#whole),
      shareColumn("Total", (row) => row.total, this.#whole),
      {
        title: "Samples",
        kind: "number",
        value: (row) => row.samples,
        cell: (row) => formatCount(row.samples),
      },
      { title: "Function", kind: "name", value: (row) => this.#nameOf(row.routine) },
      { title: "Object", kind: "text", value: (row) => this.routines[row.routine].object },
    ];
    this.table = new Table({
      id: "functions",
      columns,
      sortBy: 0,
      choose: (row) => this.choose(row.routine),
      isChosen: (row) => row.routine === this.chosen,
    });
    this.callers = this.#neighbourTable("callers", "Called by");
    this.callees = this.#neighbourTable("callees", "Calls");
    const find = button("Show in flame graph", { id: "find" }, () => showInGraph(this.chosen));
    const about = html("div", { class: "about" }, this.#name, this.#facts, find);
    this.side = html("aside", {}, about, this.callers.element, this.callees.element);
    this.element = html("section", { class: "panel split" }, this.table.element, this.side);
  }

  /**
   * @param {Selected} selected
   * @param {Search} search
   */
  show(selected, search) {
    if (this.#costs?.selected !== selected) this.#costs = new FunctionCosts(selected);
    this.#comparison = this.old?.compare(selected) ?? null;
    const gone = this.#costs.all.filter((row) => !row.total && this.#changeOf(row));
    const sampled = [...this.#costs.sampled, ...gone];
    this.#listed = sampled.filter((row) => !search.text || search.routines[row.routine]);
    this.table.show(this.#listed);
    const stays = this.#listed.some((row) => row.routine === this.chosen);
    this.choose(stays ? this.chosen : (this.#listed[0]?.routine ?? -1));
  }

  /** @param {number} routine */
  choose(routine) {
    this.chosen = routine;
    this.side.hidden = routine < 0;
    this.changed();
    if (!this.#costs || routine < 0) return;
    const { self, total } = this.#costs.all[routine];
    const { callers, callees } = this.#costs.neighbours(routine);
    this.#name.textContent = this.#nameOf(routine);
    this.#facts.textContent =
      `${formatShare(total, this.#whole())} total · ${formatShare(self, this.#whole())} self` +
      (this.routines[routine].object && ` · object: ${this.routines[routine].object}`);
    if (!this.#listed.some((row) => row.routine === routine) && routine !== ROUTINE_CUT) {
      this.#listed.push(this.#costs.all[routine]);
    }
    this.table.show(this.#listed);
    this.callers.show(callers);
    this.callees.show(callees);
  }

  focus() {
    this.table.focus();
  }

  /**
   * What `prof diff` says of a function's own cost, if it has one on either side.
   * @param {FunctionCost} cost
   */
  #changeOf({ routine }) {
    const comparison = this.#comparison;
    const row = comparison?.rows.get(this.routines[routine].row ?? NaN);
    if (!row || !comparison?.possible) return null;
    const [then, now] = row.costs.map(({ weight }, side) => weight / comparison.wholes[side].weight);
    return { verdict: row.verdict, then, points: 100 * (now - then) };
  }

  /** @returns {Column<FunctionCost>[]} */
  #changeColumns() {
    /** @type {Column<FunctionCost>} */
    const verdict = {
      title: "Verdict",
      kind: "number",
      value: (row) => {
        const { verdict = "", points = 0 } = this.#changeOf(row) ?? {};
        return 1000 * VERDICTS_BY_WEIGHT.indexOf(verdict) + Math.abs(points);
      },
      cell: (row) => {
        const { verdict = "" } = this.#changeOf(row) ?? {};
        return html("span", { class: verdict }, verdict);
      },
    };
    /** @type {Column<FunctionCost>} */
    const change = {
      title: "Change",
      kind: "number",
      value: (row) => this.#changeOf(row)?.points ?? 0,
      cell: (row) => this.#changeOf(row)?.points.toFixed(2).replace(/^(?!-)/, "+") ?? "",
    };
    /** @type {Column<FunctionCost>} */
    const old = shareColumn("Old self", (row) => this.#changeOf(row)?.then ?? 0, () => 1);
    return [verdict, change, old];
  }

  /** @param {number} routine */
  #nameOf(routine) {
    return labelOf(this.routines[routine]);
  }

  /**
   * @param {string} id
   * @param {string} title
   * @returns {Table<Neighbour>}
   */
  #neighbourTable(id, title) {
    /** @type {Column<Neighbour>[]} */
    const columns = [
      shareColumn("Total", (row) => row.weight, this.#whole),
      { title, kind: "name", value: (row) => this.#nameOf(row.routine) },
    ];
    return new Table({ id, columns, sortBy: 0, choose: (row) => this.choose(row.routine) });
  }
}
