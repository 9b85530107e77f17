import type { EditedObject, Extension, ObjectHeader } from "@moqtap/wire";
import type { Belonging, ObjectEventFields, Place, ProxyEvent } from "../contract/events.js";
import type { Reveal } from "../contract/options.js";
import type { ObjectInfo, Side } from "../hook/hook.js";
import type { Request } from "./request.js";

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
    priority: object.priority ?? (object.streamKind === "fetch" ? undefined : request?.publisherPriority),
    status: object.status,
    marker: object.marker,
    timestamp: object.timestamp,
    payloadLength: object.payloadLength,
    payload,
    indexInStream: object.indexInStream,
    extensions: (): readonly Extension[] => object.extensions(),
  };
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
  return withContent(fields, info, reveal);
}

/** Adds what only some objects' events have. */
function withContent<Fields extends object>(fields: Fields, info: ObjectInfo, reveal: Reveal | undefined): Fields {
  const extensions = info.extensions();
  if (extensions.length > 0) Object.assign(fields, { extensions });
  return reveal?.payloads ? Object.assign(fields, { payload: info.payload }) : fields;
}

interface Audience {
  readonly sessionId: number;
  readonly reveal: Reveal | undefined;
}

/** For `emitWhole`, which is why it spells out the fields of `objectEventFields` again. */
export function objectEvent(
  { sessionId, reveal }: Audience,
  { from, streamId, key }: Required<Place>,
  info: ObjectInfo,
  { track, trackId, request }: Belonging,
): ProxyEvent {
  const event = {
    type: "Object" as const,
    seq: 0,
    time: 0,
    sessionId,
    from,
    streamId,
    key,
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
    track,
    trackId,
    request,
  };
  return withContent(event, info, reveal);
}

/** As `objectEvent`. */
export function datagramEvent(
  { sessionId, reveal }: Audience,
  from: Side,
  size: number,
  info: ObjectInfo & { readonly endOfGroup: boolean },
  { track, trackId, request }: Belonging,
): ProxyEvent {
  const event = {
    type: "Datagram" as const,
    seq: 0,
    time: 0,
    sessionId,
    from,
    decoded: true,
    size,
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
    endOfGroup: info.endOfGroup,
    track,
    trackId,
    request,
  };
  return withContent(event, info, reveal);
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
