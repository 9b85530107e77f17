// The answer: the verdict, the violations and the longest gaps, each a link to its moment.

import type { Judgement } from "@moqtap/engine";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { printable } from "../shared/text.js";
import { formatCount, formatDuration, formatTime } from "../trace/format.js";
import { faultsUntil, type Lane, type SessionTrace, type Trace, type Violation } from "../trace/trace.js";
import type { Navigation } from "./navigation.js";
import { Named, subjectOf } from "./note-list.js";
import { Paged } from "./paged.js";
import type { Source } from "./source.js";

interface Props {
  readonly source: Source;
  readonly session: SessionTrace;
  readonly navigation: Navigation;
  readonly now: number;
}

const OUTCOMES = { pass: "Passed", fail: "Failed", inconclusive: "Inconclusive" };
const SO_FAR = { pass: "Passing so far", fail: "Failing so far", inconclusive: "Undecided so far" };
const SIGNS = { pass: "✓", fail: "✗", inconclusive: "?" };
const LEVELS = ["must", "should", "suspect"];
/** A gap that had this share of its length on arrival was not made in the proxy. */
const UPSTREAM_SHARE = 0.8;
const MAX_FAULT_LINKS = 3;

export function verdictOf({ trace, live }: Source): Judgement | undefined {
  return trace.verdict ?? live?.status?.verdict;
}

/** The newest session that was going on at `time`, or else the last to start before it. */
export function sessionAt({ sessions }: Trace, time: number): SessionTrace | undefined {
  const started = sessions.filter(({ startedAt }) => startedAt <= time);
  return started.findLast(({ ended }) => !ended || ended.at >= time) ?? started.at(-1);
}

function FaultsBefore({
  source: { trace },
  navigation,
  failedAt,
}: Pick<Props, "source" | "navigation"> & Pick<Judgement, "failedAt">): JSX.Element | false {
  const faults = useMemo(
    () => faultsUntil(trace, failedAt ?? Number.POSITIVE_INFINITY),
    [trace, trace.events, failedAt],
  );
  const latest = faults.slice(-MAX_FAULT_LINKS);
  return (
    latest.length > 0 && (
      <div class="causes">
        <p class="hint">
          {latest.length < faults.length
            ? `The last ${latest.length} of ${formatCount(faults.length)} faults`
            : "Faults"}{" "}
          before it:
        </p>
        {latest.map(({ session, note }) => {
          const { name, ids } = subjectOf(session, note.unit, note.lane);
          const subject = [name, ids].filter(Boolean).join(" ");
          return (
            <p key={`${session.id} ${note.seq} ${note.mark}`}>
              <a href={navigation.linkTo(session.id, note.unit ?? note.seq, note.time)}>
                {subject} at {formatTime(note.time)}
              </a>{" "}
              {note.text} {note.rule && <span class="tag">{note.rule}</span>}
            </p>
          );
        })}
      </div>
    )
  );
}

function Verdict({ source, navigation, verdict }: Props & { verdict: Judgement }): JSX.Element {
  const { outcome, scenario, description, reasons, failedAt, expectations } = verdict;
  const [reason, ...otherReasons] = reasons;
  const met = expectations.filter((each) => each.outcome === "pass").length;
  const link = (time: number | undefined): JSX.Element | undefined => {
    const session = time === undefined ? undefined : sessionAt(source.trace, time);
    return session && time !== undefined ? (
      <a href={navigation.linkTo(session.id, undefined, time)}>at {formatTime(time)}</a>
    ) : undefined;
  };
  return (
    <div class={`outcome ${outcome}`}>
      <p>
        <b>{(source.trace.verdict ? OUTCOMES : SO_FAR)[outcome]}</b> {link(failedAt)}{" "}
        {scenario && <span class="muted">{printable(scenario)}</span>}
      </p>
      {description && <p>{printable(description)}</p>}
      {reason && <p>{printable(reason)}</p>}
      {outcome === "fail" && <FaultsBefore {...{ source, navigation, failedAt }} />}
      {expectations.length + otherReasons.length > 0 && (
        <details>
          <summary>
            {expectations.length > 0 && `${met} of ${expectations.length} expectations met. `}
            {otherReasons.length > 0 &&
              `${otherReasons.length} more ${otherReasons.length > 1 ? "reasons" : "reason"}.`}
          </summary>
          {otherReasons.map((each) => (
            <p key={each}>{printable(each)}</p>
          ))}
          {expectations.map((each, index) => (
            <p key={index} class="hint">
              {SIGNS[each.outcome]} {printable(`${each.name}: ${each.detail}`)} {link(each.failedAt)}
            </p>
          ))}
        </details>
      )}
    </div>
  );
}

function aroseHere({ gap }: Lane): boolean {
  return gap?.ms !== undefined && gap.arrivalMs !== undefined && gap.arrivalMs < gap.ms * UPSTREAM_SHARE;
}

function originOf(lane: Lane): string {
  const { ms, arrivalMs } = lane.gap ?? {};
  if (ms === undefined) return "Nothing newer has left since";
  if (arrivalMs === undefined) return "";
  const length = formatDuration(arrivalMs);
  return aroseHere(lane) ? `Arose in the proxy: ${length} on arrival` : `The ${lane.from} itself paused for ${length}`;
}

export function Summary(props: Props): JSX.Element {
  const { source, session, navigation, now } = props;
  const verdict = verdictOf(source);
  const violations = source.trace.violations.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  const lengthOf = ({ gap }: Lane): number => gap?.ms ?? Math.max(0, now - (gap?.since ?? now));
  // A catalog is silent by nature, and must not hide a gap that a fault made.
  const lanes = session.lanes
    .filter(({ gap }) => gap)
    .sort((a, b) => Number(aroseHere(b)) - Number(aroseHere(a)) || lengthOf(b) - lengthOf(a));

  const kindOf = ({ by, rule, level }: Violation): string => `${by} ${rule} ${level}`;
  const violationRow = (violation: Violation): JSX.Element => {
    const { session, seq, time, by, level, section, text, count } = violation;
    return (
      <a key={kindOf(violation)} class="finding" href={navigation.linkTo(session, seq, time)}>
        <span>
          <span class={level === "must" ? "chip violation" : "tag"}>{printable(level)}</span>{" "}
          <b>{printable(`The ${by}, section ${section}`)}</b>{" "}
          {count > 1 && <span class="muted">{formatCount(count)}×</span>}
        </span>
        <small>{printable(text)}</small>
      </a>
    );
  };
  const gapRow = (lane: Lane): JSX.Element => {
    const { since = 0, endedBy } = lane.gap ?? {};
    const ms = lengthOf(lane);
    return (
      <a key={lane.id} class="finding" href={navigation.linkTo(session.id, endedBy, since, ms)}>
        <Named name={lane.label} ids={`${formatDuration(ms)} from ${formatTime(since)}`} />
        <small class="name">{originOf(lane)}</small>
      </a>
    );
  };
  return (
    <section class="card summary" aria-label="Summary">
      {verdict ? (
        <Verdict {...props} verdict={verdict} />
      ) : (
        <p class="outcome muted">No verdict. A scenario's expectations give one.</p>
      )}
      <h2>Violations</h2>
      <Paged items={violations} keyOf={kindOf} row={violationRow} size={20} empty="None was reported." />
      <h2>Longest gaps in session {session.id}</h2>
      <Paged key={session.id} items={lanes} keyOf={({ id }) => id} row={gapRow} size={20} empty="None was measured." />
    </section>
  );
}
