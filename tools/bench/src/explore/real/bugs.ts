// The four known bugs, and how a finding is recognised as one of them.

import { readFileSync } from "node:fs";
import { parse } from "yaml";
import type { Finding } from "../common/searched.js";
import type { PlayerName } from "./players.js";

interface Rule {
  readonly on?: string;
  readonly do: { readonly reject?: object; readonly openStream?: { readonly end?: string; readonly hex?: string } };
}

interface Line {
  readonly type: string;
  readonly seq: number;
  readonly unit?: number;
  readonly role?: string;
  readonly message?: { readonly type?: string };
}

/** What a finding did to the player. */
class Story {
  readonly rules: readonly Rule[];
  readonly lines: readonly Line[];

  constructor({ scenario, recording }: Finding) {
    this.rules = parse(readFileSync(scenario, "utf8")).rules;
    const lines = readFileSync(recording, "utf8").trimEnd().split("\n");
    this.lines = lines.map((line) => JSON.parse(line));
  }

  /** When each such unit left the proxy, as a place in the recording. Infinity if it never did. */
  departures(isWanted: (line: Line) => boolean): number[] {
    const left = new Map(this.lines.filter(({ type }) => type === "Forwarded").map(({ unit, seq }) => [unit, seq]));
    return this.lines.filter(isWanted).map(({ seq }) => left.get(seq) ?? Number.POSITIVE_INFINITY);
  }

  messageLeft(role: string): number {
    return Math.min(...this.departures((line) => line.type === "ControlMessage" && line.role === role));
  }

  get groupsLeft(): number[] {
    return this.departures(({ type }) => type === "StreamHeader");
  }
}

export interface RealBug {
  readonly name: string;
  readonly buggy: PlayerName;
  /** Where no release has the fix, the sound control. */
  readonly fixed: PlayerName;
  isIn(story: Story): boolean;
}

export const CONTROL: PlayerName = "aiomoqt-0.13.3";

export const REAL_BUGS: readonly RealBug[] = [
  {
    name: "data-before-ok",
    buggy: "moq-net-0.1.7",
    fixed: "moq-net-0.3.4",
    isIn: (story) => story.groupsLeft.some((left) => left < story.messageLeft("subscribe-ok")),
  },
  {
    name: "group-after-done",
    buggy: "moq-net-0.3.4",
    fixed: CONTROL,
    isIn: (story) => story.groupsLeft.some((left) => left > story.messageLeft("publish-done")),
  },
  {
    name: "goaway",
    buggy: "moq-net-0.3.4",
    fixed: CONTROL,
    isIn: ({ lines }) => lines.some(({ type, message }) => type === "Told" && message?.type === "GOAWAY"),
  },
  {
    name: "empty-stream-reset",
    buggy: "moq-rs-0.4.1",
    fixed: "moq-rs-0.5.1",
    isIn: ({ rules }) =>
      rules.some(({ on, do: { reject, openStream } }) =>
        openStream ? openStream.end === "reset" && !openStream.hex : on === "stream-open" && reject !== undefined,
      ),
  },
];

export function shows(finding: Finding, bug: RealBug): boolean {
  return bug.isIn(new Story(finding));
}
