import type { StreamHeader } from "@moqtap/wire";
import type { Belonging, Place, ProxyEvent } from "../contract/events.js";
import type { HeaderInfo } from "../hook/hook.js";

/** A stream's header as a hook sees it. */
export function headerInfo(header: StreamHeader): HeaderInfo {
  if (header.streamKind === "fetch")
    return { streamKind: "fetch", streamType: header.type, requestId: header.requestId };
  const {
    type: streamType,
    trackAlias,
    groupId,
    subgroupId,
    subgroupIdMode,
    priority,
    endOfGroup,
    hasExtensions,
  } = header;
  return {
    streamKind: "subgroup",
    streamType,
    trackAlias,
    groupId,
    subgroupId,
    subgroupIdMode,
    priority,
    endOfGroup,
    hasExtensions,
  };
}

/** For `emitWhole`, which is why it spells out a subgroup's fields again. */
export function headerEvent(
  sessionId: number,
  { from, streamId, key }: Required<Place>,
  header: HeaderInfo,
  { track, trackId, request }: Belonging,
): ProxyEvent {
  const type = "StreamHeader";
  if (header.streamKind !== "subgroup")
    return { type, seq: 0, time: 0, sessionId, from, streamId, key, ...header, track, trackId, request };
  return {
    type,
    seq: 0,
    time: 0,
    sessionId,
    from,
    streamId,
    key,
    streamKind: header.streamKind,
    streamType: header.streamType,
    trackAlias: header.trackAlias,
    groupId: header.groupId,
    subgroupId: header.subgroupId,
    subgroupIdMode: header.subgroupIdMode,
    priority: header.priority,
    endOfGroup: header.endOfGroup,
    hasExtensions: header.hasExtensions,
    track,
    trackId,
    request,
  };
}
