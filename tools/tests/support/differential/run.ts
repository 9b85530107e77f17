// Runs a case directly and through the proxy, and says what is wrong.

import type { ProxyEvent } from "@moqtap/engine";
import { Actor, legOf } from "./actor.js";
import { judge, owed } from "./oracle.js";
import type { Case } from "./plan.js";
import { openStage } from "./stage.js";
import { SIDES, Trace } from "./trace.js";

const LOOK_EVERY_MS = 20;
/** A run that hangs is given up after this many looks. A busy machine makes them slower, and so waits longer. */
const MOST_LOOKS = 2000;
/** A packet that holds only a close is smaller. */
const SMALL_PACKET_BYTES = 256;

export interface Run {
  readonly trace: Trace;
  readonly events: readonly ProxyEvent[] | undefined;
  readonly wrong: readonly string[];
}

export async function run(plan: Case, proxied: boolean): Promise<Run> {
  const trace = new Trace(plan);
  const events: ProxyEvent[] | undefined = proxied && plan.proxy !== "bare" ? [] : undefined;
  let started = false;
  const closing = (): boolean => SIDES.some((side) => trace[side].closed);
  const stage = await openStage({
    plan,
    proxied,
    legs: { client: legOf(plan, "client"), relay: legOf(plan, "relay") },
    onEvent: events && ((event): void => void events.push(event)),
    // QUIC does not repeat a close, so a path that lost one would leave nothing sure. A lost handshake is only slow.
    mayLose: (size) => started && (size > SMALL_PACKET_BYTES || !closing()),
  });
  const until = async (done: () => boolean): Promise<boolean> => {
    for (let looks = 0; looks < MOST_LOOKS && !done(); looks++) await stage.pass(LOOK_EVERY_MS);
    return done();
  };
  const givenUp = (wrong: string[]): Run => ({ trace, events, wrong: ["the run hung", ...wrong] });

  try {
    const client = new Actor("client", stage.client, trace, stage.after);
    const actors = [client, new Actor("relay", stage.relay, trace, stage.after)];
    if (!(await until(() => actors.every(({ greeted }) => greeted)))) return givenUp(["SETUP was not exchanged"]);
    started = true;
    for (const actor of actors) actor.start();
    if (!plan.client.close && !plan.relay.close) {
      if (!(await until(() => actors.every(({ idle }) => idle) && owed(trace).length === 0)))
        return givenUp(owed(trace));
      client.close("patiently");
    }
    if (!(await until(() => SIDES.every((side) => trace[side].heardClose)))) return givenUp(judge(trace));
  } finally {
    await stage.close();
  }
  return { trace, events, wrong: judge(trace, events) };
}

/** Empty if all is well. A line about the direct run is a fault of the transport or of the oracle. */
export async function differences(plan: Case): Promise<string[]> {
  const [direct, proxied] = await Promise.all([run(plan, false), run(plan, true)]);
  return [
    ...direct.wrong.map((line) => `Directly: ${line}`),
    ...proxied.wrong.map((line) => `Through the proxy: ${line}`),
  ];
}
