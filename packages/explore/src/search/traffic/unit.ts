import type { Side } from "@moqtap/engine";
import type { Observation } from "@moqtap/scenario/internal";

/** Something that a rule could take. Its times are in ms since the first session started. */
export interface Unit extends Observation {
  readonly site: NonNullable<Observation["site"]>;
  readonly from: Side;
  /** Its track's name, even if that became known only later. */
  name: string | undefined;
  /** Undefined if it never left the proxy. */
  leftAt: number | undefined;
}

/** An object with a payload, on a stream or in a datagram. */
export interface Media extends Unit {
  readonly name: string;
  readonly group: bigint;
}

export const other = (side: Side): Side => (side === "client" ? "relay" : "client");

/** A message's role, or that of the message which a stream's end stands for. */
export const roleOf = (unit: Unit): Unit["role"] => unit.role ?? unit.cancel?.role;

export const endOf = ({ event }: Unit): string | undefined =>
  event.type === "StreamEnded" ? event.end.kind : undefined;

export const requestOf = ({ event }: Unit): number | undefined => ("request" in event ? event.request : undefined);

export function isMedia(unit: Unit): unit is Media {
  const { site, name, group, event } = unit;
  const isStatus =
    ("status" in event && event.status !== undefined) || ("marker" in event && event.marker !== undefined);
  return (site === "object" || site === "datagram") && name !== undefined && group !== undefined && !isStatus;
}
