import type { ProxyEvent } from "@moqtap/engine";
import { toJson } from "@moqtap/proxy/internal";
import { EventFormatter } from "./event-lines.js";
import { LineWriter } from "./line-writer.js";

export interface EventPrinter {
  onEvent(event: ProxyEvent): void;
  /** Writes what is still batched. */
  finish(): void;
}

/** Prints events on standard output, as JSON or for a person. */
export function eventPrinter(json: boolean): EventPrinter {
  const formatter = new EventFormatter();
  const writer = new LineWriter(process.stdout, (count) =>
    json ? toJson({ type: "EventsLost", count }) : `${count} events were not printed, because the reader was too slow`,
  );
  return {
    onEvent: (event): void => writer.write(() => (json ? toJson(event) : formatter.format(event))),
    finish: (): void => writer.flush(true),
  };
}
