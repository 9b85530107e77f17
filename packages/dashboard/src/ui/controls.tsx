// What can be changed on a running proxy, for all of its sessions.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { GateInfo, RuleInfo, Status } from "../shared/contract.js";
import { printable } from "../shared/text.js";
import { brief, formatCount } from "../trace/format.js";
import type { Live } from "./live.js";
import { type Editing, rulePath } from "./rule-editor.js";

interface Props {
  readonly live: Live;
  readonly status: Status;
  readonly edit: (editing: Editing) => void;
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

/** The rules come last, because their warnings come and go, and would move whatever is below. */
export function Controls(props: Props): JSX.Element {
  const { live, status, edit } = props;
  const { unavailable, gates, rules, shaping } = status;
  return (
    <fieldset disabled={live.isGone}>
      <section aria-label="Network">
        <h2>Client's network</h2>
        {unavailable.network ? <p class="hint">{unavailable.network}</p> : <Presets {...props} />}
        {shaping !== null && <p class="hint">Shaping: {printable(brief(shaping))}</p>}
      </section>
      {gates.length > 0 && (
        <section aria-label="Gates">
          <h2>Gates</h2>
          {gates.map((gate) => (
            <Gate key={gate.name} live={live} gate={gate} />
          ))}
        </section>
      )}
      <section aria-label="Rules">
        <div class="row spread">
          <h2>Rules</h2>
          {!unavailable.rules && (
            <button type="button" class="small" onClick={() => edit({})}>
              New rule
            </button>
          )}
        </div>
        {rules.length === 0 && <p class="hint">{unavailable.rules ?? "No rules, so traffic passes unchanged."}</p>}
        {rules.map((rule, position) => (
          <Rule key={rule.name} {...props} rule={rule} position={position} />
        ))}
        {!unavailable.rules && (
          <button type="button" onClick={() => live.attempt(() => saveScenario(live))}>
            Save as scenario
          </button>
        )}
      </section>
    </fieldset>
  );
}

function Gate({ live, gate: { name, released } }: { live: Live; gate: GateInfo }): JSX.Element {
  const verb = released ? "Close" : "Release";
  const onClick = (): unknown => live.command("POST", `gates/${encodeURIComponent(name)}/${verb.toLowerCase()}`);
  return (
    <div class="row">
      <b class="title">{printable(name)}</b>
      <span class={released ? "tag" : "chip held"}>{released ? "released" : "closed"}</span>
      <button type="button" class="gate" aria-label={`${verb} ${name}`} onClick={onClick}>
        {verb}
      </button>
    </div>
  );
}

function Rule({ live, status, edit, rule, position }: Props & { rule: RuleInfo; position: number }): JSX.Element {
  const { name, enabled, fired, warnings, notes } = rule;
  const path = rulePath(name);
  // Shown until the proxy has answered, or a redraw would flip the switch back.
  const [asked, setAsked] = useState<boolean | undefined>(undefined);
  const toggle = async (wanted: boolean): Promise<void> => {
    setAsked(wanted);
    await live.command("PATCH", path, { enabled: wanted });
    setAsked(undefined);
  };
  const open = async (): Promise<void> => edit({ name, yaml: (await live.get<{ yaml: string }>(path)).yaml });
  const move = (by: number): unknown => live.command("PATCH", path, { position: position + by });
  const tool = (text: string, label: string, onClick: () => unknown, disabled = false): JSX.Element => (
    <button type="button" class="tool" aria-label={label} title={label} {...{ onClick, disabled }}>
      {text}
    </button>
  );
  return (
    <div class="rule">
      <label class="row">
        <input
          type="checkbox"
          aria-label={name}
          checked={asked ?? enabled}
          onChange={(event) => toggle(event.currentTarget.checked)}
        />
        <b class="title">{printable(name)}</b>
        <span class="muted" title="How often it has fired">
          {fired > 0 && `${formatCount(fired)}×`}
        </span>
      </label>
      <small>{summarize(rule)}</small>
      <div class="row tools">
        {tool("Edit", `Edit ${name}`, () => live.attempt(open))}
        {tool("↑", `Move ${name} up`, () => move(-1), position === 0)}
        {tool("↓", `Move ${name} down`, () => move(1), position === status.rules.length - 1)}
        {tool("Remove", `Remove ${name}`, () => live.command("DELETE", path))}
      </div>
      {[...warnings, ...notes].map((warning) => (
        <p key={warning} class="warning">
          {printable(warning)}
        </p>
      ))}
    </div>
  );
}

function Presets({ live, status: { network, networkPresets } }: Props): JSX.Element {
  const choice = (name: string | null): JSX.Element => (
    <button
      key={name}
      type="button"
      class="small"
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
