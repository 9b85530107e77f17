// The search, on simulated peers whose bugs it is not told of.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { explore } from "@moqtap/explore";
import { exploreAtRandom } from "@moqtap/explore/internal";
import { describe, expect, test, vi } from "vitest";
import { BUGS, player, storingOrigin } from "./searched-peers.js";
import { CONFIRMED, directory, expectTellsApart, LIVE, relaying, search, watching } from "./searching.js";

vi.setConfig({ testTimeout: 120_000 });

test("one bug does not hide the next, and each is reported once", async () => {
  const onEvent = (...event) => [BUGS.goaway, BUGS.emptyReset].map((bug) => bug(...event));
  const buggy = watching({ keeps: BUGS.earlyData, lingerMs: 0, onEvent });
  const { outcome, findings, flaky } = await search(buggy, { runs: 80, tests: "client" });
  expect([outcome, flaky]).toEqual(["found", []]);
  expect(findings).toHaveLength(4);
  for (const pattern of [
    /after the relay's PUBLISH_DONE.*closes the session before/,
    /GOAWAY .* a clean run has 18/,
    /before its first byte.* "no stream type"/,
    /SUBSCRIBE_OK .* never reports object 0 of group 0/,
  ]) {
    expect(findings.filter(({ symptom }) => pattern.test(symptom))).toHaveLength(1);
  }
  // A player that is slow to leave is sent the whole track all the same.
  const leaves = findings.find(({ symptom }) => symptom.includes("GOAWAY"));
  expect(readFileSync(leaves.scenario, "utf8")).toContain("received: { track: video, group: 5, object: 2 }");
  for (const finding of findings) {
    expect(finding).toMatchObject({ ...CONFIRMED, peer: "client", standing: "fragile", rules: 1 });
    await expectTellsApart(finding, buggy, watching());
  }
});

const stallsAtAReset = (_, subscriber) =>
  !subscriber.eventsOf("streamEnd").some(({ header, ending }) => header && ending !== "fin");

test.each([
  ["reset", { keeps: stallsAtAReset }, {}, /never reports object 0 of the \d+(st|nd|rd|th) live group of video/],
  ["goaway", { onEvent: BUGS.goaway }, { onEvent: BUGS.goaway, redials: 9 }, /after \d+ live objects of video/],
])("a finding after a %s holds when the relay has more in store", async (kind, bug, mended, symptom) => {
  const storing = (habits, count) => {
    let first = 500;
    const stored = () => {
      first += 10;
      return Array.from({ length: count }, (_, index) => first + index);
    };
    return { draft: 16, upstream: storingOrigin(16, stored), client: player(16, habits) };
  };
  const { findings } = await search(storing(bug, 4), { faults: [kind], first: true, runs: 40, tests: "client" });
  expect(findings).toMatchObject([{ symptom: expect.stringMatching(symptom) }]);
  expect(readFileSync(findings[0].scenario, "utf8")).not.toMatch(/group 5\d\d/);
  await expectTellsApart(findings[0], storing(bug, 60), storing(mended, 60));
});

const onceOpen = { onEvent: BUGS.resetWhileOpen };
const crashes = ({ type, ending, header }) => {
  if (type === "streamEnd" && header && ending !== "fin") throw new Error("no such stream");
};

test.each([
  ["needs two faults", watching(onceOpen), watching(), ["order", "reset"], { rules: 2, peer: "client" }, /two streams/],
  [
    "shows only in a second session",
    watching({ redials: 1 }),
    watching({ redials: 9 }),
    ["close"],
    { rules: 2 },
    /in session 2/,
  ],
  [
    "is in a client that plays for ever",
    watching({ keeps: BUGS.earlyData }, LIVE),
    watching({}, LIVE),
    ["order"],
    {},
    /never reports/,
  ],
  [
    "stops such a client",
    watching({ onEvent: BUGS.goaway }, LIVE),
    watching({ onEvent: BUGS.goaway, redials: 9 }, LIVE),
    ["goaway"],
    {},
    /GOAWAY/,
  ],
  ["is a hang", watching({ waitsForEver: true }), watching(), ["reset"], {}, /the client hangs/],
  [
    "is on moq-lite",
    watching({ lingerMs: 0 }, {}, "lite-05"),
    watching({}, {}, "lite-05"),
    ["order"],
    {},
    /SUBSCRIBE_END/,
  ],
  [
    "breaks a MUST",
    watching({ onEvent: BUGS.twoGoaways }),
    watching(),
    ["goaway"],
    { standing: "forbidden" },
    /breaks the rule/,
  ],
  [
    "loses data in a relay",
    relaying({ passes: BUGS.earlyData }),
    relaying(),
    ["order"],
    { peer: "relay" },
    /never passes on/,
  ],
  [
    "makes a relay call a broken group whole",
    relaying({ passesResets: false }),
    relaying(),
    ["reset"],
    { peer: "relay", standing: "forbidden" },
    /with FIN, as if it were whole/,
  ],
  [
    "crashes a relay",
    relaying({ onEvent: crashes }),
    relaying(),
    ["reset"],
    { peer: "relay" },
    /threw: Error: no such stream/,
  ],
])("finds a bug that %s", async (_, buggy, mended, faults, facts, words) => {
  const { findings } = await search(buggy, { faults, first: true, runs: 60 });
  expect(findings).toMatchObject([{ ...CONFIRMED, ...facts, symptom: expect.stringMatching(words) }]);
  await expectTellsApart(findings[0], buggy, mended);
});

test.each([
  ["a player on draft 14", watching({}, {}, 14), 30],
  ["a player on moq-lite", watching({}, {}, "lite-05"), 20],
  ["a player that moves at GOAWAY", watching({ redials: 9, onEvent: BUGS.goaway }, {}, 18), 25],
  ["a player of datagrams", watching({}, { delivery: "datagram" }), 40],
  ["a relay", relaying(), 20],
])("raises no alarm against %s", async (_, peers, runs) => {
  const result = await search(peers, { runs });
  expect(result).toMatchObject({ outcome: "nothing", runs, findings: [], flaky: [], unconfirmed: [] });
  expect(result.coverage.fired).toBeGreaterThan(30);
});

test("nobody owes a datagram that its track's end has overtaken", async () => {
  const result = await search(watching({ lingerMs: 0 }, { delivery: "datagram" }), { faults: ["order"], runs: 14 });
  expect(result).toMatchObject({ outcome: "nothing", flaky: [], unconfirmed: [] });
});

test("nobody owes a last group that the relay never got", async () => {
  const result = await search(relaying(), { faults: ["reset"], runs: 40 });
  expect(result).toMatchObject({ outcome: "nothing", flaky: [], unconfirmed: [], coverage: { notTried: 0 } });
});

test.each([
  ["a slip in its code is a crash", (nothing) => nothing.stream, "found"],
  ["giving up is not", () => Promise.reject(new TypeError("Failed to fetch")), "nothing"],
])("where a fault leaves the client nothing, %s", async (_, onLoss, expected) => {
  const { client, ...peers } = watching();
  const failing = (context) => client(context).catch(() => onLoss(undefined));
  const { outcome } = await search({ ...peers, client: failing }, { faults: ["close"], first: true, runs: 16 });
  expect(outcome).toBe(expected);
});

test("a command that wants every object is not blamed for what a fault destroyed", async () => {
  const { outcome, coverage } = await search(watching({ needs: 18 }), { faults: ["reset"], runs: 12 });
  expect([outcome, coverage.notes]).toEqual(["nothing", [expect.stringMatching(/fails after any loss/)]]);
});

test("a client that waits on an open session, after a fault that leaves it nothing, has not hung", async () => {
  const result = await search(watching(), { faults: ["malformed"], tests: "client", runs: 6 });
  expect(result).toMatchObject({ outcome: "nothing", flaky: [], unconfirmed: [], coverage: { fired: 3 } });
});

test("an earlier group that is lost at the track's end counts like the last", async () => {
  const isLastWhole = (peer) => peer.objects.some(({ groupId, objectId }) => groupId === 5n && objectId === 2n);
  const onEvent = ({ facts }, peer) => facts?.role === "publish-done" && isLastWhole(peer) && peer.close();
  const { client, ...peers } = watching({ onEvent });
  const quiet = (context) => client(context).catch(() => {});
  const { findings } = await search({ ...peers, client: quiet }, { faults: ["order"], first: true, runs: 30 });
  expect(findings).toMatchObject([
    { ...CONFIRMED, symptom: expect.stringMatching(/before object 2 of group [34] of video/) },
  ]);
});

test("where the relay alone is under test, the command's failing is a finding about the relay", async () => {
  const { client, ...peers } = relaying({
    onEvent: ({ type, ending }) => {
      if (type === "streamEnd" && ending !== "fin") isGarbled = true;
    },
  });
  let isGarbled = false;
  const checker = async (context) => {
    isGarbled = false;
    await client(context);
    if (isGarbled) context.report({ fail: "a wrong payload" });
  };
  const { findings } = await search(
    { ...peers, client: checker },
    { tests: "relay", faults: ["reset"], first: true, runs: 20 },
  );
  expect(findings).toMatchObject([
    { ...CONFIRMED, peer: "relay", symptom: expect.stringContaining("a wrong payload") },
  ]);
});

test("illegal faults are tried only when asked for", async () => {
  const kindsOf = async (faults) => Object.keys((await search(watching(), { faults, runs: 4 })).coverage.kinds).sort();
  expect(await kindsOf(["illegal"])).toEqual(["malformed", "repeat"]);
  expect(await kindsOf(undefined)).toEqual([
    "close",
    "credit",
    "delay",
    "end",
    "goaway",
    "order",
    "refuse",
    "reset",
    "slice",
    "stop",
    "stray",
  ]);
});

describe("a client that fails by itself", () => {
  const failingIn = (isBad) => {
    const { client, ...peers } = watching();
    let run = 0;
    return { ...peers, client: (context) => client(context).then(() => expect(isBad(++run), "bad luck").toBe(false)) };
  };

  test.each([
    [1, /does not pass with no fault: .*bad luck/],
    [3, /is flaky: with no fault, it passed twice and then did not/],
  ])("in clean run %i ends the search", async (bad, reason) => {
    const result = await search(failingIn((run) => run === bad));
    expect(result).toMatchObject({ outcome: "inconclusive", runs: bad, reasons: [expect.stringMatching(reason)] });
  });

  test.each([
    ["now and then", (run) => run % 4 === 0],
    ["from some run on", (run) => run > 3],
  ])("%s is flaky, and no finding", async (_, isBad) => {
    const out = directory();
    const { findings, flaky, unconfirmed } = await search(failingIn(isBad), { out, faults: ["order"], runs: 24 });
    expect([findings, flaky.length > 0]).toEqual([[], true]);
    expect(readdirSync(out).filter((name) => name.endsWith(".yaml"))).toHaveLength(unconfirmed.length);
  });
});

describe("findings are kept", () => {
  const buggy = watching({ onEvent: BUGS.goaway });

  test("and tried first next time, and said to pass once the bug is mended", async () => {
    const out = directory();
    const [{ scenario }] = (await search(buggy, { out, faults: ["goaway"], first: true })).findings;
    const text = readFileSync(scenario, "utf8");
    writeFileSync(join(out, "other.yaml"), "not: a scenario");
    const again = await search(buggy, { out, runs: 20, faults: ["goaway", "slice"] });
    expect(again.findings).toMatchObject([{ scenario, foundAtRun: 4, ...CONFIRMED }]);
    expect(await search(watching(), { out, runs: 5 })).toMatchObject({ outcome: "nothing", fixed: [scenario] });
    expect([readFileSync(scenario, "utf8"), readdirSync(out).sort()]).toEqual([
      text,
      ["goaway.jsonl", "goaway.yaml", "other.yaml"],
    ]);
  });

  test("when the search is interrupted, even half confirmed", async () => {
    const stop = new AbortController();
    const onProgress = ({ run }) => run === 7 && stop.abort();
    const result = await search(buggy, { faults: ["goaway"], signal: stop.signal, onProgress });
    expect(result).toMatchObject({
      outcome: "inconclusive",
      runs: 7,
      reasons: ["the search was interrupted"],
      findings: [],
    });
    expect(existsSync(result.unconfirmed[0].scenario)).toBe(true);
  });

  test("with the client's words as text", async () => {
    const reason = `\${x}: "#\n- a`;
    const odd = watching({ onEvent: ({ facts }, peer) => facts?.role === "goaway" && peer.close(1, reason) });
    const { findings } = await search(odd, { faults: ["goaway"], first: true });
    expect(findings).toMatchObject([{ symptom: expect.stringContaining(JSON.stringify(reason)) }]);
  });
});

test("the same seed makes the same runs, by plan or at random", async () => {
  const runsOf = async (strategy, seed) => {
    const runs = [];
    await strategy({ ...watching(), out: directory(), runs: 8, seed, onProgress: ({ faults }) => runs.push(faults) });
    return runs;
  };
  expect(await runsOf(explore, 1)).toEqual(await runsOf(explore, 1));
  expect(await runsOf(exploreAtRandom, 1)).not.toEqual(await runsOf(exploreAtRandom, 2));
});

test("says when there is nothing to try", async () => {
  const { outcome, reasons } = await search(watching(), { faults: ["datagram"] });
  expect([outcome, reasons]).toEqual(["inconclusive", [expect.stringMatching(/nothing to try/)]]);
});

test.each([
  [{ faults: ["oder"] }, /no kind of fault "oder". There are: order,/],
  [{ runs: 0 }, /runs must be a whole number from 1 up/],
  [{ budgetMs: "1min" }, /budgetMs must be a number of milliseconds/],
  [{ command: ["true"] }, /either command, .* or client/],
  [{ scenario: "builtin:goaway" }, /takes no scenario/],
])("refuses %o", async (options, message) => {
  await expect(search(watching(), options)).rejects.toThrow(message);
});

test("refuses a directory that cannot be made, before any run", async () => {
  const file = join(directory(), "file");
  writeFileSync(file, "");
  await expect(explore({ ...watching(), client: () => expect.unreachable(), out: join(file, "out") })).rejects.toThrow(
    /Cannot write/,
  );
});
