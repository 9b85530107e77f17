// Rules, in a scenario's YAML, that would hit an object or message like the selected one.

import type { TrackLine } from "@moqtap/recording";
import { printable } from "../shared/text.js";
import { DATAGRAM, messageOf, moreOf, objectIndex, type SessionTrace } from "./trace.js";

export interface Offer {
  readonly label: string;
  readonly yaml: string;
}

const ACTIONS = {
  Drop: "drop",
  Delay: "{ delay: 300ms }",
  Hold: "{ hold: { until: { gate: go } } }",
  Reset: "{ reset: { code: 1 } }",
  Duplicate: "duplicate",
};

/** In hex where quotes would not keep it as it is, or a file would take part of it for a variable. */
function nameOf(text: string, hex: string | undefined): string {
  if (printable(text) === text && !/\$\{|[\ufeff\ufffd-\uffff]/.test(text)) return JSON.stringify(text);
  const digits = (byte: number): string => byte.toString(16).padStart(2, "0");
  return `{ hex: "${hex ?? Array.from(new TextEncoder().encode(text), digits).join("")}" }`;
}

function trackKeys({ namespace, name, bytes }: TrackLine): string[] {
  const parts = namespace.map((part, index) => nameOf(part, bytes?.[index]));
  return [`namespace: [${parts.join(", ")}]`, ...(name === undefined ? [] : [`track: ${nameOf(name, bytes?.at(-1))}`])];
}

function subjectOf(
  session: SessionTrace,
  seq: number,
): { name: string; site: string; match: string[]; last: keyof typeof ACTIONS } | undefined {
  const { event } = messageOf(session, seq) ?? {};
  if (event) {
    const { type } = event.message;
    const match = [
      `from: ${event.from}`,
      `message: ${printable(type)}`,
      ...(event.track ? trackKeys(event.track) : []),
    ];
    return { name: type.toLowerCase().replace(/[^a-z\d]+/g, "-"), site: "control", match, last: "Duplicate" };
  }
  const index = objectIndex(session, seq);
  const { lane, stream, group, object } = session.objects;
  const { from, track, alias } = session.lanes.find(({ id }) => id === lane[index ?? -1]) ?? {};
  const { undecoded } = moreOf(session.objects, index ?? -1);
  if (index === undefined || from === undefined || undecoded) return undefined;
  const match = [
    `from: ${from}`,
    ...(track ? trackKeys(track) : alias === undefined ? [] : [`alias: ${alias}`]),
    ...(alias === undefined ? ["stream: fetch"] : []),
    `object: ${object[index]}`,
    `# group: ${group[index]} # without this line, every group`,
  ];
  const name = `object-${object[index]}`;
  return stream[index] === DATAGRAM
    ? { name, site: "datagram", match, last: "Duplicate" }
    : { name, site: "object", match, last: "Reset" };
}

/** `name`, or that with the least number after it that makes it new. */
export function freeName(name: string, taken: readonly string[]): string {
  let free = name;
  for (let count = 2; taken.includes(free); count++) free = `${name}-${count}`;
  return free;
}

export function offersFor(session: SessionTrace, seq: number, takenNames: readonly string[]): Offer[] {
  const subject = subjectOf(session, seq);
  if (!subject) return [];
  const { name, site, match, last } = subject;
  return (["Drop", "Delay", "Hold", last] as const).map((label) => {
    const head = [`name: ${freeName(`${label.toLowerCase()}-${name}`, takenNames)}`, `on: ${site}`, "match:"];
    return { label, yaml: [...head, ...match.map((line) => `  ${line}`), `do: ${ACTIONS[label]}`, ""].join("\n") };
  });
}
