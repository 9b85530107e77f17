import { expect, test } from "vitest";
import { EventFormatter } from "../src/output/event-lines.js";

const line = (event) => new EventFormatter().format({ seq: 1, time: 0, sessionId: 1, ...event });

test("another protocol is explained once for the session, and not for each stream", () => {
  const bypass = (reason) => line({ type: "Impairment", impairment: { kind: "FramerBypass", reason } });
  expect(line({ type: "DraftDetected", source: "protocol" })).toContain("not a known draft");
  expect(line({ type: "StreamHeader", streamId: 6n, streamKind: "unknown" })).toMatch(/stream 6: not decoded$/);
  expect(bypass("UnknownProtocol")).toBeUndefined();
  expect(bypass("FramingLost")).toContain("FramerBypass");
});

test("a drop says so in a plain word", () => {
  const effect = { kind: "Elided", renumberedSuccessor: true };
  const event = { type: "ActionApplied", action: "DropElide", site: "Object", unit: 7, rule: "lose", effect };
  expect(line(event)).toContain("#7 (Object) by rule lose: dropped");
});

test("an edited header or object is shown as it left", () => {
  const told = (content) => line({ type: "Told", unit: 7, ...content });
  expect(told({ header: { trackAlias: 1n, groupId: 0n } })).toContain("in place of #7: header trackAlias=1 groupId=0");
  expect(told({ object: { groupId: 5n, objectId: 9n } })).toContain("in place of #7: object groupId=5 objectId=9");
  expect(told({})).toBeUndefined();
});

test("a peer that was lost is not said to have closed", () => {
  const ended = (by, failed, reason) => line({ type: "SessionEnded", by, code: 1n, failed, reason });
  expect(ended("client", true, "moqtap: the client was lost: idle timeout")).toContain(
    "session ended: the client was lost: idle timeout",
  );
  expect(ended("client", false, "oops")).toContain("closed by the client with code 1: oops");
  expect(ended("proxy", true, "moqtap: no memory")).toContain("closed by the proxy with code 1");
});

test("the losses at a session's end are added up, and those of a reset are not", () => {
  const formatter = new EventFormatter();
  const format = (event) => formatter.format({ seq: 1, time: 0, sessionId: 1, ...event });
  const lose = (cause, sessionId = 1) =>
    format({
      type: "Impairment",
      sessionId,
      from: "relay",
      impairment: { kind: "QueuedBytesAtTeardown", bytes: 100, cause },
    });
  expect(Array.from({ length: 20 }, () => lose("receiver-closed")).filter(Boolean)).toHaveLength(1);
  expect([lose("reset"), lose("reset"), lose("receiver-closed", 2)]).not.toContain(undefined);
  expect(format({ type: "SessionEnded", by: "client", code: 0n, reason: "" }).split("\n")).toEqual([
    expect.stringContaining("19 more: in all, up to 1900 bytes"),
    expect.stringContaining("session closed"),
  ]);
});
