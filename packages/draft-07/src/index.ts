import { registerDraft } from "@moqtap/capability";
import { type DraftCodec, defineDraft, type MessageOf, quicVarint } from "@moqtap/wire/tables";
import { status, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A control message of draft 07. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-ietf-moq-transport-07. */
export const codec: DraftCodec<Message> = defineDraft({
  draft: 7,
  traits: {
    protocol: "moq-00",
    setupVersion: 0xff000007n,
    controlStreams: "bidirectional",
    requestStreams: "none",
    requestIds: "per-side",
    aliasChosenBy: "subscriber",
    datagramPayloadDelimited: true,
  },
  varint: quicVarint,
  messageLength: "varint",
  messages,
  rules,
  status,
  termination,
  subgroup: { type: 0x04, objectIds: "absolute" },
  fetch: { type: 0x05, flags: "none", ids: "absolute", status: true },
  datagrams: [{ type: 0x01, body: "sized" }],
});

registerDraft(codec);
