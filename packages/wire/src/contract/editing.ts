// Changing fields of what a peer sent. Every other field keeps its bytes, and a value may be one that the protocol forbids.
// What cannot be done throws a RangeError that names the field.

import type { ControlMessage } from "./codec.js";
import type { Extension, ObjectHeader, StreamHeader } from "./data-plane.js";
import type { MessageFacts } from "./roles.js";

/**
 * New values by field name, typed as loosely as for `buildMessage`. `{ add: N }` changes an integer by N. A map changes
 * only the parts that it names of a structure or of parameters, and `null` removes what is optional.
 */
export type FieldEdits = Readonly<Record<string, unknown>>;

/** What an edited object or datagram says. */
export interface EditedObject extends Omit<ObjectHeader, "extensions"> {
  readonly extensions: readonly Extension[];
}

export interface ObjectEdit {
  readonly object: EditedObject;
  /** The bytes that go before the payload. */
  readonly header: Uint8Array;
  /** Undefined where the object keeps its own. */
  readonly payload: Uint8Array | undefined;
}

/** The facts by which one message refers to another. */
export type References = Pick<
  MessageFacts,
  "requestId" | "relatedRequestId" | "firstUnprocessedRequestId" | "trackAlias" | "namespace" | "trackName"
>;

export type DataUnit = "subgroup-header" | "fetch-header" | "subgroup-object" | "fetch-object" | "datagram";

export interface DataEditor {
  /** Throws if no unit of this kind could take `edits`. */
  checkData(unit: DataUnit, edits: FieldEdits): void;
  header(header: StreamHeader, bytes: Uint8Array, edits: FieldEdits): { header: StreamHeader; bytes: Uint8Array };
  /** `bytes` must decode as an object. */
  datagram(bytes: Uint8Array, edits: FieldEdits): { object: EditedObject; bytes: Uint8Array };
}

export interface MessageEditor {
  /** Throws if no message of this type could take `edits`. */
  checkMessage(type: string, edits: FieldEdits): void;
  /** `bytes` is the whole frame of a message of this type. */
  message(type: string, bytes: Uint8Array, edits: FieldEdits): Uint8Array;
  /** Builds and encodes a message. Only the fields that are given may be illegal. */
  forge(type: string, fields: FieldEdits): { message: ControlMessage; bytes: Uint8Array };
  /** The edits that give `message` these references, where it has a field for them. */
  referring(message: ControlMessage, references: References): FieldEdits;
}

/** An object on a stream is edited by that stream's repair, since it depends on the ones before it. */
export interface Editor extends MessageEditor, DataEditor {}
