import { LibraryParser } from "./library.js";
import type { Link } from "./link.js";
import type { Parser } from "./parser.js";

/** Datagrams are refused while this much waits. */
const BACKLOG_BYTES = 2 ** 20;
/** Counted for each datagram beside its bytes, so that empty ones are bounded too. */
const OVERHEAD_BYTES = 16;

/** Datagrams that wait for room on the link. The library's own queue has no bound, and spins while the socket is full. */
export class Datagrams {
  unsentBytes = 0;
  sentBytes = 0;
  /** Datagrams, and calls that wait for all before them. */
  #queue: (Uint8Array | (() => void))[] = [];
  #backlog = 0;

  constructor(
    private readonly parser: Parser,
    private readonly link: Link,
  ) {}

  /** Returns false if too many are waiting. */
  add(bytes: Uint8Array): boolean {
    if (this.#backlog > BACKLOG_BYTES) return false;
    this.#backlog += bytes.length + OVERHEAD_BYTES;
    this.unsentBytes += bytes.length;
    this.#queue.push(bytes);
    this.send();
    return true;
  }

  /** Calls back once those added so far are written or never will be, which may be at once. */
  whenWritten(callback: () => void): void {
    if (this.#queue.length === 0) callback();
    else this.#queue.push(callback);
  }

  send(): void {
    let size = 0;
    const due: (() => void)[] = [];
    for (let next = this.#queue[0]; next !== undefined; next = this.#queue[0]) {
      if (typeof next === "function") {
        due.push(next);
      } else {
        if (this.link.room === 0) break;
        this.parser.writeCapsule({ type: LibraryParser.DATAGRAM, headerVints: [], payload: next });
        this.link.track(next.length + OVERHEAD_BYTES);
        this.#backlog -= next.length + OVERHEAD_BYTES;
        size += next.length;
      }
      this.#queue.shift();
    }
    if (size > 0) {
      this.link.whenLeft((left) => {
        if (!left) return;
        this.unsentBytes -= size;
        this.sentBytes += size;
      });
    }
    for (const callback of due) callback();
  }

  /** The session is over. What is left stays counted as unsent. */
  abandon(): void {
    for (const item of this.#queue.splice(0)) if (typeof item === "function") item();
  }
}
