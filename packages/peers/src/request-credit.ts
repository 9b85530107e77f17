import type { Codec, ControlMessage, MessageRole } from "@moqtap/wire";

/** SETUP's names for the first limit. */
const LIMIT_PARAMETERS = new Set<unknown>(["MAX_REQUEST_ID", "MAX_SUBSCRIBE_ID"]);

/** The draft's message for `role`, and its only field. */
function messageFor(codec: Codec, role: MessageRole): { type: string; field: string } | undefined {
  const found = [...codec.messages].find(([, { roles }]) => roles.includes(role));
  return found && { type: found[0], field: found[1].fields[0] as string };
}

/** Holds back requests until the peer's MAX_REQUEST_ID is above their IDs, on the drafts that have one. */
export class RequestCredit {
  /** A SETUP that names no limit allows no requests. */
  #limit = 0n;
  #reportedLimit: bigint | undefined;
  readonly #waiting: { readonly requestId: bigint; readonly send: () => void }[] = [];
  readonly #grant: ReturnType<typeof messageFor>;

  constructor(
    private readonly codec: Codec,
    private readonly write: (message: ControlMessage) => void,
  ) {
    this.#grant = messageFor(codec, "max-request-id");
  }

  /** Calls `send` once `requestId` is allowed. Call it in the order of the IDs. */
  whenAllowed(requestId: bigint | undefined, send: () => void): void {
    if (this.#grant === undefined || requestId === undefined) send();
    else this.#waiting.push({ requestId, send });
    this.#release();
  }

  onSetup(message: ControlMessage): void {
    const parameters = (message.parameters ?? []) as readonly { type: unknown; value: unknown }[];
    this.#raise(parameters.find(({ type }) => LIMIT_PARAMETERS.has(type))?.value);
  }

  onGrant(message: ControlMessage): void {
    this.#raise(this.#grant && message[this.#grant.field]);
  }

  #raise(limit: unknown): void {
    if (typeof limit === "bigint" && limit > this.#limit) this.#limit = limit;
    this.#release();
  }

  #release(): void {
    while ((this.#waiting[0]?.requestId ?? this.#limit) < this.#limit) this.#waiting.shift()?.send();
    if (this.#waiting.length === 0 || this.#reportedLimit === this.#limit) return;
    this.#reportedLimit = this.#limit;
    const blocked = messageFor(this.codec, "requests-blocked");
    if (blocked) this.write(this.codec.buildMessage(blocked.type, { [blocked.field]: this.#limit }));
  }
}
