import { expect, test } from "vitest";
import { Directory } from "../src/api/directory.js";

test("ended sessions with long paths are bounded in size, and an open one stays", () => {
  const directory = new Directory();
  for (let sessionId = 1; sessionId <= 100; sessionId++) {
    directory.add({ type: "SessionStarted", sessionId, path: "a".repeat(250_000) });
    if (sessionId > 1) directory.add({ type: "SessionEnded", sessionId, code: 0n, reason: "" });
  }
  const ids = directory.sessions().map(({ id }) => id);
  expect([ids.length, ids[0], ids.at(-1)]).toEqual([17, 1, 100]);
});
