import type { EditedObject, Extension, ObjectDatagram, ObjectHeader } from "@moqtap/wire";
import type { ObjectEventFields, Place, ProxyEvent } from "../contract/events.js";
import type { Reveal } from "../contract/options.js";
import type { DatagramInfo, ObjectInfo, Side } from "../hook/hook.js";
import type { Request } from "./request.js";

function priorityOf({ priority, streamKind }: ObjectHeader, request: Request | undefined): number | undefined {
  return priority ?? (streamKind === "fetch" ? undefined : request?.publisherPriority);
}

/** An object as a hook sees it. */
export function objectInfo(
  object: ObjectHeader,
  payload: Uint8Array | undefined,
  request: Request | undefined,
): ObjectInfo {
  return {
    streamKind: object.streamKind,
    trackAlias: object.trackAlias,
    groupId: object.groupId,
    subgroupId: object.subgroupId,
    objectId: object.objectId,
    priority: priorityOf(object, request),
    status: object.status,
    marker: object.marker,
    timestamp: object.timestamp,
    payloadLength: object.payloadLength,
    payload,
    indexInStream: object.indexInStream,
    extensions: (): readonly Extension[] => object.extensions(),
  };
}

export function datagramInfo(
  { object, payload, endOfGroup }: ObjectDatagram,
  request: Request | undefined,
): DatagramInfo {
  return Object.assign(objectInfo(object, payload, request), { decoded: true as const, endOfGroup });
}

/** An object as an event shows it. */
export function objectEventFields(info: ObjectInfo, reveal: Reveal | undefined): ObjectEventFields {
  const fields = {
    streamKind: info.streamKind,
    trackAlias: info.trackAlias,
    groupId: info.groupId,
    subgroupId: info.subgroupId,
    objectId: info.objectId,
    priority: info.priority,
    status: info.status,
    marker: info.marker,
    timestamp: info.timestamp,
    payloadLength: info.payloadLength,
    indexInStream: info.indexInStream,
  };
  return withContent(fields, info.extensions(), info.payload, reveal);
}

/** Adds what only some objects' events have. */
function withContent<Fields extends object>(
  fields: Fields,
  extensions: readonly Extension[],
  payload: Uint8Array | undefined,
  reveal: Reveal | undefined,
): Fields {
  if (extensions.length > 0) Object.assign(fields, { extensions });
  return reveal?.payloads ? Object.assign(fields, { payload }) : fields;
}

interface Audience {
  readonly sessionId: number;
  readonly reveal: Reveal | undefined;
}

/** For `emitWhole`, which is why it spells out the fields of `objectEventFields` again. */
export function objectEvent(
  { sessionId, reveal }: Audience,
  { from, streamId, key }: Required<Place>,
  object: ObjectHeader,
  payload: Uint8Array | undefined,
  request: Request | undefined,
  trackId: number | undefined,
): ProxyEvent {
  const event = {
    type: "Object" as const,
    seq: 0,
    time: 0,
    sessionId,
    from,
    streamId,
    key,
    streamKind: object.streamKind,
    trackAlias: object.trackAlias,
    groupId: object.groupId,
    subgroupId: object.subgroupId,
    objectId: object.objectId,
    priority: priorityOf(object, request),
    status: object.status,
    marker: object.marker,
    timestamp: object.timestamp,
    payloadLength: object.payloadLength,
    indexInStream: object.indexInStream,
    track: request?.track,
    trackId,
    request: request?.number,
  };
  return withContent(event, object.extensions(), payload, reveal);
}

/** As `objectEvent`. */
export function datagramEvent(
  { sessionId, reveal }: Audience,
  from: Side,
  size: number,
  { object, payload, endOfGroup }: ObjectDatagram,
  request: Request | undefined,
  trackId: number | undefined,
): ProxyEvent {
  const event = {
    type: "Datagram" as const,
    seq: 0,
    time: 0,
    sessionId,
    from,
    decoded: true,
    size,
    streamKind: object.streamKind,
    trackAlias: object.trackAlias,
    groupId: object.groupId,
    subgroupId: object.subgroupId,
    objectId: object.objectId,
    priority: priorityOf(object, request),
    status: object.status,
    marker: object.marker,
    timestamp: object.timestamp,
    payloadLength: object.payloadLength,
    indexInStream: object.indexInStream,
    endOfGroup: endOfGroup,
    track: request?.track,
    trackId,
    request: request?.number,
  };
  return withContent(event, object.extensions(), payload, reveal);
}

/** An edited object as the Told event shows it. */
export function editedObjectFields(object: EditedObject): ObjectEventFields {
  return objectEventFields(
    objectInfo({ ...object, extensions: () => object.extensions }, undefined, undefined),
    undefined,
  );
}

export function isStatusObject({ status, marker }: ObjectHeader): boolean {
  return status !== undefined || marker !== undefined;
}
