import type { SessionRules } from "../contract/session-rules.js";
import type { CodeTable } from "../control/fields.js";
import type { MessageTable } from "../control/messages.js";

/** What one side sends on a stream. Several types in one place are told apart by the number that each starts with. */
export interface Sequence<Type extends string = string> {
  readonly first?: Type;
  /** Any number of these follow. */
  readonly later?: readonly Type[];
}

export interface StreamDeclaration<Type extends string = string> {
  /** The number that the opener sends first. */
  readonly type: number;
  readonly opener: Sequence<Type>;
  readonly acceptor: Sequence<Type> | "frames";
}

export interface FrameLayout {
  /** A frame starts with its timestamp, as a signed step from the one before. */
  readonly timestamps: boolean;
  /** GROUP gives the index of the stream's first frame. */
  readonly frameStart: boolean;
  readonly groupStreamType: number;
  /** Undefined where there are no datagrams. */
  readonly maxDatagramBytes?: number;
}

/** Everything that a version of moq-lite states. */
export interface LiteDefinition<Table extends MessageTable = MessageTable, Type extends string = string>
  extends FrameLayout,
    SessionRules {
  readonly draft: string;
  readonly protocol: string;
  readonly messages: Table;
  /** The bidirectional streams. */
  readonly streams: readonly StreamDeclaration<Type>[];
  /** The type of the unidirectional stream that holds SETUP, where there is one. */
  readonly setupStreamType?: number;
  readonly reset?: CodeTable;
  readonly termination: CodeTable;
}
