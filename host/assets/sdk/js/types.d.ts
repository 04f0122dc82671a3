// A plugin is a module, `plugin.js` or `plugin.ts`, that exports any of `filter`, `compute`, `processor`,
// `fileResolver`, `fieldGroups` and `view`, and perhaps `config` and `setup`. Each of the six is called for each
// version of each table, and returns null to leave that table alone.
//
// Any call may be repeated, so an answer must follow from the config and the call's arguments, except in a processor.

/**
 * An integer is a number, or a bigint if a number would not be exact. Decimals, times and JSON are text as MySQL prints
 * them, binary columns are bytes, and NULL is null.
 */
export type Value = number | bigint | string | Uint8Array | null;

/** Also a boolean for an integer, a Date (taken in UTC) for a date or time stamp, and an object for JSON. */
export type Written = Value | boolean | object;

/** The columns in `reads`, each a `Value`. Asking for any other throws. */
export type Row = Readonly<Record<string, any>>;

/** A column's SQL type. Wherever one is asked for, text such as `"decimal(10,2)"` will do. */
export interface Type {
  name:
    | "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "bit" | "year" | "float" | "double" | "decimal"
    | "date" | "time" | "datetime" | "timestamp" | "text" | "enum" | "set" | "json" | "binary" | "geometry"
    | "vector" | "other";
  unsigned?: boolean;
  /** The digits of a DECIMAL, or the bits of a BIT. */
  precision?: number;
  /** The digits after the point, in a DECIMAL or a time. */
  scale?: number;
  labels?: string[];
  charset?: string | null;
  collation?: string | null;
  /** What the server calls a type that is `other`. */
  serverName?: string;
}

export interface TableName {
  database: string;
  table: string;
}

export interface Column {
  name: string;
  type: Type;
  generated: boolean;
  attributes: Record<string, string>;
}

/** One version of a table, as the plugins before this one left it. */
export interface Table {
  name: TableName;
  target: TableName;
  columns: Column[];
  /** Empty if it has none, and null if the host does not know. */
  primaryKey: string[] | null;
  attributes: Record<string, string>;
  /** Finds a column as MySQL does, in any letter case. */
  column(name: string): Column | undefined;
}

/** Each replaces the column of its name, or is added. */
export type Writes = Record<string, string | Type | undefined>;

/** Only the columns that a plan names cross the sandbox. It is an error if the table lacks one that it reads. */
export interface Reading {
  reads?: readonly string[];
}

export interface FilterPlan extends Reading {
  /** Asked about both images of an update. */
  keep(row: Row): boolean;
}

export interface ComputePlan extends Reading {
  writes: Writes;
  /** Gives a value for each of `writes`. Run on both images of an update. */
  evaluate(row: Row): Record<string, Written | undefined>;
}

export interface FileResolverPlan extends Reading {
  /** Paths below the pipeline's roots, with `/` between folders. */
  resolve(row: Row): Iterable<string> | string | null;
}

export interface ProcessorPlan extends Reading {
  writes?: Writes;
  /** The further target tables that it writes, each under a label that an `Emit` gives as its `table`. */
  otherTables?: Record<string, { name: string | TableName; columns: Writes }>;
  /** Asks for each change as the source made it, unmerged. */
  everyChange?: boolean;
  /** Gives undefined for what a partial image lacks. Otherwise the pipeline pauses. */
  partialImages?: boolean;
  /** Sees each slice of changes before `process` does: the place for one `lookupMany`. */
  prepare?(changes: readonly Change[]): void;
  /** Gives `change` to pass it on, and an `Emit` for each new change. An empty list drops it. */
  process(change: Change): Iterable<Change | Emit> | Change | Emit;
}

export type Kind = "insert" | "update" | "delete";

export interface Transaction {
  origin: "stream" | "copy" | "repair";
  gtid: string | null;
  /** `file:offset`, if it is from the stream. */
  position: string | null;
  /** Microseconds since the Unix epoch, if it is from the stream. */
  commitMicros: number | null;
}

/** Its rows are converted only if they are asked for. */
export interface Change {
  readonly kind: Kind;
  /** Null for an insert. */
  readonly before: Row | null;
  /** Null for a delete. */
  readonly after: Row | null;
  /** `after`, or `before` for a delete. */
  readonly row: Row;
  /** The table's columns that it alters, read or not. An insert or a delete alters all. */
  readonly changed: string[];
  readonly transaction: Transaction;
}

/**
 * A new change, which commits with the one being processed.
 *
 * In the plugin's own table each image starts as a copy of the input's, or of its other image if it has only that, and
 * takes the values given here. In another table, only those are written. Undefined counts as not given.
 */
export interface Emit {
  kind: Kind;
  /** A label in `otherTables`. Without it, the plugin's own table. */
  table?: string;
  before?: Record<string, Written | undefined>;
  after?: Record<string, Written | undefined>;
}

/** A column that takes another name or type on the target. */
export interface PassedColumn {
  source: string;
  name?: string;
  type?: string | Type;
}

export interface Projection {
  /** A column that is not listed is withheld. */
  columns: readonly (string | PassedColumn)[];
  /** Without it, the table's `target`. */
  target?: string | TableName;
}

/** The plugin's `config` table, or what its `setup` returned. */
export type Config = Record<string, any>;

/** Checks the config further, once for each instance. What it returns, if anything, takes the config's place. */
export type Setup<C = Config> = (config: Config) => C | void;
/** Says which rows belong on the target. */
export type Filter<C = Config> = (table: Table, config: C) => FilterPlan | null;
/** Gives new values for columns: masks, conversions and derived columns. */
export type Compute<C = Config> = (table: Table, config: C) => ComputePlan | null;
/** Drops, adds and rewrites changes. */
export type Processor<C = Config> = (table: Table, config: C) => ProcessorPlan | null;
/** Names the files that rows refer to. */
export type FileResolver<C = Config> = (table: Table, config: C) => FileResolverPlan | null;
/** Names the columns that are written together. */
export type FieldGroups<C = Config> = (table: Table, config: C) => readonly (readonly string[])[] | null;
/** Says where a table goes and which of its columns pass, at no cost per row. */
export type View<C = Config> = (table: Table, config: C) => Projection | null;

/** A refusal that is shown as it is written. Any other exception is shown with its stack. */
export class PluginError extends Error {}

/** Counts events for the daemon's metrics. Make it at the top of the module or in `setup`. */
export class Counter {
  /** A name is made of lower-case ASCII letters, digits and `_`. */
  constructor(name: string);
  add(amount?: number): void;
}

/** Runs one of the SELECTs under the plugin's `lookups`, and gives its rows. Only a processor may. */
export function lookup(name: string, ...parameters: Written[]): Row[];

/** As `lookup` for each list of parameters, in one call to the daemon. */
export function lookupMany(name: string, parameters: readonly (readonly Written[])[]): Row[][];
