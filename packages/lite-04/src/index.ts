import { registerDraft } from "@moqtap/capability";
import { defineLite, type LiteCodec, type MessageOf } from "@moqtap/wire/tables";
import { reset, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A message of moq-lite 04. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-lcurley-moq-lite-04. */
export const codec: LiteCodec<Message> = defineLite({
  draft: "lite-04",
  protocol: "moq-lite-04",
  messages,
  rules,
  streams: [
    { type: 0x1, opener: { first: "ANNOUNCE_INTEREST" }, acceptor: { later: ["ANNOUNCE"] } },
    {
      type: 0x2,
      opener: { first: "SUBSCRIBE", later: ["SUBSCRIBE_UPDATE"] },
      acceptor: { later: ["SUBSCRIBE_OK", "SUBSCRIBE_DROP"] },
    },
    { type: 0x3, opener: { first: "FETCH" }, acceptor: "frames" },
    { type: 0x4, opener: { later: ["PROBE"] }, acceptor: { later: ["PROBE"] } },
    { type: 0x5, opener: { first: "GOAWAY" }, acceptor: {} },
  ],
  groupStreamType: 0x0,
  timestamps: false,
  frameStart: false,
  reset,
  termination,
});

registerDraft(codec);
