// The WIT, as componentize-qjs maps it.

declare namespace Wit {
  type Bitmap = ArrayLike<number>;
  type TableName = { database: string; table: string };
  type ColumnType = { tag: string; val?: any };
  type Column = { name: string; kind: ColumnType; generated: boolean; attributes: [string, string][] };
  type Table = {
    name: TableName;
    target: TableName;
    columns: Column[];
    primaryKey: number[] | null;
    attributes: [string, string][];
  };
  type Values =
    | { tag: "signed" | "unsigned"; val: bigint[] }
    | { tag: "doubles"; val: number[] }
    | { tag: "strings"; val: string[] }
    | { tag: "bytes"; val: { offsets: number[]; data: Uint8Array } };
  type Cells = { values: Values; nulls: Bitmap };
  type Rows = { count: number; columns: Cells[] };
  type Reads = { columns: number[]; textForm: "strings" };
  type ImageColumn = { cells: Cells; absent: Bitmap };
  type Changes = {
    kinds: ("insert" | "update" | "delete")[];
    before: ImageColumn[];
    after: ImageColumn[];
    changed: Bitmap[];
    transactions: {
      origin: "stream" | "copy" | "repair";
      gtid: string | null;
      position: string | null;
      commitTime: bigint | null;
    }[];
    transactionIndexes: number[];
  };
}

declare module "lontra:plugin/log@1.0.0" {
  export function write(level: "debug" | "info" | "warn" | "error", message: string): void;
}

declare module "lontra:plugin/counter@1.0.0" {
  export function declare(name: string): number;
  export function add(id: number, amount: bigint): void;
}

declare module "lontra:plugin/lookup@1.0.0" {
  export function query(
    name: string,
    parameters: Wit.Rows,
    textForm: "strings",
  ): { columns: Wit.Column[]; rows: Wit.Rows; owners: number[] };
}

declare module "wasi:random/random@0.2.0" {
  export function getRandomBytes(length: bigint): Uint8Array;
}
