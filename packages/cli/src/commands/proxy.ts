import { type ProxyOptions, startProxy } from "@moqtap/proxy";
import type { Command } from "commander";
import { interrupted } from "../interrupt.js";
import { type EventPrinter, eventPrinter } from "../output/event-printer.js";
import { announce } from "../output/listening.js";
import { printable } from "../output/text.js";
import { addProxyFlags, type ProxyFlags, proxyOptionsOf } from "../proxy-flags.js";

export function addProxyCommand(program: Command): void {
  const command = program.command("proxy").description("forward sessions to a relay, show them, and inject faults");
  addProxyFlags(command, "127.0.0.1:4443").action(runProxy);
}

/** A hook's first failure also goes to standard error: among the events, or on a page, it is easily missed. */
function observerOf(flags: ProxyFlags, printer: EventPrinter | undefined): ProxyOptions["onEvent"] {
  // With no observer at all, the engine gives that warning itself.
  if (flags.hook === undefined || !(printer || flags.ui || flags.record)) return printer?.onEvent;
  let warned = false;
  return (event): void => {
    printer?.onEvent(event);
    if (warned || event.type !== "HookFailed") return;
    warned = true;
    const outcome = event.site === "Session" ? "the session runs without it" : "traffic goes on unchanged";
    console.error(`moqtap: the hook failed, and ${outcome}: ${printable(event.error)}`);
  };
}

async function runProxy(flags: ProxyFlags): Promise<void> {
  const printer = flags.quiet ? undefined : eventPrinter(flags.json === true);
  const proxy = await startProxy({ ...(await proxyOptionsOf(flags)), onEvent: observerOf(flags, printer) });
  const stop = interrupted();
  await announce(proxy, flags, ` (${proxy.transport} transport), certificate SHA-256 ${proxy.certificateHash}`);

  await stop;
  await proxy.close();
  printer?.finish();
  const { hookFailures, sessionsRefused } = proxy.counters();
  if (flags.quiet && hookFailures + sessionsRefused > 0) {
    console.error(
      `moqtap: ${hookFailures} hook failures and ${sessionsRefused} refused clients. Leave out --quiet to see why.`,
    );
  }
}
