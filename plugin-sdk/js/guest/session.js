// The config of this instance, and what surrounds each call into it.

import { start } from "../runtime/index.js";
import { loadConfig } from "./config.js";
import { declareCounters, flushCounters } from "./counter.js";
import { describe, kindOf, PluginError } from "./errors.js";
import { tableOf } from "./types.js";

/** @type {any} */
let config;

/**
 * @template {unknown[]} A
 * @template R
 * @param {(...parameters: A) => R} call
 * @returns {(...parameters: A) => R}
 */
export function exported(call) {
  return (...parameters) => {
    try {
      return call(...parameters);
    } catch (error) {
      throw describe(error).toWellFormed();
    } finally {
      flushCounters();
    }
  };
}

/** @param {{ config?: Record<string, unknown>, setup?: import("lontra").Setup<unknown> }} plugin */
export function setup(plugin) {
  return {
    configure: exported((/** @type {string} */ text) => {
      start();
      const given = loadConfig(text, plugin.config);
      config = plugin.setup?.(given) ?? given;
      if (config instanceof Promise) throw new PluginError(`\`setup\` returned ${kindOf(config)}`);
      declareCounters();
    }),
  };
}

/**
 * An interface's `plan`. `declare` is called unless the plugin leaves the table alone.
 * @template P, R
 * @param {(table: import("lontra").Table, config: any) => P | null} planner
 * @param {Wit.Table} definition
 * @param {(table: import("lontra").Table, plan: P) => R} declare
 */
export function planWith(planner, definition, declare) {
  const table = tableOf(definition);
  const plan = planner(table, config);
  if (plan === null) return null;
  // Taking undefined for null would let a forgotten `return` pass every row unmasked.
  if (typeof plan !== "object" || plan instanceof Promise) {
    throw new PluginError(`the plan is ${kindOf(plan)}: return an object, or null to leave the table alone`);
  }
  return declare(table, plan);
}
