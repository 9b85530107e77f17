import { startProxy } from "@moqtap/proxy";
import { toJson } from "@moqtap/proxy/internal";
import type { Command } from "commander";
import { interrupted } from "../interrupt.js";
import { eventPrinter } from "../output/event-printer.js";
import { addProxyFlags, type ProxyFlags, proxyOptionsOf } from "../proxy-flags.js";

export function addProxyCommand(program: Command): void {
  const command = program.command("proxy").description("forward sessions to a relay, show them, and inject faults");
  addProxyFlags(command, "127.0.0.1:4443").action(runProxy);
}

async function runProxy(flags: ProxyFlags): Promise<void> {
  const printer = flags.quiet ? undefined : eventPrinter(flags.json === true);
  const proxy = await startProxy({ ...(await proxyOptionsOf(flags)), onEvent: printer?.onEvent });
  const stop = interrupted();
  const { port, url, certificateHash, uiUrl } = proxy;
  console.log(
    flags.json
      ? toJson({ type: "Listening", port, url, certificateHash, uiUrl })
      : `Listening on ${url} (${proxy.transport} transport), certificate SHA-256 ${certificateHash}`,
  );
  if (uiUrl && !flags.json) console.log(`The live page and the control API are at ${uiUrl}`);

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
