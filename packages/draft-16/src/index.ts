import { registerDraft } from "@moqtap/capability";
import { type DraftCodec, defineDraft, type MessageOf, quicVarint } from "@moqtap/wire/tables";
import { reset, status, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules } from "./rules.js";

/** A control message of draft 16. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-ietf-moq-transport-16. */
export const codec: DraftCodec<Message> = defineDraft({
  draft: 16,
  traits: {
    protocol: "moqt-16",
    controlStreams: "bidirectional",
    requestStreams: "namespace-subscriptions",
    requestIds: "by-parity",
    aliasChosenBy: "publisher",
    datagramPayloadDelimited: true,
  },
  varint: quicVarint,
  messageLength: "uint16",
  messages,
  rules,
  status,
  reset,
  termination,
  extensions: { prefix: "length", types: "delta", barredOn: [status.END_OF_GROUP, status.END_OF_TRACK] },
  subgroup: {
    type: 0x10,
    bits: { extensions: 0x01, idMode: 0x06, endOfGroup: 0x08, defaultPriority: 0x20 },
    reservedIdMode: true,
    objectIds: "delta",
  },
  fetch: {
    type: 0x05,
    flags: "varint",
    ids: "absolute",
    status: false,
    datagramFlag: 0x40,
    markers: { END_OF_NON_EXISTENT_RANGE: 0x8c, END_OF_UNKNOWN_RANGE: 0x10c },
  },
  datagrams: [
    {
      type: 0x00,
      bits: { extensions: 0x01, endOfGroup: 0x02, zeroObjectId: 0x04, defaultPriority: 0x08 },
      body: "payload",
    },
    { type: 0x20, bits: { extensions: 0x01, zeroObjectId: 0x04, defaultPriority: 0x08 }, body: "status" },
  ],
});

registerDraft(codec);
