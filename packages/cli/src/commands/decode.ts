import { createInterface } from "node:readline";
import { messageOf, toJson } from "@moqtap/proxy/internal";
import type { Codec, GroupOrder } from "@moqtap/wire";
import { type Command, Option } from "commander";
import { type Explanation, explain, type InputKind } from "../decoding.js";
import { parseDraft, requireCodec } from "../drafts.js";
import { EXIT } from "../exit-codes.js";
import { parseHex } from "../hex.js";
import { colors, formatFields, formatValue, printable } from "../output/text.js";

interface Flags {
  readonly draft?: number;
  readonly as: InputKind;
  readonly groupOrder: GroupOrder;
  readonly markerPayloadLength?: boolean;
  readonly json?: boolean;
}

const PAYLOAD_BYTES_SHOWN = 64;

export function addDecodeCommand(program: Command): void {
  program
    .command("decode")
    .description("explain bytes, and reject what the draft calls a violation")
    .argument("[hex...]", "the bytes; with none, one input per line of standard input")
    .requiredOption("--draft <n>", "the draft to read them as", parseDraft)
    .addOption(
      new Option("--as <kind>", "what they are").choices(["control", "stream", "datagram"]).makeOptionMandatory(),
    )
    .addOption(
      new Option("--group-order <order>", "a fetch stream's order")
        .choices(["ascending", "descending"])
        .default("ascending"),
    )
    .option("--marker-payload-length", "read a payload length after each end-of-range marker of a fetch stream")
    .option("--json", "print one JSON value per input")
    .action(decode);
}

async function decode(hex: readonly string[], flags: Flags): Promise<void> {
  const codec = await requireCodec(flags.draft);
  const inputs = hex.length > 0 ? [hex.join(" ")] : inputLines();
  for await (const input of inputs) {
    if (hex.length === 0 && input.trim() === "") continue;
    const explanation = explainHex(codec, input, flags);
    if (!explanation.ok) process.exitCode = EXIT.failed;
    console.log(flags.json ? toJson(explanation) : format(explanation));
  }
}

/** They end early once nobody reads the answers, since the input may be endless. */
function inputLines(): AsyncIterable<string> {
  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity });
  process.stdout.once("error", () => {
    lines.close();
    process.stdin.destroy();
  });
  return lines;
}

function explainHex(codec: Codec, text: string, { as, groupOrder, markerPayloadLength }: Flags): Explanation {
  let bytes: Uint8Array;
  try {
    bytes = parseHex(text);
  } catch (error) {
    return { ok: false, error: messageOf(error) };
  }
  return explain(codec, as, bytes, { groupOrder, markerHasPayloadLength: markerPayloadLength });
}

function format(explanation: Explanation): string {
  if (!explanation.ok) return colors.red(`error: ${printable(explanation.error)}`);
  const { messages = [], header, objects = [], padding } = explanation;
  return [
    ...messages.flatMap(({ type, ...fields }) => [
      colors.cyan(type),
      ...Object.entries(fields).flatMap(([name, value]) =>
        value === undefined ? [] : `  ${name}: ${formatValue(value)}`,
      ),
    ]),
    ...(header ? [`${colors.cyan("header")} ${formatFields(header)}`] : []),
    ...objects.map((object) => `${colors.cyan("object")} ${formatFields(object, PAYLOAD_BYTES_SHOWN)}`),
    ...(padding === undefined ? [] : [`${padding} bytes of padding`]),
  ].join("\n");
}
