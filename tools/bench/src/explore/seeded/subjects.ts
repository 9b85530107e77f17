// The peers that are searched: a player and a relay of each family, sound or with one bug.

import type { Role, SetUp } from "../common/set-up.js";
import { witnessOf } from "../common/witness.js";
import { BUGS as BROADCAST_BUGS } from "./broadcast/bug.js";
import { setUp as broadcast } from "./broadcast/index.js";
import { BUGS as CONFERENCE_BUGS, setUp as conference } from "./conference/index.js";

export interface Subject {
  readonly family: "broadcast" | "conference";
  readonly role: Role;
  /** With none, it is sound. */
  readonly bug?: string;
}

export const SOUND: readonly Subject[] = (["broadcast", "conference"] as const).flatMap((family) =>
  (["player", "relay"] as const).map((role) => ({ family, role })),
);

function buggy(family: Subject["family"], bug: string): Required<Subject> {
  return { family, bug, role: witnessOf(family, bug).scenario.tests === "relay" ? "relay" : "player" };
}

export const BUGGY: readonly Required<Subject>[] = [
  ...BROADCAST_BUGS.map((bug) => buggy("broadcast", bug)),
  ...CONFERENCE_BUGS.map((bug) => buggy("conference", bug)),
];

export const nameOf = ({ family, role, bug }: Subject): string => `${family}/${bug ?? role}`;

export const subjectNamed = (name: string | undefined): Subject | undefined =>
  [...SOUND, ...BUGGY].find((each) => nameOf(each) === name);

export const mended = ({ family, role }: Subject): Subject => ({ family, role });

export function setUp({ family, role, bug }: Subject, viewers?: number): SetUp {
  const among = <Bug extends string>(bugs: readonly Bug[]): Bug | undefined => bugs.find((each) => each === bug);
  return family === "broadcast"
    ? broadcast(role, among(BROADCAST_BUGS), viewers)
    : conference(role, among(CONFERENCE_BUGS), viewers);
}
