import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { printable } from "../shared/text.js";
import { formatCount } from "../trace/format.js";
import { Controls } from "./controls.js";
import type { Live } from "./live.js";
import { SessionList } from "./session-list.js";
import { SessionView } from "./session-view.js";
import type { Source } from "./source.js";

/** A live page redraws at this pace however fast events come. */
const REDRAW_MS = 80;
const CONNECTIONS = { connecting: "Connecting", open: "Live", lost: "Disconnected", locked: "Locked" };

type Theme = "light" | "dark";

function useTheme(): [Theme, () => void] {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const [theme, setTheme] = useState<Theme>(system.matches ? "dark" : "light");
  useEffect(() => system.addEventListener("change", ({ matches }) => setTheme(matches ? "dark" : "light")), []);
  document.documentElement.dataset.theme = theme;
  return [theme, (): void => setTheme(theme === "dark" ? "light" : "dark")];
}

export function App({ source }: { source: Source }): JSX.Element {
  const { trace, live } = source;
  const [theme, toggleTheme] = useTheme();
  const [chosen, choose] = useState<number | undefined>(undefined);
  const [, setFrame] = useState(0);
  useEffect(() => {
    if (live) setInterval(() => document.hidden || setFrame((frame) => frame + 1), REDRAW_MS);
  }, [live]);

  const usual = live ? (trace.sessions.findLast(({ ended }) => !ended) ?? trace.sessions.at(-1)) : trace.sessions[0];
  const session = trace.sessions.find(({ id }) => id === chosen) ?? usual;
  return (
    <>
      <header class="top">
        <h1>moqtap</h1>
        <span class={`badge ${live?.connection ?? ""}`} role="status">
          {live ? CONNECTIONS[live.connection] : "Recording"}
        </span>
        <span class="title">{printable(source.title)}</span>
        <span class="muted">{formatCount(trace.events)} events</span>
        <button type="button" onClick={toggleTheme}>
          {theme === "dark" ? "Light theme" : "Dark theme"}
        </button>
      </header>
      <aside class="side">
        <SessionList trace={trace} current={session} choose={choose} />
        {live?.status && <Controls live={live} status={live.status} />}
      </aside>
      <main>
        <Notices source={source} />
        {live?.connection === "locked" && <TokenForm live={live} />}
        {session ? (
          <SessionView key={session.id} source={source} session={session} stay={() => choose(session.id)} />
        ) : (
          <p class="card empty">
            {live
              ? `No session yet. Point a client at ${live.status?.url ?? "the proxy"}.`
              : "No session was recorded."}
          </p>
        )}
      </main>
    </>
  );
}

function Notices({ source: { trace, live, warnings } }: { source: Source }): JSX.Element {
  const notices = [
    ...warnings,
    live && trace.lost > 0 && `${formatCount(trace.lost)} events did not reach this page. --record keeps a whole run.`,
    live && trace.trimmed && "The oldest objects were let go, to bound this page's memory.",
  ].filter((notice) => typeof notice === "string");
  return (
    <>
      {notices.length > 0 && <p class="notice">{printable(notices.join(" "))}</p>}
      {live?.problem && (
        <p class="notice problem" role="alert">
          <span>{live.problem.split("\n").map(printable).join("\n")}</span>
          <button type="button" onClick={() => Object.assign(live, { problem: undefined })}>
            Dismiss
          </button>
        </p>
      )}
    </>
  );
}

function TokenForm({ live }: { live: Live }): JSX.Element {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    live.token = String(new FormData(event.target as HTMLFormElement).get("token")).trim();
  };
  return (
    <form class="card empty" onSubmit={submit}>
      <label>
        This proxy needs its API token: <input name="token" type="password" required />
      </label>{" "}
      <button type="submit">Unlock</button>
    </form>
  );
}
