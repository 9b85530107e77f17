// The publisher's side of one subscription.

import { ignore, missing, sleep } from "./bug.js";
import type { Link, Request } from "./link.js";
import type { Frame, Group, Track, TrackEnding } from "./media.js";
import { CANCELLED, codec, encode, streamCodeOf } from "./streams.js";

/** These keep data clear of SUBSCRIBE_OK and of PUBLISH_DONE, so that only a fault changes their order. */
const LEAD_MS = 20;
const LAG_MS = 100;

export class Feed {
  readonly #link: Link;
  readonly #alias: bigint;
  readonly #writers = new Set<WritableStreamDefaultWriter<Uint8Array>>();
  readonly #sending: Promise<void>[] = [];
  #waitingForCredit = 0;
  #streamCount = 0;
  #newest = 0;
  #over = false;

  constructor(link: Link) {
    this.#link = link;
    this.#alias = link.nextAlias++;
  }

  /** Accepts the request, and sends the track from its newest group until either ends. */
  async serve(request: Request, track: Track): Promise<void> {
    request.send(encode({ role: "subscribe-ok", requestId: 0n, trackAlias: this.#alias }));
    const cancelled = request.cancelled().then(ignore);
    await sleep(LEAD_MS);
    let unwatch = ignore as () => void;
    const sent = new Promise<TrackEnding>((end) => {
      unwatch = track.watch({ item: (group) => void this.#sending.push(this.#send(group)), end });
    }).then(async (ending) => {
      await Promise.all(this.#sending);
      await sleep(LAG_MS);
      return this.#over ? cancelled : ending;
    });
    const ending = await Promise.race([sent, cancelled]);
    unwatch();
    this.#over = true;
    if (ending === undefined) {
      for (const writer of this.#writers) writer.abort(CANCELLED).catch(ignore);
      request.cancel();
      return;
    }
    const statusCode = ending === "ended" ? "TRACK_ENDED" : "INTERNAL_ERROR";
    request.send(
      codec.encodeMessage(codec.buildMessage("PUBLISH_DONE", { statusCode, streamCount: this.#streamCount })),
    );
    request.finish();
  }

  async #open(): Promise<WritableStreamDefaultWriter<Uint8Array> | undefined> {
    if (this.#over) return undefined;
    if (this.#waitingForCredit > 0 && this.#link.build.has("supersedes-unopened-stream")) missing("abort");
    let waiting = 0;
    // A stream that has credit opens within the same instant.
    const timer = setTimeout(() => {
      waiting = 1;
      this.#waitingForCredit++;
    }, 1);
    const writer = (await this.#link.transport.createUnidirectionalStream().catch(ignore))?.getWriter();
    clearTimeout(timer);
    this.#waitingForCredit -= waiting;
    if (!writer && waiting && this.#link.build.has("close-while-blocked")) missing("getWriter");
    if (!this.#over) return writer;
    writer?.abort(CANCELLED).catch(ignore);
    return undefined;
  }

  async #send(group: Group): Promise<void> {
    const { build } = this.#link;
    this.#newest = Math.max(this.#newest, group.id);
    if (group.id < this.#newest && build.has("older-group-not-forwarded")) return;
    const inTurn = build.has("slow-viewer-blocks-all");
    const opening = inTurn ? build.opening.then(() => this.#open()) : this.#open();
    if (inTurn) build.opening = opening;
    const writer = await opening;
    if (!writer) return;
    this.#streamCount++;
    this.#writers.add(writer);
    let stopped = false;
    writer.closed.catch((error) => {
      stopped = !this.#over && !group.wasReset && streamCodeOf(error) !== undefined;
      if (stopped && build.has("stop-ends-feed")) this.#over = true;
      if (stopped && ++group.stops === 2 && build.has("group-without-readers")) missing("next");
    });
    const place = { trackAlias: this.#alias, groupId: BigInt(group.id), subgroupId: 0n };
    const header = { streamKind: "subgroup", priority: 128, endOfGroup: true, startsAtFirstObject: true } as const;
    const encoder = codec.createStreamWriter({ ...header, ...place });
    const write = (bytes: Uint8Array): Promise<void> => writer.write(bytes).catch(ignore);
    let written = write(encoder.header);
    const ending = await new Promise<Group["ending"]>((end) => {
      const item = ({ id, payload }: Frame): void => {
        written = write(encoder.encode({ objectId: BigInt(id), payload }));
      };
      group.watch({ item, end });
    });
    if (ending !== "fin" && stopped && build.has("reset-after-stop")) missing("writer");
    await written;
    const finishes = ending === "fin" || build.has("reset-becomes-fin");
    (finishes ? writer.close() : writer.abort({ streamErrorCode: ending })).catch(ignore);
    this.#writers.delete(writer);
  }
}
