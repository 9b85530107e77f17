import { setTimeout as sleep } from "node:timers/promises";
import type { Feed } from "@moqtap/peers";
import type { RunningProxy, Verdict } from "@moqtap/proxy";
import { expect } from "vitest";
import type { Route } from "./loopback.js";
import { type Rig, type RigOptions, rig } from "./rig.js";

/** A relay behind a proxy that runs a built-in scenario. Windows are short, so that verdicts come quickly. */
export function builtin(
  route: Route,
  name: string,
  vars: RigOptions["vars"] = {},
  options: RigOptions = {},
): Promise<Rig> {
  return rig(route, { scenario: `builtin:${name}`, vars, ...options });
}

export const QUICK = { settle: "100ms" };

export async function decided(proxy: RunningProxy): Promise<Verdict> {
  await expect.poll(() => proxy.verdict().decided, { timeout: 30_000, interval: 20 }).toBe(true);
  return proxy.verdict();
}

/** With a `feed`, media goes on meanwhile. */
export async function expectPass(proxy: RunningProxy, feed?: Feed): Promise<void> {
  expect(await (feed ? playUntilDecided(proxy, feed) : decided(proxy))).toMatchObject({ reasons: [], outcome: "pass" });
}

/** Groups that are this far apart are live, and no backlog. */
const GROUP_MS = 60;

/** Sends each group on a stream of its own, a while after the proxy has seen the one before. */
export async function play(proxy: RunningProxy, feed: Feed, groups: number[], payload = "frame"): Promise<void> {
  for (const groupId of groups) {
    const stream = feed.openSubgroup({ groupId });
    await stream.write({ objectId: 0, payload });
    stream.finish();
    await proxy.waitFor({ on: "stream-header", group: groupId });
    await sleep(GROUP_MS);
  }
}

/** Sends new groups for as long as the verdict needs them. */
export async function playUntilDecided(proxy: RunningProxy, feed: Feed): Promise<Verdict> {
  for (let groupId = 1000; groupId < 1400 && !proxy.verdict().decided; groupId++) {
    void feed.send({ groupId, objectId: 0, payload: "frame" });
    await sleep(GROUP_MS);
  }
  return decided(proxy);
}

/** Time in which something that must not happen would have. */
export const quietMoment = (): Promise<void> => sleep(150);

export const hasRole =
  (role: string) =>
  (event: { facts?: { role: string } }): boolean =>
    event.facts?.role === role;
