// Puts the changes to rules, shaping and the network into words.

import type { EventOf } from "@moqtap/recording";
import { printable } from "../shared/text.js";
import { brief, formatRate } from "./format.js";
import { Mark } from "./trace.js";
import type { Wording } from "./wording.js";

type SettingsEvent = EventOf<"Configured" | "RulesChanged" | "ShapingChanged" | "NetworkChanged">;
type Rule = { readonly name: string; readonly enabled?: boolean };

const MAX_TEXT_LENGTH = 300;
const CONDITIONS = { Shaping: Mark.Paced, Network: Mark.Impaired } as const;
type Condition = keyof typeof CONDITIONS;

function shortened(text: string): string {
  return printable(text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text);
}

function ruleChanges(before: readonly Rule[], after: readonly Rule[]): string[] {
  const earlier = new Map(before.map((rule) => [rule.name, rule]));
  const names = new Set(after.map(({ name }) => name));
  const content = ({ enabled: _, ...rest }: Rule): string => JSON.stringify(rest);
  const changes = after.flatMap((rule) => {
    const old = earlier.get(rule.name);
    const { name, enabled = true } = rule;
    if (!old) return `Rule ${name} added`;
    if (content(old) !== content(rule)) return `Rule ${name} edited`;
    return enabled === (old.enabled ?? true) ? [] : `Rule ${name} switched ${enabled ? "on" : "off"}`;
  });
  for (const { name } of before) if (!names.has(name)) changes.push(`Rule ${name} removed`);
  if (changes.length > 0) return changes;
  // An edit of hidden bytes leaves no trace here.
  return [after.every(({ name }, index) => name === before[index]?.name) ? "Rules changed" : "Rules reordered"];
}

function shapingText(shaping: EventOf<"ShapingChanged">["shaping"]): string | undefined {
  return shaping && (shaping.buckets.map(({ bitsPerSecond }) => formatRate(bitsPerSecond)).join(", ") || "no limit");
}

export class Settings {
  #rules: readonly Rule[] | undefined;
  readonly #inForce = new Map<Condition, string>();

  /** The shaping and the network, where they are on. */
  conditions(): Wording[] {
    return [...this.#inForce].map(([name, text]) => ({ mark: CONDITIONS[name], text }));
  }

  /** Says what changed, if anything did, and which conditions begin. */
  apply(event: SettingsEvent): { text: string; begun: Wording[] } {
    const texts: string[] = [];
    const begun: Wording[] = [];
    const set = (name: Condition, value: string | undefined): void => {
      const text = value === undefined ? undefined : shortened(`${name}: ${value}`);
      if (text === this.#inForce.get(name) && event.type === "Configured") return;
      texts.push(text ?? `${name} off`);
      if (text === undefined) this.#inForce.delete(name);
      else {
        this.#inForce.set(name, text);
        begun.push({ mark: CONDITIONS[name], text });
      }
    };
    const { type } = event;
    if (type === "Configured" || type === "RulesChanged") {
      const rules = event.rules as readonly Rule[];
      const on = rules.filter(({ enabled = true }) => enabled).map(({ name }) => name);
      if (type === "RulesChanged" && this.#rules) texts.push(...ruleChanges(this.#rules, rules));
      else if (type === "RulesChanged" || on.length > 0) texts.push(`Rules on: ${on.join(", ") || "none"}`);
      this.#rules = rules;
    }
    if (type === "Configured" || type === "ShapingChanged") set("Shaping", shapingText(event.shaping));
    if (type === "Configured" || type === "NetworkChanged") {
      set("Network", event.network ? brief(event.network) : undefined);
    }
    return { text: shortened(texts.join(". ")), begun };
  }
}
