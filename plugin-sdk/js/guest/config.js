// Checks a config against the module's `config` export. No message quotes a value, which may be a secret.

import { PluginError } from "./errors.js";

/** @type {Map<unknown, string>} */
const NAMES = new Map(
  /** @type {[unknown, string][]} */ ([
    [String, "text"],
    [Number, "a number"],
    [BigInt, "a whole number"],
    [Boolean, "true or false"],
    [Array, "a list"],
    [Object, "a table"],
  ]),
);

/**
 * @param {string} text JSON.
 * @param {Record<string, any> | undefined} keys A constructor asks for a value of its type. Anything else is a default.
 */
export function loadConfig(text, keys) {
  /** @type {Record<string, any>} */
  const config = JSON.parse(text, exactIntegers);
  if (keys === undefined) return config;
  for (const key of Object.keys(config).filter((given) => !Object.hasOwn(keys, given))) {
    const known = Object.keys(keys).join("`, `");
    throw new PluginError(
      `the config has an unknown key \`${key}\`; ${known ? `the keys are \`${known}\`` : "it takes none"}`,
    );
  }
  return Object.fromEntries(Object.entries(keys).map(([key, rule]) => [key, fit(key, rule, config)]));
}

/**
 * @param {string} key
 * @param {any} rule
 * @param {Record<string, any>} config
 */
function fit(key, rule, config) {
  const isRequired = NAMES.has(rule);
  if (!Object.hasOwn(config, key)) {
    if (isRequired) throw new PluginError(`the config lacks the key \`${key}\``);
    return rule;
  }
  const value = config[key];
  const wanted = isRequired ? rule : rule?.constructor;
  if (wanted === BigInt && Number.isInteger(value)) return BigInt(value);
  if (!NAMES.has(wanted) || typeOf(value) === wanted || (wanted === Number && typeof value === "bigint")) return value;
  throw new PluginError(`the config's \`${key}\` must be ${NAMES.get(wanted)}`);
}

/** @param {unknown} value */
function typeOf(value) {
  return value === null ? null : Object.getPrototypeOf(value).constructor;
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function exactIntegers(_key, value, context) {
  const digits = context?.source ?? "";
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(digits) ? BigInt(digits) : value;
}
