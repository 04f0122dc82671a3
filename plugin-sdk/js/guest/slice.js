// The changes of one call to a processor. Each part is converted when the first change asks for it.

/** @import { Change, Row, Table } from "lontra" */

import { forEachBit, hasBit } from "./bitmaps.js";
import { readCells } from "./cells.js";

export class Slice {
  /** @type {{ before?: Row[], after?: Row[] }} */
  #images = {};

  /**
   * @param {Table} table
   * @param {import("./rows.js").Inputs} inputs
   * @param {Wit.Changes} changes
   */
  constructor(table, inputs, changes) {
    this.table = table;
    this.inputs = inputs;
    this.changes = changes;
  }

  /** @param {"before" | "after"} side */
  rows(side) {
    return (this.#images[side] ??= this.inputs.make(this.changes.kinds.length, this.changes[side].map(readImage)));
  }
}

/** @param {Wit.ImageColumn} column */
function readImage({ cells, absent }) {
  const values = readCells(cells);
  forEachBit(absent, (index) => (values[index] = undefined));
  return values;
}

/** @implements {Change} */
export class SlicedChange {
  #slice;
  #index;

  /**
   * @param {Slice} slice
   * @param {number} index
   */
  constructor(slice, index) {
    this.#slice = slice;
    this.#index = index;
    this.kind = slice.changes.kinds[index];
  }

  get before() {
    return this.kind === "insert" ? null : this.#slice.rows("before")[this.#index];
  }

  get after() {
    return this.kind === "delete" ? null : this.#slice.rows("after")[this.#index];
  }

  get row() {
    return this.#slice.rows(this.kind === "delete" ? "before" : "after")[this.#index];
  }

  get changed() {
    const { table, changes } = this.#slice;
    return table.columns.filter((_, at) => hasBit(changes.changed[at], this.#index)).map((column) => column.name);
  }

  get transaction() {
    const { transactions, transactionIndexes } = this.#slice.changes;
    const { origin, gtid, position, commitTime } = transactions[transactionIndexes[this.#index]];
    return { origin, gtid, position, commitMicros: commitTime === null ? null : Number(commitTime) };
  }

  toJSON() {
    return { kind: this.kind, before: this.before, after: this.after };
  }
}
