// What can be changed on a running proxy, for all of its sessions.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RuleInfo, Status } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { formatCount } from "../trace/format.js";
import type { Live } from "./live.js";

interface Props {
  readonly live: Live;
  readonly status: Status;
}

/** Starting points for a new rule. */
const TEMPLATES: Readonly<Record<string, object>> = {
  "drop-objects": { on: "object", match: { object: "1.." }, every: 10, do: "drop" },
  "delay-objects": { on: "object", do: { delay: "300ms" } },
  "hold-objects": { on: "object", times: 1, do: { hold: { until: { gate: "go" } } } },
  "reset-streams": { on: "object", match: { object: 5 }, do: { reset: { code: 1 } } },
  "late-subscribe-ok": { on: "control", match: { role: "subscribe-ok" }, do: { delay: "1s" } },
};

/** A rule's value on one line, much as YAML's flow style has it. */
function brief(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return value.map(brief).join(", ");
  return Object.entries(value)
    .map(([key, field]) => `${key} ${brief(field)}`)
    .join(", ");
}

function summarize({ rule }: RuleInfo): string {
  const { name: _, enabled: _enabled, optional: _optional, description, do: action, on, match, ...rest } = rule;
  const parts = [brief(action), on && `on ${on}`, match && brief(match), brief(rest)];
  return printable(String(description ?? parts.filter(Boolean).join(" · ")));
}

async function saveScenario(live: Live): Promise<void> {
  const file = await (await live.request("GET", "scenario")).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file) });
  link.download = "scenario.yaml";
  link.click();
  URL.revokeObjectURL(link.href);
}

export function Controls({ live, status }: Props): JSX.Element {
  const { unavailable, gates } = status;
  return (
    <>
      <section aria-label="Rules">
        <h2>Rules</h2>
        {unavailable.rules ? <p class="hint">{unavailable.rules}</p> : <Rules live={live} status={status} />}
      </section>
      {gates.length > 0 && (
        <section aria-label="Gates">
          <h2>Gates</h2>
          {gates.map(({ name, released }) => (
            <div key={name} class="row spread">
              <span class="name">{printable(name)}</span>
              <button
                type="button"
                disabled={released}
                aria-label={`Release ${name}`}
                onClick={() => live.command("POST", `gates/${encodeURIComponent(name)}/release`)}
              >
                {released ? "Released" : "Release"}
              </button>
            </div>
          ))}
        </section>
      )}
      <section aria-label="Network">
        <h2>Client's network</h2>
        {unavailable.network ? <p class="hint">{unavailable.network}</p> : <Presets live={live} status={status} />}
        {status.shaping !== null && <p class="hint">Shaping: {printable(brief(status.shaping))}</p>}
      </section>
    </>
  );
}

function Rules({ live, status }: Props): JSX.Element {
  return (
    <>
      {status.rules.length === 0 && <p class="hint">No rules, so traffic passes unchanged.</p>}
      {status.rules.map((rule) => (
        <label key={rule.name} class="rule">
          <input
            type="checkbox"
            aria-label={rule.name}
            checked={rule.enabled}
            onClick={() => {
              // Shown at once, or a redraw would flip the switch back until the proxy has answered.
              Object.assign(rule, { enabled: !rule.enabled });
              void live.command("PATCH", `rules/${encodeURIComponent(rule.name)}`, { enabled: rule.enabled });
            }}
          />
          <b class="name">{printable(rule.name)}</b>
          <span class="muted" title="How often it has fired">
            {rule.fired > 0 && `${formatCount(rule.fired)}×`}
          </span>
          <small>{summarize(rule)}</small>
        </label>
      ))}
      <NewRule live={live} />
      <button type="button" class="wide" onClick={() => live.attempt(() => saveScenario(live))}>
        Save as scenario
      </button>
    </>
  );
}

function NewRule({ live }: { live: Live }): JSX.Element {
  const textOf = (name: string): string => JSON.stringify({ name, ...TEMPLATES[name] }, undefined, 2);
  const [text, setText] = useState(textOf("drop-objects"));
  const submit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const details = (event.target as HTMLElement).closest("details");
    const readable = await live.attempt(async () => JSON.parse(text));
    if (readable && (await live.command("POST", "rules", JSON.parse(text)))) details?.removeAttribute("open");
  };
  return (
    <details>
      <summary>New rule</summary>
      <form class="stack" onSubmit={submit}>
        <select aria-label="Start from" onChange={(event) => setText(textOf(event.currentTarget.value))}>
          {Object.keys(TEMPLATES).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <textarea
          aria-label="Rule as JSON"
          rows={11}
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button type="submit">Add rule</button>
      </form>
    </details>
  );
}

function Presets({ live, status: { network, networkPresets } }: Props): JSX.Element {
  const choice = (name: string | null): JSX.Element => (
    <button
      key={name}
      type="button"
      aria-pressed={name === network}
      onClick={() => live.command("PUT", "network", name === network ? null : name)}
    >
      {name ?? "off"}
    </button>
  );
  return (
    <>
      <div class="row wrap">{[null, ...networkPresets].map(choice)}</div>
      {typeof network === "object" && network !== null && <p class="hint">{printable(brief(network))}</p>}
    </>
  );
}
