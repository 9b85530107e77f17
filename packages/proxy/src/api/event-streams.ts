import { EVENT_TYPES } from "@moqtap/engine/internal";
import type { EventLog } from "@moqtap/recording/internal";
import { LogWriter } from "@moqtap/recording/internal";
import { z } from "zod";
import { keepOpen } from "../http/connections.js";
import { HttpError } from "./http-error.js";
import { type Call, parse } from "./router.js";

const MAX_READERS = 32;
const SLICE_MS = 1;
/** The rest between two slices: readers get a fifth of an idle proxy's time, and 2% of a busy one's. */
const IDLE_REST_MS = 4;
const BUSY_REST_MS = 50;
const BUSY_UTILIZATION = 0.8;

const selection = z.strictObject({
  after: z.coerce.number().int().nonnegative().optional(),
  types: z.preprocess((list) => String(list).split(","), z.array(z.enum(EVENT_TYPES))).optional(),
  follow: z.stringbool().default(true),
});

/** The readers of `/api/events`. They take turns, in the time that the traffic leaves. */
export class EventStreams {
  readonly #log: EventLog;
  readonly #writers = new Set<LogWriter>();
  readonly #turns: (() => void)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #lastLoad = performance.eventLoopUtilization();

  constructor(log: EventLog) {
    this.#log = log;
  }

  open({ query, response }: Call): void {
    const { after, types, follow } = parse(selection, query);
    if (this.#writers.size >= MAX_READERS) throw new HttpError(429, `Up to ${MAX_READERS} event streams may be open.`);
    keepOpen(response);
    response.writeHead(200, { "content-type": "application/x-ndjson", connection: "close" }).flushHeaders();
    const schedule = (slice: () => void): void => {
      this.#turns.push(slice);
      this.#arm();
    };
    const writer = new LogWriter(this.#log, response, {
      after,
      types: types && new Set(types),
      sliceMs: SLICE_MS,
      schedule,
    });
    this.#writers.add(writer);
    response.once("close", () => this.#writers.delete(writer));
    if (!follow) writer.finish();
  }

  finish(): void {
    for (const writer of this.#writers) writer.finish();
  }

  #arm(): void {
    if (this.#timer || this.#turns.length === 0) return;
    const { utilization } = performance.eventLoopUtilization(this.#lastLoad);
    this.#lastLoad = performance.eventLoopUtilization();
    const takeTurn = (): void => {
      this.#turns.shift()?.();
      this.#timer = undefined;
      this.#arm();
    };
    this.#timer = setTimeout(takeTurn, utilization > BUSY_UTILIZATION ? BUSY_REST_MS : IDLE_REST_MS);
  }
}
