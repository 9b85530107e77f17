// A recording as qlog, with the events of draft-pardue-moq-qlog-moq-events-07. What arrived is a `moqt:*_parsed` event.
// What the proxy did has no place in that schema, and goes in a namespace of its own.

import { toJson } from "../format/json.js";
import type { EventLine, EventOf, EventsLost } from "../format/lines.js";
import type { Recording } from "../read/reader.js";
import { qlogMessage, rawInfo, uint } from "./message.js";

const EVENT_SCHEMAS = ["urn:ietf:params:qlog:events:moqt-07", "urn:moqtap:qlog:events:moqtap-1"];
const EXPLICIT_SUBGROUP_ID = 2;

type QlogEvent = readonly [name: string, data: object];

function objectFields(event: EventOf<"Object" | "Datagram">): object {
  const { status, payload, payloadLength, extensions } = event;
  return {
    group_id: uint(event.groupId),
    object_id: uint(event.objectId),
    properties: extensions?.map(({ type, value }) =>
      BigInt(type) % 2n === 0n
        ? { type: uint(type), value: uint(value) }
        : { type: uint(type), length: value.length / 2, value_bytes: rawInfo(value) },
    ),
    object_status: uint(status),
    object_payload: rawInfo(payload) ?? (event.type === "Datagram" ? { length: payloadLength } : undefined),
  };
}

function headerEvents(event: EventOf<"StreamHeader">): QlogEvent[] {
  const stream_id = uint(event.streamId);
  const typeSet: QlogEvent = [
    "moqt:stream_type_set",
    { owner: "remote", stream_id, stream_type: `${event.streamKind}_header` },
  ];
  if (event.streamKind === "fetch") {
    return [typeSet, ["moqt:fetch_header_parsed", { stream_id, request_id: uint(event.requestId) }]];
  }
  const header = {
    stream_id,
    track_alias: uint(event.trackAlias),
    group_id: uint(event.groupId),
    subgroup_id_mode: event.subgroupIdMode ?? EXPLICIT_SUBGROUP_ID,
    subgroup_id: uint(event.subgroupId),
    publisher_priority: event.priority,
    contains_end_of_group: event.endOfGroup === true,
    properties_present: event.hasExtensions === true,
  };
  return [typeSet, ["moqt:subgroup_header_parsed", header]];
}

class Converter {
  /** The last object ID of each open stream, since qlog states deltas. */
  readonly #lastObjects = new Map<string, bigint>();
  #time = 0;

  /** Each qlog event as a line, after a comma and a line break. */
  linesOf(event: EventLine): string {
    if (event.type === "EventsLost") {
      return `,\n${toJson({ time: this.#time, name: "moqtap:events_lost", group_id: "session-0", data: { count: event.count } })}`;
    }
    if (event.inferred) return "";
    const { time, seq, sessionId } = event;
    this.#time = time;
    // Stream IDs belong to a connection, so each leg is a group.
    const group_id = `session-${sessionId}${"from" in event && event.from ? `-${event.from}` : ""}`;
    return this.#eventsOf(event)
      .map(([name, data]) => `,\n${toJson({ time, name, group_id, seq, data })}`)
      .join("");
  }

  #eventsOf(event: Exclude<EventLine, EventsLost>): QlogEvent[] {
    if (event.type === "ControlMessage") {
      const data = { stream_id: uint(event.streamId), message: qlogMessage(event), raw: rawInfo(event.raw) };
      return [["moqt:control_message_parsed", data]];
    }
    if (event.type === "StreamHeader" && event.streamKind !== "unknown") return headerEvents(event);
    if (event.type === "Object") return [this.#objectEvent(event)];
    if (event.type === "Datagram" && event.decoded) {
      const { trackAlias, priority, endOfGroup = false } = event;
      const data = { track_alias: uint(trackAlias), publisher_priority: priority, end_of_group: endOfGroup };
      return [["moqt:object_datagram_parsed", { ...data, ...objectFields(event) }]];
    }
    if (event.type === "StreamEnded") this.#lastObjects.delete(`${event.sessionId} ${event.key}`);
    const { type, seq: _seq, time: _time, sessionId: _sessionId, ...data } = event;
    return [[`moqtap:${type.replace(/(?!^)[A-Z]/g, "_$&").toLowerCase()}`, data]];
  }

  #objectEvent(event: EventOf<"Object">): QlogEvent {
    const { streamId, payloadLength, marker, subgroupId } = event;
    const common = { stream_id: uint(streamId), object_payload_length: payloadLength, ...objectFields(event) };
    if (event.streamKind === "fetch") {
      const fetched = {
        datagram: marker === undefined && subgroupId === undefined,
        end_of_nonexistent_range: marker === "END_OF_NON_EXISTENT_RANGE",
        end_of_unknown_range: marker === "END_OF_UNKNOWN_RANGE",
        subgroup_id: uint(subgroupId),
        publisher_priority: event.priority,
      };
      return ["moqt:fetch_object_parsed", { ...common, ...fetched }];
    }
    const stream = `${event.sessionId} ${event.key}`;
    const id = BigInt(event.objectId);
    const delta = id - (this.#lastObjects.get(stream) ?? -1n) - 1n;
    this.#lastObjects.set(stream, id);
    return ["moqt:subgroup_object_parsed", { ...common, object_id_delta: uint(String(delta)) }];
  }
}

/** The text of a qlog file, a piece at a time. */
export async function* recordingQlog(recording: Recording): AsyncGenerator<string> {
  const { startedAt, upstream } = recording.header;
  const trace = {
    title: upstream,
    vantage_point: { name: "moqtap", type: "network", flow: "unknown" },
    common_fields: { time_format: "relative_to_epoch", reference_time: { clock_type: "system", epoch: startedAt } },
    event_schemas: EVENT_SCHEMAS,
    events: [],
  };
  const file = {
    file_schema: "urn:ietf:params:qlog:file:contained",
    serialization_format: "application/qlog+json",
    // What those two replaced. qvis opens no file without them.
    qlog_version: "0.3",
    qlog_format: "JSON",
  };
  const closing = "]}]}";
  yield toJson({ ...file, traces: [trace] }).slice(0, -closing.length);

  const converter = new Converter();
  let first = true;
  for await (const lines of recording.read((event) => converter.linesOf(event))) {
    if (lines.length === 0) continue;
    yield lines.join("").slice(first ? 1 : 0);
    first = false;
  }
  yield `\n${closing}\n`;
}
