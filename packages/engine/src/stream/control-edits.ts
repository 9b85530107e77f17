// The only changes that the proxy makes to a message without a hook. Each is asked for by an option, and reported.

import type { Codec, ControlMessage, MessageFacts } from "@moqtap/wire";
import type { Pipe } from "./pipe.js";

interface Encoded {
  readonly message: ControlMessage;
  readonly bytes: Uint8Array;
}

function same(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : a === b;
}

/** The message to forward for one that arrived: the same, unless SETUP must be relocated or a GOAWAY rewritten. */
export function editMessage(pipe: Pipe, codec: Codec, arrived: Encoded, facts: MessageFacts, unit: number): Encoded {
  const { options, reporter } = pipe.session;
  const edited = (edit: "SetupLocation" | "GoawayUri", message: ControlMessage): Encoded => {
    reporter.emit({ type: "MessageEdited", ...pipe.place, unit, edit });
    return { message, bytes: codec.encodeMessage(message) };
  };

  if (facts.role === "setup" && pipe.from === "client" && options.relocate) {
    const location = options.relocate({ path: facts.path, authority: facts.authority });
    if (same(location.path, facts.path) && same(location.authority, facts.authority)) return arrived;
    return edited("SetupLocation", codec.withSetupLocation(arrived.message, location));
  }
  if (facts.role === "goaway" && pipe.from === "relay" && facts.uri?.length) {
    if (options.rewriteGoaway) {
      return edited("GoawayUri", codec.withGoawayUri(arrived.message, options.rewriteGoaway(facts.uri)));
    }
    pipe.impair({ kind: "GoawayLeavesProxy" });
  }
  return arrived;
}
