// What QuickJS lacks, and plugins and their packages expect. It is loaded before the plugin, during the build, which
// then takes a snapshot of the engine.

import { write } from "lontra:plugin/log@1.0.0";
import { getRandomBytes } from "wasi:random/random@0.2.0";

import { describe } from "../guest/errors.js";
import { mapStacks } from "./stacks.js";
import { TextDecoder, TextEncoder } from "./text.js";

/** There is no daemon to call during the build. */
let isRunning = false;

export function start() {
  isRunning = true;
}

/** @param {Parameters<typeof write>[0]} level */
function logger(level) {
  return (/** @type {unknown[]} */ ...parts) => {
    if (isRunning) write(level, parts.map(shown).join(" ").toWellFormed());
  };
}

/** @param {unknown} part */
function shown(part) {
  if (part instanceof Error) return describe(part);
  if (typeof part !== "object") return String(part);
  try {
    return JSON.stringify(part, (_, value) => {
      if (value instanceof Uint8Array) return `0x${/** @type {any} */ (value).toHex()}`;
      return typeof value === "bigint" ? `${value}n` : value;
    });
  } catch {
    return String(part);
  }
}

/**
 * @template {ArrayBufferView} T
 * @param {T} array
 */
function getRandomValues(array) {
  if (!isRunning) throw new Error("every instance would get the same bytes: draw them in `setup` or later");
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(getRandomBytes(BigInt(array.byteLength)));
  return array;
}

function randomUUID() {
  const bytes = getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return /** @type {any} */ (bytes).toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

// The engine's own generator is in the snapshot, so every instance would draw the same numbers.
const frozenRandom = Math.random;
const pool = new Uint32Array(256);
let drawn = pool.length;
Math.random = () => {
  if (!isRunning) return frozenRandom();
  if (drawn === pool.length) {
    getRandomValues(pool);
    drawn = 0;
  }
  return ((pool[drawn++] >>> 11) * 2 ** 32 + pool[drawn++]) / 2 ** 53;
};

const [debug, info, warn, error] = [logger("debug"), logger("info"), logger("warn"), logger("error")];
Object.assign(globalThis, {
  console: { debug, log: info, info, warn, error },
  crypto: { getRandomValues, randomUUID },
  self: globalThis,
  TextDecoder,
  TextEncoder,
});
mapStacks();
