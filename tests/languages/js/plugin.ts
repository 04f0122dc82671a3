// Sets the column `out`, of the config's type, to the config's expression. So one build serves every check.

import { sha256 } from "@noble/hashes/sha2.js";
import { type Compute, PluginError } from "lontra";
import { v4 as uuid } from "uuid";

export const config = { value: String, type: "text", reads: [], big: 0n };

function fail(error: Error): never {
  throw error;
}

export const compute: Compute = (table, { value, type, reads, big }) => {
  const scope = { sha256, uuid, fail, PluginError, big };
  const evaluate = new Function("row", ...Object.keys(scope), `return ${value}`);
  return { reads, writes: { out: type }, evaluate: (row) => ({ OUT: evaluate(row, ...Object.values(scope)) }) };
};
