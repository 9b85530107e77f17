// The only changes that the proxy makes to a message without a hook. Each is reported, and is asked for by an
// option or keeps an earlier fault from spreading.

import { codecFor } from "@moqtap/capability/internal";
import type { Codec, ControlMessage, MessageFacts, MessageRepair, References, SetupLocation } from "@moqtap/wire";
import type { EventBody } from "../contract/events.js";
import type { Lifetime } from "../lifetime/lifetime.js";
import type { DraftDetector } from "../protocol/draft-detector.js";
import type { Reporter } from "../report/reporter.js";
import type { Encoded } from "./message-reports.js";
import type { Stream } from "./stream.js";

type Edit = Extract<EventBody, { type: "MessageEdited" }>["edit"];

export interface ControlEdits {
  /** Given the PATH and AUTHORITY in the client's SETUP, returns what the relay must get. */
  readonly relocate?: (location: SetupLocation) => SetupLocation;
  /** Given the URI in the relay's GOAWAY, returns the one that the client must get. */
  readonly rewriteGoaway?: (uri: Uint8Array) => Uint8Array;
}

export interface EditParts {
  readonly edits: ControlEdits;
  readonly reporter: Reporter;
  readonly lifetime: Lifetime;
  readonly detector: DraftDetector;
}

/** Whether any message may have to be edited. */
export function editsControl({ edits, detector }: EditParts): boolean {
  return Boolean(edits.relocate || edits.rewriteGoaway) || (detector.required !== undefined && detector.listensToSetup);
}

function same(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : a === b;
}

/** A message that refers to another, as its receiver must get it. Undefined if that other one was dropped. */
export function repairMessage(
  { reporter }: EditParts,
  { record }: Stream,
  codec: Codec,
  repair: MessageRepair | undefined,
  arrived: Encoded,
  unit: number,
): Encoded | undefined {
  const message = repair ? repair.translate(arrived.message) : arrived.message;
  if (message === arrived.message) return arrived;
  if (!message) return withhold(reporter, record, unit);
  reporter.emit({ type: "MessageEdited", ...record.place, unit, edit: "Renumbered" });
  return { message, bytes: codec.encodeMessage(message) };
}

/** Reports a unit that is about something its receiver never heard of. */
export function withhold(reporter: Reporter, { place, fates }: Stream["record"], unit: number): undefined {
  reporter.emit({ type: "MessageEdited", ...place, unit, edit: "Withheld" });
  fates.discarded(unit, "action");
}

/** A message's bytes with other references, or the same bytes if there are none to change. */
export function renumber(
  { reporter }: EditParts,
  { record }: Stream,
  codec: Codec,
  { message, bytes }: Encoded,
  references: References,
  unit: number,
): Uint8Array {
  if (Object.keys(references).length === 0) return bytes;
  reporter.emit({ type: "MessageEdited", ...record.place, unit, edit: "Renumbered" });
  return codec.editor.message(message.type, bytes, codec.editor.referring(message, references));
}

/** The message to forward for one that arrived: the same, unless an option asks to edit SETUP or GOAWAY. */
export function editMessage(
  parts: EditParts,
  { record }: Stream,
  codec: Codec,
  arrived: Encoded,
  facts: MessageFacts,
  unit: number,
): Encoded {
  const { edits, reporter } = parts;
  let { message } = arrived;
  const apply = (edit: Edit, edited: ControlMessage | undefined): void => {
    if (!edited) return;
    message = edited;
    reporter.emit({ type: "MessageEdited", ...record.place, unit, edit });
  };

  if (facts.role === "setup" && record.from === "client") {
    apply("SetupVersions", narrowVersions(parts, codec, message, facts));
    const location = edits.relocate?.({ path: facts.path, authority: facts.authority });
    if (location && !(same(location.path, facts.path) && same(location.authority, facts.authority))) {
      apply("SetupLocation", codec.withSetupLocation(message, location));
    }
  } else if (facts.role === "goaway" && record.from === "relay" && facts.uri?.length) {
    if (edits.rewriteGoaway) apply("GoawayUri", codec.withGoawayUri(message, edits.rewriteGoaway(facts.uri)));
    else record.impair({ kind: "GoawayLeavesProxy" });
  }
  return message === arrived.message ? arrived : { message, bytes: codec.encodeMessage(message) };
}

/** The client's SETUP with the required draft as its only version. Closes the session if that is not on offer. */
function narrowVersions(
  { detector: { required }, lifetime }: EditParts,
  codec: Codec,
  setup: ControlMessage,
  { versions }: MessageFacts,
): ControlMessage | undefined {
  if (required === undefined || versions === undefined) return undefined;
  const wanted = codecFor(required);
  // Without its codec the draft's version is not known. The relay's answer is checked all the same.
  if (!wanted) return undefined;

  // SETUP is read with the required draft's codec whenever it offers that draft and is framed as that draft frames it.
  const version = codec === wanted ? codec.traits.setupVersion : undefined;
  if (version === undefined || !versions.includes(version)) {
    const offer = versions.map((each) => `0x${each.toString(16)}`).join(", ") || "none";
    lifetime.fail(
      `draft ${required} is required, and the client's SETUP is for draft ${codec.draft} (versions: ${offer})`,
    );
    return undefined;
  }
  return versions.length > 1 ? codec.withSetupVersions(setup, [version]) : undefined;
}
