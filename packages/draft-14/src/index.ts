import { registerDraft } from "@moqtap/capability";
import { type DraftCodec, defineDraft, type MessageOf, quicVarint } from "@moqtap/wire/tables";
import { reset, status, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A control message of draft 14. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-ietf-moq-transport-14. */
export const codec: DraftCodec<Message> = defineDraft({
  draft: 14,
  traits: {
    protocol: "moq-00",
    setupVersion: 0xff00000en,
    controlStreams: "bidirectional",
    requestStreams: "none",
    requestIds: "by-parity",
    aliasChosenBy: "publisher",
    datagramPayloadDelimited: false,
  },
  varint: quicVarint,
  messageLength: "uint16",
  messages,
  rules,
  status,
  reset,
  termination,
  extensions: { prefix: "length", types: "absolute", barredOn: [status.OBJECT_DOES_NOT_EXIST] },
  subgroup: { type: 0x10, bits: { extensions: 0x01, idMode: 0x06, endOfGroup: 0x08 }, objectIds: "delta" },
  fetch: { type: 0x05, flags: "none", ids: "absolute", status: true },
  datagrams: [
    { type: 0x00, bits: { extensions: 0x01, endOfGroup: 0x02, zeroObjectId: 0x04 }, body: "payload" },
    { type: 0x20, bits: { extensions: 0x01 }, body: "status" },
  ],
});

registerDraft(codec);
