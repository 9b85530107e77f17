import type { Side } from "@moqtap/engine";
import type { Filter, GroupOrder, MessageFacts, MessageRole } from "@moqtap/wire";
import { type Deed, otherSide, perSide } from "./leg.js";
import { type Message, nameKey } from "./message.js";

export interface Moment extends Deed {
  readonly time: number;
}

/** A request or an update, as one peer knows it. It keeps no part of its message. */
export class Request implements Deed {
  readonly by: Side;
  readonly seq: number;
  readonly role: MessageRole;
  /** The draft's name for its message. */
  readonly type: string;
  readonly id: bigint | undefined;
  readonly relatedId: bigint | undefined;
  readonly key: string | undefined;
  readonly onControlStream: boolean;
  /** A key for its track or its namespace. */
  readonly name: string | undefined;
  readonly filter: Filter | undefined;
  readonly range: MessageFacts["range"];
  readonly groupOrder: GroupOrder | undefined;
  answer: (Deed & { readonly accepted: boolean }) | undefined;
  cancelled: Moment | undefined;
  /** Its PUBLISH_DONE. */
  done: Moment | undefined;
  /** How many streams its PUBLISH_DONE counted, if it knew. */
  streamCount: bigint | undefined;
  /** A FIN on its own stream may have ended it. */
  finished = false;
  /** A GOAWAY on its own stream has asked for it to move. */
  migrating = false;
  updated = false;
  /** Later messages about it are not followed, so nothing may be concluded from it. */
  forgotten = false;
  /** By who sent them, where only their order ties updates to replies. */
  readonly unansweredUpdates: Record<Side, Request[]> = perSide(() => []);
  /** One refusal may stand for several updates. */
  updateRefused = false;

  /** An update has the request that it changes as its `target`, if that is known. */
  constructor(
    message: Message,
    readonly target?: Request,
  ) {
    const { facts } = message;
    this.by = message.by;
    this.seq = message.seq;
    this.role = message.role;
    this.type = message.fields.type;
    this.id = facts.requestId;
    this.relatedId = facts.relatedRequestId;
    this.key = message.key;
    this.onControlStream = message.onControlStream;
    const { namespace, trackName } = facts;
    this.name = namespace && nameKey(trackName ? [...namespace, trackName] : namespace, message.redacted);
    this.filter = facts.filter;
    this.range = facts.range;
    this.groupOrder = facts.groupOrder;
  }

  get isSubscription(): boolean {
    return this.role === "subscribe" || this.role === "publish";
  }

  get publisher(): Side {
    return this.role === "publish" ? this.by : otherSide(this.by);
  }

  /** Whether either side may take it to have ended. */
  get mayBeOver(): boolean {
    const { cancelled, done, answer, finished, migrating, forgotten } = this;
    return Boolean(cancelled ?? done) || answer?.accepted === false || finished || migrating || forgotten;
  }

  get label(): string {
    return this.id === undefined ? this.type : `${this.type} ${this.id}`;
  }
}
