// For each built-in scenario: the peers that it needs, whom it tests, and that peer's bugs.

import { FRAME_BYTES, VIDEO } from "./media.js";
import type { Part, Setting } from "./world.js";

export interface Case {
  /** The peer under test. It is also run dead and absent. */
  tests: Part;
  /** Sound peers. The variants below replace its keys. */
  sound: Setting;
  /** Other peers that are sound too. */
  alsoSound?: Record<string, Setting>;
  /** Each bug, with the expectation that must catch it. */
  bugs: Record<string, [Setting, RegExp]>;
  drafts?: (number | string)[];
}

const player = (settings) => ({ players: [settings] });
/** A player that does `what` on the first event that `trips` it. */
const playerThat = (what, trips, more = {}) =>
  player({ bug: (event, self) => trips(event, self) && what(self), ...more });
const givesUp = (self) => self.giveUp();
const sticks = (self) => {
  self.stuck = true;
};
const SILENT = { reports: [] };
const NO_WATCHDOG = { patienceMs: Number.POSITIVE_INFINITY };
const BOTH_CLIENTS = { publisher: {} };

const isVideo = (event, self) => event.type === "object" && self.trackOf(event.trackAlias) === VIDEO;
const isEmptyReset = ({ type, size, ending }) => type === "streamEnd" && size === 0 && ending !== "fin";
const isHeaderless = ({ type, header, ending, size }) =>
  type === "streamEnd" && !header && ending === "fin" && size < 3;
const isGroupReset = ({ type, header, ending }) => type === "streamEnd" && header && ending !== "fin";
const isOlderGroup = (event, self) => isVideo(event, self) && self.groups.some((group) => group > event.groupId);
const crashesOn = (trips) => ({ bug: (event, { world }) => trips(event) && world.kill("relay") });

/** True of video that comes more than `ms` after the frame before it. */
function afterGapOf(ms) {
  const last = new WeakMap();
  return (event, self) => {
    if (!isVideo(event, self)) return false;
    const gap = event.time - (last.get(self) ?? event.time);
    last.set(self, event.time);
    return gap > ms;
  };
}

/** True of a video stream whose first object is no keyframe. Where objects have no IDs, only its content shows that. */
const lacksKeyframe = (event, self) =>
  isVideo(event, self) && event.indexInStream === 0 && event.payloadLength === FRAME_BYTES;

const reopens = {
  bug: ({ type, trackAlias, groupId }, { senders }) =>
    type === "stopped" && senders.find(({ feed }) => feed.trackAlias === trackAlias)?.forget(groupId),
};

/** A relay that resets a group if its first object does not come in one piece with the header. */
function dropsSlicedObjects() {
  const headerTimes = new WeakMap();
  return (event, relay) => {
    if (event.type === "header")
      headerTimes.set(relay, new Map(headerTimes.get(relay)).set(event.streamId, event.time));
    if (event.type !== "object" || event.objectId > 0n || event.time === headerTimes.get(relay).get(event.streamId))
      return;
    const { clock } = relay.world;
    clock.at(clock.now() + 10, () => relay.senders.find(({ track }) => track === VIDEO)?.reset(event.groupId));
  };
}

/** A player that takes no object of a track once PUBLISH_DONE has come. */
const endsAtPublishDone = playerThat(sticks, ({ facts }) => facts?.role === "publish-done", NO_WATCHDOG);

/** A relay that crashes on a stream that ends before it has seen SETUP. */
function crashesBeforeSetup() {
  const hasSetup = new WeakSet();
  return (event, relay) => {
    if (event.facts?.role === "setup") hasSetup.add(relay);
    if (event.type === "streamEnd" && !hasSetup.has(relay)) relay.world.kill("relay");
  };
}

/** True of the end of a subscription's stream. A TRACK stream ends before any video has come. */
const isLateRequestEnd = ({ type, streamKind }, self) =>
  type === "streamEnd" && streamKind === "request" && self.groups.length > 0;

/** True of the first TRACK_INFO, if an object came before it. */
function isLateTrackInfo() {
  const firstOfTheTwo = new WeakMap();
  return ({ type, message }, self) => {
    const isInfo = message?.type === "TRACK_INFO";
    if ((isInfo || type === "object") && !firstOfTheTwo.has(self)) firstOfTheTwo.set(self, type);
    return isInfo && firstOfTheTwo.get(self) === "object";
  };
}

const PLAYS = /keeps playing/;
const FREEZES = /no freeze is longer/;
const LOST = /no connection is lost/;
const ONLY_FREEZES = { reports: ["freezes"] };

/** The key is a scenario's name, and then perhaps a space and what sets this case apart. */
export const CASES: Record<string, Case> = {
  "lost-keyframe": {
    tests: "player",
    sound: {},
    bugs: {
      "closes its session": [playerThat(givesUp, lacksKeyframe, SILENT), PLAYS],
      "takes no more objects": [playerThat(sticks, lacksKeyframe, { reports: ["received"] }), PLAYS],
      "stays frozen": [playerThat(sticks, lacksKeyframe, ONLY_FREEZES), FREEZES],
    },
  },
  "late-keyframe": {
    tests: "player",
    sound: {},
    bugs: { "stays frozen": [playerThat(sticks, afterGapOf(400), ONLY_FREEZES), FREEZES] },
  },
  "reset-group": {
    tests: "player",
    sound: {},
    bugs: {
      "closes its session": [playerThat(givesUp, isGroupReset, SILENT), PLAYS],
      "stays frozen": [playerThat(sticks, isGroupReset, ONLY_FREEZES), FREEZES],
    },
  },
  outage: {
    tests: "player",
    sound: {},
    alsoSound: { "redials in the outage": player({ patienceMs: 1000 }) },
    bugs: {
      "takes no more objects": [playerThat(sticks, afterGapOf(1500), { reports: ["received"] }), /media flows/],
      "gives up": [player({ patienceMs: 1000, redials: 0, ...SILENT }), /media flows/],
    },
  },
  "outage from=client": {
    tests: "publisher",
    sound: { ...BOTH_CLIENTS, vars: { from: "client" } },
    bugs: {
      "crashes when it runs out of streams": [
        {
          players: [],
          legs: { client: { maxUniStreams: 10 } },
          publisher: { bug: ({ type }, { world }) => type === "blocked" && world.kill("publisher") },
        },
        /media flows/,
      ],
    },
  },
  "bandwidth-step": {
    tests: "player",
    sound: {},
    bugs: { "takes no more objects": [playerThat(sticks, afterGapOf(200), { reports: ["received"] }), PLAYS] },
  },
  goaway: {
    tests: "player",
    sound: {},
    alsoSound: { "stays in its session": player({ onGoaway: "stay" }) },
    bugs: {
      "unsubscribes and stays connected": [player({ onGoaway: "unsubscribe", ...NO_WATCHDOG, ...SILENT }), PLAYS],
      "leaves and does not come back": [player({ redials: 0, ...SILENT }), PLAYS],
    },
  },
  "clean-close": {
    tests: "player",
    sound: {},
    bugs: { "does not redial": [player({ redials: 0, ...SILENT }), /dials again and plays/] },
  },
  "objects-before-subscribe-ok": {
    tests: "player",
    sound: {},
    bugs: {
      "closes on an unknown alias": [
        playerThat(givesUp, (event, self) => event.type === "object" && !self.trackOf(event.trackAlias), SILENT),
        /keeps its session/,
      ],
      "loses the early objects": [
        playerThat(
          () => "ignore",
          (event, self) => event.type === "object" && !self.trackOf(event.trackAlias),
          { tracks: [VIDEO] },
        ),
        /gets the early object/,
      ],
    },
  },
  "reset-before-first-byte": {
    tests: "player",
    sound: {},
    bugs: {
      "closes its session": [playerThat(givesUp, isEmptyReset, SILENT), /keeps its session/],
      "accepts no more streams": [playerThat(sticks, isEmptyReset), /goes on taking media/],
    },
  },
  "reset-before-first-byte to=relay": {
    tests: "relay",
    sound: { ...BOTH_CLIENTS, vars: { to: "relay" } },
    bugs: { crashes: [{ relay: crashesOn(isEmptyReset) }, /the relay (keeps|goes on)/] },
  },
  "fin-before-header": {
    tests: "player",
    sound: {},
    alsoSound: { "closes its session, as it may": playerThat(givesUp, isHeaderless, { reports: ["received"] }) },
    bugs: { "accepts no more streams": [playerThat(sticks, isHeaderless), /gets the later groups/] },
  },
  "fin-before-header from=client": {
    tests: "relay",
    sound: { ...BOTH_CLIENTS, vars: { from: "client" } },
    bugs: { crashes: [{ relay: crashesOn(isHeaderless) }, LOST] },
  },
  "newer-group-first": {
    tests: "player",
    sound: {},
    alsoSound: {
      "skips the late group, where it may": {
        ...playerThat(() => "ignore", isOlderGroup),
        vars: { needs: "newer-group" },
      },
    },
    bugs: {
      "closes its session": [playerThat(givesUp, isOlderGroup, SILENT), /keeps its session/],
      "loses the late group": [playerThat(() => "ignore", isOlderGroup), /gets the group/],
    },
  },
  "publish-done-before-streams": {
    tests: "player",
    sound: { endsAfterMs: 3000 },
    bugs: { "loses the late groups": [endsAtPublishDone, /gets the late groups/] },
  },
  "end-before-groups": {
    tests: "player",
    drafts: ["lite-03", "lite-06"],
    sound: { endsAfterMs: 3000 },
    bugs: { "loses the late groups": [playerThat(sticks, isLateRequestEnd, NO_WATCHDOG), /gets the late groups/] },
  },
  "track-info-after-frames": {
    tests: "player",
    drafts: ["lite-05", "lite-06"],
    sound: {},
    bugs: {
      "closes its session": [playerThat(givesUp, isLateTrackInfo(), SILENT), /keeps its session/],
      "takes no more objects": [
        playerThat(sticks, isLateTrackInfo(), { reports: ["received"], tracks: [VIDEO] }),
        /keeps playing/,
      ],
    },
  },
  "reply-lost-to-reset": {
    tests: "player",
    drafts: [18],
    sound: player({ alsoWants: ["captions"] }),
    bugs: {
      "closes its session": [playerThat(givesUp, isEmptyReset, { alsoWants: ["captions"] }), /keeps its session/],
    },
  },
  "shared-congested-link": {
    tests: "player",
    sound: { media: { frameBytes: 5000 }, players: [{}, {}] },
    bugs: { "stays frozen": [{ players: [{}, ...playerThat(sticks, afterGapOf(200)).players] }, FREEZES] },
  },
  "stall-after-streams": {
    tests: "player",
    sound: {},
    bugs: { "does not notice": [player(NO_WATCHDOG), /connects again/] },
  },
  "dies-during-setup": {
    tests: "player",
    sound: {},
    alsoSound: { "times out on a relay that goes silent": { vars: { death: { blackhole: {} } } } },
    bugs: { "does not redial": [player({ redials: 0 }), /dials again/] },
  },
  "stopped-subgroup": {
    tests: "relay",
    sound: {},
    bugs: { "opens the subgroup again": [{ relay: reopens }, /not opened again/] },
  },
  "stopped-subgroup from=client": {
    tests: "publisher",
    sound: { ...BOTH_CLIENTS, vars: { from: "client" } },
    bugs: {
      "opens the subgroup again": [{ publisher: reopens }, /not opened again/],
      "sends no more": [
        { players: [], publisher: { bug: ({ type }, self) => type === "stopped" && self.broadcast.halt() } },
        /later groups/,
      ],
    },
  },
  "stream-credit-runs-out": {
    tests: "publisher",
    sound: { ...BOTH_CLIENTS, players: [] },
    bugs: {
      "gives up": [
        { publisher: { bug: ({ type }, self) => type === "blocked" && self.broadcast.halt() } },
        /goes on once/,
      ],
    },
  },
  "stream-before-setup": {
    tests: "relay",
    sound: {},
    bugs: { crashes: [{ relay: { bug: crashesBeforeSetup() } }, LOST] },
  },
  "large-objects-in-slices": {
    tests: "relay",
    sound: { ...BOTH_CLIENTS, vars: { gap: "1ms" } },
    bugs: { "resets the group": [{ relay: { bug: dropsSlicedObjects() } }, /reset or stopped/] },
  },
  "last-viewer-leaves": {
    tests: "relay",
    sound: { ...BOTH_CLIENTS, ...player({ redials: 0 }) },
    alsoSound: {
      "has a publisher that sends no PUBLISH_NAMESPACE": { publisher: { announces: false } },
      "lingers while its viewer redials": { ...player({}), relay: { lingerMs: 3000 } },
    },
    bugs: { "stays subscribed": [{ relay: { bug: ({ type }) => type === "closed" && "ignore" } }, /unsubscribes/] },
  },
};
