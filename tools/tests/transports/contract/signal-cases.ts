// What a peer says beside its data: bare codes, drain signals and signs of life.

import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, Liveness } from "@moqtap/engine";
import { expect } from "vitest";
import { bytes, type Case, PROTOCOL, quiet } from "./rig.js";

const LARGEST = 2n ** 62n - 1n;

function livenessOf(connection: Connection): Liveness {
  if (connection.liveness === undefined) throw new Error("The connection has no liveness");
  return connection.liveness();
}

export const signalCases: Case[] = [
  {
    name: "bare codes of resets, stops and closes arrive as they were sent",
    only: "webtransport",
    needs: "bare codes",
    async run(rig) {
      const { client, server } = await rig.connect();
      const codes = [2n, LARGEST, 2n].map((code, index) => ({ code, bare: index < 2 }));
      for (const [index, { code, bare }] of codes.entries()) {
        const { sent: writer, received: reader } = client.openBidi();
        writer.write(bytes("x"));
        const reply = await rig.until(() => server.replies[index]);
        writer.stream.reset(code, { bare });
        reader.stop(code, bare);
        expect([await rig.until(() => reply.outcome), reply.stoppedBare]).toEqual([code, bare]);
        const far = server.streams[index];
        expect([await rig.until(() => far?.ending), far?.resetDetails?.bare ?? false]).toEqual([code, bare]);
      }
      expect(() => client.connection.close(LARGEST + 1n, bytes(""), 0, true)).toThrow(RangeError);
      client.connection.close(3n, bytes("bye"), 1000, true);
      expect(await rig.closeOf(server)).toMatchObject({ by: "peer", code: 3n, bare: true });
    },
  },
  {
    name: "bare is reported only where codes are mapped",
    async run(rig) {
      const mapped = rig.subject.kind === "webtransport" && rig.subject.cannot?.["bare codes"] === undefined;
      const { client, server } = await rig.connect();
      const { sent: writer, received: reader } = client.openBidi();
      writer.write(bytes("x"));
      const reply = await rig.until(() => server.replies[0]);
      writer.stream.reset(2n, { bare: true });
      reader.stop(2n, true);
      await rig.until(() => reply.outcome === 2n && server.streams[0]?.ending === 2n);
      client.connection.close(3n, bytes(""), 1000, true);
      const { code, bare } = await rig.closeOf(server);
      const flags = [server.streams[0]?.resetDetails?.bare, reply.stoppedBare, bare].map(Boolean);
      expect([code, flags]).toEqual([3n, [mapped, mapped, mapped]]);
    },
  },
  ...(["client", "server"] as const).map(
    (asking): Case => ({
      name: `each drain signal of the ${asking} is told once, and the session goes on`,
      only: "webtransport",
      async run(rig) {
        const pair = await rig.connect();
        const [from, to] = asking === "client" ? [pair.client, pair.server] : [pair.server, pair.client];
        for (const signal of ["session", "goaway"] as const) {
          expect(from.connection.signalDrain?.(signal)).toBe(true);
          from.connection.signalDrain?.(signal);
          await rig.until(() => to.drains.includes(signal));
        }
        const writers = [from, to].map((end) => end.openUni().pour(bytes("still here")));
        await rig.until(() => writers.every((writer) => writer.outcome === "finished"));
        await rig.until(() => from.streams[0]?.ending && to.streams[0]?.ending);
        await quiet();
        expect([to.drains, from.drains]).toEqual([["session", "goaway"], []]);
      },
    }),
  ),
  {
    name: "raw QUIC has no drain signals",
    only: "quic",
    async run(rig) {
      const { connection } = (await rig.connect()).server;
      expect([connection.signalDrain?.("goaway"), connection.signalDrain?.("session")]).not.toContain(true);
    },
  },
  {
    name: "the answer to a ping ends a silence but not idleness, and a ping ends both",
    needs: "liveness",
    cleanOnly: true,
    async run(rig) {
      const { client, server } = await rig.connect({ client: { keepAliveMs: 0 }, server: { keepAliveMs: 0 } });
      const ends = [client.connection, server.connection];
      await rig.poll(() => ends.every((end) => livenessOf(end).silentMs > 300));
      const pingedAt = performance.now();
      const since = (): number => performance.now() - pingedAt + 50;
      client.connection.ping?.();
      await rig.poll(() => livenessOf(client.connection).silentMs <= since());
      expect(livenessOf(client.connection).idleMs).toBeGreaterThan(since());
      expect(livenessOf(server.connection).idleMs).toBeLessThanOrEqual(since());
      await sleep(100);
      expect(livenessOf(client.connection).silentMs).toBeGreaterThan(50);
    },
  },
  {
    name: "each end learns the other's idle timeout, and accept can change the server's",
    needs: "announced idle timeouts",
    async run(rig) {
      const { port } = await rig.listen({ idleTimeoutMs: 50_000 });
      const announced: (number | undefined)[] = [];
      for (const index of [0, 1]) {
        const dialled = rig.dial(port, { idleTimeoutMs: 40_000 });
        const request = await rig.until(() => rig.requests[index]);
        const accepted = await rig.accept(request, PROTOCOL, 45_000);
        announced.push(livenessOf(await dialled).idleTimeoutMs);
        expect([request.idleTimeoutMs, livenessOf(accepted).idleTimeoutMs]).toEqual([40_000, 40_000]);
      }
      expect(announced).toEqual([rig.subject.kind === "quic" ? 45_000 : 50_000, 45_000]);
    },
  },
];
