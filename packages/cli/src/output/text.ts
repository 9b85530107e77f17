import { isUtf8 } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { printable } from "@moqtap/dashboard/text";
import { toHex } from "@moqtap/proxy/internal";
import picocolors from "picocolors";

export const colors = picocolors.createColors(Boolean(process.stdout.isTTY) && !process.env.NO_COLOR);

export { printable };

/** Quoted text if the bytes read as text, else hex. Past `limit` bytes it is cut, and says so. */
export function formatBytes(bytes: Uint8Array, limit = Number.POSITIVE_INFINITY): string {
  const shown = bytes.subarray(0, limit);
  const rest = shown.length < bytes.length ? `... (${bytes.length} bytes)` : "";
  const text = isUtf8(shown) ? Buffer.from(shown).toString() : undefined;
  return (text !== undefined && printable(text) === text ? JSON.stringify(text) : `0x${toHex(shown)}`) + rest;
}

/** A decoded field on one line. */
export function formatValue(value: unknown, byteLimit?: number): string {
  if (value instanceof Uint8Array) return formatBytes(value, byteLimit);
  if (Array.isArray(value)) return `[${value.map((item) => formatValue(item, byteLimit)).join(", ")}]`;
  if (typeof value === "object" && value !== null) return `{${formatFields(value, byteLimit)}}`;
  return printable(String(value));
}

/** `name=value` for each field that is defined. */
export function formatFields(fields: object, byteLimit?: number): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${formatValue(value, byteLimit)}`)
    .join(" ");
}

/** Rows as lines, with each column as wide as its widest cell. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => widthOf(row[column]))));
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
