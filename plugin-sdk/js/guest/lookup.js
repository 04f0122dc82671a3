/** @import { Row, Type, Written } from "lontra" */

import { query } from "lontra:plugin/lookup@1.0.0";

import { readCells, writeCells } from "./cells.js";
import { askHost, PluginError } from "./errors.js";
import { rowMaker } from "./rows.js";

/** @type {Map<string, ReturnType<typeof rowMaker>>} */
const makers = new Map();

/**
 * @param {string} name
 * @param {Written[]} parameters
 */
export function lookup(name, ...parameters) {
  return lookupMany(name, [parameters])[0];
}

/**
 * @param {string} name
 * @param {readonly (readonly Written[])[]} parameters
 */
export function lookupMany(name, parameters) {
  if (!parameters.every((row) => Array.isArray(row) && row.length === parameters[0].length)) {
    throw new PluginError("`lookupMany` takes a list of parameters for each run, such as [[1], [2]]");
  }
  if (parameters.length === 0) return [];
  const columns = parameters[0].map((_, at) => {
    const values = parameters.map((row) => row[at]);
    return writeCells("parameter", typeFor(values), values);
  });
  const answer = askHost(() => query(String(name), { count: parameters.length, columns }, "strings"));
  const names = answer.columns.map((column) => column.name);
  const make = makers.get(JSON.stringify(names)) ?? rowMaker(names);
  makers.set(JSON.stringify(names), make);
  const found = parameters.map(() => /** @type {Row[]} */ ([]));
  make(answer.rows.count, answer.rows.columns.map(readCells)).forEach((row, at) => found[answer.owners[at]].push(row));
  return found;
}

/**
 * @param {Written[]} values
 * @returns {Type}
 */
function typeFor(values) {
  const first = values.find((value) => value !== null) ?? "";
  if (first instanceof Uint8Array) return { name: "binary" };
  if (first instanceof Date) return { name: "datetime", scale: 3 };
  if (typeof first === "string") return { name: "text" };
  if (values.some((value) => typeof value === "number" && !Number.isSafeInteger(value))) return { name: "double" };
  return { name: "bigint", unsigned: values.some((value) => typeof value === "bigint" && value >= 2n ** 63n) };
}
