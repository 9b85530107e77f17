import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { StreamInfo } from "../shared/contract.js";
import { DIRECTIONS, formatTime } from "../trace/format.js";
import type { Live } from "./live.js";
import { Paged } from "./paged.js";

const REFRESH_MS = 250;

/** A live session's open streams, each of which can be reset. */
export function StreamList({ live, sessionId }: { live: Live; sessionId: number }): JSX.Element {
  const [streams, setStreams] = useState<readonly StreamInfo[]>([]);
  const [code, setCode] = useState("1");
  useEffect(() => {
    const refresh = (): void => void live.get<StreamInfo[]>(`sessions/${sessionId}/streams`).then(setStreams, () => {});
    const timer = setInterval(refresh, REFRESH_MS);
    refresh();
    return (): void => clearInterval(timer);
  }, [live, sessionId]);

  // Streams come and go with the groups. Kept in order of track, a row stays under the pointer and keeps the focus.
  const ordered = streams.toSorted((a, b) => (a.track ?? "").localeCompare(b.track ?? ""));
  const row = ({ key, streamId, from, kind, track, groupId, openedAt }: StreamInfo, place: number): JSX.Element => (
    <div key={place} class="stream">
      <time>{formatTime(openedAt)}</time>
      <span>
        Stream {streamId} <span class="tag">{kind}</span>
      </span>
      <span class="muted">{DIRECTIONS[from]}</span>
      <span class="name">
        {track} {groupId && `group ${groupId}`}
      </span>
      <button
        type="button"
        disabled={kind === "control"}
        title={kind === "control" ? "Resetting a control stream breaks the protocol. Close the session instead." : ""}
        aria-label={`Reset ${kind} stream ${streamId} from the ${from}`}
        onClick={() => live.command("POST", `sessions/${sessionId}/reset-stream`, { key, code })}
      >
        Reset
      </button>
    </div>
  );
  const codeField = (
    <label class="filter">
      Reset with code <input size={6} value={code} onInput={(event) => setCode(event.currentTarget.value)} />
    </label>
  );
  return (
    <Paged items={ordered} newest={false} tools={codeField} empty="No stream is open.">
      {(page) => page.map(row)}
    </Paged>
  );
}
