// Control messages in events: those that arrive, and those that the proxy writes itself.

import type { Codec, ControlFrame, ControlMessage, Framer, MessageFacts, MessageRole } from "@moqtap/wire";
import type { MessageFields } from "../contract/events.js";
import type { Track } from "../hook/hook.js";
import { NamedTrack } from "../hook/track.js";
import type { Request } from "../protocol/request.js";
import type { Requests } from "../protocol/requests.js";
import type { Reporter } from "../report/reporter.js";
import type { Stream } from "./stream.js";

export interface Encoded {
  readonly message: ControlMessage;
  readonly bytes: Uint8Array;
}

/** The track that a message is about: its request's, or else the one that it names. */
export function trackOf(facts: MessageFacts, request: Request | undefined): Track | undefined {
  return request ? request.track : facts.namespace && new NamedTrack(facts.namespace, facts.trackName);
}

export function messageFields(
  reporter: Reporter,
  codec: Codec,
  encoded: Encoded,
  facts: MessageFacts,
  request: Request | undefined,
): MessageFields {
  return {
    role: facts.role,
    ...reporter.redactor.message(codec, encoded, facts),
    track: trackOf(facts, request),
    trackId: request?.trackId,
    trackAlias: facts.trackAlias,
    request: request?.number,
    requestRole: request?.role,
  };
}

/** As `messageFields`, for a message that the proxy wrote, and that may be illegal on purpose. */
export function toldFields(
  reporter: Reporter,
  codec: Codec,
  encoded: Encoded,
  facts: MessageFacts,
  request: Request | undefined,
): MessageFields & { readonly violation?: string } {
  const strict = codec.decodeMessage(encoded.bytes, encoded.message.type);
  return {
    ...messageFields(reporter, codec, encoded, facts, request),
    ...(!strict.ok && { violation: strict.error.message }),
  };
}

/** What written bytes stand in for. An injection has only a `rule`. */
export interface Origin {
  readonly unit?: number;
  readonly rule?: string;
  readonly request?: Request;
  readonly answers?: MessageRole;
  /** Reads the bytes in their place in the stream. Default: as on the control stream. */
  readonly framer?: Framer<ControlFrame>;
}

/** Learns and reports what a peer is told by bytes that the proxy wrote. They may hold any number of messages. */
export function reportTold(
  { reporter, requests }: { readonly reporter: Reporter; readonly requests: Requests },
  { record, pipe }: Stream,
  codec: Codec | undefined,
  bytes: Uint8Array,
  { unit, rule, request: replaced, answers, framer = codec?.createControlFramer().createStandIn() }: Origin,
): void {
  const told = { type: "Told", ...record.place, unit, rule, toStreamId: pipe.egress.streamId } as const;
  let undecoded = bytes.length;
  framer?.push(bytes);
  for (let frame = framer?.next(); codec && frame && frame.kind !== "lost"; frame = framer?.next()) {
    if (frame.kind !== "message") continue;
    const facts = codec.describe(frame.message, answers);
    const request = requests.written(record.from, facts, record.exchange, replaced);
    const size = frame.bytes.length;
    undecoded -= size;
    if (reporter.observed) reporter.emit({ ...told, size, ...toldFields(reporter, codec, frame, facts, request) });
  }
  if (undecoded > 0) reporter.emit({ ...told, size: undecoded });
}
