// A field's shape without its rules, for writing and reading back a value that is illegal on purpose.

import type { Field, Fields, PairTable } from "./fields.js";

const known = new WeakMap<Field, Field>();
const UNBOUNDED = { min: undefined, max: undefined, rule: undefined };

export function relaxed(field: Field): Field {
  const result = known.get(field) ?? relax(field);
  known.set(field, result);
  return result;
}

/** A field that is told from the next one by being legal keeps its rules. */
export function relaxedFields(fields: Fields): Fields {
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name, field.presence === "if-it-reads" ? field : relaxed(field)]),
  );
}

function relax(field: Field): Field {
  switch (field.kind) {
    case "integer":
      return { ...field, ...UNBOUNDED, closed: false };
    case "bytes":
      return { ...field, ...UNBOUNDED, holds: undefined };
    case "list":
      return { ...field, ...UNBOUNDED, of: relaxed(field.of) };
    case "sized":
      return { ...field, rule: undefined, of: relaxed(field.of) };
    case "struct":
      return { ...field, rule: undefined, fields: relaxedFields(field.fields) };
    case "pairs": {
      const table: PairTable = Object.fromEntries(
        Object.entries(field.table).map(([name, [type, value]]) => [name, [type, relaxed(value)]]),
      );
      const unknown = field.unknown === "rejected" ? "overlooked" : field.unknown;
      return { ...field, rule: undefined, required: undefined, table, unknown };
    }
  }
}
