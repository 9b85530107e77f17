// Edits stream headers and datagrams. Their type says which fields follow, so it changes as the edited fields need.
// An edit of `type` itself changes that number alone.

import { Reader } from "../bytes/reader.js";
import { refuse } from "../bytes/writer.js";
import type { Extension, ObjectDatagram, StreamHeader, SubgroupHeader } from "../contract/data-plane.js";
import type { DataEditor, FieldEdits } from "../contract/editing.js";
import { type Fields, varint, when } from "../control/fields.js";
import { editField, editStruct, type Parts, readParts } from "../control/splice.js";
import { decodeDatagram, familyOf } from "./datagram.js";
import {
  among,
  BYTE,
  checkDataEdits,
  editableFields,
  editedObject,
  INTEGER,
  PAYLOAD,
  payloadOf,
  present,
} from "./edit-fields.js";
import { extensionsField } from "./extensions.js";
import {
  bitFor,
  carriesExtensions,
  type DatagramLayout,
  type DataLayout,
  hasBit,
  type SubgroupLayout,
} from "./layout.js";
import { ID_SENT, idModeOf, readSubgroupHeader } from "./subgroup.js";

function flagAfter(layout: DataLayout, name: string, sent: boolean, edits: FieldEdits): boolean {
  return editField(layout.varint, BYTE, { value: Number(sent) }, edits[name], name).value !== 0;
}

function lacksPriority(sent: number | undefined, { priority }: FieldEdits): boolean {
  return priority === null || (priority === undefined && sent === undefined);
}

function subgroupFields(subgroup: SubgroupLayout, type: number): Fields {
  return present({
    ...{ type: INTEGER, trackAlias: INTEGER, groupId: INTEGER },
    subgroupId: idModeOf(subgroup, type) === ID_SENT && INTEGER,
    priority: !hasBit(type, subgroup.bits?.defaultPriority) && BYTE,
  });
}

function subgroupTypeAfter(layout: DataLayout, header: SubgroupHeader, edits: FieldEdits): number {
  const { bits = {} } = layout.subgroup;
  const set = (type: number, bit = 0, wanted = false): number => (wanted ? type | bit : type & ~bit);
  let type = Number(header.type);
  if (edits.subgroupId !== undefined && bits.idMode) type = (type & ~bits.idMode) | (ID_SENT << 1);
  type = set(type, bits.defaultPriority, lacksPriority(header.priority, edits));
  type = set(type, bits.endOfGroup, flagAfter(layout, "endOfGroup", header.endOfGroup, edits));
  return set(type, bits.firstObject, flagAfter(layout, "startsAtFirstObject", header.startsAtFirstObject, edits));
}

function editHeader(
  layout: DataLayout,
  header: StreamHeader,
  sent: Uint8Array,
  edits: FieldEdits,
): ReturnType<DataEditor["header"]> {
  const { varint: format, subgroup } = layout;
  const editable = editableFields(layout);
  checkDataEdits(format, editable, `${header.streamKind}-header`, edits);
  const reader = new Reader(format, sent);
  if (header.streamKind === "fetch") {
    const fields = editable["fetch-header"];
    const { value, bytes } = editStruct(format, fields, readParts(reader, fields), edits, "");
    return { header: { ...header, ...value }, bytes };
  }

  const type = subgroupTypeAfter(layout, header, edits);
  const fields = subgroupFields(subgroup, type);
  const implied: Parts = header.subgroupId === undefined ? {} : { subgroupId: { value: header.subgroupId } };
  const parts = { ...implied, ...readParts(reader, subgroupFields(subgroup, Number(header.type))) };
  const { value, bytes } = editStruct(format, fields, parts, { type, ...among(fields, edits) }, "");
  const told = new Reader(format, bytes);
  told.varint("type");
  return { header: { ...readSubgroupHeader(told, subgroup, type), type: value.type as bigint }, bytes };
}

function datagramFields(layout: DataLayout, family: DatagramLayout, type: number): Fields {
  const { bits, body } = family;
  const status = varint({ names: layout.status });
  return present({
    ...{ type: INTEGER, trackAlias: INTEGER, groupId: INTEGER },
    objectId: !hasBit(type, bits?.zeroObjectId) && INTEGER,
    priority: !hasBit(type, bits?.defaultPriority) && BYTE,
    extensions: carriesExtensions(family, type) && layout.extensions && extensionsField(layout.extensions),
    payloadLength: body === "sized" && INTEGER,
    status: body === "sized" ? when("payloadLength", [0], status) : body === "status" && status,
    payload: body !== "status" && PAYLOAD,
  });
}

function editDatagram(layout: DataLayout, sent: Uint8Array, edits: FieldEdits): ReturnType<DataEditor["datagram"]> {
  const { varint: format } = layout;
  checkDataEdits(format, editableFields(layout), "datagram", edits);
  const decoded = decodeDatagram(layout, sent);
  if (!decoded.ok || decoded.value.kind !== "object") refuse("datagram", "does not decode as an object");
  const datagram: ObjectDatagram = decoded.value;
  const { object } = datagram;
  const sentType = Number(datagram.type);
  const sentFamily = familyOf(layout, sentType) as DatagramLayout;
  const parts = {
    objectId: { value: 0n },
    ...readParts(new Reader(format, sent), datagramFields(layout, sentFamily, sentType)),
  };

  const payload = payloadOf(edits);
  const { length } = payload ?? datagram.payload;
  if (edits.status !== undefined && length > 0) refuse("status", 'cannot go with a payload; add payload: ""');
  const body = length === 0 && (edits.status ?? object.status) !== undefined ? "status" : "payload";
  const extensions =
    layout.extensions && edits.extensions !== undefined
      ? (editField(
          format,
          extensionsField(layout.extensions),
          Reflect.get(parts, "extensions"),
          edits.extensions,
          "extensions",
        ).value as Extension[])
      : object.extensions();
  const fits = (family: DatagramLayout): boolean =>
    (family.body === body || family.body === "sized") && (extensions.length === 0 || carriesExtensions(family, 0xff));
  const family =
    [sentFamily, ...layout.datagrams].find(fits) ?? refuse("datagram", "cannot be expressed in this draft");

  const { bits = {} } = family;
  const omitsId = edits.objectId === undefined && hasBit(sentType, sentFamily.bits?.zeroObjectId);
  const type =
    family.type |
    (omitsId ? (bits.zeroObjectId ?? 0) : 0) |
    (extensions.length > 0 ? (bits.extensions ?? 0) : 0) |
    bitFor(flagAfter(layout, "endOfGroup", datagram.endOfGroup, edits), bits.endOfGroup, "endOfGroup") |
    bitFor(lacksPriority(object.priority, edits), bits.defaultPriority, "a missing priority");
  const fields = datagramFields(layout, family, type);
  if (edits.payloadLength !== undefined && !fields.payloadLength)
    refuse("payloadLength", "is not sent in this datagram");
  const { value, bytes } = editStruct(
    format,
    fields,
    parts,
    among(fields, { type, payloadLength: payload?.length, ...edits }),
    "",
  );
  return {
    object: editedObject(object, {
      priority: undefined,
      status: undefined,
      payloadLength: length,
      ...value,
      extensions,
    }),
    bytes,
  };
}

export function dataEditor(layout: DataLayout): DataEditor {
  return {
    checkData: (unit, edits) => checkDataEdits(layout.varint, editableFields(layout), unit, edits),
    header: (header, bytes, edits) => editHeader(layout, header, bytes, edits),
    datagram: (bytes, edits) => editDatagram(layout, bytes, edits),
  };
}
