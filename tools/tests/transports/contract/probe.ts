// Stands between a connection and its user, and notes each breach of the rules that hold in every case.

import type { BidiStream, Connection, ReceiveStream, SendStream } from "@moqtap/engine";

export class Probe {
  /** The connection to use in place of the one given. */
  readonly connection: Connection;
  /** Streams on which something came while paused, which only a close or a reliable reset excuses. */
  readonly overrun = new Set<ReceiveStream>();
  #callDepth = 0;
  #closed = false;

  constructor(
    connection: Connection,
    private readonly breach: (rule: string) => void,
  ) {
    this.connection = this.#guard(connection, {
      openUni: () => this.#sending(connection.openUni()),
      openBidi: () => this.#both(connection.openBidi()),
      listen: (listener) =>
        connection.listen({
          uniStream: this.#listener("uniStream", (stream) => listener.uniStream(this.#receiving(stream))),
          bidiStream: this.#listener("bidiStream", (stream) => listener.bidiStream(this.#both(stream))),
          datagram: this.#listener("datagram", (bytes) => listener.datagram(bytes)),
          streamsBlocked: this.#listener("streamsBlocked", (direction) => listener.streamsBlocked(direction)),
          draining: this.#listener("draining", (signal) => listener.draining?.(signal)),
          closed: this.#listener("closed", (info) => {
            this.#closed = true;
            if (info.by !== "local") this.overrun.clear();
            listener.closed(info);
          }),
        }),
    });
  }

  #both({ send, receive }: BidiStream): BidiStream {
    return { send: this.#sending(send), receive: this.#receiving(receive) };
  }

  #sending(stream: SendStream): SendStream {
    let outcome: "finished" | bigint | undefined;
    const conclude = (next: "finished" | bigint): void => {
      if (outcome !== undefined) this.breach(`${next} came after ${outcome}`);
      outcome = next;
    };
    return this.#guard(stream, {
      listen: (listener) =>
        stream.listen({
          drain: this.#listener("drain", () => {
            if (!stream.writable) this.breach("drain came while unwritable");
            listener.drain();
          }),
          stopped: this.#listener("stopped", (code, bare) => {
            conclude(code);
            listener.stopped(code, bare);
          }),
          finished: this.#listener("finished", () => {
            conclude("finished");
            listener.finished();
          }),
        }),
    });
  }

  #receiving(stream: ReceiveStream): ReceiveStream {
    let [paused, over, size] = [true, false, 0];
    const hear = (what: "data" | "end" | "reset"): void => {
      if (over) this.breach(`${what} came after the stream was over`);
      if (paused && what !== "reset") this.overrun.add(stream);
      over ||= what !== "data";
    };
    return this.#guard(stream, {
      pause(): void {
        paused = true;
        stream.pause();
      },
      resume(): void {
        paused = false;
        stream.resume();
      },
      stop(code, bare): void {
        stream.stop(code, bare);
        over = true;
      },
      listen: (listener) =>
        stream.listen({
          data: this.#listener("data", (bytes) => {
            hear("data");
            if (bytes.length === 0) this.breach("data was empty");
            size += bytes.length;
            listener.data(bytes);
          }),
          end: this.#listener("end", () => {
            hear("end");
            listener.end();
          }),
          reset: this.#listener("reset", (code, details) => {
            hear("reset");
            if (size <= (details?.reliableBytes ?? 0)) this.overrun.delete(stream);
            listener.reset(code, details);
          }),
        }),
    });
  }

  /** `target` with some methods replaced, and every call counted while it runs. */
  #guard<T extends object>(target: T, replaced: Partial<T>): T {
    return new Proxy(target, {
      get: (_, name): unknown => {
        const value: unknown = Reflect.get(Object.hasOwn(replaced, name) ? replaced : target, name);
        if (typeof value !== "function") return value;
        return (...args: unknown[]): unknown => {
          this.#callDepth++;
          try {
            return value.apply(target, args);
          } finally {
            this.#callDepth--;
          }
        };
      },
    });
  }

  #listener<Args extends unknown[]>(name: string, handle: (...args: Args) => void): (...args: Args) => void {
    return (...args): void => {
      if (this.#callDepth > 0) this.breach(`${name} was called from inside a method`);
      if (this.#closed) this.breach(`${name} came after closed`);
      handle(...args);
    };
  }
}
