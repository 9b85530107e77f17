// Violations from a run to each place that shows them. The rules themselves are tested in their own package.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { violationsIn } from "@moqtap/conformance";
import { simulate } from "@moqtap/explore";
import { Publisher, Subscriber } from "@moqtap/peers";
import { Recording } from "@moqtap/recording";
import { eventsOf } from "@moqtap/recording/internal";
import { afterAll, describe, expect, test } from "vitest";
import { Peer } from "../../../tools/tests/support/peer.js";
import { junitOf } from "../src/run/junit.js";
import { suiteSummaryOf, summaryOf } from "../src/run/summary.js";
import { moqtap } from "./command.js";

await loadInstalledDrafts({ from: import.meta.url });
const scratch = mkdtempSync(join(tmpdir(), "moqtap-lint-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const VERSION_1 = join(import.meta.dirname, "../../../tools/tests/e2e/fixtures/version-1-faults.jsonl");
const BROKEN = { by: "relay", rule: "malformed-datagram", level: "must", draft: 16 };
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const violationsOf = (events) => events.filter(({ type }) => type === "Violation");

/** The relay sends three objects and, if it `misbehaves`, two datagrams of a type that no draft has. */
function run({ misbehaves = true, draft = 16, ...options } = {}) {
  return simulate({
    draft,
    async upstream({ connection }) {
      const feed = await new Publisher(connection, { role: "server" }).track("live", "video").subscribed();
      await sleep(50);
      const extensions = draft === "lite-05" ? undefined : [{ type: 0x41n, value: Uint8Array.of(0x12) }];
      for (const objectId of [0, 1, 2]) await feed.send({ groupId: 7, objectId, payload: "1234", extensions });
      if (misbehaves) for (const _ of [1, 2]) connection.sendDatagram(Uint8Array.of(0x3f, 1, 2));
    },
    async client({ dial }) {
      const subscriber = new Subscriber(await dial(), { role: "client" });
      await subscriber.subscribe("live", "video").accepted;
      await sleep(500);
      subscriber.close();
    },
    ...options,
  });
}

async function read(path) {
  const events = [];
  for await (const batch of eventsOf(await Recording.open(path))) events.push(...batch);
  return events;
}

function rewritten(path, name, change) {
  const copy = join(scratch, name);
  writeFileSync(copy, `${change(readFileSync(path, "utf8").trimEnd().split("\n")).join("\n")}\n`);
  return copy;
}

describe("a run", () => {
  test("lists a violation, as an event and in its reports, and passes", async () => {
    const result = await run({ departures: true });
    const [first] = violationsOf(result.events);
    expect(result.events.map(({ seq }) => seq)).toEqual(result.events.map((_, index) => index + 1));
    expect(result.events[first.evidence[0] - 1]).toMatchObject({ type: "ParseError", from: "relay" });
    expect(result).toMatchObject({ outcome: "pass", violations: [{ ...BROKEN, count: 2, evidence: first.evidence }] });
    expect(result.conformance.exercised).toContain("subscribe-reply");
    expect(result.conformance.exercised).not.toContain("fetch-reply");

    const line = `must: malformed-datagram (draft 16, section ${first.section}): The relay sent`;
    const entries = [{ ...result, run: result }];
    expect(summaryOf(result)).toMatch(/Conformance: 2 must, with \d+ rules exercised/);
    expect(summaryOf(result)).toContain(line);
    expect(suiteSummaryOf({ ...result, scenarios: entries })).toContain(line);
    const xml = await junitOf("all", entries, 0);
    expect(xml).toContain(line);
    expect(xml).not.toContain("<failure");
  });

  test("fails on it if it is strict, even where its own fault never came", async () => {
    const scenario = { rules: [{ name: "lose", on: "object", match: { group: 99 }, do: "drop" }] };
    const result = await run({ strict: true, scenario });
    expect(result).toMatchObject({ outcome: "fail", decided: true, inapplicable: undefined });
    expect(result.reasons[0]).toMatch(/^malformed-datagram \(draft 16, section [\d.]+\): The relay/);
    expect(await junitOf("all", [{ ...result, run: result }], 0)).toMatch(/name="conformance">\s*<failure/);
    expect(await run({ strict: true, misbehaves: false })).toMatchObject({ outcome: "pass", violations: [] });
  });

  test("selects violations by their peer and their fields", async () => {
    const outcomeOf = async (never) => (await run({ scenario: { expect: [{ never }] } })).outcome;
    expect(await outcomeOf({ event: "Violation", by: "relay", fields: { rule: { glob: "malformed-*" } } })).toBe(
      "fail",
    );
    expect(await outcomeOf({ event: "Violation", by: "client" })).toBe("pass");
    expect(await outcomeOf({ event: "Violation", fields: { level: "should" } })).toBe("pass");
    await expect(outcomeOf({ event: "Violation", fields: { rule: "malformed-datagarm" } })).rejects.toThrow(
      "malformed-datagram",
    );
  });

  test("remarks on a request with no reply while the session is silent, and not at its end", async () => {
    const { events, outcome } = await run({
      strict: true,
      async upstream({ connection }) {
        const answer = codecFor(16).encodeMessage(
          codecFor(16).compose({ role: "setup", from: "server", maxRequestId: 9n }),
        );
        new Peer(connection).listen().onStream = (_, reply) => reply.write(answer);
      },
      async client({ dial }) {
        new Subscriber(await dial(), { role: "client" }).fetch("live", "video", {
          start: { group: 0 },
          end: { group: 1 },
        });
        await sleep(30_000);
      },
    });
    expect(violationsOf(events)).toMatchObject([{ by: "relay", rule: "fetch-reply", level: "suspect" }]);
    expect(violationsOf(events)[0].time).toBeLessThan(20_000);
    expect(outcome).toBe("pass");
  });
});

describe("a recording", () => {
  test.each([14, 18, "lite-05"])("of draft %s gives back the events that were observed", async (draft) => {
    const record = join(scratch, `whole-${draft}.jsonl`);
    const scenario = { rules: [{ name: "cut", on: "object", match: { object: 2 }, do: { reset: { code: 3 } } }] };
    const { events } = await run({
      draft,
      record,
      scenario,
      url: "https://relay.test/live?jwt=abcdefgh",
      departures: true,
      misbehaves: false,
      reveal: { payloads: true },
    });
    const plain = (list) => list.map((event) => ({ ...event, time: 0, bytes: event.track?.namespaceBytes }));
    expect(plain(await read(record))).toEqual(plain(events));
  });

  test("is linted to what the run found, and a line that is missing accuses nobody", async () => {
    const record = join(scratch, "broken.jsonl");
    const { violations, conformance } = await run({ record });
    const whole = moqtap(["lint", record, "--json"]);
    expect(whole.status).toBe(1);
    expect(whole.json()).toMatchObject([
      BROKEN,
      BROKEN,
      { type: "Conformance", violations, exercised: conformance.exercised },
    ]);

    const cut = rewritten(record, "cut.jsonl", (lines) => lines.filter((line) => !line.includes('"SUBSCRIBE"')));
    const { status, stdout } = moqtap(["lint", cut]);
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /^Conformance: no violation.*\n {2}Not judged: the rest of a session, after events were lost/,
    );
    expect(moqtap(["lint", rewritten(record, "empty.jsonl", (lines) => lines.slice(0, 1))]).status).toBe(3);
  });

  test("of version 1 is judged too, with its requests worked out", async () => {
    const brief = async (path) => violationsIn(await read(path)).map(({ by, rule, level }) => `${by} ${rule} ${level}`);
    expect(await brief(VERSION_1)).toEqual(["relay malformed-datagram must"]);

    const secondReply = rewritten(VERSION_1, "twice.jsonl", (lines) => {
      const reply = lines.find((line) => line.includes("SUBSCRIBE_OK"));
      return [...lines.slice(0, 14), reply.replace('"seq":10', '"seq":14')];
    });
    expect(await brief(secondReply)).toEqual(["relay subscribe-reply must"]);
  });
});

test("--list has a draft's own rules, with their sections", () => {
  const rules = moqtap(["lint", "--list", "--draft", "16", "--json"]).json();
  expect(rules).toContainEqual(expect.objectContaining({ rule: "request-id-limit", level: "must", section: "9.5" }));
  expect(rules.map(({ rule }) => rule)).not.toContain("setup-version");
});
