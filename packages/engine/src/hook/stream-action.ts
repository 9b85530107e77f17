import type { FieldEdits } from "@moqtap/wire";
import { type Code, codeArgument, editsArgument, gateArgument, numberArgument } from "./arguments.js";
import type { Gate } from "./gate.js";

const STREAM_ACTION = Symbol.for("@moqtap/engine/StreamAction");

/** Names one direction of one stream of one session. It comes from `ctx.key`; treat it as opaque. */
export type StreamKey = string;

/** What a stream action asks for. */
export type StreamActionVariant =
  | { readonly kind: "Open" }
  | { readonly kind: "Reject"; readonly code: Code }
  | { readonly kind: "OpenAfter"; readonly after: number }
  | { readonly kind: "OpenWhen"; readonly gate: Gate }
  | { readonly kind: "SerializeAfter"; readonly key: StreamKey }
  | { readonly kind: "FinishAfter"; readonly bytes: number }
  | { readonly kind: "EditHeader"; readonly fields: FieldEdits }
  | { readonly kind: "SliceHeader"; readonly bytes: number; readonly gap: number };

/** What to do with a unidirectional stream. Immutable. */
export class StreamAction {
  private constructor(
    readonly variant: StreamActionVariant,
    /** The name that this action's events carry. */
    readonly rule?: string,
  ) {}

  /** A hook may come from another copy of this package, where `instanceof` would fail. */
  static [Symbol.hasInstance](value: unknown): value is StreamAction {
    return typeof value === "object" && value !== null && STREAM_ACTION in value;
  }

  get [STREAM_ACTION](): true {
    return true;
  }

  /** Forwards the stream. */
  static open(): StreamAction {
    return new StreamAction({ kind: "Open" });
  }

  /** Stops the source. At the open site the peer sees no stream; at the header site, an empty one that is reset. */
  static reject(code: Code): StreamAction {
    return new StreamAction({ kind: "Reject", code: codeArgument(code) });
  }

  /** Neither opens the peer stream nor reads the source for `ms`. */
  static openAfter(ms: number): StreamAction {
    return new StreamAction({ kind: "OpenAfter", after: numberArgument("ms", ms) });
  }

  /** As `openAfter`, until `gate` is released. */
  static openWhen(gate: Gate): StreamAction {
    return new StreamAction({ kind: "OpenWhen", gate: gateArgument(gate) });
  }

  /** The peer sees this stream open at once, but its bytes wait for the end of stream `key`. */
  static serializeAfter(key: StreamKey): StreamAction {
    if (typeof key !== "string") throw new TypeError(`key must be the ctx.key of a stream, not ${typeof key}`);
    return new StreamAction({ kind: "SerializeAfter", key });
  }

  /** Ends the peer stream with FIN after `bytes` of it: none, or in the middle of a header. */
  static finishAfter(bytes: number): StreamAction {
    return new StreamAction({ kind: "FinishAfter", bytes: numberArgument("bytes", bytes) });
  }

  /** Writes the stream's header in pieces of at most `bytes` that leave in separate packets, `gap` ms apart. */
  static slice({ bytes, gap = 0 }: { bytes: number; gap?: number }): StreamAction {
    return new StreamAction({
      kind: "SliceHeader",
      bytes: numberArgument("bytes", bytes),
      gap: numberArgument("gap", gap),
    });
  }

  /** As `Action.edit`, for the stream's header. */
  static edit(fields: FieldEdits): StreamAction {
    return new StreamAction({ kind: "EditHeader", fields: editsArgument(fields) });
  }

  /** Names the rule behind this action, for its events. */
  named(rule: string): StreamAction {
    return new StreamAction(this.variant, String(rule));
  }
}
