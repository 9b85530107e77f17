import type { Clock } from "@moqtap/engine";
import type { Session } from "../../session.js";
import type { Dialect } from "./dialect.js";

/** What the parts that serve one session share. */
export interface Stage {
  readonly session: Session;
  readonly dialect: Dialect;
  readonly clock: Clock;
  /** The result does nothing once the session has closed. If `task` throws, it closes the session with the cause. */
  guard(task: () => void): () => void;
  note(text: string): void;
}
