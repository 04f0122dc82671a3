/** @import { Reading, Row, Table } from "lontra" */

import { readCells } from "./cells.js";
import { kindOf, PluginError } from "./errors.js";
import { indexOf } from "./types.js";

/** What the language itself asks of any object. */
const PROBES = ["toJSON", "then"];

/**
 * Gives a function that makes rows from whole columns.
 * @param {string[]} names
 * @returns {(count: number, columns: unknown[][]) => Row[]}
 */
export function rowMaker(names) {
  // A misspelt name would otherwise read as undefined, and a filter would drop or pass every row in silence.
  const guard = new Proxy(
    {},
    {
      get(plain, name, row) {
        if (typeof name === "symbol" || name in plain || PROBES.includes(name)) return Reflect.get(plain, name);
        const declared = names.find((read) => read.toLowerCase() === name.toLowerCase());
        if (declared === undefined) throw new RangeError(`the plan's reads do not include \`${name}\``);
        return row[declared];
      },
    },
  );
  // Assignments stop here, short of the guard, which would slow them.
  const shape = Object.create(guard, Object.fromEntries(names.map((name) => [name, { writable: true }])));
  // Fixed names are several times faster than computed ones.
  const columns = names.map((_, index) => `column${index}`);
  const assignments = names.map((name, index) => `row[${JSON.stringify(name)}] = column${index}[index];`);
  const body = `return (count, [${columns}]) => {
    const rows = [];
    for (let index = 0; index < count; index++) {
      const row = (rows[index] = create(shape));
      ${assignments.join("")}
    }
    return rows;
  }`;
  return new Function("create", "shape", body)(Object.create, shape);
}

/** The columns that a plan reads, found in its table. */
export class Inputs {
  /**
   * @param {Table} table
   * @param {Reading & Record<string, any>} plan
   * @param {string} method The one that the plan must have.
   * @param {string[]} options The other keys that mean something.
   */
  constructor(table, plan, method, options = []) {
    if (typeof plan[method] !== "function") throw new PluginError(`the plan needs a function \`${method}\``);
    const known = ["reads", ...options, method];
    for (const key of Object.keys(plan).filter((given) => !known.includes(given))) {
      throw new PluginError(`the plan has an unknown key \`${key}\`; the keys are \`${known.join("`, `")}\``);
    }
    const { reads = [] } = plan;
    if (!Array.isArray(reads))
      throw new PluginError(`\`reads\` must be a list of column names, and is ${kindOf(reads)}`);
    // A column that is named twice is read once.
    const found = new Map(reads.map((name) => [indexOf(table, name), name]));
    /** @type {Wit.Reads} */
    this.declared = { columns: [...found.keys()], textForm: "strings" };
    this.make = rowMaker([...found.values()]);
  }

  /** @param {Wit.Rows} rows */
  rows({ count, columns }) {
    return this.make(count, columns.map(readCells));
  }
}
