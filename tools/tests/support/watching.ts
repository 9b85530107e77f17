// What the tests of the page, the control API and recordings share.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { Log, noQuic, type Peers, type Rig, type RigOptions, ROUTES, rig, type Subscribed, subscribe } from "./rig.js";

const COMMAND = fileURLToPath(new URL("../../../packages/cli/bin/moqtap.js", import.meta.url));

/** Draft 16: a held SUBSCRIBE_OK, a drop, a delay, a refusal, a datagram, a fetch, and the hostile name and reason. */
export const VERSION_1 = fileURLToPath(new URL("../e2e/fixtures/version-1.jsonl", import.meta.url));
export const route = noQuic ? ROUTES.h2 : ROUTES.raw;

export const MARKUP = '</script><img src=x onerror="document.title=1">';
/** Markup, escape sequences, a line break, a mark that reverses text, and bytes that are not UTF-8. */
export const HOSTILE_REASON = `${MARKUP}\u001b[31m\u001b]0;x\u0007\n\u202e`;
export const HOSTILE_NAME = Buffer.concat([Buffer.from(`${MARKUP}\u001b[31m\n\\`), Buffer.of(0xff, 0xc0)]);
export const HOSTILE_NAME_SHOWN = `${MARKUP}\\u{1b}[31m\\u{a}\\\\xff\\xc0`;

export interface Reply {
  readonly status: number;
  readonly body: unknown;
}

/** Calls the API. Node's fetch would not send a Host of our choosing. */
export async function call(
  base: string,
  method: string,
  path: string,
  body?: unknown,
  headers: Record<string, string> = {},
): Promise<Reply> {
  const sent = request(base + path, { method, headers, agent: false });
  sent.end(body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  const [response] = await once(sent, "response");
  const content = await text(response);
  const isJson = response.headers["content-type"] === "application/json";
  return { status: response.statusCode, body: isJson ? JSON.parse(content) : content };
}

export interface Watched extends Rig, Peers, Subscribed {
  api(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Reply>;
  /** Sends objects 0 to 3 of a group, and returns the IDs that the subscriber has once the last is there. */
  deliver(groupId: number): Promise<number[]>;
}

/** A proxy with its page, and one subscription through it. */
export async function watched({ name = "video", ...options }: RigOptions & { name?: string } = {}): Promise<Watched> {
  const setUp = await rig(route, { ui: true, ...options });
  const peers = await setUp.meet();
  const { feed, subscription } = await subscribe(peers, name);
  return {
    ...setUp,
    ...peers,
    feed,
    subscription,
    api: (...args) => call(setUp.proxy.uiUrl as string, ...args),
    async deliver(groupId) {
      for (let objectId = 0; objectId < 4; objectId++) await feed.send({ groupId, objectId, payload: "frame" });
      const inGroup = (object: { groupId: bigint }): boolean => object.groupId === BigInt(groupId);
      await peers.subscriber.waitFor("object", (object) => inGroup(object) && object.objectId === 3n);
      return subscription.objects.filter(inGroup).map(({ objectId }) => Number(objectId));
    },
  };
}

export interface Command {
  readonly child: ChildProcess;
  /** Standard output. */
  readonly lines: Log<string>;
  readonly exited: Promise<{ code: number | null; stdout: string; stderr: string }>;
  /** The first line under `--json`. Rejects if the command ends without one. */
  listening(): Promise<unknown>;
}

/** Starts the command. */
export function moqtap(...args: string[]): Command {
  const child = spawn(process.execPath, [COMMAND, ...args]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = new Log<string>();
  createInterface(child.stdout).on("line", lines.add);
  const exited = Promise.all([once(child, "close"), text(child.stderr)]).then(([[code], stderr]) => ({
    code,
    stdout: lines.items.join("\n"),
    stderr,
  }));
  const failed = (): Promise<never> => exited.then(({ stderr }) => Promise.reject(new Error(stderr)));
  return { child, lines, exited, listening: async () => JSON.parse(await Promise.race([lines.at(0), failed()])) };
}
