import type { Http2Session, Http2Stream } from "node:http2";
import type { LegOptions, Liveness } from "@moqtap/engine";
import type { Link } from "./link.js";

/** Sends keep-alives, and notices a peer that has died or frozen. TCP alone would not: the peer's kernel answers it. */
export class LivenessWatch {
  readonly stop: () => void;
  #heardAt = performance.now();
  #activeAt = this.#heardAt;

  constructor(stream: Http2Stream, link: Link, leg: LegOptions, onIdle: () => void) {
    const { idleTimeoutMs = 30_000, keepAliveMs = idleTimeoutMs / 3 } = leg;
    const http2 = stream.session as Http2Session;
    const idle = idleTimeoutMs > 0 ? setTimeout(onIdle, idleTimeoutMs) : undefined;
    const keepAlive = keepAliveMs > 0 ? setInterval(() => link.probe(), keepAliveMs) : undefined;
    const heard = (): void => {
      this.#heardAt = performance.now();
      idle?.refresh();
    };
    const active = (): void => {
      heard();
      this.#activeAt = this.#heardAt;
    };
    link.onAnswer = heard;
    stream.on("readable", active);
    http2.on("ping", active).on("remoteSettings", active);
    link.probe();
    this.stop = (): void => {
      clearTimeout(idle);
      clearInterval(keepAlive);
      http2.off("ping", active).off("remoteSettings", active);
    };
  }

  /** HTTP/2 has no way to announce an idle timeout. */
  read(): Liveness {
    const now = performance.now();
    return { idleTimeoutMs: undefined, silentMs: now - this.#heardAt, idleMs: now - this.#activeAt };
  }
}
