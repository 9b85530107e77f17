import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { formatCode, formatCount, formatLeg, formatTime } from "../trace/format.js";
import type { SessionTrace } from "../trace/trace.js";
import { CapabilityGrid } from "./capability-grid.js";
import { Inspector } from "./inspector.js";
import { Ladder } from "./ladder.js";
import type { Live } from "./live.js";
import { NoteList } from "./note-list.js";
import { draftName } from "./session-list.js";
import type { Source } from "./source.js";
import { StreamList } from "./stream-list.js";
import { Timeline } from "./timeline/timeline.js";
import { Viewport } from "./timeline/viewport.js";

interface Props {
  readonly source: Source;
  readonly session: SessionTrace;
  /** Keeps this session on show when a newer one starts. */
  readonly stay: () => void;
}

export function SessionView({ source, session, stay }: Props): JSX.Element {
  const { live } = source;
  const open = live !== undefined && !session.ended;
  const [viewport] = useState(() => new Viewport(open));
  const [selected, setSelected] = useState<number | undefined>(undefined);
  const [tab, setTab] = useState("messages");
  const [draft, setDraft] = useState<DraftInfo | undefined>(undefined);
  useEffect(() => {
    if (session.draft !== undefined) source.draft(session.draft).then(setDraft, () => {});
  }, [source, session.draft]);

  const now = open ? Math.max(live.now(), session.lastAt) : session.lastAt;
  viewport.setExtent(session.startedAt, now);
  const select = (seq: number | undefined, time?: number): void => {
    if (time !== undefined) viewport.reveal(time);
    setSelected(seq);
    stay();
  };
  const tabs = {
    messages: ["Control messages", session.messages.length],
    notes: ["Faults and impairments", session.notes.length],
    ...(open && { streams: ["Open streams"] }),
    capabilities: ["Capabilities"],
  };
  const shown = tab in tabs ? tab : "messages";

  return (
    <>
      <SessionHeader session={session} draft={draft} live={open ? live : undefined} stay={stay} />
      <Timeline session={session} viewport={viewport} now={now} live={open} selected={selected} select={select} />
      <div class="lower">
        <section class="card">
          <nav class="tabs" aria-label="Views">
            {Object.entries(tabs).map(([id, [label, count]]) => (
              <button key={id} type="button" aria-current={id === shown} onClick={() => setTab(id)}>
                {label} {typeof count === "number" && <span class="tag">{formatCount(count)}</span>}
              </button>
            ))}
          </nav>
          <div class="panel">
            {shown === "messages" && <Ladder session={session} newest={open} />}
            {shown === "notes" && <NoteList session={session} newest={open} select={select} />}
            {shown === "streams" && live && <StreamList live={live} sessionId={session.id} />}
            {shown === "capabilities" && <CapabilityGrid draft={draft} />}
          </div>
        </section>
        <Inspector session={session} draft={draft} seq={selected} now={now} />
      </div>
    </>
  );
}

interface HeaderProps {
  readonly session: SessionTrace;
  readonly draft: DraftInfo | undefined;
  readonly live: Live | undefined;
  readonly stay: () => void;
}

function SessionHeader({ session, draft, live, stay }: HeaderProps): JSX.Element {
  const { id, client, relay, remoteAddress, path, ended } = session;
  const act = (action: string, body: object): void => {
    stay();
    void live?.command("POST", `sessions/${id}/${action}`, body);
  };
  const legs = `${remoteAddress ?? "Client"} on ${formatLeg(client)} → relay on ${formatLeg(relay)}`;
  return (
    <header class="row wrap heading">
      <h2>Session {id}</h2>
      <span class="tag">{draftName(session)}</span>
      <span class="muted title">{printable([legs, client?.protocol, path].filter(Boolean).join(" · "))}</span>
      {live && (
        <>
          <button type="button" onClick={() => act("inject", { to: "client", message: "GOAWAY" })}>
            Inject GOAWAY
          </button>
          <button type="button" class="danger" onClick={() => act("close", { reason: "closed from the moqtap page" })}>
            Close session
          </button>
        </>
      )}
      {ended && (
        <p class={ended.failed ? "closed failed" : "closed"}>
          Closed by the {ended.by} at {formatTime(ended.at)} with {formatCode(draft, "termination", ended.code)}
          {ended.reason && `: ${printable(ended.reason)}`}
        </p>
      )}
    </header>
  );
}
