// The vocabulary of a draft's tables. A field is plain data that also carries the TypeScript type of its value.
// Reading, writing, building, describing and redacting each walk these same records.

import type { Meaning } from "./meanings.js";

/** Values by name, as a draft's table lists them. */
export type CodeTable = Readonly<Record<string, number>>;
export type Fields = Readonly<Record<string, Field>>;
/** A decoded struct. */
export type Values = Readonly<Record<string, unknown>>;
/** Says what is wrong with a value, given the struct that it is in. */
export type Rule = (value: unknown, siblings: Values) => string | undefined;
/** Each parameter's type number and value, by name. The value's field includes its length, where it has one. */
export type PairTable = Readonly<Record<string, readonly [type: number, value: Field]>>;

/** A list starts with its count, and bytes with their length, or else they fill what is left. */
type Extent = "prefixed" | "rest";

export interface IntegerShape {
  readonly kind: "integer";
  readonly width: "byte" | "varint";
  readonly min?: number;
  readonly max?: number;
  readonly names?: CodeTable;
  /** Only the named values are legal. */
  readonly closed?: boolean;
  /** What `compose` sends, where that is not the lowest legal value. */
  readonly usual?: number;
}

export interface BytesShape {
  readonly kind: "bytes";
  readonly extent: Extent;
  readonly min?: number;
  readonly max?: number;
  /** What `redact` hides. */
  readonly secret?: "all" | "query";
  /** A structure that the bytes must hold. They stay bytes, because they must be forwarded exactly. */
  readonly holds?: Field;
}

export interface ListShape {
  readonly kind: "list";
  readonly of: Field;
  readonly extent: Extent;
  readonly min?: number;
  readonly max?: number;
}

export interface PairsShape {
  readonly kind: "pairs";
  readonly table: PairTable;
  readonly extent: Extent;
  readonly types: "absolute" | "delta";
  /** An unknown type holds length-prefixed bytes, or a varint if it is even, or is a violation. "overlooked" is read all the same. */
  readonly unknown: "bytes" | "by-parity" | "rejected" | "overlooked";
  /** Names that must be present. */
  readonly required?: readonly string[];
}

export type Shape =
  | IntegerShape
  | BytesShape
  | ListShape
  | PairsShape
  | { readonly kind: "struct"; readonly fields: Fields }
  | { readonly kind: "sized"; readonly of: Field };

/**
 * A struct's field is sent when an earlier one is (with one of some values), or whenever bytes are left, or
 * whenever the next bytes are a legal value for it.
 */
export type Presence =
  { readonly field: string; readonly values?: readonly number[] } | "if-bytes-remain" | "if-it-reads";

export type Field<T = unknown> = Shape & {
  /** Never set. It carries the value's type. */
  readonly value?: T;
  readonly meaning?: Meaning;
  readonly presence?: Presence;
  readonly rule?: Rule;
};

export type OptionalField<T> = Field<T> & { readonly presence: Presence };
export type ValueOf<F extends Field> = Exclude<F["value"], undefined>;
export type Flat<T> = { [Key in keyof T]: T[Key] } & {};

export type StructOf<F extends Fields> = Flat<
  { readonly [Key in keyof F as F[Key] extends { presence: Presence } ? never : Key]: ValueOf<F[Key]> } & {
    readonly [Key in keyof F as F[Key] extends { presence: Presence } ? Key : never]?: ValueOf<F[Key]>;
  }
>;

/** A known parameter has its name as `type`. An unknown one has its number. */
export type PairOf<Table extends PairTable> =
  | { [Name in keyof Table]-?: { readonly type: Name; readonly value: ValueOf<Table[Name][1]> } }[keyof Table]
  | { readonly type: bigint; readonly value: bigint | Uint8Array };

export interface Pair {
  readonly type: string | bigint;
  readonly value: unknown;
}

type Options<S extends Shape> = Partial<Omit<S, "kind" | "width" | "of" | "table">>;

/** A variable-length integer in the draft's format. */
export function varint(options: Options<IntegerShape> = {}): Field<bigint> {
  return { kind: "integer", width: "varint", ...options };
}

/** An eight-bit integer. */
export function uint8(options: Options<IntegerShape> = {}): Field<number> {
  return { kind: "integer", width: "byte", ...options };
}

/** Options for an integer that may have only the named values. */
export function oneOf(names: CodeTable, usual?: number): Options<IntegerShape> {
  return { names, closed: true, usual };
}

/** An error or status code. Values that the table lacks are legal. */
export function code(names: CodeTable): Field<bigint> {
  return means("code", varint({ names }));
}

/** Bytes, by default after their length. */
export function bytes(options: Options<BytesShape> = {}): Field<Uint8Array> {
  return { kind: "bytes", extent: "prefixed", ...options };
}

/** Items, by default after their count. */
export function list<T>(of: Field<T>, options: Options<ListShape> = {}): Field<readonly T[]> {
  return { kind: "list", of, extent: "prefixed", ...options };
}

/** Named fields, in order. */
export function struct<F extends Fields>(fields: F): Field<StructOf<F>> {
  return { kind: "struct", fields };
}

/** A value after its length in bytes, which it must fill exactly. */
export function sized<T>(of: Field<T>): Field<T> {
  return { kind: "sized", of };
}

/** Parameters or properties, in wire order with repeats kept. By default: counted, absolute key-value pairs. */
export function pairs<Table extends PairTable>(
  table: Table,
  options: Options<PairsShape> = {},
): Field<readonly PairOf<Table>[]> {
  return { kind: "pairs", table, extent: "prefixed", types: "absolute", unknown: "by-parity", ...options };
}

/** A `PairTable` that also lists where each parameter may appear. */
export type ScopedTable = Readonly<Record<string, readonly [type: number, value: Field, scopes: readonly string[]]>>;

export type InScope<Table extends ScopedTable, Scope> = {
  [Name in keyof Table as Scope extends Table[Name][2][number] ? Name : never]: readonly [number, Table[Name][1]];
};

/** Gives the parameters of one message at a time, for drafts where a parameter out of its place is a violation. */
export function scopedPairs<const Table extends ScopedTable>(
  table: Table,
  options: Options<PairsShape>,
): <Scope extends string>(scope: Scope) => Field<readonly PairOf<InScope<Table, Scope>>[]> {
  return <Scope extends string>(scope: Scope) => {
    const allowed = Object.entries(table).filter(([, [, , scopes]]) => scopes.includes(scope));
    return pairs(Object.fromEntries(allowed) as unknown as InScope<Table, Scope>, options);
  };
}

/** A field that is sent only when the earlier field `name` has one of `values`. */
export function when<T>(name: string, values: readonly number[], field: Field<T>): OptionalField<T> {
  return { ...field, presence: { field: name, values } };
}

/** A field that is sent whenever the earlier, optional field `name` is. */
export function following<T>(name: string, field: Field<T>): OptionalField<T> {
  return { ...field, presence: { field: name } };
}

/** A field that is there only if bytes are left. */
export function trailing<T>(field: Field<T>): OptionalField<T> {
  return { ...field, presence: "if-bytes-remain" };
}

/** A field that some senders leave out, and that no later field could be mistaken for. */
export function ifItReads<T>(field: Field<T>): OptionalField<T> {
  return { ...field, presence: "if-it-reads" };
}

/** Says what a field stands for, which is all that `describe` and `compose` need. */
export function means<T>(meaning: Meaning, field: Field<T>): Field<T> {
  return { ...field, meaning };
}

/** Adds a rule that the shape cannot state. */
export function checked<T>(field: Field<T>, rule: Rule): Field<T> {
  return { ...field, rule };
}
