// What two WebTransport peers must see of each other. Each check has a session of its own, and throws if it fails.

import type { Credit, Endpoint } from "./endpoint.js";

export const OFFER: readonly string[] = ["first", "second"];
export const CLOSE_CHECK = "a close's code and reason";
const LARGEST_CODE = 0xffff_ffff;
const DATAGRAMS = 20;
/** More than any initial credit, but for one so large that it never needs renewing. */
const LOAD: Credit = { bytes: 20e6, uni: 1000, bidi: 1000 };
const ENDLESS = 2 ** 50;

/** What a check needs that not every peer has. `Pair` says who can do what. */
export type Ability = "stop" | "acknowledgements" | "reliable-reset" | "credit" | "goaway";

export interface Check {
  readonly name: string;
  readonly needs?: Ability;
  /** The receiver is 25 ms away, so that the proxy has acknowledged what it has not yet passed on. */
  readonly distant?: boolean;
  run(sender: Endpoint, receiver: Endpoint): Promise<void>;
}

async function exceedCredit(sender: Endpoint, receiver: Endpoint): Promise<void> {
  for (const end of [sender, receiver]) {
    const credit = end.of("open")[0]?.credit;
    // Without it, webtransport-go turns flow control off.
    if (!credit?.bytes || !credit.uni || !credit.bidi) throw new Error(`the ${end.side} was given no initial credit`);
    for (const kind of ["bytes", "uni", "bidi"] as const) {
      if (credit[kind] < LOAD[kind] || credit[kind] > ENDLESS) continue;
      throw new Error(`the ${end.side} has a credit of ${credit[kind]} (${kind}), which this load does not use up`);
    }
  }
  const streams = LOAD.uni + LOAD.bidi;
  const bytes = LOAD.bytes / streams;
  for (let index = 0; index < streams; index++)
    sender.tell({ do: "open", bytes, bidi: index >= LOAD.uni }, { do: "finish" });
  await receiver.expect({ type: "finished", bytes, intact: true }, streams);
  await sender.expect({ type: "finished", bytes, intact: true }, LOAD.bidi);
}

export const CHECKS: readonly Check[] = [
  {
    name: "hash, path and subprotocol",
    run: (sender) => sender.expect({ type: "open", protocol: "second" }),
  },
  {
    name: "unidirectional streams",
    async run(sender, receiver): Promise<void> {
      for (let index = 0; index < 10; index++) sender.tell({ do: "open", bytes: 100_000 }, { do: "finish" });
      await receiver.expect({ type: "finished", bytes: 100_000, intact: true }, 10);
    },
  },
  {
    name: "a bidirectional stream",
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "open", bytes: 300_000, bidi: true }, { do: "finish" });
      for (const end of [receiver, sender]) await end.expect({ type: "finished", bytes: 300_000, intact: true });
    },
  },
  {
    name: "datagrams",
    async run(sender, receiver): Promise<void> {
      for (let count = 1; count <= DATAGRAMS; count++) {
        sender.tell({ do: "datagram", bytes: 1000 });
        await receiver.expect({ type: "datagram", bytes: 1000, intact: true }, count);
      }
    },
  },
  {
    name: "a reset's code",
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "open", bytes: 10 });
      await receiver.next("started");
      sender.tell({ do: "reset", code: 77 });
      await receiver.expect({ type: "reset", code: 77 });
    },
  },
  {
    name: "a stop's code",
    needs: "stop",
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "open", bytes: 10 }, { do: "awaitStop" });
      await receiver.next("started");
      receiver.tell({ do: "stop", code: 78 });
      await sender.expect({ type: "stopped", code: 78 });
    },
  },
  {
    name: CLOSE_CHECK,
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "close", code: LARGEST_CODE, reason: "going away" });
      await receiver.expect({ type: "closed", code: LARGEST_CODE, reason: "going away" });
    },
  },
  {
    name: "data before a close",
    needs: "acknowledgements",
    distant: true,
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "open", bytes: 300_000 }, { do: "deliver" }, { do: "close", code: 5, reason: "done" });
      await receiver.expect({ type: "finished", bytes: 300_000, intact: true });
    },
  },
  {
    name: "a reset with a reliable prefix",
    needs: "reliable-reset",
    distant: true,
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "resetAt", bytes: 60_000, reliable: 50_000, code: 79 });
      await receiver.expect({ type: "reset", code: 79, intact: true });
      const bytes = receiver.of("reset")[0]?.bytes ?? 0;
      if (bytes < 50_000) throw new Error(`the ${receiver.side} had ${bytes} of 50000 reliable bytes`);
    },
  },
  {
    name: "a reset's code outside the mapping",
    needs: "reliable-reset",
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "resetAt", bytes: 10, reliable: 10, code: 2, bare: true });
      await receiver.expect({ type: "reset", code: 2, bare: true });
    },
  },
  { name: "more than the initial credit", needs: "credit", run: exceedCredit },
  {
    name: "HTTP/3 GOAWAY",
    needs: "goaway",
    async run(sender, receiver): Promise<void> {
      sender.tell({ do: "goaway" });
      await receiver.next("draining");
    },
  },
];
