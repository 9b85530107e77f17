import type { DraftId } from "@moqtap/capability";
import { messageOf, OptionError, toJson } from "@moqtap/proxy/internal";
import type { Codec, GroupOrder } from "@moqtap/wire";
import { type Command, Option } from "commander";
import { type Explanation, explain, hexOf, INPUT_KINDS, type InputKind, streamTypesOf } from "../decoding.js";
import { parseDraft, requireCodec } from "../drafts.js";
import { EXIT } from "../exit-codes.js";
import { colors, formatFields, formatValue, printable } from "../output/text.js";
import { type Pasted, parsePasted } from "../pasted/bytes.js";
import { inputsOf, mayBeWrapped } from "../pasted/inputs.js";

interface Flags {
  readonly draft?: DraftId;
  readonly as: InputKind;
  readonly groupOrder: GroupOrder;
  readonly markerPayloadLength?: boolean;
  readonly answers?: string;
  readonly type?: string;
  readonly json?: boolean;
}

const PAYLOAD_BYTES_SHOWN = 64;
const WRAPPED = "each line is read as one input. If these lines are one, put [ before them and ] after them.";

export function addDecodeCommand(program: Command): void {
  program
    .command("decode")
    .description("explain bytes, and reject what the draft calls a violation")
    .argument("[hex...]", "hex, a dump, a list or a bytes literal; with none, they are read from standard input")
    .requiredOption("--draft <n>", "the draft to read them as", parseDraft)
    .addOption(new Option("--as <kind>", "what they are").choices(INPUT_KINDS).makeOptionMandatory())
    .option("--type <type>", "for a body, its message, such as SUBSCRIBE_OK; for objects, their stream's, such as 0x10")
    .addOption(
      new Option("--group-order <order>", "a fetch stream's order")
        .choices(["ascending", "descending"])
        .default("ascending"),
    )
    .option("--marker-payload-length", "read a payload length after each end-of-range marker of a fetch stream")
    .option("--answers <type>", "where messages do not name their type: the request that these reply to")
    .option("--json", "print one JSON value per input")
    .action(decode);
}

/** `--type` as the codec spells it. */
function checkedType(codec: Codec, { as, type, answers }: Flags): string | undefined {
  if (answers !== undefined && as !== "control") throw new OptionError("--answers goes with --as control.");
  if (as === "body") {
    const name = type?.toUpperCase().replaceAll("-", "_") ?? "";
    if (codec.messages.has(name)) return name;
    throw new OptionError(`--as body needs --type with one of ${[...codec.messages.keys()].join(", ")}.`);
  }
  if (type === undefined) return undefined;
  if (as !== "objects") throw new OptionError("--type goes with --as body or --as objects.");
  // Without 0x, 10 could be either.
  const known = streamTypesOf(codec);
  if (/^(0x[\da-f]+|\d)$/i.test(type) && known.includes(Number(type))) return type;
  throw new OptionError(`With --as objects, --type is one of ${known.map(hexOf).join(", ")}.`);
}

async function decode(hex: readonly string[], given: Flags): Promise<void> {
  const codec = await requireCodec(given.draft);
  const flags = { ...given, type: checkedType(codec, given) };
  const inputs = hex.length > 0 ? [hex.join(" ")] : inputsOf(standardInput());
  let count = 0;
  let firstMayGoOn = false;
  for await (const input of inputs) {
    if (++count === 1) firstMayGoOn = mayBeWrapped(input);
    else if (count === 2 && firstMayGoOn) console.error(`moqtap: ${WRAPPED}`);
    const explanation = explainHex(codec, input, flags);
    if (!explanation.ok) process.exitCode = EXIT.failed;
    console.log(flags.json ? toJson(explanation) : format(explanation));
  }
  if (count === 0) console.error("moqtap: standard input had no bytes.");
}

/** It ends early once nobody reads the answers, since it may be endless. */
async function* standardInput(): AsyncGenerator<string> {
  let isUnread = false;
  process.stdout.once("error", () => {
    isUnread = true;
    process.stdin.destroy();
  });
  try {
    yield* process.stdin.setEncoding("utf8");
  } catch (error) {
    if (!isUnread) throw error;
  }
}

function explainHex(codec: Codec, text: string, flags: Flags): Explanation {
  let pasted: Pasted;
  try {
    pasted = parsePasted(text);
  } catch (error) {
    return { ok: false, error: messageOf(error) };
  }
  if (pasted.skipped) console.error(`moqtap: reading the bytes after ${printable(pasted.skipped)}`);
  return explain(codec, flags.as, pasted.bytes, { ...flags, markerHasPayloadLength: flags.markerPayloadLength });
}

function format(explanation: Explanation): string {
  const { messages = [], header, objects = [], streamTypes, padding } = explanation;
  const { partial, error } = explanation.ok ? { partial: undefined, error: undefined } : explanation;
  return [
    ...[...messages, ...(partial ? [partial] : [])].flatMap(({ type, ...fields }) => [
      colors.cyan(type),
      ...Object.entries(fields).flatMap(([name, value]) =>
        value === undefined ? [] : `  ${name}: ${formatValue(value)}`,
      ),
    ]),
    ...(streamTypes ? [`read as on a stream of type ${streamTypes.join(", ")}`] : []),
    ...(header ? [`${colors.cyan("header")} ${formatFields(header)}`] : []),
    ...objects.map((object) => `${colors.cyan("object")} ${formatFields(object, PAYLOAD_BYTES_SHOWN)}`),
    ...(padding === undefined ? [] : [`${padding} bytes of padding`]),
    ...(error === undefined ? [] : [colors.red(`error: ${printable(error)}`)]),
  ].join("\n");
}
