// The flags for the page, the control API and recording.

import type { ProxyOptions } from "@moqtap/proxy";
import { OptionError, parseListen } from "@moqtap/proxy/internal";
import { type Command, InvalidArgumentError, Option } from "commander";
import { lostOutput } from "./exit-codes.js";

interface UiAddress {
  readonly host?: string;
  readonly port: number;
}

export interface WatchFlags {
  readonly ui?: true | UiAddress;
  readonly uiToken?: string;
  readonly uiAllowHost?: readonly string[];
  readonly record?: string;
  readonly overwrite?: boolean;
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is from 0 to 65535.");
  return Number(text);
}

function parseUiAddress(text: string): UiAddress {
  return text.includes(":") ? parseListen(text) : { port: parsePort(text) };
}

export function addWatchFlags(command: Command): Command {
  return command
    .option(
      "--ui [port]",
      "serve the live page and the control API; PORT or HOST:PORT, a free port by default",
      parseUiAddress,
    )
    .addOption(new Option("--ui-token <token>", "what the API asks for; needed off loopback").env("MOQTAP_API_TOKEN"))
    .option(
      "--ui-allow-host <name>",
      "another name by which the page is reached; may be repeated",
      (name: string, names: string[] = []) => [...names, name],
    )
    .option("--record <file>", "write the events to a file, for view and export")
    .option("--overwrite", "let --record replace a file");
}

export function watchOptionsOf(flags: WatchFlags): Pick<ProxyOptions, "ui" | "record"> {
  const { ui, uiToken: token, uiAllowHost: allowedHosts, record, overwrite } = flags;
  if (allowedHosts && !ui) throw new OptionError("--ui-allow-host needs --ui.");
  return {
    ui: ui && { ...(ui !== true && ui), token, allowedHosts },
    record: record === undefined ? undefined : { path: record, overwrite, onFailure: lostOutput },
  };
}
