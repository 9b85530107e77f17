// Where moq-rs departs from the drafts, or extends them.

import { loadInstalledDrafts } from "@moqtap/capability";
import { codecFor } from "@moqtap/capability/internal";
import { expect, test } from "vitest";

await loadInstalledDrafts({ from: import.meta.url });

function frameOf(draft, hex) {
  const framer = codecFor(draft).createControlFramer();
  framer.push(Buffer.from(hex.replaceAll(" ", ""), "hex"));
  return framer.next();
}

test.each([14, 15])("draft %i: an empty namespace prefix is read, as a violation", (draft) => {
  expect(frameOf(draft, "11 0003 01 00 00")).toMatchObject({
    message: { type: "SUBSCRIBE_NAMESPACE", trackNamespacePrefix: [] },
    violation: { field: "trackNamespacePrefix" },
  });
});

test.each([
  [16, "11 0009 01 00 01 01 80040b5e 01"],
  [17, "11 0009 01 00 00 01 01 c40b5e 01"],
  ...[18, 19, 20, 21, 22].map((draft) => [draft, "50 0007 01 00 01 c40b5e 01"]),
])("draft %i: SUBSCRIBE_NAMESPACE may ask for hidden namespaces", (draft, hex) => {
  expect(frameOf(draft, hex).message.parameters).toEqual([{ type: "HIDDEN", value: 1n }]);
});

test.each([21, 22])("draft %i: NAMESPACE may have the cluster extension's parameters", (draft) => {
  const { parameters } = frameOf(draft, "08 000b 010161 02 c40b57 0107 01 03").message;
  expect(parameters).toMatchObject([{ type: "HOP_PATH" }, { type: "ROUTE_COST", value: 3n }]);
});
