import type { Extension, ObjectHeader } from "@moqtap/wire";
import type { ObjectInfo } from "../hook/hook.js";
import type { Reveal } from "../options.js";
import type { Request } from "./tracks.js";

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
    priority: object.priority ?? (object.streamKind === "fetch" ? undefined : request?.priority),
    status: object.status,
    marker: object.marker,
    payloadLength: object.payloadLength,
    payload,
    indexInStream: object.indexInStream,
    extensions: (): readonly Extension[] => object.extensions(),
  };
}

/** An object as an event shows it. */
export function objectEventFields(
  { payload, extensions, ...fields }: ObjectInfo,
  reveal: Reveal | undefined,
): Omit<ObjectInfo, "payload" | "extensions"> & { extensions?: readonly Extension[]; payload?: Uint8Array } {
  const decoded = extensions();
  return { ...fields, ...(decoded.length > 0 && { extensions: decoded }), ...(reveal?.payloads && { payload }) };
}

export function isStatusObject({ status, marker }: ObjectHeader): boolean {
  return status !== undefined || marker !== undefined;
}
