// The network on one side of the proxy, with a program at its far end.

import type { BidiStream, Clock, Connection, ReceiveStream, SendStream, Transport } from "@moqtap/engine";
import { type ConnectedPair, memoryTransport } from "@moqtap/engine/memory";
import type { Program } from "./program.js";

type Listener = Record<string, ((...args: unknown[]) => unknown) | undefined>;

/** The transport calls listeners from the clock, so each must be told whose it is. A program that has ended hears nothing. */
function bindListener(program: Program, source: Connection | SendStream | ReceiveStream): void {
  const listen = source.listen.bind(source) as (listener: object) => void;
  source.listen = (listener: object): void => {
    const bound = new Proxy(listener as Listener, {
      get(target, name: string): unknown {
        const method = target[name];
        if (typeof method !== "function") return method;
        return (...args: unknown[]): unknown => {
          if (name === "uniStream") bindListener(program, args[0] as ReceiveStream);
          if (name === "bidiStream") bindBoth(program, args[0] as BidiStream);
          return program.call(() => method.apply(target, args));
        };
      },
    });
    listen(bound);
  };
}

function bindBoth(program: Program, stream: BidiStream): BidiStream {
  for (const half of [stream.send, stream.receive]) bindListener(program, half);
  return stream;
}

export class Leg {
  readonly transport: Transport;
  readonly #kills = new WeakMap<Connection, () => void>();

  constructor(clock: Clock, latencyMs: number) {
    const onPair = (pair: ConnectedPair): void => {
      for (const role of ["client", "server"] as const) this.#kills.set(pair[role], () => pair.kill(role));
    };
    this.transport = { ...memoryTransport({ clock, latencyMs, liveness: true, onPair }), name: "a simulation" };
  }

  /** Makes a connection the program's. When that ends, a close under way still finishes, and else it falls silent. */
  give(connection: Connection, program: Program): Connection {
    const openUni = connection.openUni.bind(connection);
    const openBidi = connection.openBidi.bind(connection);
    const close = connection.close.bind(connection);
    bindListener(program, connection);
    connection.openBidi = (): BidiStream => bindBoth(program, openBidi());
    connection.openUni = (): SendStream => {
      const stream = openUni();
      bindListener(program, stream);
      return stream;
    };
    connection.close = (...args): void => {
      if (program.alive) this.#kills.delete(connection);
      close(...args);
    };
    program.onEnd(() => this.#kills.get(connection)?.());
    return connection;
  }
}
