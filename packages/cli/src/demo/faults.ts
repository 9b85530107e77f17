// The demo that ends by itself: a short track through a hook that drops some objects and delays another.

import { setTimeout as sleep } from "node:timers/promises";
import type { DraftId } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import type { Feed, ReceivedObject } from "@moqtap/peers";
import { Action, type Hook, type ProxyEvent, type ProxyOptions, type TransportName } from "@moqtap/proxy";
import { NAMESPACE, openStage } from "./stage.js";

const TRACK = "video";
const GROUPS = 3;
const OBJECTS_PER_GROUP = 5;
const INTERVAL_MS = 20;
const PAYLOAD_BYTES = 1200;
const DELAY_MS = 150;
const TIME_LIMIT_MS = 20_000;

export const FAULTS = `drops object 2 of every group, and delays object 3 of group 1 by ${DELAY_MS} ms`;

const hook: Hook = {
  onObject({ groupId, objectId }): Action | undefined {
    if (objectId === 2n) return Action.drop();
    return groupId === 1n && objectId === 3n ? Action.pass().delayed(DELAY_MS) : undefined;
  },
};

/** One object's story, from the publisher's clock, the proxy's events and what the subscriber received. */
export interface Outcome {
  readonly groupId: bigint;
  readonly objectId: bigint;
  readonly action: "passed" | "dropped" | "delayed";
  /** Undefined if it did not arrive. */
  readonly latencyMs: number | undefined;
  /** Whether the subscriber saw what the action promised. */
  readonly asExpected: boolean;
}

interface Sent {
  readonly groupId: bigint;
  readonly objectId: bigint;
  readonly payload: Uint8Array;
  readonly time: number;
}

async function publish(feed: Feed, sent: Sent[]): Promise<void> {
  for (let groupId = 0n; groupId < GROUPS; groupId++) {
    for (let objectId = 0n; objectId < OBJECTS_PER_GROUP; objectId++) {
      const object = { groupId, objectId, payload: new Uint8Array(PAYLOAD_BYTES).fill(sent.length) };
      sent.push({ ...object, time: performance.now() });
      await feed.send({ ...object, timestamp: sent.length * INTERVAL_MS });
      await sleep(INTERVAL_MS);
    }
  }
  feed.done();
}

function outcomeOf(
  sent: Sent,
  events: readonly ProxyEvent[],
  received: readonly ReceivedObject[],
  keepsIds: boolean,
): Outcome {
  const { groupId, objectId } = sent;
  const isIt = (other: { groupId: bigint; objectId: bigint }): boolean =>
    other.groupId === groupId && other.objectId === objectId;
  const seen = events.find((event) => event.type === "Object" && isIt(event));
  const applied = events.flatMap((event) =>
    event.type === "ActionApplied" && event.unit === seen?.seq ? event.action : [],
  );
  const action = applied.includes("DropElide") ? "dropped" : applied.includes("Delay") ? "delayed" : "passed";

  // Each payload is unique, and where objects carry no IDs it is all that tells them apart.
  const isSame = (other: ReceivedObject): boolean => Buffer.compare(other.payload, sent.payload) === 0;
  const arrival = received.find(keepsIds ? isIt : (other): boolean => other.groupId === groupId && isSame(other));
  const latencyMs = arrival && arrival.time - sent.time;
  const intact = arrival !== undefined && isSame(arrival);
  const asExpected =
    action === "dropped" ? !arrival : intact && (action !== "delayed" || Number(latencyMs) >= DELAY_MS);
  return { groupId, objectId, action, latencyMs, asExpected };
}

/** `onReady` is told how the parties talk, and where the proxy listens, before any traffic. */
export async function runFaults(
  draft: DraftId,
  transport: TransportName | undefined,
  { record }: Pick<ProxyOptions, "record">,
  onReady: (carrier: string, url: string) => void,
): Promise<Outcome[]> {
  const sent: Sent[] = [];
  const events: ProxyEvent[] = [];
  const tracks = { [TRACK]: (feed: Feed): Promise<void> => publish(feed, sent) };
  const stage = await openStage({
    draft,
    transport,
    tracks,
    proxy: { hook, record, onEvent: (event) => events.push(event) },
  });
  try {
    onReady(stage.carrier, stage.proxy.url);
    const subscription = (await stage.connect()).subscribe(NAMESPACE, TRACK);
    const tooLong = sleep(TIME_LIMIT_MS, undefined, { ref: false }).then(() => {
      throw new Error(`The demo's track did not arrive within ${TIME_LIMIT_MS / 1000} s.`);
    });
    await Promise.race([subscription.done, tooLong]);
    const keepsIds = codecFor(draft)?.traits.objectIds === "sent";
    return sent.map((object) => outcomeOf(object, events, subscription.objects, keepsIds));
  } finally {
    await stage.close();
  }
}
