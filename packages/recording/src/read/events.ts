// A recording as the events that an observer was given, for a fold that also runs live.

import type { ProxyEvent } from "@moqtap/engine";
import { NamedTrack } from "@moqtap/engine/internal";
import { messageOfLine } from "../format/event-line.js";
import type { EventLine, EventOf, EventsLost, TrackLine } from "../format/lines.js";
import type { Recording } from "./reader.js";
import { Version1Facts } from "./version-1-facts.js";

const INTEGERS: ReadonlySet<string> = new Set([
  ...["streamId", "toStreamId", "streamType", "requestId", "trackAlias"],
  ...["groupId", "subgroupId", "objectId", "status", "timestamp", "code", "sent"],
]);
/** The fields that hold more fields of these kinds. */
const PARTS: ReadonlySet<string> = new Set(["header", "object", "end", "effect", "impairment"]);

const bytesOf = (hex: string): Uint8Array => new Uint8Array(Buffer.from(hex, "hex"));

function trackOf({ namespace, name, bytes }: TrackLine): NamedTrack {
  const parts = bytes?.map(bytesOf) ?? [...namespace, name ?? ""].map((text) => Buffer.from(text));
  return new NamedTrack(parts.slice(0, namespace.length), name === undefined ? undefined : parts[namespace.length]);
}

function extensionOf({ type, value }: { readonly type: string; readonly value: string }): object {
  return { type: BigInt(type), value: BigInt(type) % 2n === 0n ? BigInt(value) : bytesOf(value) };
}

function revive(line: object): Record<string, unknown> {
  const fields: Record<string, unknown> = { ...line };
  for (const [name, value] of Object.entries(line)) {
    if (INTEGERS.has(name)) fields[name] = BigInt(value);
    else if (name === "raw" || name === "payload") fields[name] = bytesOf(value);
    else if (name === "track") fields[name] = trackOf(value);
    else if (name === "extensions") fields[name] = value.map(extensionOf);
    else if (PARTS.has(name)) fields[name] = revive(value);
  }
  return fields;
}

/** A line's event, with its integers and bytes as the engine has them. Throws on a line that is damaged. */
export function eventOfLine(line: Exclude<EventLine, EventsLost>): ProxyEvent {
  const { byteFields, ...event } = revive(line);
  if (event.message) event.message = messageOfLine(line as EventOf<"ControlMessage">);
  return event as ProxyEvent;
}

/**
 * Yields the events in batches. Wherever one is missing, be its line damaged or taken out, EventsLost says so.
 * The codecs must be loaded, for what version 1 left unsaid.
 */
export async function* eventsOf(recording: Recording): AsyncGenerator<(ProxyEvent | EventsLost)[]> {
  const version1 = recording.header.version === 1 ? new Version1Facts() : undefined;
  let latest = 0;
  const convert = (line: EventLine): (ProxyEvent | EventsLost)[] => {
    if (line.type === "EventsLost") return [line];
    const event = eventOfLine(line);
    if (line.inferred) return [event];
    const events = version1?.complete(event) ?? [event];
    const count = event.seq - latest - 1;
    latest = event.seq;
    // Lines that are doubled or out of order cannot be followed either.
    return count === 0 ? events : [{ type: "EventsLost", count: Math.max(count, 0) }, ...events];
  };
  for await (const batch of recording.read(convert)) yield batch.flat();
}
