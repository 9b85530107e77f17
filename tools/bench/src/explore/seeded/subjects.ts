// The two set-ups that are searched: a player before a sound origin, and a relay between sound clients.

import type { WebTransportLike } from "@moqtap/peers/web";
import { Broadcast } from "./peers/broadcast.js";
import { type Bug, Build, ignore, sleep } from "./peers/bug.js";
import { Player, type Surroundings } from "./peers/player.js";
import { Relay } from "./peers/relay.js";

export type Subject = "player" | "relay";

/** Options for `simulate` and `explore`, narrow enough to run over sockets too. */
export interface SetUp {
  readonly draft: 18;
  readonly upstream: { start(): (session: { readonly transport: WebTransportLike }) => void };
  client(context: Surroundings): Promise<void>;
}

/** When the two viewers dial the relay. */
const JOIN_MS = [150, 1400];

function player(bug: Bug | undefined): SetUp {
  return {
    draft: 18,
    upstream: {
      start: () => {
        const broadcast = new Broadcast();
        return ({ transport }) => void broadcast.serve(transport, "server");
      },
    },
    client: (context) => new Player(context, new Build(bug)).play(),
  };
}

async function publishAndWatch(context: Surroundings, viewers: number): Promise<void> {
  const watch = (ms: number): Promise<void> => sleep(ms).then(() => new Player(context, new Build()).play());
  const watched = Promise.all(JOIN_MS.slice(0, viewers).map(watch));
  await Promise.all([watched, new Broadcast().publish(() => context.connect(), watched.catch(ignore))]);
}

function relay(bug: Bug | undefined, viewers: number): SetUp {
  return {
    draft: 18,
    upstream: {
      start: () => {
        const underTest = new Relay(new Build(bug));
        return ({ transport }) => underTest.accept(transport);
      },
    },
    client: (context) => publishAndWatch(context, viewers),
  };
}

/** With no bug, the subject is sound. */
export function setUp(subject: Subject, bug?: Bug, viewers = JOIN_MS.length): SetUp {
  return subject === "player" ? player(bug) : relay(bug, viewers);
}
