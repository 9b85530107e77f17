import type { Clock } from "@moqtap/engine";
import type { EventLog } from "../recording/event-log.js";
import type { ScenarioControl } from "../scenario-control.js";
import type { RunningProxy } from "../start-proxy.js";
import type { Directory } from "./directory.js";

/** The proxy that the API speaks for. */
export interface ApiContext {
  readonly proxy: Pick<RunningProxy, "url" | "certificateHash" | "counters" | "sessions">;
  readonly control: ScenarioControl;
  readonly clock: Clock;
  readonly log: EventLog;
  readonly directory: Directory;
  readonly startedAt: string;
  /** Redacted. */
  readonly upstream: string;
}
