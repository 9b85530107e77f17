// Cuts a subgroup or fetch stream into its header, its objects and the rest of their payloads.

import { decodeError, hex, type Reader } from "../bytes/reader.js";
import type { StreamFramerOptions } from "../contract/codec.js";
import type { StreamFrame, StreamFramer, StreamRepair } from "../contract/data-plane.js";
import type { GroupOrder } from "../contract/roles.js";
import type { DataLayout } from "./layout.js";
import { DecodedObject, readPayloadLength } from "./object.js";
import { PayloadFramer } from "./payload-framer.js";
import { type LeadFormat, Prior } from "./record.js";
import { Repair } from "./repair.js";
import { leadFormatFor, readStreamHeader } from "./stream-header.js";
import { ID_RESERVED } from "./subgroup.js";

export class DataStreamFramer extends PayloadFramer implements StreamFramer {
  groupOrder: GroupOrder = "ascending";
  readonly markerHasPayloadLength: boolean;
  readonly #layout: DataLayout;
  readonly #prior = new Prior();
  /** Undefined until the stream's header has been read. */
  #lead: LeadFormat | undefined;
  #objectCount = 0;

  constructor(layout: DataLayout, options: StreamFramerOptions = {}) {
    super(layout.varint, options.maxHeaderBytes ?? 64 * 1024);
    this.#layout = layout;
    this.markerHasPayloadLength = options.markerHasPayloadLength ?? false;
  }

  createRepair(): StreamRepair {
    if (this.#lead === undefined) throw new Error("createRepair() was called before the stream's header frame");
    return new Repair(this.#layout, this.#lead);
  }

  protected override parse(reader: Reader): StreamFrame | undefined {
    return this.#lead === undefined ? this.#parseHeader(reader) : this.#parseObject(reader, this.#lead);
  }

  #parseHeader(reader: Reader): StreamFrame | undefined {
    const start = reader.position;
    const header = readStreamHeader(reader, this.#layout);
    if (reader.failed) return undefined;
    this.#lead = leadFormatFor(this.#layout, header, this);
    const violation =
      header.streamKind === "subgroup" && header.subgroupIdMode === ID_RESERVED
        ? decodeError("invalid", "type", 0, `is ${hex(header.type)}, which has the reserved subgroup ID mode`)
        : undefined;
    return { kind: "header", header, bytes: this.take(reader.position - start, 0), violation };
  }

  #parseObject(reader: Reader, lead: LeadFormat): StreamFrame | undefined {
    const start = reader.position;
    const object = new DecodedObject(lead.streamKind, this.#layout);
    if (lead.read(reader, this.#prior, object)) object.takeExtensions(reader);
    const statusOffset = lead.hasPayloadLength(object) ? readPayloadLength(reader, object, lead.statusIfEmpty) : 0;
    if (reader.failed) return undefined;

    object.indexInStream = this.#objectCount++;
    this.#prior.advance(object);
    return this.takeObject(object, reader.position - start, object.violation(statusOffset));
  }
}
