import type { FieldEdits } from "@moqtap/wire";
import {
  type BytesInput,
  bytesArgument,
  type Code,
  codeArgument,
  editsArgument,
  gateArgument,
  numberArgument,
} from "./arguments.js";
import type { Gate } from "./gate.js";

const ACTION = Symbol.for("@moqtap/engine/Action");

/** What an action asks for. */
export type ActionVariant =
  | { readonly kind: "Pass" | "Drop" | "Duplicate" }
  | { readonly kind: "Replace" | "ReplacePayload" | "RewritePayload"; readonly bytes: Uint8Array }
  | { readonly kind: "Edit"; readonly fields: FieldEdits }
  | { readonly kind: "Slice"; readonly bytes: number; readonly gap: number }
  | { readonly kind: "Delay"; readonly by: number; readonly inner: ActionVariant; readonly letPass?: true }
  | { readonly kind: "Hold"; readonly gate: Gate; readonly inner: ActionVariant; readonly letPass?: true }
  | { readonly kind: "Truncate"; readonly bytes: number; readonly code: Code }
  | { readonly kind: "ResetStream" | "StopSending"; readonly code: Code }
  | { readonly kind: "FinishStream"; readonly bytes: number }
  | { readonly kind: "CloseSession"; readonly code: Code; readonly reason: Uint8Array }
  | { readonly kind: "Blackhole"; readonly ms: number };

export interface WaitOptions {
  /** Later control messages overtake this one, unless they are about the same request. */
  readonly letPass?: boolean;
}

/** What to do with the control message, object, datagram or stream end that a hook was shown. Immutable. */
export class Action {
  static readonly #pass = new Action({ kind: "Pass" });

  private constructor(
    readonly variant: ActionVariant,
    /** The gates to release once the unit has left. */
    readonly releases: readonly Gate[] = [],
    /** The name that this action's events carry. */
    readonly rule?: string,
  ) {}

  /** A hook may come from another copy of this package, where `instanceof` would fail. */
  static [Symbol.hasInstance](value: unknown): value is Action {
    return typeof value === "object" && value !== null && ACTION in value;
  }

  get [ACTION](): true {
    return true;
  }

  /** Forwards the unit's own bytes. */
  static pass(): Action {
    return Action.#pass;
  }

  /** Sends `bytes` in place of a whole control message or datagram. */
  static replace(bytes: BytesInput): Action {
    return new Action({ kind: "Replace", bytes: bytesArgument("bytes", bytes) });
  }

  /** Swaps the payload and keeps the framing. An object's replacement must have the same length. */
  static replacePayload(bytes: BytesInput): Action {
    return new Action({ kind: "ReplacePayload", bytes: bytesArgument("bytes", bytes) });
  }

  /** Gives an object or datagram a payload of any size, and frames it anew. */
  static rewritePayload(bytes: BytesInput): Action {
    return new Action({ kind: "RewritePayload", bytes: bytesArgument("bytes", bytes) });
  }

  /** Changes the named fields, to legal values or not, and leaves the rest as sent. `{ add: N }` changes one by N. */
  static edit(fields: FieldEdits): Action {
    return new Action({ kind: "Edit", fields: editsArgument(fields) });
  }

  /** Removes the unit. The objects after it keep their IDs. */
  static drop(): Action {
    return new Action({ kind: "Drop" });
  }

  /** Sends a control message or datagram twice. */
  static duplicate(): Action {
    return new Action({ kind: "Duplicate" });
  }

  /** Writes the unit in pieces of at most `bytes` that leave in separate packets, `gap` ms apart. */
  static slice({ bytes, gap = 0 }: { bytes: number; gap?: number }): Action {
    return new Action({ kind: "Slice", bytes: numberArgument("bytes", bytes), gap: numberArgument("gap", gap) });
  }

  /** Writes the unit's first `bytes` wire bytes, then resets the stream. The peer sees at most that many. */
  static truncate({ bytes, code }: { bytes: number; code: Code }): Action {
    return new Action({ kind: "Truncate", bytes: numberArgument("bytes", bytes), code: codeArgument(code) });
  }

  /** Resets the stream in the unit's place. */
  static resetStream(code: Code): Action {
    return new Action({ kind: "ResetStream", code: codeArgument(code) });
  }

  /** Writes the unit's first `bytes` wire bytes, then ends the stream with FIN. */
  static finishStream({ bytes }: { bytes: number }): Action {
    return new Action({ kind: "FinishStream", bytes: numberArgument("bytes", bytes) });
  }

  /** Passes the unit, then sends STOP_SENDING to its source. */
  static stopSending(code: Code): Action {
    return new Action({ kind: "StopSending", code: codeArgument(code) });
  }

  /** Closes both legs in the unit's place. */
  static closeSession({ code, reason = "" }: { code: Code; reason?: BytesInput }): Action {
    return new Action({ kind: "CloseSession", code: codeArgument(code), reason: bytesArgument("reason", reason) });
  }

  /** From this unit on, forwards nothing and closes nothing, for `ms` or for ever. */
  static blackhole(ms: number = Number.POSITIVE_INFINITY): Action {
    return new Action({ kind: "Blackhole", ms: numberArgument("ms", ms) });
  }

  /** Carries this action out no earlier than `ms` after the unit arrived. */
  delayed(ms: number, { letPass }: WaitOptions = {}): Action {
    const wait = { kind: "Delay", by: numberArgument("ms", ms), inner: this.variant } as const;
    return new Action(letPass ? { ...wait, letPass } : wait, this.releases, this.rule);
  }

  /** Carries this action out when `gate` is released, at the longest hold, or when the session closes. */
  held(gate: Gate, { letPass }: WaitOptions = {}): Action {
    const wait = { kind: "Hold", gate: gateArgument(gate), inner: this.variant } as const;
    return new Action(letPass ? { ...wait, letPass } : wait, this.releases, this.rule);
  }

  /** Releases `gate` once the unit has left the socket or, if it is dropped, once its turn has passed. */
  thenRelease(gate: Gate): Action {
    return new Action(this.variant, [...this.releases, gateArgument(gate)], this.rule);
  }

  /** Names the rule behind this action, for its events. */
  named(rule: string): Action {
    return new Action(this.variant, this.releases, String(rule));
  }
}
