// The search, on bugs in how peers start, end and give up their requests.

import { Publisher, Subscriber } from "@moqtap/peers";
import { expect, test, vi } from "vitest";
import { ignore, sleep } from "./searched-peers.js";
import { CONFIRMED, expectTellsApart, search, watching } from "./searching.js";

vi.setConfig({ testTimeout: 120_000 });

const BOTH = { tracks: ["video", "audio"] };
const crashesAt = (isBad) => ({ onEvent: (event, peer) => isBad(event, peer) && event.nothing.there });
const closesAt = (isBad) => ({ onEvent: (event, peer) => isBad(event, peer) && peer.close(3, "unexpected") });

/** Twelve groups of two subgroups each, and one group in store before them. */
async function layeredOrigin({ connection }) {
  const track = new Publisher(connection, { role: "server", draft: 16 }).track("live", "video");
  track.store([0, 1].map((objectId) => ({ groupId: 0, objectId, payload: "a stored frame" })));
  const feed = await track.subscribed();
  for (let groupId = 1; groupId <= 12; groupId++) {
    const layers = [0, 1].map((subgroupId) => feed.openSubgroup({ groupId, subgroupId }));
    for (let objectId = 0; objectId < 4; objectId++) {
      await sleep(80);
      void layers[objectId % 2].write({ objectId, payload: "a frame's bytes" });
    }
    for (const layer of layers) layer.finish();
  }
  await sleep(80);
  feed.done();
}

/** Fetches the stored group, and plays the rest live. */
function joining({ keeps = () => true, givesUp = false } = {}) {
  const client = async ({ dial, report }) => {
    const onEvent = (event) => {
      if (event.type === "object" && keeps(event, subscriber))
        report({ received: { track: "video", group: event.groupId, object: event.objectId } });
    };
    const subscriber = new Subscriber(await dial(), { role: "client", draft: 16, onEvent });
    const live = subscriber.subscribe("live", "video");
    const stored = subscriber.fetch("live", "video", { start: { group: 0 }, end: { group: 0 } });
    const isWhole = (await stored.done.catch(ignore)) === "fin";
    if (isWhole || !givesUp) await Promise.race([live.done.catch(ignore), sleep(8000)]);
    subscriber.close();
  };
  return { draft: 16, upstream: (session) => layeredOrigin(session).catch(ignore), client };
}

const fetchHasFailed = (peer) =>
  peer.eventsOf("control").some(({ facts }) => facts.role === "request-error") ||
  peer.eventsOf("streamEnd").some(({ streamKind, ending }) => streamKind === "fetch" && ending !== "fin");
const isWithoutLayer = ({ groupId }, peer) =>
  peer
    .eventsOf("streamEnd")
    .some(({ header, ending }) => header?.groupId === groupId && header.subgroupId === 1n && ending !== "fin");

/** With `hangs`, a refusal leaves it waiting for a track that nobody will send. Without, it exits with an error. */
function refusable(hangs) {
  const client = async ({ dial }) => {
    const subscriber = new Subscriber(await dial(), { role: "client", draft: 16 });
    const onRefusal = (error) => (hangs ? subscriber.closed : Promise.reject(error));
    await subscriber
      .subscribe("live", "video")
      .done.catch(onRefusal)
      .finally(() => subscriber.close());
  };
  return { ...watching(), client };
}

const isEarlyEnd = ({ facts }, peer) => facts?.role === "publish-done" && peer.objects.length < 18;
const isBlocked = ({ facts }) => facts?.role === "max-request-id";
const isHalfClose = ({ streamKind, ending, time }, peer) =>
  streamKind === "request" && ending === "fin" && time === peer.eventsOf("control").at(-1).time;

test.each([
  [
    "a track that ends in mid-play",
    "end",
    watching(crashesAt(isEarlyEnd)),
    watching(),
    /PUBLISH_DONE as the track's end/,
  ],
  [
    "a viewer that leaves",
    "end",
    watching(
      {},
      crashesAt(({ type }) => type === "unsubscribed"),
    ),
    watching(),
    /the relay gets UNSUBSCRIBE/,
  ],
  [
    "a subscriber's FIN",
    "end",
    watching({}, closesAt(isHalfClose), 19),
    watching({}, {}, 19),
    /cancels nothing, the relay closes the session/,
  ],
  [
    "padding",
    "stray",
    watching(
      closesAt(({ streamKind }) => streamKind === "padding"),
      {},
      18,
    ),
    watching({}, {}, 18),
    /a padding stream/,
  ],
  [
    "a limit on requests",
    "credit",
    watching({ ...BOTH, ...crashesAt(isBlocked) }, BOTH),
    watching(BOTH, BOTH),
    /allows one request, and MAX_REQUEST_ID allows more/,
  ],
  ["a refusal that leaves it idle", "refuse", refusable(true), refusable(false), /hangs with no request open/],
  [
    "a refused fetch, which stalls the live track",
    "refuse",
    joining({ keeps: (_, peer) => !fetchHasFailed(peer) }),
    joining(),
    /fetch of video is refused .* never reports/,
  ],
  [
    "a fetch that is reset",
    "reset",
    joining({ keeps: (_, peer) => !fetchHasFailed(peer) }),
    joining(),
    /fetch of video is reset .* never reports/,
  ],
  [
    "the loss of an upper subgroup, which takes the lower with it",
    "reset",
    joining({ keeps: (event, peer) => !isWithoutLayer(event, peer) }),
    joining(),
    /subgroup 1 of .* is reset .* never reports object [02] /,
  ],
])("finds a bug after %s", async (_, kind, buggy, mended, words) => {
  const { findings } = await search(buggy, { faults: [kind], first: true, runs: 40 });
  expect(findings).toMatchObject([{ ...CONFIRMED, symptom: expect.stringMatching(words) }]);
  await expectTellsApart(findings[0], buggy, mended);
});

const isWithoutBase = ({ groupId }, peer) =>
  peer
    .eventsOf("streamEnd")
    .some(({ header, ending }) => header?.groupId === groupId && header.subgroupId === 0n && ending !== "fin");

test.each([
  ["leaves when its fetch fails", joining({ givesUp: true })],
  ["drops an upper subgroup along with its base", joining({ keeps: (event, peer) => !isWithoutBase(event, peer) })],
])("does not blame a client that %s", async (_, peers) => {
  const result = await search(peers, { faults: ["refuse", "reset"], runs: 24, tests: "client" });
  expect(result).toMatchObject({ outcome: "nothing", flaky: [], unconfirmed: [] });
  expect(result.coverage.kinds.refuse).toMatchObject({ notFired: 0, notTried: 0 });
});

test("a subscriber's FIN is not tried on a draft that leaves its meaning open", async () => {
  const { reasons } = await search(watching({}, {}, 18), { faults: ["end"] });
  expect(reasons).toEqual([expect.stringMatching(/nothing to try/)]);
});
