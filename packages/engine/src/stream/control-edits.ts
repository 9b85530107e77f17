// The only changes that the proxy makes to a message without a hook. Each is asked for by an option, and reported.

import { codecFor } from "@moqtap/capability";
import type { Codec, ControlMessage, MessageFacts } from "@moqtap/wire";
import type { EventBody } from "../events.js";
import type { Pipe } from "./pipe.js";

type Edit = Extract<EventBody, { type: "MessageEdited" }>["edit"];

interface Encoded {
  readonly message: ControlMessage;
  readonly bytes: Uint8Array;
}

function same(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : a === b;
}

/** The message to forward for one that arrived: the same, unless an option asks to edit SETUP or GOAWAY. */
export function editMessage(pipe: Pipe, codec: Codec, arrived: Encoded, facts: MessageFacts, unit: number): Encoded {
  const { options, reporter } = pipe.session;
  let { message } = arrived;
  const apply = (edit: Edit, edited: ControlMessage | undefined): void => {
    if (!edited) return;
    message = edited;
    reporter.emit({ type: "MessageEdited", ...pipe.place, unit, edit });
  };

  if (facts.role === "setup" && pipe.from === "client") {
    apply("SetupVersions", narrowVersions(pipe, codec, message, facts));
    const location = options.relocate?.({ path: facts.path, authority: facts.authority });
    if (location && !(same(location.path, facts.path) && same(location.authority, facts.authority))) {
      apply("SetupLocation", codec.withSetupLocation(message, location));
    }
  } else if (facts.role === "goaway" && pipe.from === "relay" && facts.uri?.length) {
    if (options.rewriteGoaway) apply("GoawayUri", codec.withGoawayUri(message, options.rewriteGoaway(facts.uri)));
    else pipe.impair({ kind: "GoawayLeavesProxy" });
  }
  return message === arrived.message ? arrived : { message, bytes: codec.encodeMessage(message) };
}

/** The client's SETUP with the required draft as its only version. Closes the session if that is not on offer. */
function narrowVersions(
  pipe: Pipe,
  codec: Codec,
  setup: ControlMessage,
  { versions }: MessageFacts,
): ControlMessage | undefined {
  const { shared, lifetime } = pipe.session;
  const required = shared.options.requireDraft;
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
  // A pipe that does not intercept has forwarded the message already.
  return versions.length > 1 && pipe.intercepts ? { ...setup, supportedVersions: [version] } : undefined;
}
