// A peer that is silent must be kept, and one that is dead must be noticed.

import assert from "node:assert/strict";
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Case, onEveryKind, onQuic, type Run } from "../case.js";
import { checkAlive } from "../mixed-streams.js";
import { describeClose, dial, type Peer, type PeerOptions, startRelay } from "../peers.js";
import { ProxyProcess } from "../proxy-process.js";
import { Rig } from "../rig.js";

/** The victim's idle timeout of 30 s starts again at the first keep-alive that it misses, 10 s in. */
const NOTICED_WITHIN_MS = 45_000;
const FROZEN_MS = 50_000;

function startVictim(options: PeerOptions, ...port: string[]): ChildProcess {
  const victim = fork(new URL("../victim-main.js", import.meta.url), [JSON.stringify(options), ...port]);
  process.on("exit", () => victim.kill("SIGKILL"));
  victim.on("exit", (code) => assert(!code, `a far peer's process failed with ${code}`));
  return victim;
}

/** A session whose client is in another process. */
async function remoteClient(run: Run, options: PeerOptions): Promise<{ victim: ChildProcess; survivor: Peer }> {
  const relay = await startRelay(options);
  const proxy = await ProxyProcess.start(run, relay.port);
  const victim = startVictim(options, String(proxy.port));
  const [survivor] = await Promise.all([relay.session(1), once(victim, "message")]);
  return { victim, survivor };
}

async function checkNoticed(run: Run, victim: ChildProcess, survivor: Peer): Promise<void> {
  survivor.expectsClose = true;
  const killed = performance.now();
  victim.kill("SIGKILL");
  const close = await survivor.whenClosed;
  const waited = performance.now() - killed;
  run.note(`closed after ${Math.round(waited / 1000)} s: ${describeClose(close)}`);
  assert.equal(close.by, "peer", "the proxy did not close the other leg");
  assert(waited < NOTICED_WITHIN_MS, "the proxy noticed late");
}

const WAITING = { capSeconds: 150, variants: onEveryKind("hooked"), waits: true } as const;

const idle: Case = {
  ...WAITING,
  name: "idle",
  criterion: "after a minute with nothing but the relay's keep-alives, a client that times out at 5 s has its session",
  variants: onQuic("hooked"),
  async run(run): Promise<void> {
    const rig = await Rig.start(run, { client: { keepAliveMs: 0, idleTimeoutMs: 5000 }, relay: { keepAliveMs: 1500 } });
    const pair = await rig.connect();
    await sleep(run.scaled(60_000));
    await checkAlive(pair);
  },
};

const killedClient: Case = {
  ...WAITING,
  name: "killed-client",
  criterion: "the proxy closes the relay's leg within 45 s of the client's SIGKILL",
  async run(run): Promise<void> {
    const { victim, survivor } = await remoteClient(run, { kind: run.kind });
    await checkNoticed(run, victim, survivor);
  },
};

const killedRelay: Case = {
  ...WAITING,
  name: "killed-relay",
  criterion: "the proxy closes the client's leg within 45 s of the relay's SIGKILL",
  async run(run): Promise<void> {
    const victim = startVictim({ kind: run.kind });
    const [port] = await once(victim, "message");
    const proxy = await ProxyProcess.start(run, port);
    await checkNoticed(run, victim, await dial({ kind: run.kind }, proxy.port, 1));
  },
};

const frozenClient: Case = {
  ...WAITING,
  name: "frozen-client",
  criterion: "a client that is stopped for 50 s keeps its session, where both peers allow 120 s",
  variants: onQuic("hooked"),
  async run(run): Promise<void> {
    const { victim, survivor } = await remoteClient(run, { kind: run.kind, leg: { idleTimeoutMs: 120_000 } });
    victim.kill("SIGSTOP");
    await sleep(FROZEN_MS);
    survivor.expectsClose = true;
    victim.kill("SIGCONT");
    victim.send("close");
    assert.equal(Buffer.from((await survivor.whenClosed).reason).toString(), "awake");
  },
};

export const LIVENESS_CASES: readonly Case[] = [idle, killedClient, killedRelay, frozenClient];
