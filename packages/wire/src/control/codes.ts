import type { Codes } from "../contract/codec.js";
import type { CodeTable } from "./fields.js";
import type { MessageTable } from "./messages.js";

interface CodeTables {
  readonly status?: CodeTable;
  readonly reset?: CodeTable;
  readonly termination: CodeTable;
  readonly messages: MessageTable;
}

function namesByValue(table: CodeTable = {}): ReadonlyMap<bigint, string> {
  return new Map(Object.entries(table).map(([name, value]) => [BigInt(value), name]));
}

export function codesOf({ status, reset, termination, messages }: CodeTables): Codes {
  const byMessage = new Map<string, ReadonlyMap<bigint, string>>();
  for (const [type, { fields }] of Object.entries(messages)) {
    const field = Object.values(fields).find(({ meaning }) => meaning === "code");
    if (field?.kind === "integer") byMessage.set(type, namesByValue(field.names));
  }
  return {
    status: namesByValue(status),
    reset: namesByValue(reset),
    termination: namesByValue(termination),
    byMessage,
  };
}
