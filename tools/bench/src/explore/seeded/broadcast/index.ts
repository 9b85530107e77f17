// The two set-ups of the broadcast: a player before a sound origin, and a relay between sound clients.

import type { Role, SetUp, Surroundings } from "../../common/set-up.js";
import { Broadcast } from "./broadcast.js";
import { type Bug, Build, ignore, sleep } from "./bug.js";
import { Player } from "./player.js";
import { Relay } from "./relay.js";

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
export function setUp(role: Role, bug?: Bug, viewers = JOIN_MS.length): SetUp {
  return role === "player" ? player(bug) : relay(bug, viewers);
}
