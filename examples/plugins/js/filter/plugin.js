export const config = { column: String, least: Number };

/** @type {import("lontra").Filter} */
export const filter = (table, { column, least }) => ({
  reads: [column],
  keep: (row) => row[column] !== null && row[column] >= least,
});
