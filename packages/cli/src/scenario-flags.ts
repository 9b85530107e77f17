// The flags that name a scenario, or stand in for a part of one.

import type { ProxyOptions } from "@moqtap/proxy";
import { asOptionError } from "@moqtap/proxy/internal";
import { type Command, InvalidArgumentError, Option } from "commander";

export interface ScenarioFlags {
  readonly scenario?: string;
  readonly set?: Readonly<Record<string, string>>;
  readonly network?: string;
  readonly rate?: string;
}

function collectVariable(text: string, variables: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("Write it as NAME=VALUE, such as track=video.");
  return { ...variables, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

export function setOption(): Option {
  return new Option("--set <name=value>", "a value for one of the scenario's vars; may be repeated").argParser(
    collectVariable,
  );
}

export function addScenarioFlags(command: Command): Command {
  return command
    .option("--scenario <file>", "a scenario file, or builtin:NAME")
    .addOption(setOption())
    .option("--network <preset>", "impair the client's packets: 3g, lte, wifi, satellite, bufferbloat, or '{loss: 2%}'")
    .option("--rate <rate>", "limit each session's media, such as 2Mbit");
}

export async function scenarioOptionsOf({
  scenario,
  set,
  network,
  rate,
}: ScenarioFlags): Promise<Pick<ProxyOptions, "scenario" | "vars" | "network" | "shaping">> {
  const plain = { scenario, shaping: rate === undefined ? undefined : { rate } };
  if (set === undefined && network === undefined) return plain;
  const { readInline } = await import("@moqtap/scenario/internal");
  return asOptionError(() => ({
    ...plain,
    vars:
      set && Object.fromEntries(Object.entries(set).map(([name, text]) => [name, readInline(text, `--set ${name}`)])),
    network: network === undefined ? undefined : (readInline(network, "--network") as string | object),
  }));
}
