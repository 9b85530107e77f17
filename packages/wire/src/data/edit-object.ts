// Edits an object on a stream, for a receiver whose state is `prior`.

import { Reader } from "../bytes/reader.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { Extension, ObjectFrame } from "../contract/data-plane.js";
import type { FieldEdits, ObjectEdit } from "../contract/editing.js";
import { varint, when } from "../control/fields.js";
import { editField, editStruct, readParts, type Written } from "../control/splice.js";
import { among, checkDataEdits, editableFields, editedObject, INTEGER, payloadOf, present } from "./edit-fields.js";
import { extensionsField } from "./extensions.js";
import type { DataLayout } from "./layout.js";
import { DecodedObject } from "./object.js";
import { type Lead, type LeadFormat, type Prior, sameLead } from "./record.js";

const LEAD_FIELDS = ["groupId", "subgroupId", "objectId", "priority"] as const;
const IN_MARKER: readonly string[] = ["groupId", "objectId"];

function leadAfter(layout: DataLayout, { object }: ObjectFrame, edits: FieldEdits): Lead {
  const fields = editableFields(layout)["fetch-object"];
  const lead: Record<string, unknown> = { marker: object.marker };
  for (const name of LEAD_FIELDS) {
    const sent = object[name] === undefined ? undefined : { value: object[name] };
    const field = edits[name] === undefined ? undefined : fields[name];
    lead[name] = field ? editField(layout.varint, field, sent, edits[name], name).value : object[name];
  }
  return lead as unknown as Lead;
}

/** `rewritesLead` is for a lead that must not be kept even if it reads the same. */
export function editObject(
  layout: DataLayout,
  format: LeadFormat,
  prior: Prior,
  frame: ObjectFrame,
  edits: FieldEdits,
  rewritesLead: boolean,
): ObjectEdit {
  const { object, bytes, headerLength } = frame;
  checkDataEdits(layout.varint, editableFields(layout), `${format.streamKind}-object`, edits);
  const stray = object.marker !== undefined && Object.keys(edits).find((name) => !IN_MARKER.includes(name));
  if (stray) refuse(stray, "is not a field of a marker, which has only groupId and objectId");

  const reader = new Reader(layout.varint, bytes);
  const received = new DecodedObject(format.streamKind, layout);
  const hadExtensions = format.read(reader, prior, received);
  const lead = leadAfter(layout, frame, edits);
  const leadEnd = reader.position;
  const readsRight = !rewritesLead && !reader.failed && sameLead(received, lead, format.streamKind);

  reader.reset(bytes, leadEnd, headerLength, 0);
  if (hadExtensions) received.takeExtensions(reader);
  let extensions: Written | undefined = hadExtensions
    ? { value: object.extensions(), bytes: bytes.subarray(leadEnd, reader.position) }
    : undefined;
  if (layout.extensions && edits.extensions !== undefined) {
    const edited = editField(
      layout.varint,
      extensionsField(layout.extensions),
      extensions,
      edits.extensions,
      "extensions",
    );
    if (hadExtensions || (edited.value as Extension[]).length > 0) extensions = edited;
  }

  const writer = new Writer(layout.varint);
  const keepsLead = readsRight && hadExtensions === (extensions !== undefined);
  const told = keepsLead ? lead : format.standalone(lead);
  if (keepsLead) writer.bytes(bytes.subarray(0, leadEnd));
  else if (!format.write(writer, prior, told, extensions !== undefined) && extensions) {
    refuse("extensions", "cannot be added: the stream's header says that its objects have none");
  }
  if (extensions) writer.bytes(extensions.bytes);

  const payload = payloadOf(edits);
  const status =
    format.statusIfEmpty && told.marker === undefined && when("payloadLength", [0], varint({ names: layout.status }));
  const fields = format.hasPayloadLength(told) ? present({ payloadLength: INTEGER, status }) : {};
  const parts = format.hasPayloadLength(object) ? readParts(reader, fields) : {};
  const tail = editStruct(
    layout.varint,
    fields,
    parts,
    among(fields, { payloadLength: payload?.length, ...edits }),
    "",
  );
  const values = { ...told, status: undefined, ...tail.value, extensions: extensions?.value };
  return { object: editedObject(object, values), header: writer.finish(tail.bytes), payload };
}
