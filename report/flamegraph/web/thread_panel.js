// The table of threads: their counts for the whole run, and their samples in the selected time.
import { unpackColumn } from "./data.js";
import { html } from "./dom.js";
import { formatCount } from "./format.js";
import { Selected } from "./selection.js";
import { Table, shareColumn } from "./table.js";

/** @import { Count, Counts, CountTable } from "./data.js" */
/** @import { Filter } from "./selection.js" */
/** @import { Stacks } from "./stacks.js" */
/** @import { Column } from "./table.js" */

/** @typedef {{samples: number, weight: number, hottest: string}} Sampled */

/** @typedef {Sampled & {thread: number, name: string, counts: Counts}} ThreadRow */

/** @type {Record<string, string | undefined>} */
const STATUS_MARKS = { estimated: "~", rounded: "~", incomplete: ">" };
const NOT_SAMPLED = { samples: 0, weight: 0, hottest: "" };

/**
 * @param {Count | undefined} count
 * @param {boolean} clock
 */
function countCell(count, clock) {
  if (!count) return "-";
  if (count.value === null) return "unavailable";
  const text = clock ? `${(count.value / 1e6).toFixed(2)} ms` : formatCount(count.value);
  // A script's numbers hold 53 bits.
  const rounded = count.status === "exact" && !Number.isSafeInteger(count.value);
  const status = rounded ? "rounded" : count.status;
  const title = `${formatCount(count.value)}${clock ? " ns" : ""}, ${status}`;
  return html("span", { title }, (STATUS_MARKS[status] ?? "") + text);
}

/**
 * @param {CountTable} countTable
 * @returns {Column<ThreadRow>[]}
 */
function countColumns(countTable) {
  const events = Object.keys(countTable.totals);
  /** @type {Column<ThreadRow>[]} */
  const columns = events.map((event) => ({
    title: event + (countTable.totals[event]?.scope === "user" ? ":u" : ""),
    kind: "number",
    value: (row) => row.counts[event]?.value ?? -1,
    cell: (row) => countCell(row.counts[event], countTable.clocks.includes(event)),
  }));
  const cycles = events.find((event) => /^cycles(:|\/|$)/i.test(event));
  const instructions = events.find((event) => /^instructions(:|\/|$)/i.test(event));
  if (!cycles || !instructions) return columns;
  /** @param {ThreadRow} row */
  const value = ({ counts }) => {
    const [work, time] = [counts[instructions]?.value, counts[cycles]?.value];
    return work && time ? work / time : 0;
  };
  /** @param {ThreadRow} row */
  const cell = (row) => {
    const exact = [cycles, instructions].every((event) => row.counts[event]?.status === "exact");
    return value(row) ? `${exact ? "" : "~"}${value(row).toFixed(2)}` : "-";
  };
  return [...columns, { title: "IPC", kind: "number", value, cell }];
}

/** @param {CountTable} countTable */
function countedThreads({ threadIds, columns, statuses }) {
  /** @type {{thread: number, counts: Counts}[]} */
  const rows = Array.from(unpackColumn(threadIds), (thread) => ({ thread, counts: {} }));
  for (const column of columns) {
    const values = unpackColumn(column.value);
    unpackColumn(column.status).forEach((number, row) => {
      const status = statuses[number];
      const value = status === "unavailable" ? null : values[row];
      rows[row].counts[column.event] = { value, status };
    });
  }
  return rows;
}

/** @param {Selected} selected */
function sampledByThread(selected) {
  const { routine, routines, data } = selected.stacks;
  const threads = data.threads.map(() => ({ ...NOT_SAMPLED, most: 0 }));
  /** @type {Map<number, number>} by thread and routine */
  const own = new Map();
  for (let item = 0; item < selected.count; item++) {
    const thread = threads[selected.thread[item]];
    const leaf = routine[selected.call[item]];
    const key = selected.thread[item] * routines.length + leaf;
    const weight = (own.get(key) ?? 0) + selected.weight[item];
    own.set(key, weight);
    thread.samples += selected.samples[item];
    thread.weight += selected.weight[item];
    if (weight > thread.most) [thread.most, thread.hottest] = [weight, routines[leaf].name];
  }
  if (selected.timed) return threads;
  return data.threads.map(({ samples, weight }, id) => ({ ...threads[id], samples, weight }));
}

/**
 * Samples are not split by CPU, and the remainder's are in their own threads' rows.
 * @param {ThreadRow} row
 */
function ownsSamples(row) {
  return row.thread >= 0 || row.samples > 0;
}

export class ThreadPanel {
  /** @type {Filter | null} */
  #filter = null;
  #whole = 0;
  #notes = html("p", { id: "notes" });

  /**
   * @param {Stacks} stacks
   * @param {CountTable} countTable
   * @param {(thread: number) => void} toggle
   */
  constructor(stacks, countTable, toggle) {
    const { threads } = stacks.data;
    this.stacks = stacks;
    this.countTable = countTable;
    /** @type {(key: "pid" | "tid") => Column<ThreadRow>} */
    const id = (key) => ({
      title: key.toUpperCase(),
      kind: "number",
      value: (row) => threads[row.thread]?.[key] ?? "",
    });
    /** @type {Column<ThreadRow>} */
    const share = shareColumn("Sampled", (row) => row.weight, () => this.#whole);
    /** @type {Column<ThreadRow>[]} */
    const columns = [
      ...(threads.some(({ pid }) => pid !== threads[0].pid) ? [id("pid")] : []),
      id("tid"),
      { title: "Thread", kind: "text", value: (row) => row.name },
      ...countColumns(countTable),
      {
        title: "Samples",
        kind: "number",
        value: (row) => row.samples,
        cell: (row) => (ownsSamples(row) ? formatCount(row.samples) : ""),
      },
      { ...share, cell: (row) => (ownsSamples(row) && share.cell?.(row)) || "" },
      { title: "Hottest", kind: "name", value: (row) => row.hottest },
    ];
    this.table = new Table({
      id: "threads",
      columns,
      sortBy: columns.length - 2,
      choose: (row) => row.thread >= 0 && toggle(row.thread),
      isChosen: (row) => this.#filter?.threads.has(row.thread) ?? false,
    });
    const footer = html("footer", {}, this.#notes);
    this.element = html("section", { class: "panel" }, this.table.element, footer);
  }

  /** @param {Selected} selected */
  show({ filter }) {
    const { countTable, stacks } = this;
    const inTime = new Selected(stacks, { ...filter, threads: new Set() }, true);
    const sampled = sampledByThread(inTime);
    this.#filter = filter;
    const samples = sampled.reduce((sum, thread) => sum + thread.samples, 0);
    this.#whole = sampled.reduce((sum, thread) => sum + thread.weight, 0);

    /** @type {(name: string, counts: Counts) => ThreadRow} */
    const other = (name, counts) => ({ ...NOT_SAMPLED, thread: -1, name, counts });
    // The idle time of a weighting has a thread, but no counts.
    const listed = countedThreads(countTable);
    const known = new Set(listed.map(({ thread }) => thread));
    stacks.data.threads.forEach(({ weight }, thread) => {
      if (weight && !known.has(thread)) listed.push({ thread, counts: {} });
    });
    const rows = listed.map(({ thread, counts }) => ({
      ...sampled[thread],
      thread,
      name: stacks.data.threads[thread].name,
      counts,
    }));
    const footRows = [
      ...(countTable.remainder ? [other("[remainder]", countTable.remainder)] : []),
      { ...other("Total", countTable.totals), samples, weight: this.#whole },
    ];
    const cpus = countTable.cpus.map(({ cpu, counts }) => other(`CPU ${cpu}`, counts));
    this.table.show([...rows, ...cpus], footRows);
    this.#explain([...rows, ...cpus, ...footRows]);
  }

  focus() {
    this.table.focus();
  }

  /** @param {ThreadRow[]} rows */
  #explain(rows) {
    const statuses = rows.flatMap((row) => Object.values(row.counts).map((count) => count?.status));
    const notes = [
      "Counts are of the whole run; samples follow the selected time.",
      statuses.includes("estimated") && "~ estimated.",
      statuses.includes("incomplete") && "> incomplete: part was lost, or never recorded.",
      this.countTable.unbalanced && "The rows do not add up to the kernel's total.",
      this.countTable.remainder && "[remainder] is the joint count of what has no row of its own.",
    ];
    this.#notes.textContent = notes.filter(Boolean).join(" ");
  }
}
