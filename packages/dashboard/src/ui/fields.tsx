// A control message's fields and bytes.

import type { EventOf } from "@moqtap/recording";
import type { JSX } from "preact";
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

/** One fact for each leaf. A parameter goes by its type, in place of its position. */
function flatten(value: unknown, path: string, name: string, bytePaths: ReadonlySet<string>): Fact[] {
  if (typeof value !== "object" || value === null) {
    return [[name, bytePaths.has(path) ? `"${textOfHex(String(value))}"` : String(value)]];
  }
  const entries = Object.entries(value);
  if (entries.length === 0) return [[name, "none"]];
  return entries.flatMap(([key, field]) => {
    if (!Array.isArray(value)) return flatten(field, `${path}.${key}`, `${name}.${key}`, bytePaths);
    if (field?.type === undefined) return flatten(field, `${path}.${key}`, `${name}[${key}]`, bytePaths);
    return flatten(field.value, `${path}.${key}.value`, `${name}[${key}] ${field.type}`, bytePaths);
  });
}

export function MessageDetail({ event }: { event: EventOf<"ControlMessage"> }): JSX.Element {
  const { type: _, ...fields } = event.message;
  const bytePaths = new Set(event.byteFields);
  const facts = Object.entries(fields).flatMap(([name, value]) => flatten(value, name, name, bytePaths));
  return (
    <div class="detail">
      <Facts facts={facts} />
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
