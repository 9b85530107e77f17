import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { printable } from "../shared/text.js";
import { formatCount } from "../trace/format.js";
import type { SessionTrace } from "../trace/trace.js";
import { useEvent } from "./browser/hooks.js";
import { recall, remember } from "./browser/storage.js";
import { Controls } from "./controls.js";
import type { Connection, Live } from "./live.js";
import { Navigation } from "./navigation.js";
import { type Editing, multiline, RuleEditor } from "./rule-editor.js";
import { SearchBox } from "./search-box.js";
import { Refusals, SessionList } from "./session-list.js";
import { SessionView } from "./session-view.js";
import type { Source } from "./source.js";
import { sessionAt } from "./summary.js";

/** A live page redraws at this pace however fast events come. */
const REDRAW_MS = 80;
const CONNECTIONS: Readonly<Record<Connection, string>> = {
  connecting: "Connecting",
  open: "Live",
  silent: "Not answering",
  lost: "Disconnected",
  locked: "Locked",
  restarted: "Restarted",
};
const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function useTheme(redraw: () => void): [string, () => void] {
  const [chosen, setChosen] = useState(recall("theme"));
  useEvent(systemIsDark, "change", redraw);
  const theme = chosen ?? (systemIsDark.matches ? "dark" : "light");
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  const toggle = (): void => {
    remember("theme", other);
    setChosen(other);
  };
  return [theme, toggle];
}

/** An open session's timeline glides, unless the user has asked for less motion. */
function redrawOnChange(live: Live, redraw: () => void): () => void {
  let drawn: unknown[] = [];
  const timer = setInterval(() => {
    const { trace, status, connection, problem, tokenRefused } = live;
    const state = [trace.events, trace.lost, status, connection, problem, tokenRefused];
    const glides = connection === "open" && !lessMotion.matches && trace.sessions.some(({ ended }) => !ended);
    if (document.hidden || (!glides && state.every((part, index) => part === drawn[index]))) return;
    drawn = state;
    redraw();
  }, REDRAW_MS);
  return (): void => clearInterval(timer);
}

/** The newest when live. In a recording, the one with the failure or the first violation. */
function usualSession({ trace, live }: Source): SessionTrace | undefined {
  const { sessions, verdict, violations } = trace;
  if (live) return sessions.findLast(({ ended }) => !ended) ?? sessions.at(-1);
  const failed = verdict?.failedAt === undefined ? undefined : sessionAt(trace, verdict.failedAt);
  return failed ?? sessions.find(({ id }) => id === violations[0]?.session) ?? sessions[0];
}

export function App({ source }: { source: Source }): JSX.Element {
  const { trace, live } = source;
  const [, setFrame] = useState(0);
  const redraw = (): void => setFrame((frame) => frame + 1);
  const [theme, toggleTheme] = useTheme(redraw);
  const [navigation] = useState(() => new Navigation(live !== undefined, redraw));
  const [editing, edit] = useState<Editing | undefined>(undefined);
  const [sideIsOut, setSideIsOut] = useState(false);
  useEffect(() => live && redrawOnChange(live, () => setFrame((frame) => frame + 1)), [live]);

  const { chosen } = navigation;
  const session = chosen === undefined ? usualSession(source) : trace.sessions.find(({ id }) => id === chosen);
  return (
    <>
      <header class="top">
        <h1>moqtap</h1>
        <span class={`badge ${live?.connection ?? ""}`} role="status">
          {live ? CONNECTIONS[live.connection] : "Recording"}
        </span>
        <button type="button" class="drawer" aria-pressed={sideIsOut} onClick={() => setSideIsOut(!sideIsOut)}>
          {live ? "Sessions and rules" : "Sessions"}
        </button>
        <span class="title">{printable(source.title)}</span>
        <span class="muted count">{formatCount(trace.events)} events</span>
        <SearchBox trace={trace} current={session} navigation={navigation} />
        <button type="button" onClick={toggleTheme}>
          {theme === "dark" ? "Light theme" : "Dark theme"}
        </button>
      </header>
      <aside class={sideIsOut ? "side out" : "side"}>
        <SessionList source={source} current={session} navigation={navigation} />
        {live?.status && <Controls live={live} status={live.status} edit={edit} />}
        <Refusals source={source} />
      </aside>
      <main onPointerDown={() => setSideIsOut(false)}>
        <Notices source={source} />
        {live?.connection === "locked" && <TokenForm live={live} />}
        {session && <SessionView key={session.id} {...{ source, session, navigation, edit }} />}
        {!session && live?.connection !== "locked" && <p class="card empty">{whyEmpty(source, chosen)}</p>}
      </main>
      {live?.problem && (
        <p class="notice problem toast" role="alert">
          <span>{multiline(live.problem)}</span>
          <button type="button" onClick={() => Object.assign(live, { problem: undefined })}>
            Dismiss
          </button>
        </p>
      )}
      {editing && <RuleEditor live={live} editing={editing} onClose={() => edit(undefined)} />}
    </>
  );
}

function whyEmpty({ live }: Source, chosen: number | undefined): string {
  if (chosen !== undefined) return `Session ${chosen} is not on this page.`;
  return live ? `No session yet. Point a client at ${live.status?.url ?? "the proxy"}.` : "No session was recorded.";
}

function Notices({ source: { trace, live, warnings } }: { source: Source }): JSX.Element {
  const notices = [
    ...warnings,
    live && trace.lost > 0 && `${formatCount(trace.lost)} events did not reach this page. --record keeps a whole run.`,
    live && trace.trimmed && "The oldest objects were let go, to bound this page's memory.",
  ].filter((notice) => typeof notice === "string");
  const startAfresh = (): void => {
    history.replaceState(null, "", location.pathname + location.search);
    location.reload();
  };
  return (
    <>
      {notices.length > 0 && <p class="notice">{printable(notices.join(" "))}</p>}
      {live?.connection === "restarted" && (
        <p class="notice" role="alert">
          <span>The proxy has been restarted. This page still shows the run before that.</span>
          <button type="button" onClick={startAfresh}>
            Show the new run
          </button>
        </p>
      )}
    </>
  );
}

function TokenForm({ live }: { live: Live }): JSX.Element {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    live.unlock(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
  };
  return (
    <form class="card empty" onSubmit={submit}>
      <label>
        This proxy needs its API token: <input name="token" type="password" required />
      </label>{" "}
      <button type="submit">Unlock</button>
      {live.tokenRefused && (
        <p class="failed pad" role="alert">
          That is not the proxy's token. It is the one given to --ui-token or in MOQTAP_API_TOKEN.
        </p>
      )}
    </form>
  );
}
