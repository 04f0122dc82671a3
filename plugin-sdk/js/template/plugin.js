export const config = { least: Number };

/** @type {import("lontra").Filter} */
export const filter = (table, { least }) => ({
  reads: ["age"],
  keep: (row) => row.age !== null && row.age >= least,
});
