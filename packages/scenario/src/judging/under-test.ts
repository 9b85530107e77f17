import type { Side } from "@moqtap/engine";
import { eventsOf } from "../matching/matching.js";
import type { ExpectationSpec } from "../syntax/expectations.js";
import type { ScenarioSpec } from "../syntax/scenario.js";

/** The side that has to do what an expectation requires, where it says. */
function actorOf({ check, steps, min }: ExpectationSpec): Side[] {
  if (check.kind === "playing") return check.side === "receiver" ? [] : [check.side];
  if (check.kind === "metric" || check.kind === "received") return check.optional ? [] : ["client"];
  if (check.kind !== "count" || min === 0) return [];
  return steps.flatMap((step): Side[] => {
    const events = step.on === "control" ? ["ControlMessage"] : eventsOf(step);
    if (events.includes("SessionStarted")) return ["client"];
    return step.from && events.includes("ControlMessage") ? [step.from] : [];
  });
}

/** The sides under test, as far as the scenario says. With none, they are those that its faults reach. */
export function sidesUnderTest({ tests, expect }: ScenarioSpec): Side[] {
  if (tests) return [tests];
  const enders = expect.flatMap(({ steps }) => steps.flatMap(({ by = [] }) => by.filter((each) => each !== "proxy")));
  return enders.length > 0 ? enders : expect.flatMap(actorOf);
}
