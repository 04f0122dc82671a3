export const config = { column: String };

/** @type {import("lontra").Compute} */
export const compute = (table, { column }) => ({
  reads: [column],
  writes: { [column]: "text" },
  evaluate: (row) => ({ [column]: lastFour(row[column]) }),
});

/** @param {string | null} text */
function lastFour(text) {
  if (text === null) return null;
  // An emoji is two UTF-16 units, so text that may hold one is split into characters, which is slow.
  if (encodeURI(text).length === text.length) return text.slice(-4).padStart(text.length, "*");
  const characters = [...text];
  return "*".repeat(Math.max(characters.length - 4, 0)) + characters.slice(-4).join("");
}
