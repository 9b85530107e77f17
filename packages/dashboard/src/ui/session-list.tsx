import { explainLoss } from "@moqtap/engine/internal/explain";
import type { JSX } from "preact";
import { printable } from "../shared/text.js";
import { draftName, formatCount, formatTime } from "../trace/format.js";
import type { SessionTrace } from "../trace/trace.js";
import type { Navigation } from "./navigation.js";
import { Incidents } from "./note-list.js";
import { Paged } from "./paged.js";
import type { Source } from "./source.js";

interface Props {
  readonly source: Source;
  readonly current: SessionTrace | undefined;
  readonly navigation: Navigation;
}

/** Open only as far as the page can know. */
function isOpen({ live }: Source, { ended }: SessionTrace): boolean {
  return !ended && live?.connection === "open";
}

function stateOf(source: Source, session: SessionTrace): string {
  const { ended } = session;
  const loss = ended && explainLoss(ended);
  if (loss) return `Ended: ${loss}`;
  if (ended) return `Closed by the ${ended.by}${ended.reason && `: ${ended.reason}`}`;
  if (!source.live) return "Its end was not recorded";
  return isOpen(source, session) ? "Open" : "Open when the proxy was last heard";
}

export function SessionList({ source, current, navigation }: Props): JSX.Element {
  const { trace, live, startedAt } = source;
  const row = (session: SessionTrace): JSX.Element => {
    const { id, remoteAddress, faults, incidents, ended } = session;
    const began = new Date(Date.parse(startedAt ?? "") + session.startedAt).toLocaleTimeString("en-GB");
    return (
      <button
        key={id}
        type="button"
        class="session"
        aria-current={session === current}
        onClick={() => navigation.choose(id)}
      >
        <span class="row">
          <span class={`dot ${ended?.failed ? "failed" : isOpen(source, session) ? "open" : ""}`} />
          <b>Session {id}</b>
          <span class={faults > 0 ? "chip delayed" : "tag"}>
            {formatCount(faults)} {faults === 1 ? "fault" : "faults"}
          </span>
          <Incidents count={incidents} />
        </span>
        <small>{printable([began, remoteAddress].filter(Boolean).join(" · "))}</small>
        <small>{printable(`${draftName(session)} · ${stateOf(source, session)}`)}</small>
      </button>
    );
  };
  const follows = navigation.chosen === undefined;
  return (
    <section aria-label="Sessions" class={live ? "sessions growing" : "sessions"}>
      <div class="row spread">
        <h2>Sessions</h2>
        {live && (
          <button
            type="button"
            class="small"
            aria-pressed={follows}
            onClick={() => navigation.choose(follows ? current?.id : undefined)}
          >
            Show the newest
          </button>
        )}
      </div>
      <Paged
        items={live ? trace.sessions.toReversed() : trace.sessions}
        keyOf={({ id }) => id}
        row={row}
        size={50}
        empty="None yet."
      />
    </section>
  );
}

export function Refusals({ source: { trace } }: { source: Source }): JSX.Element | false {
  const { refusals, refused } = trace;
  return (
    refused > 0 && (
      <section>
        <details>
          <summary>Refused clients ({formatCount(refused)})</summary>
          {refused > refusals.length && <p class="hint">The latest {refusals.length}:</p>}
          {refusals.map(({ seq, time, text }) => (
            <p key={seq} class="hint">
              {formatTime(time)} {text}
            </p>
          ))}
        </details>
      </section>
    )
  );
}
