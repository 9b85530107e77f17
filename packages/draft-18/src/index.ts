import { registerDraft } from "@moqtap/capability";
import { type DraftCodec, defineDraft, type MessageOf, vi64 } from "@moqtap/wire/tables";
import { reset, status, termination } from "./codes.js";
import { messages } from "./messages.js";
import { rules, unclear } from "./rules.js";

/** A control message of draft 18. `Message<"SUBSCRIBE">` is one kind of them. */
export type Message<Type extends keyof typeof messages = keyof typeof messages> = MessageOf<typeof messages, Type>;

/** The codec of draft-ietf-moq-transport-18. */
export const codec: DraftCodec<Message> = defineDraft({
  draft: 18,
  traits: {
    protocol: "moqt-18",
    controlStreams: "unidirectional",
    requestStreams: "all",
    requestIds: "by-parity",
    aliasChosenBy: "publisher",
    datagramPayloadDelimited: true,
  },
  varint: vi64([1, 2, 3, 4, 5, 6, 7, 8, 9]),
  messageLength: "uint16",
  messages,
  rules,
  unclear,
  status,
  reset,
  termination,
  extensions: { prefix: "length", types: "delta", barredOn: [status.END_OF_GROUP, status.END_OF_TRACK] },
  subgroup: {
    type: 0x10,
    bits: { extensions: 0x01, idMode: 0x06, endOfGroup: 0x08, defaultPriority: 0x20, firstObject: 0x40 },
    reservedIdMode: true,
    objectIds: "delta",
  },
  fetch: {
    type: 0x05,
    flags: "varint",
    ids: "delta",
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
  padding: { stream: 0x132b3e28, datagram: 0x132b3e29 },
});

registerDraft(codec);
