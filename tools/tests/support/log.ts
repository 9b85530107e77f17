// Lists that a test can wait on.

import type { Connection } from "@moqtap/engine";
import { type Close, type Direction, Peer } from "./peer.js";

type TypeOf<Item> = Item extends { type: infer Type } ? Type : never;

/** Things in order of arrival, past or still to come. */
export class Log<Item> {
  readonly items: Item[] = [];
  readonly #watchers = new Set<() => void>();

  readonly add = (item: Item): void => {
    this.items.push(item);
    for (const watcher of this.#watchers) watcher();
  };

  at(index: number): Promise<Item> {
    return this.#until(() => this.items[index]);
  }

  first(type: TypeOf<Item>, fits: (item: Item) => boolean = () => true): Promise<Item> {
    return this.#until(() => this.of(type).find(fits));
  }

  of(type: TypeOf<Item>): Item[] {
    return this.items.filter((item) => (item as { type?: unknown }).type === type);
  }

  #until(find: () => Item | undefined): Promise<Item> {
    return new Promise((resolve) => {
      const check = (): void => {
        const found = find();
        if (found === undefined) return;
        this.#watchers.delete(check);
        resolve(found);
      };
      this.#watchers.add(check);
      check();
    });
  }
}

/** On a stream, `bytes` is all that it has brought so far. */
export type Heard =
  | { type: "data" | "end" | "reset"; direction: Direction; bytes: Buffer; code?: bigint }
  | { type: "datagram"; bytes: Buffer }
  | ({ type: "closed" } & Close);

/** What a peer hears on a connection, as one list. */
export function record(connection: Connection): Log<Heard> {
  const log = new Log<Heard>();
  const peer: Peer = new Peer(connection, {
    now: (): number => performance.now(),
    changed(): void {
      for (const { bytes } of peer.datagrams.splice(0)) log.add({ type: "datagram", bytes: Buffer.from(bytes) });
      if (peer.closed) log.add({ type: "closed", ...peer.closed });
    },
  });
  peer.onStream = (received, reply): void => {
    received.onEvent = (): void => {
      const { end, buffer: bytes } = received;
      const direction = reply ? "bidi" : "uni";
      if (end?.kind === "reset") log.add({ type: "reset", direction, bytes, code: end.code });
      else log.add({ type: end ? "end" : "data", direction, bytes });
    };
    received.resume();
  };
  peer.listen();
  return log;
}
