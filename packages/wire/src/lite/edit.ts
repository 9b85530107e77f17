// Edits group headers and datagrams. Their fields have the names that the IETF drafts' have.

import { Reader } from "../bytes/reader.js";
import { quicVarint } from "../bytes/varint.js";
import { refuse, Writer } from "../bytes/writer.js";
import type { SubgroupHeader } from "../contract/data-plane.js";
import type { DataEditor, DataUnit, FieldEdits } from "../contract/editing.js";
import { sized, struct, type Values } from "../control/fields.js";
import { editField, editStruct, readPart, readParts } from "../control/splice.js";
import { checkDataEdits, type EditableFields, editedObject, INTEGER, PAYLOAD, present } from "../data/edit-fields.js";
import { decodeDatagram } from "./datagram.js";
import type { FrameLayout } from "./definition.js";
import { frameFields } from "./frames.js";

export function dataEditor(layout: FrameLayout): DataEditor {
  const place = { trackAlias: INTEGER, groupId: INTEGER };
  const group = present({ ...place, firstObjectId: layout.frameStart && INTEGER });
  const editable: EditableFields = {
    "subgroup-header": { type: INTEGER, ...group },
    "fetch-header": {},
    "subgroup-object": frameFields(layout),
    "fetch-object": frameFields(layout),
    datagram: layout.maxDatagramBytes === undefined ? {} : { ...place, timestamp: INTEGER, payload: PAYLOAD },
  };
  const checkData = (unit: DataUnit, edits: FieldEdits): void => checkDataEdits(quicVarint, editable, unit, edits);
  return {
    checkData,
    header(header, sent, edits): ReturnType<DataEditor["header"]> {
      checkData(`${header.streamKind}-header`, edits);
      const { type: typeEdit, ...groupEdits } = edits;
      const [reader, body] = [new Reader(quicVarint, sent), sized(struct(group))];
      const type = editField(quicVarint, INTEGER, readPart(reader, INTEGER), typeEdit, "type");
      const { value, bytes } = editField(quicVarint, body, readPart(reader, body), groupEdits, "");
      const told = { ...header, ...(value as Values), type: type.value } as SubgroupHeader;
      return {
        header: { ...told, startsAtFirstObject: told.firstObjectId === 0n },
        bytes: new Writer(quicVarint).bytes(type.bytes).finish(bytes),
      };
    },
    datagram(sent, edits): ReturnType<DataEditor["datagram"]> {
      checkData("datagram", edits);
      const decoded = decodeDatagram(layout, sent);
      if (!decoded.ok || decoded.value.kind !== "object") refuse("datagram", "does not decode as an object");
      const parts = readParts(new Reader(quicVarint, sent), editable.datagram);
      const { value, bytes } = editStruct(quicVarint, editable.datagram, parts, edits, "");
      const payloadLength = (value.payload as Uint8Array).length;
      return { object: editedObject(decoded.value.object, { ...value, payloadLength }), bytes };
    },
  };
}
