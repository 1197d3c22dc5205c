// The table of functions, beside the callers and callees of the chosen one.
import { button, html } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
import { FunctionCosts } from "./functions.js";
import { Table, shareColumn } from "./table.js";

/** @import { FunctionCost, Neighbour } from "./functions.js" */
/** @import { Selected } from "./selection.js" */
/** @import { Search, Stacks } from "./stacks.js" */
/** @import { Column } from "./table.js" */

export class FunctionPanel {
  /** @type {FunctionCosts | null} */
  #costs = null;
  /** @type {FunctionCost[]} */
  #listed = [];
  #chosen = -1;
  #name = html("h2", { id: "chosen" });
  #facts = html("p");
  #whole = () => this.#costs?.selected.total.weight ?? 0;

  /**
   * @param {Stacks} stacks
   * @param {(name: string) => void} showInGraph
   */
  constructor(stacks, showInGraph) {
    this.routines = stacks.routines;
    /** @type {Column<FunctionCost>[]} */
    const columns = [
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
      isChosen: (row) => row.routine === this.#chosen,
    });
    this.callers = this.#neighbourTable("callers", "Called by");
    this.callees = this.#neighbourTable("callees", "Calls");
    const find = button("Show in flame graph", { id: "find" }, () =>
      showInGraph(this.routines[this.#chosen].name),
    );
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
    const { sampled } = this.#costs;
    this.#listed = sampled.filter((row) => !search.text || search.routines[row.routine]);
    this.table.show(this.#listed);
    const stays = this.#listed.some((row) => row.routine === this.#chosen);
    this.choose(stays ? this.#chosen : (this.#listed[0]?.routine ?? -1));
  }

  /** @param {number} routine */
  choose(routine) {
    this.#chosen = routine;
    this.side.hidden = routine < 0;
    if (!this.#costs || routine < 0) return;
    const { self, total } = this.#costs.all[routine];
    const { callers, callees } = this.#costs.neighbours(routine);
    this.#name.textContent = this.#nameOf(routine);
    this.#facts.textContent =
      `${formatShare(total, this.#whole())} total · ${formatShare(self, this.#whole())} self` +
      (this.routines[routine].object && ` · object: ${this.routines[routine].object}`);
    this.table.show(this.#listed);
    this.callers.show(callers);
    this.callees.show(callees);
  }

  focus() {
    this.table.focus();
  }

  /** @param {number} routine */
  #nameOf(routine) {
    const { name, file } = this.routines[routine];
    return file ? `${name} (${file})` : name;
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
