import { explainLoss } from "@moqtap/engine/internal/explain";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DraftInfo } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { draftName, formatCode, formatCount, formatLeg, formatTime } from "../trace/format.js";
import type { SessionTrace } from "../trace/trace.js";
import { CapabilityGrid } from "./capability-grid.js";
import { Inspector } from "./inspector.js";
import { Ladder } from "./ladder.js";
import { FIRST_TAB, type Navigation } from "./navigation.js";
import { ChangeList, Incidents, NoteList } from "./note-list.js";
import type { Editing } from "./rule-editor.js";
import type { Source } from "./source.js";
import { StreamList } from "./stream-list.js";
import { Summary, verdictOf } from "./summary.js";
import { Timeline } from "./timeline/timeline.js";

interface Props {
  readonly source: Source;
  readonly session: SessionTrace;
  readonly navigation: Navigation;
  readonly edit: (editing: Editing) => void;
}

export function SessionView(props: Props): JSX.Element {
  const { source, session, navigation } = props;
  const { live, trace } = source;
  const follows = live !== undefined && !session.ended;
  const [draft, setDraft] = useState<DraftInfo | undefined>(undefined);
  const reachable = !live || live.connection === "open";
  useEffect(() => {
    if (session.draft !== undefined && reachable) source.draft(session.draft).then(setDraft, () => {});
  }, [source, session.draft, reachable]);

  const place = navigation.placeIn(session);
  const { viewport, selected } = place;
  const now = follows ? Math.max(live.now(), session.lastAt) : session.lastAt;
  viewport.setExtent(session.startedAt, now);
  // Whatever the user does in a session keeps it on show when a newer one starts.
  const stay = (): void => navigation.choose(session.id);
  const select = (seq: number | undefined, time?: number): void => {
    if (time !== undefined) viewport.reveal(time);
    place.selected = seq;
    stay();
  };
  const changes = trace.changes.filter(({ time }) => time <= (session.ended?.at ?? Number.POSITIVE_INFINITY));
  const landmarks = { changes, failedAt: verdictOf(source)?.failedAt };
  const tabs = {
    messages: ["Control messages", session.messages.length],
    faults: ["Faults", session.faults],
    changes: ["Changes", changes.length],
    ...(live && { streams: ["Open streams"] }),
    capabilities: ["Capabilities"],
  };
  const shown = Object.hasOwn(tabs, navigation.tab) ? navigation.tab : FIRST_TAB;
  const showTab = (tab: string): void => {
    navigation.tab = tab;
    navigation.changed();
  };
  const list = { session, draft, follows, selected, select };

  return (
    <div class="session-view">
      <div class="column">
        <SessionHeader {...props} draft={draft} />
        <Timeline {...{ session, place, landmarks, now, select }} live={follows} redraw={stay} />
        <section class="card lower">
          <nav class="tabs" aria-label="Views">
            {Object.entries(tabs).map(([id, [label, count]]) => (
              <button key={id} type="button" aria-current={id === shown} onClick={() => showTab(id)}>
                {label} {typeof count === "number" && <span class="tag">{formatCount(count)}</span>}{" "}
                {id === "faults" && <Incidents count={session.incidents} />}
              </button>
            ))}
          </nav>
          <div class="panel">
            {shown === "messages" && <Ladder {...list} />}
            {shown === "faults" && <NoteList {...list} />}
            {shown === "changes" && <ChangeList {...list} changes={changes} />}
            {shown === "streams" && live && <StreamList live={live} sessionId={session.id} />}
            {shown === "capabilities" && <CapabilityGrid draft={draft} />}
          </div>
        </section>
      </div>
      <div class="column">
        <Summary {...props} now={now} />
        <Inspector {...props} {...{ draft, now, select }} seq={selected} />
      </div>
    </div>
  );
}

function closureOf(ended: NonNullable<SessionTrace["ended"]>, draft: DraftInfo | undefined): string {
  const { by, at, code, reason } = ended;
  const loss = explainLoss(ended);
  if (loss) return `Ended at ${formatTime(at)}: ${printable(loss)}`;
  return `Closed by the ${by} at ${formatTime(at)} with ${formatCode(draft, "termination", code)}${reason && `: ${printable(reason)}`}`;
}

function SessionHeader({ source, session, navigation, draft }: Props & { draft: DraftInfo | undefined }): JSX.Element {
  const { id, client, relay, remoteAddress, path, ended } = session;
  const { live } = source;
  const action = (label: string, name: string, body: object, style = ""): JSX.Element => {
    const onClick = (): void => {
      navigation.choose(id);
      void live?.command("POST", `sessions/${id}/${name}`, body);
    };
    return (
      <button type="button" class={style} disabled={live?.isGone} onClick={onClick}>
        {label}
      </button>
    );
  };
  const legs = `${remoteAddress ?? "Client"} on ${formatLeg(client)} → relay on ${formatLeg(relay)}`;
  const route = printable([legs, client?.protocol, path].filter(Boolean).join(" · "));
  return (
    <header class="heading">
      <div class="row">
        <h2>Session {id}</h2>
        <span class="tag">{draftName(session)}</span>
        <span class="muted title" title={route}>
          {route}
        </span>
        {live && !ended && action("Inject GOAWAY", "inject", { to: "client", message: "GOAWAY" })}
        {live && !ended && action("Close session", "close", { reason: "closed from the moqtap page" }, "danger")}
      </div>
      {ended && <p class={ended.failed ? "closed failed" : "closed"}>{closureOf(ended, draft)}</p>}
    </header>
  );
}
