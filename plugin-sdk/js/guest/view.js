/** @import { PassedColumn, Table, View } from "lontra" */

import { PluginError } from "./errors.js";
import { exported, planWith } from "./session.js";
import { indexOf, tableName, typeOf, witType } from "./types.js";

/** @param {View} planner */
export function view(planner) {
  return {
    plan: exported((/** @type {Wit.Table} */ definition) =>
      planWith(planner, definition, (table, { columns, target = table.target }) => {
        if (!Array.isArray(columns)) throw new PluginError("`view` must return a list of `columns`");
        const described = columns.map((column) => (typeof column === "string" ? { source: column } : column));
        return { target: tableName(target), columns: described.map((column) => passed(table, column)) };
      }),
    ),
  };
}

/**
 * @param {Table} table
 * @param {PassedColumn} column
 */
function passed(table, { source, name, type }) {
  const index = indexOf(table, source);
  return { source: index, name: String(name ?? table.columns[index].name), kind: type ? witType(typeOf(type)) : null };
}
