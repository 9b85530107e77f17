// What can be edited in headers, objects and datagrams, and what the editors of every protocol share.

import type { VarintFormat } from "../bytes/varint.js";
import { refuse } from "../bytes/writer.js";
import type { Extension, ObjectHeader } from "../contract/data-plane.js";
import type { DataUnit, EditedObject, FieldEdits } from "../contract/editing.js";
import { buildField } from "../control/build.js";
import { bytes, type Field, type Fields, trailing, uint8, type Values, varint } from "../control/fields.js";
import { checkEdits } from "../control/splice.js";
import { extensionsField } from "./extensions.js";
import type { DataLayout } from "./layout.js";

export type EditableFields = Readonly<Record<DataUnit, Fields>>;

export const INTEGER = varint();
export const BYTE = uint8();
export const PAYLOAD = bytes({ extent: "rest" });

/** Those of `fields` that are not false. */
export function present(fields: Readonly<Record<string, Field | false | undefined>>): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, field]) => field)) as Fields;
}

/** The edits of these fields. */
export function among(fields: Fields, edits: FieldEdits): FieldEdits {
  return Object.fromEntries(Object.entries(edits).filter(([name]) => Object.hasOwn(fields, name)));
}

export function payloadOf({ payload }: FieldEdits): Uint8Array | undefined {
  return payload === undefined ? undefined : (buildField(PAYLOAD, payload, "payload") as Uint8Array);
}

export function editedObject(object: ObjectHeader, values: Values): EditedObject {
  const extensions = (values.extensions ?? object.extensions()) as readonly Extension[];
  const payloadLength = Number(values.payloadLength ?? object.payloadLength);
  const { type: _type, payload: _payload, ...changed } = values;
  return { ...object, ...changed, extensions, payloadLength };
}

export function checkDataEdits(
  format: VarintFormat,
  editable: EditableFields,
  unit: DataUnit,
  edits: FieldEdits,
): void {
  const fields = editable[unit];
  if (Object.keys(fields).length === 0) refuse(unit, "is not part of this protocol");
  const inHeader = (name: string): boolean => !(name in fields) && Object.hasOwn(editable["subgroup-header"], name);
  const misplaced = unit === "subgroup-object" && Object.keys(edits).find(inHeader);
  if (misplaced) refuse(misplaced, "is in the stream's header, not in each object; edit the header");
  checkEdits(format, fields, edits);
}

const known = new WeakMap<DataLayout, EditableFields>();

export function editableFields(layout: DataLayout): EditableFields {
  const fields = known.get(layout) ?? listFields(layout);
  known.set(layout, fields);
  return fields;
}

function listFields({ subgroup, fetch, datagrams, ...layout }: DataLayout): EditableFields {
  const priority = (bit: number | undefined): Field => (bit === undefined ? BYTE : trailing(BYTE));
  const flag = (bit: number | undefined): Field | false => bit !== undefined && BYTE;
  const extensions = layout.extensions && extensionsField(layout.extensions);
  const status = varint({ names: layout.status });
  const body = { extensions, payloadLength: INTEGER, status, payload: PAYLOAD };
  const start = { type: INTEGER, trackAlias: INTEGER, groupId: INTEGER };
  const bits = datagrams[0]?.bits;
  return {
    "subgroup-header": present({
      ...start,
      subgroupId: INTEGER,
      priority: priority(subgroup.bits?.defaultPriority),
      endOfGroup: flag(subgroup.bits?.endOfGroup),
      startsAtFirstObject: flag(subgroup.bits?.firstObject),
    }),
    "fetch-header": { type: INTEGER, requestId: INTEGER },
    "subgroup-object": present({ objectId: INTEGER, ...body }),
    "fetch-object": present({
      ...{ groupId: INTEGER, subgroupId: INTEGER, objectId: INTEGER, priority: BYTE },
      ...body,
      status: fetch.status && status,
    }),
    datagram: present({
      ...start,
      objectId: INTEGER,
      priority: priority(bits?.defaultPriority),
      endOfGroup: flag(bits?.endOfGroup),
      ...body,
      payloadLength: datagrams.some((family) => family.body === "sized") && INTEGER,
    }),
  };
}
