// A control message's fields and bytes.

import type { EventOf } from "@moqtap/recording";
import type { JSX } from "preact";
import type { DraftInfo } from "../shared/contract.js";
import { hexPairs, printable, textOfHex } from "../shared/text.js";
import { formatCount } from "../trace/format.js";

const MAX_SHOWN_BYTES = 4096;
const MAX_SHOWN_FIELDS = 500;

export type Fact = readonly [name: string, value: string];

export function Facts({ facts }: { facts: readonly Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.slice(0, MAX_SHOWN_FIELDS).map(([name, value]) => (
        <div key={name}>
          <dt>{printable(name)}</dt>
          <dd>{printable(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function HexDump({ hex, length }: { hex: string; length: number }): JSX.Element {
  const pairs = hexPairs(hex.slice(0, MAX_SHOWN_BYTES * 2));
  const lines = Array.from({ length: Math.ceil(pairs.length / 8) }, (_, line) => {
    const row = pairs.slice(line * 8, line * 8 + 8);
    const ascii = String.fromCharCode(...row.map((pair) => Number.parseInt(pair, 16))).replace(/[^ -~]/g, ".");
    return `${(line * 8).toString(16).padStart(4, "0")}  ${row.join(" ").padEnd(23)}  ${ascii}`;
  });
  if (pairs.length < length) lines.push(`and ${formatCount(length - pairs.length)} more bytes`);
  return <pre class="hex">{lines.join("\n")}</pre>;
}

/** Where a field is: by its places in lists, by the path under which a draft names its values, and as it is shown. */
interface Path {
  readonly exact: string;
  readonly general: string;
  readonly shown: string;
}

/** One fact for each leaf. A parameter goes by its type, in place of its position. */
function flatten(value: unknown, path: Path, textOf: (value: string, path: Path) => string): Fact[] {
  const { exact, general, shown } = path;
  if (typeof value !== "object" || value === null) return [[shown, textOf(String(value), path)]];
  const entries = Object.entries(value);
  if (entries.length === 0) return [[shown, "none"]];
  return entries.flatMap(([key, field]) => {
    const at = `${exact}.${key}`;
    if (!Array.isArray(value)) {
      return flatten(field, { exact: at, general: `${general}.${key}`, shown: `${shown}.${key}` }, textOf);
    }
    if (field?.type === undefined) return flatten(field, { exact: at, general, shown: `${shown}[${key}]` }, textOf);
    const pair = { exact: `${at}.value`, general: `${general}.${field.type}`, shown: `${shown}[${key}] ${field.type}` };
    return flatten(field.value, pair, textOf);
  });
}

function factsOf({ message, byteFields }: EventOf<"ControlMessage" | "Told">, draft: DraftInfo | undefined): Fact[] {
  const { type = "", ...fields } = message ?? {};
  const bytePaths = new Set(byteFields);
  const textOf = (value: string, { exact, general }: Path): string => {
    if (bytePaths.has(exact)) return `"${textOfHex(value)}"`;
    const name = draft?.values[type]?.[general]?.[value];
    // A version is known by its hex.
    const number = name?.startsWith("draft ") ? `0x${BigInt(value).toString(16)}` : value;
    return name === undefined ? value : `${name} (${number})`;
  };
  return Object.entries(fields).flatMap(([name, value]) =>
    flatten(value, { exact: name, general: name, shown: name }, textOf),
  );
}

interface DetailProps<Type extends "ControlMessage" | "Told"> {
  readonly event: EventOf<Type>;
  readonly draft: DraftInfo | undefined;
}

/** What the proxy wrote of its own. */
export function ToldDetail({ event, draft }: DetailProps<"Told">): JSX.Element {
  const { message, header, object, raw, size } = event;
  const plain = Object.entries({ ...header, ...object }).filter(([, value]) => typeof value !== "object");
  return (
    <div class="detail told">
      <Facts facts={message ? factsOf(event, draft) : plain.map(([name, value]) => [name, String(value)])} />
      {raw !== undefined && <HexDump hex={raw} length={size} />}
    </div>
  );
}

export function MessageDetail({ event, draft }: DetailProps<"ControlMessage">): JSX.Element {
  return (
    <div class="detail">
      <Facts facts={factsOf(event, draft)} />
      <div>
        <p class="hint">
          {formatCount(event.size)} bytes on {event.streamRole} stream {event.streamId}
          {event.raw === undefined && ", left out because they hold a token (see --show-tokens) or a hidden path."}
        </p>
        {event.violation && <p class="hint failed">Breaks the draft: {printable(event.violation)}</p>}
        {event.raw !== undefined && <HexDump hex={event.raw} length={event.size} />}
      </div>
    </div>
  );
}
