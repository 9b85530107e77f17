// The proxy's process. Its arguments are the upstream URL, the mode and the kind.

import "@moqtap/draft-08";
import "@moqtap/draft-16";
import { Action, Gate, type Hook, type ProxyEvent, startProxy } from "@moqtap/proxy";
import { type Kind, type Mode, transportOf } from "./case.js";
import { heard } from "./gauge.js";

const gate = new Gate();
process.on("message", (message) => message === "release" && gate.release());
const [upstream, mode, kind] = process.argv.slice(2) as [string, Mode, Kind];

function hear(name: string): void {
  heard[name] = (heard[name] ?? 0) + 1;
}

function onEvent(event: ProxyEvent): void {
  hear(event.type);
  if (event.type === "SessionRefused") hear(event.cause);
  if (event.type !== "Impairment") return;
  const { impairment } = event;
  hear(impairment.kind);
  if (impairment.kind === "LimitReached") hear(impairment.limit);
  if (impairment.kind === "EgressQueueFull") hear(`${impairment.scope} queue full`);
}

const hook: Hook = {
  onControlMessage: Action.pass,
  onObject: (): Action => (mode === "holding" ? Action.pass().held(gate) : Action.pass()),
  onStreamEnd: Action.pass,
};

const watching = mode === "bare" ? {} : { hook, onEvent };
const transport = transportOf(kind);
const { port } = await startProxy({ upstream, listen: "127.0.0.1:0", insecure: true, transport, ...watching });
console.log(JSON.stringify({ port }));
