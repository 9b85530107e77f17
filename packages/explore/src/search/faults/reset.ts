// A publisher may give up on a stream at any byte.

import type { Site } from "../traffic/sites.js";
import { other } from "../traffic/unit.js";
import { doing, type Fault, type FaultKind, harmOfLosing } from "./fault.js";

/** No draft gives it a meaning, and WebTransport can carry it. */
const UNKNOWN_CODE = 0x7a51;
const TIMEOUT = "DELIVERY_TIMEOUT";

function cut(site: Site, name: string, variant: string | undefined, where: string, action: unknown): Fault {
  const words = `${site.stream?.words} is reset ${where}`;
  return { name, variant, words, target: other(site.unit.from), harm: harmOfLosing(site), ...doing(site, action) };
}

export const reset: FaultKind = {
  name: "reset",
  isLawful: true,
  *derive(sites) {
    for (const { header, objects, end, isDispensable } of sites.streams) {
      const [first, second = first] = objects;
      if (first?.unit.site !== "object" || !second) continue;
      const { object, size = 0 } = second.unit;
      yield cut(second, "reset", undefined, `before object ${object}`, { reset: { code: 0 } });
      // After the loss of a catalog little is owed, so one way of losing it is enough.
      if (!isDispensable && first.unit.stream !== "fetch") continue;
      if (header) yield cut(header, "empty-reset", "of a group", "before its first byte", { reject: { code: 0 } });
      const inside = { truncate: { bytes: Math.max(1, Math.floor(size / 2)), code: 0 } };
      yield cut(second, "cut-object", undefined, `inside object ${object}`, inside);
      if (!isDispensable) continue;
      if (second !== first) yield cut(first, "reset", "after the header", "after its header", { reset: { code: 0 } });
      if (end) yield cut(end, "reset", "at the end", "after its last object", { reset: { code: 0 } });
      if (second.phase !== "middle") continue;
      yield cut(second, "cut-object", "in its header", `one byte into object ${object}`, {
        truncate: { bytes: 1, code: 0 },
      });
      const named = [...second.codec.codes.reset.values()].includes(TIMEOUT) ? [TIMEOUT] : [];
      for (const code of [...named, UNKNOWN_CODE]) {
        yield cut(second, "reset", `code ${code}`, `before object ${object}, with the code ${code}`, {
          reset: { code },
        });
      }
    }
  },
};
