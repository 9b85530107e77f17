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

export async function expectPass(proxy: RunningProxy): Promise<void> {
  expect(await decided(proxy)).toMatchObject({ reasons: [], outcome: "pass" });
}

/** Sends each group on a stream of its own, once the proxy has seen the one before. */
export async function play(proxy: RunningProxy, feed: Feed, groups: number[], payload = "frame"): Promise<void> {
  for (const groupId of groups) {
    const stream = feed.openSubgroup({ groupId });
    await stream.write({ objectId: 0, payload });
    stream.finish();
    await proxy.waitFor({ on: "stream-header", group: groupId });
  }
}

/** Time in which something that must not happen would have. */
export const quietMoment = (): Promise<void> => sleep(150);

export const hasRole =
  (role: string) =>
  (event: { facts?: { role: string } }): boolean =>
    event.facts?.role === role;
