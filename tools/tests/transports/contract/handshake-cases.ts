import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { DialOptions } from "@moqtap/engine";
import { createCertificate } from "@moqtap/proxy";
import { expect } from "vitest";
import { bytes, type Case, certificate, failureOf, HOST, noise, PROTOCOL, quiet } from "./rig.js";

const SECRET_PATH = "/room?jwt=secret";
const OWN_CA = { kind: "ca", pem: certificate.cert } as const;

export const hasIpv6 = Object.values(networkInterfaces()).some((each) =>
  each?.some(({ address }) => address === "::1"),
);

/** The server's certificate names only relay.test and 192.0.2.1, which are never dialled. */
function refusedCertificate(what: string, cause: RegExp, dial: (ownPem: string) => Partial<DialOptions>): Case {
  return {
    name: `${what} is refused, with the cause`,
    needs: "certificates",
    async run(rig) {
      const { cert, key } = await createCertificate({ hosts: ["relay.test", "192.0.2.1"] });
      const { port } = await rig.listenAndAccept({ cert, key });
      const error = await failureOf(rig.dial(port, { path: SECRET_PATH, ...dial(cert) }));
      expect(error.failure).toBe("certificate");
      expect(error.message).toMatch(cause);
      expect(error.message).not.toContain("secret");
      expect((await rig.dial(port, { trust: { kind: "insecure" } })).protocol).toBe(PROTOCOL);
    },
  };
}

async function sendJunk(port: number, overTcp: boolean): Promise<void> {
  const udp = createSocket("udp4");
  for (let index = 0; index < 40; index++) {
    const junk = noise([1, 7, 40, 1200][index % 4] as number, `${index}`);
    // Every other one starts as a handshake would.
    if (index % 8 >= 4) junk.set((overTcp ? [0x16, 3, 1] : [0xc0, 0, 0, 0, 1, 8]).slice(0, junk.length));
    if (overTcp) {
      const socket = connect(port, HOST).on("error", () => {});
      await new Promise((resolve) => socket.resume().end(junk).once("close", resolve));
    } else {
      await new Promise((resolve) => udp.send(junk, port, HOST, resolve));
    }
  }
  udp.close();
}

export const handshakeCases: Case[] = [
  {
    name: "the offer arrives in order, and the answer comes back",
    async run(rig) {
      const { kind } = rig.subject;
      const protocols = ["moqt-18", "moq-00", "moqt-16"];
      const { client, server } = await rig.join((await rig.listen()).port, { protocols }, "moq-00");
      expect(rig.requests).toMatchObject([{ kind, protocols, path: kind === "quic" ? "" : "/" }]);
      expect(rig.requests[0]?.remoteAddress).not.toBe("");
      for (const { connection } of [client, server]) {
        expect([connection.kind, connection.protocol]).toEqual([kind, "moq-00"]);
      }
    },
  },
  {
    name: "path, query, headers and odd subprotocols pass exactly",
    only: "webtransport",
    async run(rig) {
      const path = "/a/../b//%7e%2F?jwt=x.y&&q=%20+'";
      const protocols = ['a,"b"', "c\\d; e", "f"];
      const headers = { Origin: "https://app.test", authorization: "Bearer a, b" };
      const { client } = await rig.join((await rig.listen()).port, { path, protocols, headers }, protocols[0]);
      expect(rig.requests[0]).toMatchObject({
        path,
        protocols,
        headers: { origin: "https://app.test", authorization: "Bearer a, b" },
      });
      expect(client.connection.protocol).toBe(protocols[0]);
    },
  },
  {
    name: "no offer and no answer stay absent, and no origin is made up",
    only: "webtransport",
    async run(rig) {
      const { port } = await rig.listen();
      for (const protocols of [[], [PROTOCOL]]) {
        const { client, server } = await rig.join(port, { protocols }, undefined);
        expect(rig.requests.at(-1)?.protocols).toEqual(protocols);
        expect(rig.requests.at(-1)?.headers).not.toHaveProperty("origin");
        expect([client.connection.protocol, server.connection.protocol]).toEqual([undefined, undefined]);
      }
    },
  },
  {
    name: "a refusal comes back with its status or reason, and without the path",
    cleanOnly: true,
    async run(rig) {
      for (const status of [400, 403, 404, 502]) {
        const { port } = await rig.listen({}, (request) => request.refuse(status, "not today"));
        const error = await failureOf(rig.dial(port, { path: SECRET_PATH }));
        expect(error.failure).toBe("refused");
        expect(error.message).toContain(rig.subject.kind === "quic" ? "not today" : `${status}`);
        expect(error.status).toBe(rig.subject.kind === "quic" ? undefined : status);
        expect(error.message).not.toContain("secret");
      }
    },
  },
  {
    name: "a dial can be aborted, and accepting a client that has gone fails or closes",
    cleanOnly: true,
    async run(rig) {
      const { port } = await rig.listen();
      expect((await failureOf(rig.dial(port, { signal: AbortSignal.abort() }))).failure).toBe("aborted");
      const controller = new AbortController();
      const failure = failureOf(rig.dial(port, { signal: controller.signal }));
      const request = await rig.until(() => rig.requests[0]);
      controller.abort();
      expect((await failure).failure).toBe("aborted");
      await quiet();
      // The news may still be on its way.
      const accepted = await rig.accept(request, PROTOCOL).catch(() => undefined);
      if (accepted !== undefined) await rig.closeOf(rig.watch(accepted).listen());
    },
  },
  {
    name: "a server that is down or does not answer is unreachable",
    async run(rig) {
      const server = await rig.listen();
      const dial = { timeoutMs: 150, path: SECRET_PATH };
      const silent = await failureOf(rig.dial(server.port, dial));
      await server.close();
      for (const error of [silent, await failureOf(rig.dial(server.port, dial))]) {
        expect(error.failure).toBe("unreachable");
        expect(error.message).toContain(`${server.port}`);
        expect(error.message).not.toContain("secret");
      }
    },
  },
  {
    name: "a port in use is named",
    async run(rig) {
      const { port } = await rig.listen();
      const error = await failureOf(rig.listen({ port }));
      expect([error.failure, error.message]).toEqual(["address-in-use", expect.stringContaining(`${port}`)]);
    },
  },
  {
    name: "a port out of range is a bad address",
    needs: "sockets",
    async run(rig) {
      expect((await failureOf(rig.listen({ port: 70_000 }))).failure).toBe("bad-address");
      expect((await failureOf(rig.dial(70_000))).failure).toBe("bad-address");
    },
  },
  {
    name: "a CA vouches for a host name and an IPv4 address",
    needs: "certificates",
    async run(rig) {
      const { port } = await rig.listenAndAccept();
      for (const host of ["localhost", HOST]) {
        expect((await rig.dial(port, { host, trust: OWN_CA })).protocol).toBe(PROTOCOL);
      }
    },
  },
  {
    name: "a CA vouches for an IPv6 address",
    needs: "ipv6",
    async run(rig) {
      const { port } = await rig.listenAndAccept({ host: "::1" });
      expect((await rig.dial(port, { host: "::1", trust: OWN_CA })).protocol).toBe(PROTOCOL);
    },
  },
  refusedCertificate("a wrong host name", /name/i, (pem) => ({ host: "localhost", trust: { kind: "ca", pem } })),
  refusedCertificate("a wrong IP address", /name|address/i, (pem) => ({ trust: { kind: "ca", pem } })),
  refusedCertificate("another CA's certificate", /issuer|signed|signature/i, () => ({ trust: OWN_CA })),
  refusedCertificate("a certificate that no root vouches for", /issuer|signed/i, () => ({ trust: undefined })),
  refusedCertificate("a wrong hash", /hash|sha-?256/i, () => ({})),
  {
    name: "junk at the port harms neither the server nor its connections",
    needs: "sockets",
    async run(rig) {
      const listener = await rig.listen();
      const { client, server } = await rig.join(listener.port, {}, PROTOCOL);
      await sendJunk(listener.port, listener.ownsTcpPort);
      server.listen();
      client.listen().openUni().write(bytes("alive"));
      await rig.until(() => server.streams[0]?.text === "alive");
      await rig.join(listener.port, {}, PROTOCOL);
      expect(rig.requests).toHaveLength(2);
    },
  },
  {
    name: "plain TCP is handed over whole, or the TCP port is left alone",
    needs: "sockets",
    async run(rig) {
      const onPlainTcp = (socket: unknown): void => void (socket as Socket).pipe(socket as Socket);
      const { port, ownsTcpPort } = await rig.listen({ onPlainTcp });
      const socket = connect(port, HOST).setEncoding("utf8");
      socket.write("GET");
      const heard = await once(socket, "data").catch((error: NodeJS.ErrnoException) => [error.code]);
      socket.destroy();
      expect(heard).toEqual([ownsTcpPort ? "GET" : "ECONNREFUSED"]);
    },
  },
];
