import type { BidiStream, SendStream } from "@moqtap/engine";
import type { ControlMessage, MessageFacts, MessageIntent } from "@moqtap/wire";

/** What an exchange needs of its session. */
interface Carrier {
  afterSetup(task: () => void): void;
  write(intent: MessageIntent, stream?: SendStream): void;
  writeMessage(message: ControlMessage, stream?: SendStream): void;
  cancelStream(stream: BidiStream, code?: bigint): void;
}

/** One request, from either side, with what follows it. */
export class Exchange {
  /** Absent where the draft runs the request on the control stream. */
  stream: BidiStream | undefined;
  onMessage: (facts: MessageFacts) => void = () => {};
  /** The peer cancelled it, or the session closed. */
  onAbort: (error: Error) => void = () => {};
  /** Where that is how a request ends: the peer has finished its side of the stream. */
  onFin: (() => void) | undefined;
  ended = false;
  /** What follows a request that has not been sent yet. */
  backlog: (() => void)[] | undefined;

  constructor(
    private readonly session: Carrier,
    private readonly forget: () => void,
  ) {}

  send(intent: MessageIntent): void {
    if (!this.ended) this.#inTurn(() => this.session.write(intent, this.stream?.send));
  }

  sendMessage(message: ControlMessage): void {
    if (!this.ended) this.#inTurn(() => this.session.writeMessage(message, this.stream?.send));
  }

  /** Nothing more is sent or heard. */
  abandon(): void {
    this.ended = true;
    this.onMessage = (): void => {};
    this.onAbort = (): void => {};
    this.onFin = undefined;
    this.forget();
  }

  /** This side has nothing more to say, and expects nothing more. */
  finish(): void {
    this.abandon();
    this.#inTurn(() => this.stream?.send.finish());
  }

  /** Cancels by ending the request's stream, where it has one. */
  cancel(code?: bigint): void {
    this.abandon();
    this.#inTurn(() => {
      if (this.stream !== undefined) this.session.cancelStream(this.stream, code);
    });
  }

  #inTurn(task: () => void): void {
    if (this.backlog === undefined) this.session.afterSetup(task);
    else this.backlog.push(task);
  }
}
