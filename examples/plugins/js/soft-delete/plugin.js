import { Counter } from "lontra";

const kept = new Counter("deletes_kept");

/** @type {import("lontra").Processor} */
export const processor = () => ({
  writes: { deleted: "tinyint" },
  process(change) {
    if (change.kind !== "delete") return change;
    kept.add();
    return { kind: "update", after: { deleted: true } };
  },
});
