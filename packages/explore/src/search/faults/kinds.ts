import { OptionError } from "@moqtap/proxy/internal";
import { close } from "./close.js";
import { credit } from "./credit.js";
import { datagram } from "./datagram.js";
import { delay } from "./delay.js";
import { end } from "./end.js";
import type { FaultKind } from "./fault.js";
import { goaway } from "./goaway.js";
import { malformed } from "./malformed.js";
import { order } from "./order.js";
import { refuse } from "./refuse.js";
import { repeat } from "./repeat.js";
import { reset } from "./reset.js";
import { slice } from "./slice.js";
import { stop } from "./stop.js";
import { stray } from "./stray.js";

/** In the order in which they are tried. */
const KINDS = [
  order,
  stray,
  reset,
  goaway,
  slice,
  stop,
  datagram,
  delay,
  credit,
  close,
  refuse,
  end,
  malformed,
  repeat,
];

const SETS: Readonly<Record<string, (kind: FaultKind) => boolean>> = {
  lawful: ({ isLawful }) => isLawful,
  illegal: ({ isLawful }) => !isLawful,
  all: () => true,
};

export function kindsNamed(given: readonly string[] = ["lawful"]): FaultKind[] {
  const known = [...KINDS.map(({ name }) => name), ...Object.keys(SETS)];
  const names = given.map((name) => String(name).trim().toLowerCase());
  const unknown = names.length === 0 ? "" : names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new OptionError(`There is no kind of fault ${JSON.stringify(unknown)}. There are: ${known.join(", ")}.`);
  }
  return KINDS.filter((kind) => names.some((name) => name === kind.name || SETS[name]?.(kind)));
}
