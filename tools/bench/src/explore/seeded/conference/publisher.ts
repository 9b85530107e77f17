// The speaker's client: offers the broadcast to a relay, and comes back whenever its session is lost.

import type { Message } from "@moqtap/draft-16";
import { Broadcast } from "./broadcast.js";
import { serve } from "./serve.js";
import { type Connect, dial, type Fields, PATIENCE_MS, type Session } from "./session.js";
import { NAMESPACE } from "./track.js";
import { Signal, sleep, within } from "./waiting.js";

const RETRY_MS = 250;
const HEARTBEAT_MS = 3000;
const HANDOVER_MS = 1500;

/** Announces, and then asks after its own catalog, since a sender cannot otherwise tell that the relay has gone. */
async function keepAnnounced(session: Session): Promise<void> {
  const ask = async (type: Message["type"], fields: Fields): Promise<boolean> => {
    const accepted = new Signal<boolean>();
    void session.request(type, fields, (reply) => accepted.resolve(reply.type === "REQUEST_OK"));
    const answer = await within(PATIENCE_MS, Promise.race([accepted.promise, session.closed.promise]));
    if (answer === undefined) session.close();
    return answer ?? false;
  };
  let announced = false;
  while (session.open && !session.goingAway) {
    if (announced) await ask("TRACK_STATUS", { trackNamespace: NAMESPACE, trackName: "catalog" });
    else announced = await ask("PUBLISH_NAMESPACE", { trackNamespace: NAMESPACE });
    await within(announced ? HEARTBEAT_MS : RETRY_MS, session.closed.promise);
  }
}

/** Publishes until `leave` resolves, so that a late viewer can still learn that the talk is over. */
export async function publish(connect: Connect, leave: Promise<unknown>): Promise<void> {
  const { find } = new Broadcast();
  let staying = true;
  void leave.then(() => {
    staying = false;
  });
  while (staying) {
    const pace = sleep(RETRY_MS);
    const session = await dial(connect, undefined, (fresh) => {
      serve(fresh, find);
      void leave.then(() => fresh.close());
    });
    if (session) {
      void keepAnnounced(session);
      await Promise.race([session.closed.promise, session.goaway.promise]);
      void within(HANDOVER_MS, session.closed.promise).then(() => session.close());
    }
    await pace;
  }
}
