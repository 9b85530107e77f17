import { expect, test } from "vitest";
import { version1Upgrader } from "../src/read/version-1.js";

const object = (key, more?) => ({ type: "Object", from: "relay", key, trackAlias: "1", ...more });
const named = (name) => ({ track: { namespace: ["live"], name } });

function upgraded(...events) {
  const upgrade = version1Upgrader();
  return events.flatMap((event, index) => upgrade({ seq: index + 1, time: index, sessionId: 1, ...event }));
}

const discards = (lines) => lines.filter(({ inferred }) => inferred).map(({ unit, cause }) => [unit, cause]);

test("a reset discards what waits on its own stream, and the session's end the rest", () => {
  const reset = { type: "StreamEnded", key: "a", end: { kind: "Reset", code: "5" } };
  const left = { type: "Forwarded", unit: 1 };
  const other = object("a", { sessionId: 2 });
  const lines = upgraded(object("a"), object("a"), object("b"), other, left, reset, { type: "SessionEnded" });
  expect(discards(lines)).toEqual([
    [2, "reset"],
    [3, "unknown"],
  ]);
  expect(lines.at(-1).type).toBe("SessionEnded");
});

test("a unit whose departure may have been lost is not called discarded", () => {
  const lines = upgraded(object("a"), { type: "EventsLost", count: 1 }, object("a"), { type: "SessionEnded" });
  expect(discards(lines)).toEqual([[3, "unknown"]]);
});

test("a drop that is reported after lost events still discards its unit", () => {
  const dropped = { type: "ActionApplied", unit: 1, effect: { kind: "Elided" } };
  expect(discards(upgraded(object("a"), { type: "EventsLost", count: 1 }, dropped))).toEqual([[1, "action"]]);
});

test("data that outruns its name has that track's ID, and a stream keeps it when its alias is reused", () => {
  const lines = upgraded(object("a"), object("a", named("x")), object("b", named("y")), object("a", named("x")));
  expect(lines.map(({ trackId }) => trackId)).toEqual([1, 1, 2, 1]);
});
