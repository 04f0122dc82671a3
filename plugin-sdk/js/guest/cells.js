// Between the WIT's columns and arrays of JavaScript values, a whole column at a time.

/** @import { Type, Value } from "lontra" */

import { emptyBitmap, forEachBit, setBit } from "./bitmaps.js";
import { kindOf, PluginError } from "./errors.js";
import { INTEGER_BYTES } from "./types.js";

const BYTES = ["binary", "geometry", "vector", "other"];
const [LEAST_SIGNED, SIGNED_BOUND, UNSIGNED_BOUND] = [-(2n ** 63n), 2n ** 63n, 2n ** 64n];

/**
 * @param {Wit.Cells} cells
 * @returns {(Value | undefined)[]}
 */
export function readCells({ values: { tag, val }, nulls }) {
  /** @type {any[]} */
  let values;
  if (tag === "bytes") {
    values = val.offsets.slice(1).map((end, index) => val.data.slice(val.offsets[index], end));
  } else if (tag === "signed" || tag === "unsigned") {
    values = val.map(Number);
    if (!values.every(Number.isSafeInteger)) {
      values = values.map((number, index) => (Number.isSafeInteger(number) ? number : val[index]));
    }
  } else {
    values = val;
  }
  forEachBit(nulls, (index) => (values[index] = null));
  return values;
}

/**
 * Checks every value, since the bindings would trap on a wrong one with no word of why.
 * @param {string} name
 * @param {Type} type
 * @param {unknown[]} values It is overwritten.
 * @returns {Wit.Cells}
 */
export function writeCells(name, type, values) {
  const { tag, filler, convert } = writerOf(type);
  const [nulls, isText] = [emptyBitmap(values.length), tag === "strings"];
  for (let index = 0, count = values.length; index < count; index++) {
    const value = values[index];
    if (isText && typeof value === "string" && value.isWellFormed()) continue;
    if (value === null) {
      setBit(nulls, index);
      values[index] = filler;
    } else if ((values[index] = convert(value, type)) === undefined) {
      const sql = type.unsigned ? `${type.name} unsigned` : type.name;
      throw new PluginError(`\`${name}\` was given ${kindOf(value)} that its type \`${sql}\` cannot hold exactly`);
    }
  }
  const val = tag === "bytes" ? packed(/** @type {Uint8Array[]} */ (values)) : values;
  return { values: /** @type {Wit.Values} */ ({ tag, val }), nulls };
}

/**
 * `convert` gives undefined for a value that does not fit.
 * @param {Type} type
 * @returns {{ tag: string, filler: unknown, convert: (value: any, type: Type) => unknown }}
 */
function writerOf({ name, unsigned }) {
  if (name in INTEGER_BYTES && !unsigned) {
    return { tag: "signed", filler: 0n, convert: (value) => integer(value, LEAST_SIGNED, SIGNED_BOUND) };
  }
  if (name in INTEGER_BYTES || name === "bit" || name === "year") {
    return { tag: "unsigned", filler: 0n, convert: (value) => integer(value, 0n, UNSIGNED_BOUND) };
  }
  if (name === "float" || name === "double") {
    return { tag: "doubles", filler: 0, convert: (value) => (Number.isFinite(value) ? value : undefined) };
  }
  if (BYTES.includes(name)) {
    return {
      tag: "bytes",
      filler: new Uint8Array(),
      convert: (value) => (value instanceof Uint8Array ? value : undefined),
    };
  }
  return { tag: "strings", filler: "", convert: text };
}

/**
 * @param {any} value
 * @param {bigint} least
 * @param {bigint} bound
 */
function integer(value, least, bound) {
  if (!(Number.isSafeInteger(value) || typeof value === "bigint" || typeof value === "boolean")) return undefined;
  const exact = BigInt(value);
  return exact >= least && exact < bound ? exact : undefined;
}

/**
 * @param {any} value Anything but a well-formed string.
 * @param {Type} type
 */
function text(value, type) {
  if (typeof value === "string") return undefined;
  const { name, scale = 0 } = type;
  if (name === "json") return JSON.stringify(value);
  if (name === "decimal" && typeof value === "bigint") return scale > 0 ? `${value}.${"0".repeat(scale)}` : `${value}`;
  if (name === "decimal" && typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER) {
    return decimal(value, scale);
  }
  if (value instanceof Date && value.getUTCFullYear() >= 0 && value.getUTCFullYear() <= 9999) {
    if (name === "date") return value.toISOString().slice(0, 10);
    if (name !== "datetime" && name !== "timestamp") return undefined;
    const rounded = new Date(value.getTime() + Math.floor(500 / 10 ** scale)).toISOString();
    return rounded
      .replace("T", " ")
      .replace("Z", "000")
      .slice(0, scale > 0 ? 20 + scale : 19);
  }
  return undefined;
}

/**
 * Rounds the digits that the number prints as, half away from zero, as MySQL does. `toFixed` makes 1.005 into 1.00.
 * @param {number} value
 * @param {number} scale
 */
function decimal(value, scale) {
  const [mantissa, exponent] = Math.abs(value).toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = BigInt(Number(exponent) - digits.length + 1 + scale);
  const units = shift >= 0n ? BigInt(digits) * 10n ** shift : (BigInt(digits) + 10n ** -shift / 2n) / 10n ** -shift;
  const padded = String(units).padStart(scale + 1, "0");
  const sign = value < 0 && units > 0n ? "-" : "";
  return scale > 0 ? `${sign}${padded.slice(0, -scale)}.${padded.slice(-scale)}` : sign + padded;
}

/** @param {Uint8Array[]} parts */
function packed(parts) {
  const offsets = [0];
  parts.forEach((part, index) => offsets.push(offsets[index] + part.length));
  const data = new Uint8Array(offsets[parts.length]);
  parts.forEach((part, index) => data.set(part, offsets[index]));
  return { offsets, data };
}
