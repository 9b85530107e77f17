// moq-lite on real sockets, with no option that names it.

import { expect, test } from "vitest";
import { describeRoutes, exchange, locationAt, PAYLOADS, ROUTES, rig } from "../support/rig.js";

const VERSIONS = ["lite-03", "lite-04", "lite-05", "lite-06"];

describeRoutes(Object.values(ROUTES), (route) => {
  test.each(VERSIONS)("%s is decoded, and a scenario finds its track by name", async (draft) => {
    const rules = [
      { name: "r", on: "object", match: { track: "video", object: 1 }, do: { rewritePayload: { text: "new" } } },
    ];
    const { meet, events } = await rig(route, { scenario: { drafts: "lite-03..", rules } });
    expect(await exchange(await meet({ draft }))).toEqual(PAYLOADS.with(1, "new"));
    expect(events.of("DraftDetected")).toMatchObject([{ draft, installed: true }]);
    expect(events.of("ParseError")).toEqual([]);
  });
});

describeRoutes([ROUTES.toRaw], (route) => {
  test.each(VERSIONS.slice(2))("%s: the relay finds the URL in SETUP", async (draft) => {
    const { publisher } = await (await rig(route)).meet({ draft, path: "/room?jwt=x" });
    expect(await locationAt(publisher)).toEqual({ path: "/room?jwt=x" });
  });

  test("a version with no SETUP is not offered where the path would be lost", async () => {
    const { dial, events } = await rig(route);
    expect((await dial({ path: "/room", protocols: ["moq-lite-04", "moq-lite-05"] })).protocol).toBe("moq-lite-05");
    await expect(dial({ path: "/room", protocols: ["moq-lite-04"] })).rejects.toThrow();
    expect((await events.first("SessionRefused")).reason).toMatch(/cannot carry/);
  });
});

describeRoutes([ROUTES.fromRaw], (route) => {
  test.each(VERSIONS.slice(2))("%s: the path becomes the relay's URL, and leaves SETUP", async (draft) => {
    const { meet, relay } = await rig(route);
    const { publisher } = await meet({ draft, path: "/room?jwt=x" });
    expect([await locationAt(publisher), relay.requests[0].path]).toEqual([{}, "/room?jwt=x"]);
  });
});

describeRoutes([ROUTES.h2], (route) => {
  test("requireDraft takes a name, and so does the page's API", async () => {
    const { dial, proxy } = await rig(route, { requireDraft: "lite-04", ui: 0 });
    expect((await dial({ protocols: ["moq-lite-05", "moq-lite-04"] })).protocol).toBe("moq-lite-04");
    const info = await (await fetch(new URL("/api/drafts/lite-04", proxy.uiUrl))).json();
    expect(info).toMatchObject({ draft: "lite-04", installed: true });
  });
});
