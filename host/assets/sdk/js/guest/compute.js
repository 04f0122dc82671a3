import { writeCells } from "./cells.js";
import { PluginError } from "./errors.js";
import { Inputs } from "./rows.js";
import { exported, planWith } from "./session.js";
import { Outputs } from "./types.js";

/** @param {import("lontra").Compute} planner */
export function compute(planner) {
  /** @type {{ plan: import("lontra").ComputePlan, inputs: Inputs, outputs: Outputs }[]} */
  const plans = [];
  return {
    plan: exported((/** @type {number} */ id, /** @type {Wit.Table} */ definition) =>
      planWith(planner, definition, (table, plan) => {
        plans[id] = {
          plan,
          inputs: new Inputs(table, plan, "evaluate", ["writes"]),
          outputs: new Outputs(plan.writes),
        };
        return { reads: plans[id].inputs.declared, writes: plans[id].outputs.declared };
      }),
    ),

    evaluate: exported((/** @type {number} */ id, /** @type {Wit.Rows} */ given) => {
      const { plan, inputs, outputs } = plans[id];
      const { names, types } = outputs;
      const rows = inputs.rows(given);
      const [count, width, columns] = [rows.length, names.length, names.map(() => /** @type {unknown[]} */ ([]))];
      for (let index = 0; index < count; index++) {
        const answer = plan.evaluate(rows[index]);
        // To look for stray names in every answer would cost as much as a plugin's own work.
        if (index === 0) complete(outputs, answer);
        for (let at = 0; at < width; at++) {
          const value = answer?.[names[at]];
          columns[at][index] = value === undefined ? complete(outputs, answer)[at] : value;
        }
      }
      return columns.map((values, at) => writeCells(names[at], types[at], values));
    }),
  };
}

/**
 * The slow way, for an answer whose names are not just those declared.
 * @param {Outputs} outputs
 * @param {unknown} answer
 */
function complete(outputs, answer) {
  const values = outputs.arrange(answer, "what `evaluate` returns");
  const unset = outputs.names.find((_, at) => values[at] === undefined);
  if (unset !== undefined) throw new PluginError(`\`evaluate\` did not set \`${unset}\``);
  return values;
}
