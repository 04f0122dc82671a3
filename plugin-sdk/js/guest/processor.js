/** @import { Emit, Kind, Processor, ProcessorPlan, Table } from "lontra" */

import { emptyBitmap, setBit } from "./bitmaps.js";
import { writeCells } from "./cells.js";
import { kindOf, PluginError } from "./errors.js";
import { Inputs } from "./rows.js";
import { exported, planWith } from "./session.js";
import { Slice, SlicedChange } from "./slice.js";
import { Outputs, tableName } from "./types.js";

/** @typedef {{ index: number | null, outputs: Outputs }} Destination */
/** @typedef {Map<string | undefined, Destination>} Destinations The plugin's own table has no label. */

const OPTIONS = ["writes", "otherTables", "everyChange", "partialImages", "prepare"];
const KINDS = ["insert", "update", "delete"];

/** @param {Processor} planner */
export function processor(planner) {
  /** @type {{ table: Table, plan: ProcessorPlan, inputs: Inputs, destinations: Destinations }[]} */
  const plans = [];
  return {
    plan: exported((/** @type {number} */ id, /** @type {Wit.Table} */ definition) =>
      planWith(planner, definition, (table, plan) => {
        const [inputs, own] = [new Inputs(table, plan, "process", OPTIONS), new Outputs(plan.writes ?? {})];
        /** @type {Destinations} */
        const destinations = new Map([[undefined, { index: null, outputs: own }]]);
        const otherTables = Object.entries(plan.otherTables ?? {}).map(([label, { name, columns }], index) => {
          const outputs = new Outputs(columns);
          destinations.set(label, { index, outputs });
          return { name: tableName(name), columns: outputs.declared };
        });
        plans[id] = { table, plan, inputs, destinations };
        const [everyChange, partialImages] = [Boolean(plan.everyChange), Boolean(plan.partialImages)];
        return { reads: inputs.declared, writes: own.declared, otherTables, everyChange, partialImages };
      }),
    ),

    process: exported((/** @type {number} */ id, /** @type {Wit.Changes} */ given) => {
      const { table, plan, inputs, destinations } = plans[id];
      const slice = new Slice(table, inputs, given);
      const changes = given.kinds.map((_, index) => new SlicedChange(slice, index));
      plan.prepare?.([...changes]);
      const [passed, runs] = [emptyBitmap(changes.length), /** @type {Run[]} */ ([])];
      changes.forEach((change, index) => {
        const outputs = plan.process(change);
        let [isFirst, lastRun] = [true, 0];
        for (const output of typeof outputs === "object" && outputs && Symbol.iterator in outputs
          ? outputs
          : [outputs]) {
          if (output === change && isFirst) {
            setBit(passed, index);
          } else {
            // The host puts a passed change first, so a later one goes as a copy.
            const emit = /** @type {Emit} */ (output === change ? { kind: change.kind } : output);
            lastRun = add(runs, lastRun, index, emit, destinations);
          }
          isFirst = false;
        }
      });
      return { passed, emitted: runs.map((run) => run.finish()) };
    }),
  };
}

/**
 * Takes the first fitting run from `start` on, which keeps one input's outputs in order, and returns its place.
 * @param {Run[]} runs
 * @param {number} start
 * @param {number} input
 * @param {Emit} emit
 * @param {Destinations} destinations
 */
function add(runs, start, input, emit, destinations) {
  if (!KINDS.includes(emit?.kind) || emit instanceof SlicedChange) {
    throw new PluginError(
      `\`process\` may give its change, or new ones that have a \`kind\`, and gave ${kindOf(emit)}`,
    );
  }
  const destination = destinations.get(emit.table ?? undefined);
  if (destination === undefined) throw new PluginError(`the plan's otherTables do not include \`${emit.table}\``);
  let place = start;
  while (place < runs.length && runs[place].destination !== destination) place++;
  (runs[place] ??= new Run(destination)).push(input, emit);
  return place;
}

/** New changes to one table. */
class Run {
  /** @type {number[]} */ inputs = [];
  /** @type {Kind[]} */ kinds = [];
  /** @type {unknown[][]} */ before = [];
  /** @type {unknown[][]} */ after = [];

  /** @param {Destination} destination */
  constructor(destination) {
    this.destination = destination;
  }

  /**
   * @param {number} input
   * @param {Emit} emit
   */
  push(input, { kind, before, after }) {
    this.inputs.push(input);
    this.kinds.push(kind);
    this.before.push(before ? this.destination.outputs.arrange(before, "`before`") : []);
    this.after.push(after ? this.destination.outputs.arrange(after, "`after`") : []);
  }

  finish() {
    const { destination, inputs, kinds } = this;
    return {
      destination: destination.index,
      inputs,
      kinds,
      before: this.#image(this.before),
      after: this.#image(this.after),
    };
  }

  /** @param {unknown[][]} rows */
  #image(rows) {
    if (rows.every((row) => row.length === 0)) return [];
    const { names, types } = this.destination.outputs;
    return names.map((name, at) => {
      const absent = emptyBitmap(rows.length);
      const values = rows.map((row, index) => {
        if (row[at] === undefined) setBit(absent, index);
        return row[at] ?? null;
      });
      return { cells: writeCells(name, types[at], values), absent };
    });
  }
}
