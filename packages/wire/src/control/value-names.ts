import type { ValueNames } from "../contract/codec.js";
import type { Field, Fields } from "./fields.js";

type Entry = [path: string, names: ValueNames[string]];

function entriesOf(field: Field, path: string): Entry[] {
  if (field.meaning === "versions" || field.meaning === "selectedVersion") return [[path, "version"]];
  switch (field.kind) {
    case "integer": {
      const names = Object.entries(field.names ?? {}).map(([name, value]) => [value, name]);
      return names.length > 0 ? [[path, Object.fromEntries(names)]] : [];
    }
    case "list":
    case "sized":
      return entriesOf(field.of, path);
    case "struct":
      return Object.entries(field.fields).flatMap(([name, inner]) => entriesOf(inner, `${path}.${name}`));
    case "pairs":
      return Object.entries(field.table).flatMap(([name, [, inner]]) => entriesOf(inner, `${path}.${name}`));
    case "bytes":
      return [];
  }
}

export function valueNamesOf(fields: Fields): ValueNames {
  return Object.fromEntries(Object.entries(fields).flatMap(([name, field]) => entriesOf(field, name)));
}
