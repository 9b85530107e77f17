// The flags that name a scenario, or stand in for a part of one.

import type { ProxyOptions } from "@moqtap/proxy";
import { asOptionError } from "@moqtap/proxy/internal";
import { type Command, InvalidArgumentError, Option } from "commander";

export interface ScenarioFlags {
  readonly scenario?: string;
  readonly set?: Readonly<Record<string, string>>;
  readonly seed?: bigint;
  readonly network?: string;
  readonly rate?: string;
}

function collectVariable(text: string, variables: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("Write it as NAME=VALUE, such as track=video.");
  return { ...variables, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

export function parseSeed(text: string): bigint {
  if (!/^(\d{1,20}|0x[\da-f]{1,16})$/i.test(text) || BigInt(text) >= 2n ** 64n) {
    throw new InvalidArgumentError("A seed is a whole number from 0 to 2^64-1.");
  }
  return BigInt(text);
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
    .option("--seed <n>", "replace the scenario's seed, for its rules and the network", parseSeed)
    .option("--network <preset>", "impair the client's packets: 3g, lte, wifi, satellite, bufferbloat, or '{loss: 2%}'")
    .option("--rate <rate>", "limit each session's media, such as 2Mbit");
}

export async function scenarioOptionsOf({
  scenario,
  set,
  seed,
  network,
  rate,
}: ScenarioFlags): Promise<Pick<ProxyOptions, "scenario" | "vars" | "seed" | "network" | "shaping">> {
  const plain = { scenario, seed, shaping: rate === undefined ? undefined : { rate } };
  if (set === undefined && network === undefined) return plain;
  const { readInline } = await import("@moqtap/scenario/internal");
  return asOptionError(() => ({
    ...plain,
    vars:
      set && Object.fromEntries(Object.entries(set).map(([name, text]) => [name, readInline(text, `--set ${name}`)])),
    network: network === undefined ? undefined : (readInline(network, "--network") as string | object),
  }));
}
