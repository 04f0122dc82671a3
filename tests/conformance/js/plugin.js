/** @import { Compute, FieldGroups, FileResolver, Filter, Processor, Setup, Table, View } from "lontra" */

import { Counter, lookup } from "lontra";

const [found, changes] = [new Counter("found"), new Counter("changes")];

export const config = { least: Number, prefix: String, fail: "" };

/** @type {(fail: string, place: string) => void} */
const failIn = (fail, place) => {
  if (fail === place) throw new Error(`asked to fail in ${place}`);
};

/** @type {(table: Table) => boolean} */
const isMembers = (table) => table.name.table === "members";

/** @type {Setup} */
export const setup = ({ fail }) => failIn(fail, "setup");

/** @type {Filter} */
export const filter = (table, { least, fail }) => {
  if (!isMembers(table)) return null;
  failIn(fail, "plan");
  return { reads: ["age"], keep: ({ age }) => age !== null && age >= least };
};

/** @type {Compute} */
export const compute = (table, { prefix, fail }) => {
  if (isMembers(table)) {
    return {
      reads: ["id", "name"],
      writes: { label: "text" },
      evaluate({ id, name }) {
        if (id === 40) failIn(fail, "row");
        return { label: name === null ? null : prefix + name };
      },
    };
  }
  if (table.name.table !== "types") return null;
  const columns = table.columns.filter(({ name }) => name !== "id");
  const copies = Object.fromEntries(columns.map(({ name, type }) => [`copy_${name}`, type]));
  return {
    reads: columns.map(({ name }) => name),
    writes: { ...copies, half: "bigint", text_bytes: "bigint", blob_sum: "bigint" },
    evaluate: (row) => ({
      ...Object.fromEntries(Object.entries(row).map(([name, value]) => [`copy_${name}`, value])),
      half: row.u64 === null ? null : BigInt(row.u64) / 2n,
      text_bytes: row.text === null ? null : new TextEncoder().encode(row.text).length,
      blob_sum: row.blob === null ? null : [...row.blob].reduce((sum, byte) => sum + byte, 0),
    }),
  };
};

/** @type {FileResolver} */
export const fileResolver = (table) => {
  if (!isMembers(table)) return null;
  return {
    reads: ["id", "photo"],
    resolve({ id, photo }) {
      if (photo === null) return [];
      return id % 2 === 0 ? [`img/${photo}`, `thumb/${photo}`] : [`img/${photo}`];
    },
  };
};

/** @type {FieldGroups} */
export const fieldGroups = (table) => (isMembers(table) ? [["name", "age"]] : null);

/** @type {View} */
export const view = (table) => {
  if (!isMembers(table)) return null;
  const names = table.columns.map(({ name }) => name).filter((name) => name !== "secret");
  return {
    target: { database: table.target.database, table: "people" },
    columns: names.map((name) => (name === "name" ? { source: name, name: "full_name" } : name)),
  };
};

/** @type {Processor} */
export const processor = (table) => {
  if (table.name.table !== "orders") return null;
  return {
    reads: ["id", "country", "note"],
    writes: { state: "text" },
    otherTables: { log: { name: "c.log", columns: { order_id: "bigint", what: "text", note: "text" } } },
    everyChange: true,
    partialImages: true,
    *process(change) {
      const { kind, row, transaction } = change;
      if (kind === "insert") {
        const countries = lookup("country", row.country);
        found.add(countries.length);
        yield { kind, after: { state: countries.at(-1)?.name ?? null } };
      } else if (kind === "update") {
        yield change;
      } else {
        yield { kind: "update", after: { state: "deleted" } };
      }
      const { origin, position, gtid, commitMicros } = transaction;
      const what = [kind, origin, position, gtid, commitMicros, change.changed.join(",")].map((word) => word ?? "-");
      yield { kind: "insert", table: "log", after: { order_id: row.id, what: what.join(" "), note: row.note } };
      changes.add();
    },
  };
};
