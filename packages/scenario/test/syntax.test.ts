import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Ajv from "ajv";
import { afterAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { builtinNames, builtinText, checkScenario, loadScenario } from "../src/index.js";
import { readShaping } from "../src/internal.js";
import { jsonSchema } from "../src/syntax/json-schema.js";
import { drafts, oneRule } from "./rig.js";

const directory = mkdtempSync(join(tmpdir(), "moqtap-syntax-"));
afterAll(() => rmSync(directory, { recursive: true }));

function load(content, options = {}) {
  writeFileSync(join(directory, "s.yaml"), content);
  return loadScenario(join(directory, "s.yaml"), options);
}
const specOf = async (content, options = {}) => (await load(content, options)).spec;
const errorOf = (content, options = {}) =>
  load(content, options).then(
    () => "no error",
    (error) => error.message.replaceAll(join(directory, "s.yaml"), "s.yaml"),
  );

const CLEAN = `version: 1
rules:
  - name: late
    on: control
    match: { message: SUBSCRIBE_OK, track: "007" }
    do: { delay: 70ms }
  - name: lose
    on: object
    match: { group: "9007199254740993", object: 16, groupIndex: 3..5 }
    probability: 0.5
    do: { replacePayload: { hex: "0010" } }
`;

describe("a scenario as people save it", () => {
  test.each([
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["a byte-order mark", `\ufeff${CLEAN}`],
    ["JSON with tabs, CRLF and a mark", `\ufeff${JSON.stringify(parse(CLEAN), null, "\t").replaceAll("\n", "\r\n")}`],
    ["JSON with a large bare ID", JSON.stringify(parse(CLEAN)).replace('"9007199254740993"', "9007199254740993")],
    ["a space before a unit", CLEAN.replace("70ms", "70 ms")],
    ["seconds", CLEAN.replace("70ms", "0.07s")],
    ["lower case", CLEAN.replace("SUBSCRIBE_OK", "subscribe_ok")],
    ["upper case", CLEAN.replace("on: object", "on: OBJECT")],
    ["hex numbers", CLEAN.replace("16", "0x10").replace('"9007199254740993"', "0x20000000000001")],
    ["quoted numbers", CLEAN.replace("16", '"16"').replace("0.5", '"0.5"').replace("version: 1", 'version: "1"')],
    ["a whole number with a point", CLEAN.replace("16", "16.0")],
    ["no quotes", CLEAN.replaceAll('"', "")],
    ["a percentage, and spaces in a range", CLEAN.replace("0.5", "50%").replace("3..5", "3 .. 5")],
    ["free keys and an empty section", `---\n$schema: a\nx-a: 1\nexpect:\n${CLEAN}    description: text\n`],
  ])("%s means the same", async (_, content) => {
    expect(await specOf(content)).toEqual(await specOf(CLEAN));
  });

  test("keeps what a JavaScript number would lose", async () => {
    const [late, lose] = (await specOf(CLEAN.replaceAll('"', ""))).rules;
    expect([lose.match.group[0].min, lose.do.replacePayload]).toEqual([2n ** 53n + 1n, Uint8Array.of(0, 16)]);
    expect([Buffer.from(late.match.track[0]).toString(), late.do.delay.by]).toEqual(["007", 70]);
  });

  test.each(["2Mbit", "2 Mbit/s", "2mbps", "2000kbit", "250kB/s", "0.002Gbit"])("%s is two million bits", (rate) => {
    expect(readShaping({ rate }).buckets[0].bitsPerSecond).toBe(2_000_000);
  });

  test("variables fill in whole values and parts of text, and a file is found beside the scenario", async () => {
    writeFileSync(join(directory, "p-hd.bin"), "ab");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: these are the scenario's own variables
    const rule = 'on: object, match: { namespace: "${ns}" }, do: { rewritePayload: { file: "p-${q}.bin" } }';
    const content = oneRule(rule, "vars: { ns: [a, b], q: sd }");
    const [{ match, do: action }] = (await specOf(content, { vars: { q: "hd" } })).rules;
    expect([match.namespace.length, action.rewritePayload]).toEqual([2, Uint8Array.of(97, 98)]);
    expect(await errorOf(content)).toMatch(/^s.yaml:2:\d+: .*p-sd.bin: there is no such file/);
    expect(await errorOf(content, { vars: { nss: "x" } })).toMatch(/no variable "nss".*Did you mean "ns"/);
  });

  test("a variable that names a file serves several rules, and one that is undefined keeps its default", async () => {
    writeFileSync(join(directory, "q.bin"), "a");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: these are the scenario's own variables
    const rule = 'on: object, match: { group: "${group}" }, do: { rewritePayload: "${bytes}" }';
    const content = `vars: { group: 3, bytes: { text: b } }\nrules: [{ name: a, ${rule} }, { name: b, ${rule} }]`;
    const vars = { group: undefined, bytes: { file: "q.bin" } };
    const expected = { match: { group: [{ min: 3n, max: 3n }] }, do: { rewritePayload: Uint8Array.of(97) } };
    expect((await specOf(content, { vars })).rules).toMatchObject([expected, expected]);
    expect(vars.bytes).toEqual({ file: "q.bin" });
    expect((await specOf(content, { vars: { group: undefined } })).rules[0].match).toEqual(expected.match);
  });
});

describe("what is refused, with its line and the mend", () => {
  test.each([
    [CLEAN.replace("70ms", "70"), 's.yaml:6:18: rules[0].do.delay: "70" has no unit. Write 70ms or 70s'],
    [CLEAN.replace("70ms", "1m"), 's.yaml:6:18: rules[0].do.delay: "1m" is not a duration'],
    [
      CLEAN.replace("groupIndex", "groupindx"),
      's.yaml:9:53: rules[1].match.groupindx: unknown key "groupindx". Did you mean "groupIndex"?',
    ],
    [CLEAN.replace("3..5", "3-5"), "Write a range as 3..5"],
    [CLEAN.replace("3..5", "5..3"), "Write 3..5"],
    [
      CLEAN.replace("0.5", "50"),
      's.yaml:10:18: rules[1].probability: "50" is not a probability. Write a number from 0 to 1, or a percentage such as 50%',
    ],
    [CLEAN.replace('"007"', ""), "rules[0].match.track: is empty"],
    [CLEAN.replace("lose", "late"), 's.yaml:7:11: rules[1].name: "late" already names'],
    [CLEAN.replace("{ delay: 70ms }", "{ hold: { until: loose } }"), 'Did you mean "lose"?'],
    [CLEAN.replace("{ delay: 70ms }", "{ delay: 1s, reset: {} }"), "delay and reset cannot go together"],
    [CLEAN.replace("{ delay: 70ms }", "blackhole"), "Write it as { blackhole: {"],
    [CLEAN.replace("    do: { delay: 70ms }\n", ""), "s.yaml:3:5: rules[0].do: is missing"],
    [CLEAN.replace("  - name: late", "\t- name: late"), "s.yaml:3:1: YAML cannot be indented with tabs"],
    [`${CLEAN}version: 1`, "s.yaml:12:1: Map keys must be unique"],
    [CLEAN.replace("version: 1", "version: 2"), "reads version 1, not 2"],
    ["shaping:\n  rate: 2000000", 's.yaml:2:9: shaping.rate: "2000000" has no unit'],
    ["shaping: { rate: 2MB }", "Write 2Mbit or 2kbit for bits, 2MB/s for bytes"],
    ["network: { loss: 1 }", "Write 1% or 100%"],
    [CLEAN.replace(": ", ":\u00a0"), "s.yaml:1:1: This line has a no-break space"],
    ["network: 4g", 'Did you mean "3g"?'],
    ["expect: [{ namespace: live/cam }]", 'Write ["live","cam"]'],
    ["expect: [{ atLeast: 1 }]", "says nothing to look for"],
    ["expect: [{ track: a, match: { track: b } }]", "track is both inside match and beside it"],
    ["marks: [{ name: m, on: object, match: { on: datagram } }]", "on is both inside match and beside it"],
    [`${CLEAN}expect: [{ fired: lose, on: datagram }]`, "fired and on cannot go together"],
    [`${CLEAN}expect: [{ never: { fired: lose, event: Shaped } }]`, "fired and event cannot go together"],
    ["x-a: &a [*a]", "inside its own anchor"],
    ["", "a scenario is a map"],
    [Buffer.from(`\ufeff${CLEAN}`, "utf16le"), "Save it as UTF-8"],
    [`#${"x".repeat(2 ** 20)}`, "larger than 1048576 bytes"],
  ])("case %#", async (content, message) => {
    expect(await errorOf(content)).toContain(message);
  });
});

describe("the check", () => {
  const findings = async (content, draft) => checkScenario(await load(content), { draft });

  test.each([
    [14, "on: control, do: { reset: { code: 1 } }", "ControlStreamResetIllegal"],
    [18, "on: control, match: { role: setup }, do: { reset: { code: 1 } }", "ControlStreamResetIllegal"],
    [14, "on: object, do: { replace: { text: a } }", "WrongSite"],
    [14, "on: datagram, do: { replacePayload: { text: a } }", "PayloadNotDelimited"],
    [14, "on: datagram, do: { delay: { by: 1s, then: { slice: { bytes: 1 } } } }", "WrongSite"],
    [14, "on: stream-header, do: drop", "Use reject"],
    [14, "on: object, do: { reset: { code: 0x4000000000000000 } }", "cannot be carried"],
    [7, "on: object, do: { reset: { code: CANCELLED } }", "no reset code CANCELLED"],
    [14, "on: object, do: { delay: 1min }", "longest hold"],
    [16, "on: control, match: { message: SUBSCRIBE_ERROR }, do: drop", "no message SUBSCRIBE_ERROR"],
    [18, "on: control, match: { role: unsubscribe }, do: duplicate", "can only be dropped, delayed or held"],
    [14, "on: control, match: { stream: request }, do: drop", "does not send it on a request stream"],
    [14, "on: control, match: { message: SUBSCRIBE, fields: { trakName: a } }, do: drop", 'Did you mean "trackName"'],
    [14, "on: datagram, match: { subgroup: 1 }, do: drop", 'datagram has no "subgroup"'],
    [14, "on: object, match: { stream: fetch, alias: 1 }, do: drop", "only a subgroup stream has an alias"],
    [14, "on: stream-open, match: { track: a }, do: pass", "use stream-header"],
    [14, "when: { plus: 1s }, do: { inject: { to: client, message: GOAWAY, fields: { url: a } } }", "cannot be built"],
    [14, "on: stream-end, match: { end: cancelled }, do: pass", "event: StreamEnded"],
    [14, "when: { plus: 1s }, skip: 1, do: { close: {} }", "comes once in a session"],
    [14, "when: { plus: 1s }, every: 2, do: { close: {} }", "comes once in a session"],
    [14, "when: { rule: r, phase: arrived }, do: { close: {} }", "waits for itself"],
    [14, "on: object, do: pass }, { name: s, on: object, match: { group: 1 }, do: drop", '"r" comes first'],
  ])("on draft %i names { %s }", async (draft, rule, reason) => {
    expect(await findings(oneRule(rule), draft)).toMatchObject([
      { severity: "error", message: expect.stringContaining(reason) },
    ]);
  });

  test.each([
    ["sessions: { viewer: { sends: SUBSCRIEB } }", 'Did you mean "SUBSCRIBE"?'],
    ["expect: [{ never: { on: stream-end, end: cancelled } }]", "event: StreamEnded"],
    ["expect: [{ never: { end: cancelled, to: client } }]", "never leaves"],
    ["expect: [{ never: { event: SessionEnded, fields: { faild: true } } }]", 'Did you mean "failed"?'],
    ["expect: [{ never: { track: video, fields: { payloadLenght: 0 } } }]", 'Did you mean "payloadLength"?'],
    ["expect: [{ never: { role: setup, fields: { parameters: { PAHT: /a } } } }]", '"PAHT", not an integer or one of'],
    ["expect: [{ never: { message: FETCH_OK, fields: { endLocation: { grop: 1 } } } }]", "grop"],
  ])("names %s, which would meet any never", async (content, reason) => {
    const found = await findings(content, 14);
    expect(found).toMatchObject([{ severity: "error", message: expect.stringContaining(reason) }]);
  });

  test("takes a session's role, a cancelled stream's event, and fields that only some events have", async () => {
    const content = `sessions: { pub: { sends: publish-namespace } }
expect: [{ end: cancelled }, { event: [Object, Shaped], fields: { outcome: dropped, sessionId: 1 } }]`;
    expect(await findings(content)).toEqual([]);
  });

  test.each(["{ path: { glob: /a* } }", "{ maxRequestId: 1..5 }", "{ max-request-id: [1, 2] }", "{ 0x21: a }"])(
    "takes the parameters %s",
    async (wanted) =>
      expect(await findings(`expect: [{ role: setup, fields: { parameters: ${wanted} } }]`, 14)).toEqual([]),
  );

  test("only warns of a rule that works on some drafts", async () => {
    const content = oneRule("on: datagram, do: { replacePayload: { text: a } }");
    expect(await findings(content)).toMatchObject([
      { severity: "warning", drafts: [14] },
      { severity: "warning", drafts: ["lite-03", "lite-04"] },
    ]);
    expect(await findings(`drafts: 15..\n${content}`)).toEqual([]);
  });

  test("finds nothing in the built-in scenarios, on any draft", async () => {
    expect([builtinNames().length, drafts.length >= 14]).toEqual([23, true]);
    for (const name of builtinNames()) expect(checkScenario(await loadScenario(name))).toEqual([]);
  });
});

describe("the JSON Schema", () => {
  const shipped = JSON.parse(readFileSync(new URL("../scenario.schema.json", import.meta.url), "utf8"));

  test("is not stale (`pnpm --filter @moqtap/scenario schema` writes it)", () => {
    expect(shipped).toEqual(jsonSchema());
  });

  test("takes good scenarios and refuses bad ones", () => {
    const validate = new Ajv({ strict: false }).compile(shipped);
    for (const good of [CLEAN, ...builtinNames().map(builtinText)])
      expect(validate(parse(good)) || validate.errors).toBe(true);
    for (const [right, wrong] of [
      ["groupIndex", "groupindx"],
      ["70ms", "70"],
      ["on: object", "on: objects"],
      ["do: { delay: 70ms }", ""],
    ]) {
      expect(validate(parse(CLEAN.replace(right, wrong))), wrong).toBe(false);
    }
  });
});
