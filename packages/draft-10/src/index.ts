import { registerDraft } from "@moqtap/capability";
import { type DraftCodec, defineDraft, type MessageOf, quicVarint } from "@moqtap/wire/tables";
import { status, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A control message of draft 10. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-ietf-moq-transport-10. */
export const codec: DraftCodec<Message> = defineDraft({
  draft: 10,
  traits: {
    protocol: "moq-00",
    setupVersion: 0xff00000an,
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
  extensions: { prefix: "length", types: "absolute", barredOn: [], unboundedValues: true },
  subgroup: { type: 0x04, alwaysExtensions: true, objectIds: "absolute" },
  fetch: { type: 0x05, flags: "none", ids: "absolute", status: true },
  datagrams: [
    { type: 0x01, alwaysExtensions: true, body: "payload" },
    { type: 0x02, alwaysExtensions: true, body: "status" },
  ],
});

registerDraft(codec);
