// The sweep in test-matrix holds the table to real traffic. These are the answers that no traffic can show: the
// order of the rules, and what a missing fact gives.

import { beforeAll, describe, expect, test } from "vitest";
import { Capabilities } from "../src/index.js";
import { ACTION_KINDS, draftOfProtocol, leavesDraftToSetup, readSetupVersions, SITES } from "../src/internal.js";

const NOT_INSTALLED = 19;

beforeAll(() => Promise.all(["10", "14", "16"].map((draft) => import(`../../draft-${draft}/dist/index.js`))));

const verdict = (support) =>
  support.why ?? support.instead ?? support.precondition ?? support.refusal?.kind ?? support.kind;
const ask = (draft, ...question) => verdict(Capabilities.forDraft(draft).supports(...question));

test("a verdict has the documented shape", () => {
  const support = Capabilities.forDraft(14).supports("Control", "Truncate");
  expect(support).toEqual({ kind: "No", refusal: { kind: "ControlStreamResetIllegal" } });
});

test.each([
  ["StreamOpen", "ReplaceObject", "KindNotDefinedAtThisSite"],
  ["Control", "ReplaceObject", "KindNotDefinedAtThisSite"],
  ["StreamHeader", "DropElide", "SiteReturnsStreamAction"],
  ["Object", "Reject", "SiteReturnsAction"],
  ["Object", "Pass", "FramerBypass"],
  ["Control", "Truncate", "ControlFrameNotDecodable"],
  ["Datagram", "DropElide", "Yes"],
])("on a draft that is not installed, %s + %s is %s", (site, kind, expected) => {
  expect(ask(NOT_INSTALLED, site, kind)).toBe(expected);
});

test.each([
  [{ isStatusObject: true }, "WouldDestroyStatusObject"],
  [{ payloadLength: 3 }, "ReplacementLengthEqualsPayload"],
  [{ payloadLength: 3, replacementLength: 4 }, "LengthChanged"],
  [{ payloadLength: 3, replacementLength: 3 }, "NotAStatusObject"],
  [{ payloadLength: 3, replacementLength: 3, isStatusObject: false }, "Yes"],
])("ReplacePayload on an object with %j is %s", (facts, expected) => {
  expect(ask(14, "Object", "ReplacePayload", facts)).toBe(expected);
});

test.each([
  [10, {}, "NotAStatusObject"],
  [14, { isStatusObject: true }, "NotFirstObjectOfImplicitSubgroup"],
  [14, { streamKind: "fetch" }, "NotAStatusObject"],
  [14, { indexInStream: 0 }, "NotFirstObjectOfImplicitSubgroup"],
  [14, { indexInStream: 0, subgroupIdResolved: false }, "WouldRedefineSubgroupId"],
  [16, { indexInStream: 0, subgroupIdMode: 1, isStatusObject: true }, "WouldRedefineSubgroupId"],
  [16, { indexInStream: 0, subgroupIdMode: 3 }, "ReservedHeaderMode"],
  [16, { indexInStream: 1, subgroupIdMode: 3, isStatusObject: false }, "Yes"],
  [16, { indexInStream: 0, subgroupIdMode: 2, isStatusObject: true }, "WouldDestroyStatusObject"],
])("DropElide on draft %i with %j is %s", (draft, facts, expected) => {
  expect(ask(draft, "Object", "DropElide", facts)).toBe(expected);
});

test("the table-only refusals appear only where nothing is attempted", () => {
  const cells = [14, NOT_INSTALLED].flatMap((draft) =>
    SITES.flatMap((site) => ACTION_KINDS.map((kind) => Capabilities.forDraft(draft).supports(site, kind))),
  );
  const tableOnly = cells.filter(({ refusal }) =>
    ["StreamNotFramed", "ControlFrameNotDecodable"].includes(refusal?.kind),
  );
  expect(new Set(tableOnly.map(({ kind, refusal }) => `${kind} ${refusal.kind}`))).toEqual(
    new Set(["Unreachable StreamNotFramed", "Unreachable ControlFrameNotDecodable"]),
  );
});

test("supportsOn tells a request stream from the control stream", () => {
  const on = (site, stream) => verdict(Capabilities.forDraft(16).supportsOn(site, "ResetStream", stream));
  expect([on("Control", "request"), on("StreamEnd", "control")]).toEqual(["Yes", "ControlStreamResetIllegal"]);
});

test("a matcher's first key that could never match is named", () => {
  const table = Capabilities.forDraft(16);
  expect(table.supportsMatcher("datagram", "SubgroupId")).toBe(false);
  expect(table.supportsMatcher(undefined, "SubgroupId")).toBe(true);
  expect(table.unsupportedMatcherKey("fetch", ["Size", "TrackAlias"])).toEqual({
    draft: 16,
    kind: "fetch",
    key: "TrackAlias",
  });
  expect(table.unsupportedMatcherKey("subgroup", ["Size", "TrackAlias"])).toBeUndefined();
  expect(Capabilities.forDraft(NOT_INSTALLED).unsupportedMatcherKey(undefined, ["Size", "GroupId"]).key).toBe(
    "GroupId",
  );
});

test("a misspelt question is an error, not a refusal", () => {
  expect(() => Capabilities.forDraft(14).supports("Object", "Drop")).toThrow('Unknown action kind "Drop"');
});

describe("without a codec", () => {
  test("a token names its draft", () => {
    const tokens = [undefined, "moq-00", "moqt-19", "moq-lite-03", "moq-lite-07-wip"];
    expect(tokens.map(draftOfProtocol)).toEqual([undefined, undefined, 19, "lite-03", undefined]);
    expect(tokens.map(leavesDraftToSetup)).toEqual([true, true, false, false, false]);
  });

  test("an offer names the drafts that frame SETUP as it does, once it is long enough", () => {
    const offer = Buffer.from("20002204c0000000ff000010c0000000ff000008c0000000ff00000cc0000000ff0dad0100", "hex");
    expect(readSetupVersions(offer, "client")).toEqual({ drafts: [12], foreign: true });
    for (let length = 0; length < offer.length - 1; length++) {
      expect(readSetupVersions(offer.subarray(0, length), "client")).toBeUndefined();
    }
  });
});
