// The verdicts of `prof diff`, for any selection. It is the twin of analysis/diff/diff_verdicts.c,
// which explains each step.
import { evidenceOfChange, thresholdFor } from "./significance.js";

/** @import { Selected } from "./selection.js" */

/** @typedef {"grew" | "shrank" | "displaced" | "noise" | "untested"} Verdict */

/** @typedef {{weight: number, squares: number}} Cost */

/** @typedef {{costs: Cost[], verdict: Verdict}} DiffRow the old cost, then the new */

const FALSE_ALARMS = 0.01;
const AS_STRONG = 0.8;
const MOST_ROUNDS = 64;
const FEWEST_STEADY = 10;
const DRIFT = 1.2;

/** @param {DiffRow[]} rows */
function costsOfAll(rows) {
  return [0, 1].map((side) => ({
    weight: rows.reduce((sum, { costs }) => sum + costs[side].weight, 0),
    squares: rows.reduce((sum, { costs }) => sum + costs[side].squares, 0),
  }));
}

/** @param {Cost} cost */
function effectiveSamplesOf({ weight, squares }) {
  return squares > 0 ? (weight * weight) / squares : 0;
}

/**
 * @param {Cost} part
 * @param {Cost} whole
 */
function dispersion(part, whole) {
  const share = part.weight / whole.weight;
  if (share <= 0 || share >= 1) return 1;
  const rest = Math.max(whole.squares - part.squares, 0);
  const spread = (1 - share) ** 2 * part.squares + share ** 2 * rest;
  return Math.max(1, spread / (share * (1 - share) * whole.squares));
}

/**
 * @param {DiffRow} row
 * @param {Cost[]} wholes
 */
function evidenceOfRow({ costs }, wholes) {
  if (!wholes[0].weight || !wholes[1].weight) return 0;
  const spread = Math.max(dispersion(costs[0], wholes[0]), dispersion(costs[1], wholes[1]));
  const [then, now] = wholes.map((whole, side) => ({
    share: costs[side].weight / whole.weight,
    samples: effectiveSamplesOf(whole) / spread,
  }));
  return evidenceOfChange(then, now);
}

/**
 * @param {DiffRow} row
 * @param {Cost[]} wholes
 */
function keptItsCost({ costs }, wholes) {
  const own = Math.log(costs[1].weight / costs[0].weight);
  const whole = Math.log(wholes[1].weight / wholes[0].weight);
  return Math.abs(own) < Math.abs(own - whole) / 2;
}

/**
 * Whether both the row's share and its cost moved against the evidence.
 * @param {DiffRow} row
 * @param {Cost[]} wholes
 * @param {number} g
 */
function belies({ costs: [old, now] }, wholes, g) {
  const change = now.weight / wholes[1].weight - old.weight / wholes[0].weight;
  return g * change < 0 && g * (now.weight - old.weight) < 0;
}

export class Comparison {
  /** @type {Map<number, DiffRow>} by a routine's `row` */
  rows = new Map();

  /**
   * @param {Selected} old
   * @param {Selected} now
   */
  constructor(old, now) {
    this.old = old;
    [old, now].forEach((selected, side) => this.#addCosts(selected, side));
    let open = [...this.rows.values()];
    this.wholes = costsOfAll(open);
    /** False if a side has nothing in the selection. */
    this.possible = this.wholes.every(({ weight }) => weight > 0);
    this.testable = old.stacks.data.counted && now.stacks.data.counted;
    this.critical = thresholdFor(FALSE_ALARMS / Math.max(open.length, 1));
    for (const row of this.testable && this.possible ? open : []) this.#judgeByShare(row);
    for (let round = 1; this.testable && round <= MOST_ROUNDS; round++) {
      const rest = this.#settleClearest(open, round === MOST_ROUNDS);
      if (rest.length === open.length) break;
      open = rest;
    }
    /** The costs of the rows that did not change. */
    this.steady = costsOfAll(open);
    this.hasYardstick = this.steady.every((cost) => effectiveSamplesOf(cost) >= FEWEST_STEADY);
    for (const row of open) {
      if (this.hasYardstick && row.costs.every((cost) => cost.weight)) continue;
      if (row.verdict !== "displaced" || keptItsCost(row, this.wholes)) continue;
      row.verdict = evidenceOfRow(row, this.wholes) > 0 ? "grew" : "shrank";
    }
    const [oldRuns, runs] = [old, now].map((side) => (side.timed ? 0 : side.stacks.data.wholeRuns));
    if (runs && runs === oldRuns) this.#judgeAgainstUnchangedCosts();
  }

  /** @param {DiffRow} row */
  #judgeByShare(row) {
    const moved = Math.abs(evidenceOfRow(row, this.wholes)) >= this.critical;
    row.verdict = moved ? "displaced" : "noise";
  }

  #judgeAgainstUnchangedCosts() {
    /** @param {Cost[]} costs */
    const distanceOf = ([old, now]) => Math.abs(Math.log(now.weight / old.weight));
    /** @param {DiffRow[]} rows */
    const weightOf = (rows) => costsOfAll(rows).reduce((sum, { weight }) => sum + weight, 0);
    const rows = [...this.rows.values()];
    const changed = rows
      .filter(({ verdict }) => verdict === "grew" || verdict === "shrank")
      .filter(({ costs }) => costs.every((cost) => cost.weight));
    const moved = distanceOf(this.hasYardstick ? this.steady : this.wholes);
    const near = Math.min(moved / 3, Math.log(DRIFT));
    const kept = new Set(changed.filter(({ costs }) => distanceOf(costs) < near));
    if (moved < Math.log(DRIFT) || 2 * weightOf([...kept]) <= weightOf(changed)) {
      return;
    }
    this.steady = costsOfAll([...kept]);
    this.hasYardstick = this.steady.every((cost) => effectiveSamplesOf(cost) >= FEWEST_STEADY);
    for (const row of rows) {
      const withKept = costsOfAll([row, { costs: this.steady, verdict: "noise" }]);
      const g = kept.has(row) ? 0 : evidenceOfRow(row, withKept);
      if (Math.abs(g) >= this.critical) row.verdict = g > 0 ? "grew" : "shrank";
      else this.#judgeByShare(row);
    }
  }

  /**
   * The verdict on any part of the samples, such as a frame.
   * @param {number[]} weights the old, then the new
   * @returns {Verdict}
   */
  verdictOfPart(weights) {
    if (!this.testable) return "untested";
    /** @param {number[]} bases */
    const evidenceAmong = (bases) => {
      const [then, now] = this.wholes.map((whole, side) => ({
        share: weights[side] / bases[side],
        samples: (effectiveSamplesOf(whole) * bases[side]) / whole.weight,
      }));
      return evidenceOfChange(then, now);
    };
    const plain = evidenceAmong(this.wholes.map(({ weight }) => weight));
    if (Math.abs(plain) < this.critical) return "noise";
    const steady = this.steady.map(({ weight }) => weight);
    if (this.hasYardstick && steady.some((weight, side) => weight < this.wholes[side].weight)) {
      const own = evidenceAmong(steady.map((weight, side) => weight + weights[side]));
      if (own * Math.sign(plain) < this.critical) return "displaced";
    }
    return plain > 0 ? "grew" : "shrank";
  }

  /**
   * @param {Selected} selected
   * @param {number} side
   */
  #addCosts(selected, side) {
    const { routine, routines } = selected.stacks;
    for (let item = 0; item < selected.count; item++) {
      const { row: id = -1, grain = 0 } = routines[routine[selected.call[item]]];
      let row = this.rows.get(id);
      if (!row) {
        row = { costs: [0, 1].map(() => ({ weight: 0, squares: 0 })), verdict: "untested" };
        this.rows.set(id, row);
      }
      row.costs[side].weight += selected.weight[item];
      row.costs[side].squares += selected.weight[item] * grain * selected.stride;
    }
  }

  /**
   * Returns the rows that are still open.
   * @param {DiffRow[]} open
   * @param {boolean} all
   */
  #settleClearest(open, all) {
    const wholes = costsOfAll(open);
    const clear = open
      .map((row) => ({ row, g: evidenceOfRow(row, wholes) }))
      .filter(({ row, g }) => Math.abs(g) >= this.critical && !belies(row, this.wholes, g));
    const movers = clear.filter(({ row }) => !keptItsCost(row, wholes));
    const [ofAll, ofMovers] = [clear, movers].map((rows) =>
      rows.reduce((most, { g }) => Math.max(most, Math.abs(g)), 0),
    );
    const [causes, strongest] = ofMovers >= AS_STRONG * ofAll ? [movers, ofMovers] : [clear, ofAll];
    for (const { row, g } of causes) {
      if (all || Math.abs(g) >= AS_STRONG * strongest) row.verdict = g > 0 ? "grew" : "shrank";
    }
    return open.filter(({ verdict }) => verdict !== "grew" && verdict !== "shrank");
  }
}
