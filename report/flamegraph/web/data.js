// The JSON that report/flamegraph/page.c and data.c write into the page, as it is once
// readPageData() has unpacked its columns (column.h).

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string[]} lines the rest of the report's header
 * @property {boolean} byThread
 * @property {boolean} reverse
 * @property {Record<string, string[]>} palette the shades of each paint
 * @property {{label: string, colour: string, italic: boolean, dashed: boolean}[]} legend
 * @property {StacksData} stacks
 * @property {StacksData} [old] what --diff compares with
 * @property {CountTable} [countTable] only in the viewer
 * @property {import("./threading.js").Threading} [threading] likewise
 */

/**
 * @typedef {object} StacksData
 * @property {string} event
 * @property {boolean} clock weights are nanoseconds
 * @property {boolean} waits a sample may last many slots, and is counted only in its first
 * @property {boolean} counted the number of samples is known, so that a change can be tested
 * @property {number} wholeRuns how many recordings it spans from start to end
 * @property {number} drawWeight of one independent sample or burst; 0 if all weights were measured
 * @property {number} slots how many stretches the time is divided into; 0 without times
 * @property {number} slotWidth in nanoseconds; the same for both sides of a comparison
 * @property {number} offset of the first slot from the start of the recording, in nanoseconds
 * @property {Routine[]} routines
 * @property {Thread[]} threads
 * @property {Record<"depth" | "routine" | "flags", Numbers>} calls the tree, depth first
 * @property {Cells} cells the cost of each stack in each thread and slot, sorted in that order
 * @property {number} stride the cells hold about one sample in this many, scaled up
 * @property {Cells} [totals] if that is over 1: the exact costs, all in slot 0
 * @property {boolean} [totalsByThread] otherwise they are all in thread 0 too
 * @property {Record<"thread" | "state" | "from" | "to" | "time", Numbers>} stays
 *   how long a thread was in one of STATES between two times; all in nanoseconds
 */

/** @typedef {Int32Array | Float64Array} Numbers whole, and in the faster kind if they fit */

/** @typedef {Record<"call" | "thread" | "slot" | "samples" | "weight", Numbers>} Cells */

/**
 * @typedef {object} Routine
 * @property {string} name
 * @property {string} [brief] the name without its namespaces and classes
 * @property {string[]} [aliases] its short or its full name, where `name` is not that
 * @property {string} object
 * @property {string} [file] as much of its source's path as tells it from namesakes
 * @property {string} [path] in a comparison: all of that path, also without namesakes
 * @property {true} [kernel]
 * @property {number} shade
 * @property {number} [row] in a comparison: the row of `prof diff` that holds its own cost
 * @property {number} [grain] with `row`: the sum of its draws' squared weights, over its weight
 */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} pid
 * @property {number} tid
 * @property {number} samples
 * @property {number} weight
 * @property {number} [start] from the first slot, in nanoseconds
 * @property {number} [end]
 */

/**
 * @typedef {object} CountTable the counts; those of threads stay packed until their table is opened
 * @property {string} threadIds the place of each row among the stacks' threads
 * @property {{event: string, value: string, status: string}[]} columns
 * @property {string[]} statuses
 * @property {{cpu: number, counts: Counts}[]} cpus
 * @property {Counts} [remainder]
 * @property {Counts} totals
 * @property {true} [unbalanced]
 * @property {string[]} clocks the events that count nanoseconds
 */

/** @typedef {{value: number | null, status: string, scope?: string}} Count */

/** @typedef {Record<string, Count | undefined>} Counts */

export const STATES = ["running", "preempted", "blocked"];
export const ROUTINE_ALL = 0;
export const ROUTINE_CUT = 1;
export const CALL_INLINED = 1;
export const CALL_INFERRED = 2;
export const CALL_TAIL_CALL = 4;

const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";

/** @param {string} text */
export function unpackColumn(text) {
  const digitOf = new Uint8Array(128);
  [...DIGITS].forEach((digit, value) => (digitOf[digit.charCodeAt(0)] = value));
  const numbers = new Float64Array(text.length);
  let count = 0;
  let number = 0;
  let scale = 1;
  let most = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = digitOf[text.charCodeAt(at)];
    number += (digit & 31) * scale;
    scale *= 32;
    if (digit >= 32) continue;
    numbers[count++] = number;
    most = Math.max(most, number);
    number = 0;
    scale = 1;
  }
  return most < 2 ** 31 ? new Int32Array(numbers.subarray(0, count)) : numbers.slice(0, count);
}

/** @param {any} stacks becomes a StacksData */
function unpackStacks(stacks) {
  const { calls, cells, totals, stays, threads } = stacks;
  for (const table of [calls, cells, totals ?? {}, stays, threads]) {
    for (const [key, column] of Object.entries(table)) {
      if (typeof column === "string") table[key] = unpackColumn(column);
    }
  }
  // A cell has the step from the call before it, and a thread's times are 1 more, or 0 for none.
  for (const { call } of totals ? [cells, totals] : [cells]) {
    for (let cell = 1; cell < call.length; cell++) call[cell] += call[cell - 1];
  }
  stacks.threads = Array.from(threads.name, (name, id) => ({
    name: threads.names[name],
    pid: threads.pid[id],
    tid: threads.tid[id],
    samples: threads.samples[id],
    weight: threads.weight[id],
    start: threads.start[id] ? threads.start[id] - 1 : undefined,
    end: threads.end[id] ? threads.end[id] - 1 : undefined,
  }));
}

/** @returns {PageData} */
export function readPageData() {
  const holder = /** @type {Element} */ (document.getElementById("data"));
  holder.remove();
  const data = JSON.parse(holder.textContent ?? "");
  for (const { stacks } of [data, { stacks: data.old }, ...(data.threading?.weightings ?? [])]) {
    if (stacks) unpackStacks(stacks);
  }
  return data;
}

/**
 * The name, with the file where that tells namesakes apart.
 * @param {Routine} routine
 */
export function labelOf({ name, file }) {
  return file ? `${name} (${file})` : name;
}
