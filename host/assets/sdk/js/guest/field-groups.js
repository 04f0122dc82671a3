import { PluginError } from "./errors.js";
import { exported, planWith } from "./session.js";
import { indexOf } from "./types.js";

/** @param {import("lontra").FieldGroups} planner */
export function fieldGroups(planner) {
  return {
    plan: exported((/** @type {Wit.Table} */ definition) => planWith(planner, definition, indexesOf) ?? []),
  };
}

/**
 * @param {import("lontra").Table} table
 * @param {readonly (readonly string[])[]} groups
 */
function indexesOf(table, groups) {
  if (!(Array.isArray(groups) && groups.every(Array.isArray))) {
    throw new PluginError("`fieldGroups` must return a list of lists of column names");
  }
  return groups.map((group) => group.map((name) => indexOf(table, name)));
}
