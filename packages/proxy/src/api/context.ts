import type { Clock, Counters, SessionControl } from "@moqtap/engine";
import type { EventLog } from "@moqtap/recording/internal";
import type { ScenarioControl } from "../faults/scenario-control.js";
import type { Directory } from "./directory.js";

/** The proxy that the API speaks for. */
export interface ApiContext {
  readonly proxy: {
    readonly url: string;
    readonly certificateHash: string;
    counters(): Counters;
    sessions(): SessionControl[];
  };
  readonly control: ScenarioControl;
  readonly clock: Clock;
  readonly log: EventLog;
  readonly directory: Directory;
  readonly startedAt: string;
  /** Redacted. */
  readonly upstream: string;
}
