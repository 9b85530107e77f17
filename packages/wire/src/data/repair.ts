// Follows two receivers: one that gets every object, and the real one, which gets only the survivors.
// While their states differ, each survivor's header is tried on the real one and written anew if it is misread.

import { Reader } from "../bytes/reader.js";
import { Writer } from "../bytes/writer.js";
import type { ObjectFrame, StreamRepair } from "../contract/data-plane.js";
import type { FieldEdits, ObjectEdit } from "../contract/editing.js";
import { editObject } from "./edit-object.js";
import type { DataLayout } from "./layout.js";
import { DecodedObject, writePayloadLength } from "./object.js";
import { type Lead, type LeadFormat, Prior, sameLead } from "./record.js";

export class Repair implements StreamRepair {
  readonly #layout: DataLayout;
  readonly #lead: LeadFormat;
  readonly #original = new Prior();
  readonly #forwarded = new Prior();

  constructor(layout: DataLayout, lead: LeadFormat) {
    this.#layout = layout;
    this.#lead = lead;
  }

  get owed(): boolean {
    return this.#lead.relative && !this.#original.equals(this.#forwarded);
  }

  drop(frame: ObjectFrame): void {
    this.#original.advance(frame.object);
  }

  keep(frame: ObjectFrame, payloadLength = frame.object.payloadLength): Uint8Array | undefined {
    const resized = payloadLength !== frame.object.payloadLength;
    const header = resized || this.owed ? this.#rewrite(frame, resized ? payloadLength : undefined) : undefined;
    this.#original.advance(frame.object);
    this.#forwarded.advance(frame.object);
    return header;
  }

  edit(frame: ObjectFrame, edits: FieldEdits): ObjectEdit {
    const edit = editObject(this.#layout, this.#lead, this.#forwarded, frame, edits, this.#leansOnDoubt(frame.bytes));
    this.#original.advance(frame.object);
    this.#forwarded.advance(edit.object);
    return edit;
  }

  #rewrite({ object, bytes, headerLength }: ObjectFrame, payloadLength: number | undefined): Uint8Array | undefined {
    const lead = this.#lead;
    const reader = new Reader(this.#layout.varint, bytes);
    const received = new DecodedObject(lead.streamKind, this.#layout);
    const hasExtensions = lead.read(reader, this.#forwarded, received);
    const misread = reader.failed || !sameLead(received, object, lead.streamKind) || this.#leansOnDoubt(bytes);
    if (!misread && payloadLength === undefined) return undefined;

    const leadEnd = reader.position;
    const writer = new Writer(this.#layout.varint);
    if (misread) this.#writeLead(writer, object, hasExtensions);
    else writer.bytes(bytes.subarray(0, leadEnd));
    if (payloadLength === undefined) return writer.finish(bytes.subarray(leadEnd, headerLength));

    if (!lead.hasPayloadLength(object)) throw new RangeError("a marker has no payload");
    reader.reset(bytes, leadEnd, headerLength, 0);
    if (hasExtensions) received.takeExtensions(reader);
    writer.bytes(bytes.subarray(leadEnd, reader.position));
    writePayloadLength(writer, payloadLength, lead.statusIfEmpty);
    return writer.finish();
  }

  #writeLead(writer: Writer, object: Lead, hasExtensions: boolean): void {
    const lead = this.#lead;
    const standalone = lead.standalone(object);
    lead.write(writer, this.#forwarded, standalone, hasExtensions);
    if (lead.hasPayloadLength(standalone) && !lead.hasPayloadLength(object)) writePayloadLength(writer, 0, false);
  }

  /** Whether the drops would make this record inherit a subgroup from an object that has none. */
  #leansOnDoubt(bytes: Uint8Array): boolean {
    if (!this.#forwarded.subgroupInDoubt || this.#original.subgroupInDoubt) return false;
    return this.#lead.inheritsSubgroup(new Reader(this.#layout.varint, bytes));
  }
}
