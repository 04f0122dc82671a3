// Between the WIT's table definitions and the SDK's.

/** @import { Column, Table, TableName, Type, Writes } from "lontra" */

import { kindOf, PluginError } from "./errors.js";

/** @type {Record<string, number>} */
export const INTEGER_BYTES = { tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 };
/** @type {Record<string, string>} */
const SYNONYMS = { integer: "int", char: "text", varchar: "text", varbinary: "binary", blob: "binary" };
const TIMES = ["time", "datetime", "timestamp"];
const PLAIN = ["year", "float", "double", "date", "json", "binary", "geometry", "vector"];
const SQL_TYPE = /^\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?\s*(unsigned)?\s*$/;

/**
 * @param {Wit.Table} table
 * @returns {Table}
 */
export function tableOf(table) {
  const columns = table.columns.map(columnOf);
  const byName = new Map(columns.map((column) => [column.name.toLowerCase(), column]));
  return {
    name: table.name,
    target: table.target,
    columns,
    primaryKey: table.primaryKey?.map((index) => columns[index].name) ?? null,
    attributes: Object.fromEntries(table.attributes),
    column: (name) => byName.get(name.toLowerCase()),
  };
}

/**
 * @param {Wit.Column} column
 * @returns {Column}
 */
export function columnOf({ name, kind, generated, attributes }) {
  return { name, type: /** @type {Type} */ (described(kind)), generated, attributes: Object.fromEntries(attributes) };
}

/** @param {Wit.ColumnType} kind */
function described({ tag, val }) {
  if (tag.endsWith("-int")) {
    const name = Object.keys(INTEGER_BYTES).find((integer) => INTEGER_BYTES[integer] === val);
    return { name, unsigned: tag === "unsigned-int" };
  }
  if (tag === "bit") return { name: tag, precision: val };
  if (TIMES.includes(tag)) return { name: tag, scale: val };
  if (tag === "enumeration" || tag === "set") return { name: tag === "set" ? tag : "enum", labels: val };
  if (tag === "other") return { name: tag, serverName: val };
  return { name: tag, ...val };
}

/**
 * @param {string | Type | undefined} sql
 * @returns {Type}
 */
export function typeOf(sql) {
  if (typeof sql === "object" && sql !== null) return sql;
  const [, word = String(sql), first, second = 0, unsigned] = SQL_TYPE.exec(String(sql).toLowerCase()) ?? [];
  const name = /** @type {Type["name"]} */ (SYNONYMS[word] ?? word);
  if (name === "decimal") return { name, precision: Number(first ?? 10), scale: Number(second) };
  if (name === "bit") return { name, precision: Number(first ?? 1) };
  return TIMES.includes(name) ? { name, scale: Number(first ?? 0) } : { name, unsigned: unsigned !== undefined };
}

/**
 * @param {Type} type
 * @returns {Wit.ColumnType}
 */
export function witType({ name, unsigned, precision = 0, scale = 0, labels, charset, collation, serverName }) {
  if (!(precision >= 0 && precision <= 65 && scale >= 0 && scale <= 30)) {
    throw new PluginError(`a ${name} cannot have so many digits`);
  }
  if (Object.hasOwn(INTEGER_BYTES, name))
    return { tag: unsigned ? "unsigned-int" : "signed-int", val: INTEGER_BYTES[name] };
  if (name === "bit") return { tag: name, val: precision };
  if (name === "decimal") return { tag: name, val: { precision, scale } };
  if (TIMES.includes(name)) return { tag: name, val: scale };
  if (name === "text") return { tag: name, val: { charset: charset ?? null, collation: collation ?? null } };
  if ((name === "enum" || name === "set") && labels) return { tag: name === "set" ? name : "enumeration", val: labels };
  if (name === "other" && serverName) return { tag: name, val: serverName };
  if (PLAIN.includes(name)) return { tag: name };
  throw new PluginError(
    `\`${name}\` is not a type: use one such as text, bigint unsigned, decimal(10,2) or datetime(6)`,
  );
}

/**
 * @param {string | TableName} name
 * @returns {TableName}
 */
export function tableName(name) {
  const [database, table, ...rest] = typeof name === "string" ? name.split(".") : [name?.database, name?.table];
  if (typeof database !== "string" || typeof table !== "string" || rest.length > 0) {
    throw new PluginError('name a table as "database.table", or as { database, table }');
  }
  return { database, table };
}

/**
 * @param {Table} table
 * @param {string} name
 */
export function indexOf(table, name) {
  if (typeof name !== "string") throw new PluginError(`a column's name must be text, and is ${kindOf(name)}`);
  const column = table.column(name);
  if (column === undefined) throw new PluginError(`the table has no column \`${name}\``);
  return table.columns.indexOf(column);
}

/** The columns that a plugin writes in one table. */
export class Outputs {
  /** @param {Writes} writes */
  constructor(writes) {
    if (typeof writes !== "object" || writes === null || Array.isArray(writes)) {
      throw new PluginError('written columns must be an object of names and types, such as { email: "text" }');
    }
    this.names = Object.keys(writes);
    this.types = Object.values(writes).map(typeOf);
    this.declared = this.names.map((name, index) => ({ name, kind: witType(this.types[index]) }));
  }

  /**
   * The values in the order of `names`, whatever the letter case of their own.
   * @param {unknown} given
   * @param {string} what
   */
  arrange(given, what) {
    if (typeof given !== "object" || given === null || given instanceof Promise) {
      throw new PluginError(`${what} must be an object of column names and values, and is ${kindOf(given)}`);
    }
    /** @type {unknown[]} */
    const values = [];
    for (const [name, value] of Object.entries(given)) {
      let index = this.names.indexOf(name);
      if (index < 0) index = this.names.findIndex((declared) => declared.toLowerCase() === name.toLowerCase());
      if (index < 0) throw new PluginError(`the plan's writes do not include \`${name}\``);
      values[index] = value;
    }
    return values;
  }
}
