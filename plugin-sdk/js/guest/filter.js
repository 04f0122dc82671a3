import { emptyBitmap } from "./bitmaps.js";
import { kindOf, PluginError } from "./errors.js";
import { Inputs } from "./rows.js";
import { exported, planWith } from "./session.js";

/** @param {import("lontra").Filter} planner */
export function filter(planner) {
  /** @type {{ plan: import("lontra").FilterPlan, inputs: Inputs }[]} */
  const plans = [];
  return {
    plan: exported((/** @type {number} */ id, /** @type {Wit.Table} */ definition) =>
      planWith(planner, definition, (table, plan) => {
        plans[id] = { plan, inputs: new Inputs(table, plan, "keep") };
        return plans[id].inputs.declared;
      }),
    ),

    keep: exported((/** @type {number} */ id, /** @type {Wit.Rows} */ given) => {
      const { plan, inputs } = plans[id];
      const rows = inputs.rows(given);
      const kept = emptyBitmap(rows.length);
      for (let index = 0; index < rows.length; index++) {
        /** @type {unknown} */
        const answer = plan.keep(rows[index]);
        if (answer === false) continue;
        if (answer !== true && (answer === undefined || answer instanceof Promise)) {
          throw new PluginError(`\`keep\` must return true or false, and returned ${kindOf(answer)}`);
        }
        if (answer) kept[index >>> 5] |= 1 << index;
      }
      return kept;
    }),
  };
}
