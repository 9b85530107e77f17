import { registerDraft } from "@moqtap/capability";
import { defineLite, type LiteCodec, type MessageOf } from "@moqtap/wire/tables";
import { reset, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A message of moq-lite 05. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-lcurley-moq-lite-05. */
export const codec: LiteCodec<Message> = defineLite({
  draft: "lite-05",
  protocol: "moq-lite-05",
  messages,
  rules,
  streams: [
    {
      type: 0x1,
      opener: { first: "ANNOUNCE_REQUEST" },
      acceptor: { first: "ANNOUNCE_OK", later: ["ANNOUNCE_BROADCAST"] },
    },
    {
      type: 0x2,
      opener: { first: "SUBSCRIBE", later: ["SUBSCRIBE_UPDATE"] },
      acceptor: { later: ["SUBSCRIBE_OK", "SUBSCRIBE_END", "SUBSCRIBE_DROP"] },
    },
    { type: 0x3, opener: { first: "FETCH" }, acceptor: "frames" },
    { type: 0x4, opener: { later: ["PROBE"] }, acceptor: { later: ["PROBE"] } },
    { type: 0x5, opener: { first: "GOAWAY" }, acceptor: {} },
    { type: 0x6, opener: { first: "TRACK" }, acceptor: { first: "TRACK_INFO" } },
  ],
  groupStreamType: 0x0,
  setupStreamType: 0x1,
  maxDatagramBytes: 1200,
  timestamps: true,
  frameStart: false,
  reset,
  termination,
});

registerDraft(codec);
