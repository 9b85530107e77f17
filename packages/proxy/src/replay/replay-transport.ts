// The relay's leg of a proxy whose upstream is a recording. It stays in the process, and runs on the proxy's clock.

import { stat } from "node:fs/promises";
import { type Clock, type Connection, type DialOptions, type Transport, TransportError } from "@moqtap/engine";
import { connectedPair } from "@moqtap/engine/memory";
import type { Replay } from "@moqtap/peers/replay";
import { parseReplaySource } from "../options/addresses.js";
import { messageOf, OptionError } from "../options/errors.js";
import type { ProxyOptions } from "../options/options.js";
import { openReplay } from "./open-replay.js";

/** More than any path carries, so the client's leg sets the limit. */
const MAX_DATAGRAM_SIZE = 65_535;

async function requireOtherFile(path: string, record: ProxyOptions["record"]): Promise<void> {
  if (record === undefined) return;
  const paths = [path, typeof record === "string" ? record : record.path];
  const [read, written] = await Promise.all(paths.map((each) => stat(each, { bigint: true }).catch(() => undefined)));
  if (read && written && read.dev === written.dev && read.ino === written.ino) {
    throw new OptionError(`Cannot record to ${paths[1]}: that is the file being replayed. Choose another name.`);
  }
}

export class ReplayTransport implements Transport {
  readonly name = "a replay";
  readonly kinds = ["quic", "webtransport"] as const;
  readonly inProcess = true;

  private constructor(
    readonly replay: Replay,
    private readonly clock: Clock,
  ) {}

  static async open(options: ProxyOptions, clock: Clock): Promise<ReplayTransport> {
    const source = parseReplaySource(options.upstream);
    const { record, assumeDraft, onReplayNote: onNote } = options;
    await requireOtherFile(source.path, record);
    // A player that dials again after a fault must not find that time has gone back.
    return new ReplayTransport(await openReplay(source, { clock, live: true, assumeDraft, onNote }), clock);
  }

  async listen(): Promise<never> {
    throw new TransportError("unsupported", "A replay can only be dialled");
  }

  async dial(dial: DialOptions): Promise<Connection> {
    const { clock, replay } = this;
    let protocol: string | undefined;
    try {
      protocol = replay.protocolFor(dial);
    } catch (error) {
      throw new TransportError("protocol-mismatch", messageOf(error));
    }
    // Neither end can go away, so neither needs an idle timeout.
    const legs = { client: { ...dial, idleTimeoutMs: 0 }, server: { idleTimeoutMs: 0 } };
    const pair = connectedPair({ ...legs, clock, kind: dial.kind, protocol, maxDatagramSize: MAX_DATAGRAM_SIZE });
    replay.serve(pair.server);
    return pair.client;
  }
}
