import type { JSX } from "preact";
import { printable } from "../shared/text.js";
import { formatLeg, formatTime } from "../trace/format.js";
import type { SessionTrace, Trace } from "../trace/trace.js";
import { Paged } from "./paged.js";

interface Props {
  readonly trace: Trace;
  readonly current: SessionTrace | undefined;
  readonly choose: (id: number) => void;
}

export function draftName({ draft }: SessionTrace): string {
  return draft === undefined ? "no known draft" : `draft ${draft}`;
}

export function SessionList({ trace, current, choose }: Props): JSX.Element {
  const item = (session: SessionTrace): JSX.Element => {
    const { id, client, relay, ended } = session;
    return (
      <button key={id} type="button" class="session" aria-current={session === current} onClick={() => choose(id)}>
        <span class="row">
          <span class={`dot ${ended ? (ended.failed ? "failed" : "") : "open"}`} />
          <b>Session {id}</b>
          <span class="tag">{draftName(session)}</span>
        </span>
        <small>
          {formatLeg(client)} → {formatLeg(relay)}
        </small>
        {ended && <small>{printable(`Closed by the ${ended.by}${ended.reason && `: ${ended.reason}`}`)}</small>}
      </button>
    );
  };
  return (
    <section aria-label="Sessions">
      <h2>Sessions</h2>
      <div class="sessions">
        <Paged items={trace.sessions} newest={true} size={50} empty="None yet.">
          {(page) => page.map(item)}
        </Paged>
      </div>
      {trace.refusals.length > 0 && (
        <details>
          <summary>Refused clients ({trace.refusals.length})</summary>
          {trace.refusals.map(({ seq, time, text }) => (
            <p key={seq} class="hint">
              {formatTime(time)} {text}
            </p>
          ))}
        </details>
      )}
    </section>
  );
}
