import * as host from "lontra:plugin/counter@1.0.0";

import { askHost, PluginError } from "./errors.js";

/** @type {Counter[]} */
const made = [];
/** @type {number[] | undefined} */
let ids;

export class Counter {
  /** What the daemon has not yet been told. */
  pending = 0;

  /** @param {string} name */
  constructor(name) {
    if (ids) throw new PluginError("a Counter must be made at the top of the module or in `setup`");
    this.name = String(name);
    made.push(this);
  }

  add(amount = 1) {
    if (!Number.isSafeInteger(amount) || amount < 0) throw new RangeError("a Counter takes a whole number from 0 up");
    this.pending += amount;
  }
}

export function declareCounters() {
  ids = made.map((counter) => askHost(() => host.declare(counter.name)));
}

export function flushCounters() {
  ids?.forEach((id, index) => {
    if (made[index].pending > 0) host.add(id, BigInt(made[index].pending));
    made[index].pending = 0;
  });
}
