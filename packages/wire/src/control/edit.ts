// Edits a control message. Its `type` is a field too, which changes the number and leaves the body.

import { Reader } from "../bytes/reader.js";
import { Writer } from "../bytes/writer.js";
import type { FieldEdits, MessageEditor } from "../contract/editing.js";
import { buildStruct } from "./build.js";
import { type Field, type Fields, type Values, varint } from "./fields.js";
import type { Meanings } from "./meanings.js";
import { type ControlLayout, ControlPlane } from "./messages.js";
import { relaxed } from "./relaxed.js";
import { checkEdits, editField, editStruct, readPart, readParts, rewriteVarint } from "./splice.js";

function typeField({ messages }: ControlLayout): Field {
  const ids = Object.entries(messages).flatMap(([name, { id }]) => (id === undefined ? [] : [[name, id]]));
  return varint({ names: Object.fromEntries(ids) });
}

/** The edits that set the fields with these meanings, among those that were sent. */
function stating(fields: Fields, values: Values, meanings: Meanings): FieldEdits {
  const edits: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    if (values[name] === undefined) continue;
    const inner = field.kind === "struct" ? stating(field.fields, values[name] as Values, meanings) : {};
    const edit = Object.keys(inner).length > 0 ? inner : field.meaning && meanings[field.meaning];
    if (edit !== undefined) edits[name] = edit;
  }
  return edits;
}

export function messageEditor(plane: ControlPlane): MessageEditor {
  const { layout } = plane;
  const { varint: format } = layout;
  const checkMessage = (type: string, edits: FieldEdits): void => {
    const { id, fields } = plane.declaration(type);
    checkEdits(format, id === undefined ? fields : { type: typeField(layout), ...fields }, edits);
  };
  return {
    checkMessage,
    message(type, bytes, edits): Uint8Array {
      checkMessage(type, edits);
      const { id, fields: usual, tolerated } = plane.declaration(type);
      const fields = tolerated && !plane.decode(bytes).ok ? { ...usual, ...tolerated } : usual;
      const { type: typeEdit, ...bodyEdits } = edits;
      const [reader, frame] = [new Reader(format, bytes), new Writer(format)];
      if (id !== undefined) {
        const field = typeField(layout);
        frame.bytes(editField(format, field, readPart(reader, field), typeEdit, "type").bytes);
      }
      const length = bytes.subarray(reader.position);
      plane.readLength(reader);
      const body = editStruct(format, fields, readParts(reader, fields), bodyEdits, "").bytes;
      if (layout.messageLength === "uint16") frame.uint16(body.length, "length");
      else rewriteVarint(frame, length, body.length, "length");
      return frame.finish(body);
    },
    forge(type, given): ReturnType<MessageEditor["forge"]> {
      const declaration = plane.declaration(type);
      const values = buildStruct(declaration.fields, given, "");
      const fields = Object.fromEntries(
        Object.entries(declaration.fields).map(([name, field]) => [
          name,
          given[name] !== undefined ? relaxed(field) : field,
        ]),
      );
      const message = { type, ...values };
      return {
        message,
        bytes: new ControlPlane({ ...layout, messages: { [type]: { ...declaration, fields } } }).encode(message),
      };
    },
    referring: (message, references) =>
      stating(plane.declaration(message.type).fields, message, { ...references, subscriptionId: references.requestId }),
  };
}
