// The sending half of a session: answers SUBSCRIBE and FETCH from whatever tracks `find` gives.

import { codec, type Message } from "@moqtap/draft-16";
import { Feed, REPLY_LEAD_MS } from "./feed.js";
import type { Session } from "./session.js";
import type { MediaObject, Refusal, Track } from "./track.js";
import { ignore, sleep } from "./waiting.js";

type Find = (name: string) => Promise<Track | Refusal>;

const text = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

export function serve(session: Session, find: Find): void {
  /** A subscription has no feed until its track is found. */
  const subscriptions = new Map<bigint, { name: string; feed?: Feed }>();
  const cancelledFetches = new Set<bigint>();
  const datagrams = session.transport.datagrams.createWritable().getWriter();
  let nextAlias = 0n;

  async function subscribe({ requestId, trackName }: Message<"SUBSCRIBE">): Promise<void> {
    const name = text(trackName);
    if ([...subscriptions.values()].some((other) => other.name === name && other.feed?.active !== false)) {
      return session.refuse(requestId, "DUPLICATE_SUBSCRIPTION");
    }
    subscriptions.set(requestId, { name });
    const track = await find(name);
    if (!subscriptions.delete(requestId)) return;
    if (typeof track === "string") return session.refuse(requestId, track);
    subscriptions.set(requestId, { name, feed: new Feed(track, session, requestId, nextAlias++, datagrams) });
  }

  function unsubscribe(requestId: bigint): void {
    subscriptions.get(requestId)?.feed?.cancel();
    subscriptions.delete(requestId);
  }

  async function lookUp({ fetchType, joining, standalone }: Message<"FETCH">): Promise<MediaObject[] | Refusal> {
    if (standalone) {
      const { startLocation: start, endLocation: end } = standalone;
      const track = await find(text(standalone.trackName));
      if (typeof track === "string") return track;
      return track.history(
        { group: Number(start.group), object: Number(start.object) },
        { group: Number(end.group), object: end.object === 0n ? Infinity : Number(end.object) - 1 },
      );
    }
    const feed = joining && subscriptions.get(joining.joiningRequestId)?.feed;
    if (!joining || !feed) return "INVALID_JOINING_REQUEST_ID";
    if (!feed.joinedAt) return "INVALID_RANGE";
    const start = Number(joining.joiningStart);
    const group = fetchType === 2n ? Math.max(0, feed.joinedAt.group - start) : start;
    return feed.track.history({ group, object: 0 }, feed.joinedAt);
  }

  async function fetch(request: Message<"FETCH">): Promise<void> {
    const { requestId } = request;
    const objects = await lookUp(request);
    if (typeof objects === "string") return session.refuse(requestId, objects);
    const last = objects.at(-1);
    if (!last) return session.refuse(requestId, "INVALID_RANGE");
    session.send("FETCH_OK", { requestId, endLocation: { group: last.group, object: last.object + 1 } });
    await sleep(REPLY_LEAD_MS);
    if (cancelledFetches.delete(requestId)) return;
    const encoder = codec.createStreamWriter({ streamKind: "fetch", requestId });
    const records = objects.map(({ group, subgroup, object, priority, payload }) => {
      const subgroupId = subgroup === undefined ? undefined : BigInt(subgroup);
      return encoder.encode({ groupId: BigInt(group), subgroupId, objectId: BigInt(object), priority, payload });
    });
    const writer = (await session.transport.createUnidirectionalStream().catch(ignore))?.getWriter();
    await Promise.allSettled([writer?.write(Buffer.concat([encoder.header, ...records])), writer?.close()]);
  }

  session.handlers.SUBSCRIBE = subscribe;
  session.handlers.UNSUBSCRIBE = ({ requestId }) => unsubscribe(requestId);
  session.handlers.FETCH = fetch;
  session.handlers.FETCH_CANCEL = ({ requestId }) => cancelledFetches.add(requestId);
  session.handlers.TRACK_STATUS = ({ requestId }) => session.send("REQUEST_OK", { requestId });
  void session.closed.promise.then(() => [...subscriptions.keys()].forEach(unsubscribe));
}
