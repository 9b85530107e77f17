import type { StreamHeader } from "@moqtap/wire";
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
