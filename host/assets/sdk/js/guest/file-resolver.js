import { writeCells } from "./cells.js";
import { kindOf, PluginError } from "./errors.js";
import { Inputs } from "./rows.js";
import { exported, planWith } from "./session.js";

/** @param {import("lontra").FileResolver} planner */
export function fileResolver(planner) {
  /** @type {{ plan: import("lontra").FileResolverPlan, inputs: Inputs }[]} */
  const plans = [];
  return {
    plan: exported((/** @type {number} */ id, /** @type {Wit.Table} */ definition) =>
      planWith(planner, definition, (table, plan) => {
        plans[id] = { plan, inputs: new Inputs(table, plan, "resolve") };
        return plans[id].inputs.declared;
      }),
    ),

    resolve: exported((/** @type {number} */ id, /** @type {Wit.Rows} */ given) => {
      const { plan, inputs } = plans[id];
      const [owners, paths] = [/** @type {number[]} */ ([]), /** @type {string[]} */ ([])];
      inputs.rows(given).forEach((row, owner) => {
        const named = plan.resolve(row);
        if (named === null) return;
        for (const path of typeof named === "object" && Symbol.iterator in named ? named : [named]) {
          if (typeof path !== "string") throw new PluginError(`\`resolve\` gave ${kindOf(path)} for a path`);
          owners.push(owner);
          paths.push(path);
        }
      });
      return { owners, paths: writeCells("path", { name: "text" }, paths).values };
    }),
  };
}
