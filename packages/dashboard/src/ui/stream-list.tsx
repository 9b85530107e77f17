import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { StreamInfo } from "../shared/contract.js";
import { DIRECTIONS, formatTime } from "../trace/format.js";
import type { Live } from "./live.js";
import { Named } from "./note-list.js";
import { Paged } from "./paged.js";

const REFRESH_MS = 250;

/** Streams come and go with the groups, so a row stands for a track's first open stream, or its second, and so on. */
interface Slot extends StreamInfo {
  readonly slot: string;
}

async function slotsOf(live: Live, sessionId: number): Promise<Slot[]> {
  const counts = new Map<string, number>();
  const streams = await live.get<StreamInfo[]>(`sessions/${sessionId}/streams`);
  const slots = streams.map((stream) => {
    const { track = "", kind, from, groupId, key } = stream;
    const family = JSON.stringify([track, kind, from, groupId === undefined ? key : ""]);
    counts.set(family, (counts.get(family) ?? 0) + 1);
    return { ...stream, slot: `${family} ${counts.get(family)}` };
  });
  return slots.sort((a, b) => a.slot.localeCompare(b.slot, "en", { numeric: true }));
}

/** A live session's open streams, each of which can be reset. */
export function StreamList({ live, sessionId }: { live: Live; sessionId: number }): JSX.Element {
  const [slots, setSlots] = useState<readonly Slot[]>([]);
  const [code, setCode] = useState("1");
  useEffect(() => {
    let wanted = true;
    const refresh = async (): Promise<void> => {
      if (wanted && live.connection === "open") await slotsOf(live, sessionId).then(setSlots, () => {});
      if (wanted) setTimeout(refresh, REFRESH_MS);
    };
    void refresh();
    return (): void => {
      wanted = false;
    };
  }, [live, sessionId]);

  const reset = async (shown: Slot): Promise<void> => {
    const open = await slotsOf(live, sessionId);
    const { key } = open.find(({ key }) => key === shown.key) ?? open.find(({ slot }) => slot === shown.slot) ?? {};
    if (key === undefined) throw new Error(`Stream ${shown.streamId} has ended, and no other has taken its place.`);
    await live.change("POST", `sessions/${sessionId}/reset-stream`, { key, code });
  };
  const row = (shown: Slot, gone: boolean): JSX.Element => {
    const { slot, streamId, from, kind, track = "", groupId, openedAt } = shown;
    return (
      <div key={slot} class={gone ? "stream muted" : "stream"}>
        <time>{formatTime(openedAt)}</time>
        <span class="name" title={DIRECTIONS[from]}>
          Stream {streamId} <span class="tag">{gone ? "ended" : `${kind} from the ${from}`}</span>
        </span>
        <Named name={track} ids={groupId && `group ${groupId}`} />
        <button
          type="button"
          disabled={kind === "control"}
          title={kind === "control" ? "Resetting a control stream breaks the protocol. Close the session instead." : ""}
          aria-label={`Reset ${kind} stream ${streamId} from the ${from}`}
          onClick={() => live.attempt(() => reset(shown))}
        >
          Reset
        </button>
      </div>
    );
  };
  const codeField = (
    <label class="filter">
      Reset with code <input size={6} value={code} onInput={(event) => setCode(event.currentTarget.value)} />
    </label>
  );
  return <Paged items={slots} keyOf={({ slot }) => slot} row={row} tools={codeField} empty="No stream is open." />;
}
