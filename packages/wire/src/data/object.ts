// What objects share on every kind of stream and in datagrams: the decoded header, and the fields that
// follow the IDs, which are the extensions, the payload length and the status.

import { decodeError, hex, NO_BYTES, Reader } from "../bytes/reader.js";
import { refuse, type Writer } from "../bytes/writer.js";
import type { DecodeError } from "../contract/codec.js";
import type { Extension, ObjectFields, ObjectHeader } from "../contract/data-plane.js";
import { readExtensions, skipExtensions, writeExtensions } from "./extensions.js";
import type { DataLayout } from "./layout.js";

const NORMAL = 0n;
const NO_EXTENSIONS: readonly Extension[] = Object.freeze([]);

/** One class for every object, filled in as its header is read, so that callers see a single shape. */
export class DecodedObject implements ObjectHeader {
  readonly streamKind: ObjectHeader["streamKind"];
  trackAlias: bigint | undefined = undefined;
  groupId = 0n;
  subgroupId: bigint | undefined = undefined;
  objectId = 0n;
  priority: number | undefined = undefined;
  status: bigint | undefined = undefined;
  marker: string | undefined = undefined;
  serializationFlags: number | undefined = undefined;
  payloadLength = 0;
  indexInStream = 0;
  readonly #layout: DataLayout;
  /** The bytes that hold the extensions field, unless it is absent or empty. A view would cost more than the rest. */
  #extensionBytes = NO_BYTES;
  #extensionStart = 0;
  #origin = 0;

  constructor(streamKind: ObjectHeader["streamKind"], layout: DataLayout) {
    this.streamKind = streamKind;
    this.#layout = layout;
  }

  extensions(): readonly Extension[] {
    if (this.#extensionBytes === NO_BYTES) return NO_EXTENSIONS;
    const extensions: Extension[] = [];
    this.#parseExtensions(extensions);
    return extensions;
  }

  /** Reads past the extensions field, and returns whether it holds anything. */
  takeExtensions(reader: Reader): boolean {
    const start = reader.position;
    if (!this.#layout.extensions || !skipExtensions(reader, this.#layout.extensions)) return false;
    this.#extensionBytes = reader.bytes;
    this.#extensionStart = start;
    this.#origin = reader.origin;
    return true;
  }

  /** The rule that the extensions or the status break, if any. */
  violation(statusOffset: number): DecodeError | undefined {
    const hasExtensions = this.#extensionBytes !== NO_BYTES;
    const malformed = hasExtensions ? this.#parseExtensions(undefined) : undefined;
    if (malformed !== undefined || this.status === undefined) return malformed;
    const problem = statusProblem(this.#layout, this.status, hasExtensions);
    return problem === undefined ? undefined : decodeError("invalid", "status", statusOffset, problem);
  }

  #parseExtensions(into: Extension[] | undefined): DecodeError | undefined {
    const reader = new Reader(this.#layout.varint, this.#extensionBytes, this.#extensionStart);
    reader.origin = this.#origin;
    if (this.#layout.extensions) readExtensions(reader, this.#layout.extensions, into);
    return reader.failed ? reader.error() : undefined;
  }
}

function statusProblem(layout: DataLayout, status: bigint, hasExtensions: boolean): string | undefined {
  const value = Number(status);
  if (!Object.values(layout.status).includes(value)) return `is ${hex(status)}, which this draft does not define`;
  if (hasExtensions && layout.extensions?.barredOn.includes(value)) return `is ${hex(status)}, which bars extensions`;
  return undefined;
}

/** Reads the payload length and any status. Returns the offset at which the status is or would be. */
export function readPayloadLength(reader: Reader, object: DecodedObject, statusIfEmpty: boolean): number {
  const start = reader.position;
  object.payloadLength = reader.number("payloadLength");
  if (object.payloadLength > Number.MAX_SAFE_INTEGER) reader.fail("payloadLength", start, "is above 2^53 - 1");
  const statusOffset = reader.origin + reader.position;
  if (object.payloadLength === 0 && statusIfEmpty) object.status = reader.varint("status");
  return statusOffset;
}

export function writePayloadLength(writer: Writer, length: number, statusIfEmpty: boolean, status = NORMAL): void {
  writer.varint(length, "payloadLength");
  if (length === 0 && statusIfEmpty) writer.varint(status, "status");
  else if (BigInt(status) !== NORMAL) refuse("status", "cannot be expressed here in this draft");
}

/** Checks that the status, payload and extensions can go together, and writes the extensions if `hasField`. */
export function writeObjectExtensions(
  writer: Writer,
  layout: DataLayout,
  { status, payload, extensions = NO_EXTENSIONS }: Pick<ObjectFields, "status" | "payload" | "extensions">,
  hasField: boolean,
): void {
  if (status && payload?.length) refuse("payload", "cannot go with a status other than Normal");
  const problem = status === undefined ? undefined : statusProblem(layout, status, extensions.length > 0);
  if (problem) refuse("status", problem);
  if (hasField && layout.extensions) writeExtensions(writer, layout.extensions, extensions);
  else if (extensions.length > 0) refuse("extensions", "have no field under this type");
}
