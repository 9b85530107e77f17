// A live talk of eight seconds: a catalog, video in two temporal layers, and audio in datagrams.

import { compare, type MediaObject, type Refusal, Track } from "./track.js";
import { sleep } from "./waiting.js";

const GROUPS = 8;
const FRAMES = 20;
const FRAME_MS = 50;
/** The talk is this far along when it is first asked for, so that a viewer joins inside a group. */
const HEAD_START_MS = 275;
const CATALOG = new TextEncoder().encode(JSON.stringify({ tracks: ["video", "audio"] }));

export class Broadcast {
  readonly #tracks = new Map<string, { track: Track; past: MediaObject[] }>();
  #started = false;

  constructor() {
    for (const name of ["catalog", "video", "audio"]) {
      const past: MediaObject[] = [];
      const track = new Track(async (start, end) =>
        past.filter((at) => compare(at, start) >= 0 && compare(at, end) <= 0),
      );
      this.#tracks.set(name, { track, past });
    }
  }

  readonly find = async (name: string): Promise<Track | Refusal> => {
    if (!this.#started) void this.#run();
    return this.#tracks.get(name)?.track ?? "DOES_NOT_EXIST";
  };

  #publish(name: string, object: MediaObject, endsSubgroup: boolean): void {
    const entry = this.#tracks.get(name);
    entry?.past.push(object);
    entry?.track.object(object);
    if (endsSubgroup) entry?.track.subgroupEnd(object, true);
  }

  async #run(): Promise<void> {
    this.#started = true;
    const origin = performance.now() - HEAD_START_MS;
    for (let frame = 0; frame < GROUPS * FRAMES; frame++) {
      const wait = origin + frame * FRAME_MS - performance.now();
      if (wait > 0) await sleep(wait);
      const [group, object] = [Math.floor(frame / FRAMES), frame % FRAMES];
      if (group % 4 === 0 && object === 0) {
        this.#publish("catalog", { group: group / 4, object, subgroup: 0, priority: 0, payload: CATALOG }, true);
      }
      const subgroup = object % 2;
      const payload = new Uint8Array(object === 0 ? 12_000 : 900 - 500 * subgroup).fill(frame);
      this.#publish("video", { group, object, subgroup, priority: 128 + subgroup, payload }, object >= FRAMES - 2);
      this.#publish("audio", { group, object, subgroup: undefined, priority: 64, payload: new Uint8Array(120) }, false);
    }
    await sleep(200);
    for (const { track } of this.#tracks.values()) track.end("TRACK_ENDED");
  }
}
