// A player and a relay of draft 16, each sound unless one of its seeded bugs is switched on.

import type { Role, SetUp } from "../../common/set-up.js";
import { Broadcast } from "./broadcast.js";
import type { Bug } from "./bugs.js";
import { Player } from "./player.js";
import { publish } from "./publisher.js";
import { Relay } from "./relay.js";
import { serve } from "./serve.js";
import { Session } from "./session.js";
import { Subscriber } from "./subscriber.js";
import { ignore } from "./waiting.js";

export { BUGS, type Bug } from "./bugs.js";

type Accept = ReturnType<SetUp["upstream"]["start"]>;

function startOrigin(): Accept {
  const { find } = new Broadcast();
  return ({ transport }) => {
    const session = new Session(transport, "server");
    serve(session, find);
    // It subscribes to nothing, but stray streams must be read for their credit to return.
    new Subscriber(session);
  };
}

/** What `simulate` needs to run `subject`. Every other peer is sound. */
export function setUp(subject: Role, bug?: Bug, viewers = 2): SetUp {
  if (subject === "player") {
    return { draft: 16, upstream: { start: startOrigin }, client: (context) => new Player(context, bug).play() };
  }
  return {
    draft: 16,
    upstream: {
      start(): Accept {
        const relay = new Relay(bug);
        return ({ transport }) => relay.accept(transport);
      },
    },
    async client(context): Promise<void> {
      // The publisher dials first, so that it has session 1.
      const first = context.connect();
      let dials = 0;
      const watched = first
        .catch(ignore)
        .then(() => Promise.all(Array.from({ length: viewers }, () => new Player(context).play())));
      await Promise.all([watched, publish(() => (dials++ === 0 ? first : context.connect()), watched.catch(ignore))]);
    },
  };
}
