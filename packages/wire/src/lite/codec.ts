// Turns the tables of a version of moq-lite into its codec.

import { quicVarint } from "../bytes/varint.js";
import type { BidiStreamKind, Codec, MessageType, Traits, UniStreamKind } from "../contract/codec.js";
import { codesOf } from "../control/codes.js";
import { messageEditor } from "../control/edit.js";
import { type MessageOf, type MessageTable, rolesOf } from "../control/messages.js";
import { valueNamesOf } from "../control/value-names.js";
import { decodeDatagram, encodeDatagram } from "./datagram.js";
import type { LiteDefinition, StreamDeclaration } from "./definition.js";
import { dataEditor } from "./edit.js";
import { createFrameWriter, FrameFramer } from "./frames.js";
import { SequenceFramer } from "./message-framer.js";
import { LitePlane } from "./messages.js";

/** A codec with the tables that it was made from. */
export interface LiteCodec<Message extends { readonly type: string }> extends Codec<Message> {
  readonly draft: string;
  readonly definition: LiteDefinition;
}

function traitsOf({ protocol, setupStreamType, maxDatagramBytes, messages }: LiteDefinition): Traits {
  const hasDatagrams = maxDatagramBytes !== undefined;
  return {
    protocol,
    setupVersion: undefined,
    varint: quicVarint,
    controlStreams: setupStreamType === undefined ? "none" : "setup-only",
    requestStreams: "all",
    requestIds: "per-side",
    aliasChosenBy: "subscriber",
    implicitSubgroupId: false,
    reservedSubgroupIdMode: false,
    marksFirstObject: false,
    fetchNeedsGroupOrder: false,
    datagramPayloadDelimited: hasDatagrams,
    hasDatagrams,
    objectIds: "by-position",
    fetchAnsweredOn: "request-stream",
    requestsEndBy: "stream-end",
    trackDescribedBy: Object.values(messages).some(({ role }) => role === "track-status")
      ? "track-status"
      : "subscribe",
  };
}

function messageTypesOf({ messages, streams, setupStreamType }: LiteDefinition): Map<string, MessageType> {
  const entries = Object.entries(messages).map(([type, declaration]): [string, MessageType] => {
    const opened = streams.find(({ opener }) => (opener.first ?? opener.later?.[0]) === type);
    const number = declaration.role === "setup" ? setupStreamType : opened?.type;
    const streamType = number === undefined ? undefined : quicVarint.encode(number);
    return [
      type,
      {
        roles: rolesOf(declaration),
        fields: Object.keys(declaration.fields),
        streamType,
        valueNames: () => valueNamesOf(declaration.fields),
      },
    ];
  });
  return new Map(entries);
}

function bidiKindOf(definition: LiteDefinition, plane: LitePlane, stream: StreamDeclaration): BidiStreamKind {
  const { type: streamType, opener, acceptor } = stream;
  const answers = acceptor === "frames" ? {} : acceptor;
  return {
    role: "request",
    createFramer: (sender, options) =>
      new SequenceFramer(plane, sender === "opener" ? { streamType, ...opener } : answers, options?.maxMessageBytes),
    createObjectFramer:
      acceptor === "frames" ? (start): FrameFramer => new FrameFramer(definition, undefined, start) : undefined,
  };
}

/** Makes the codec of a version of moq-lite. */
export function defineLite<Table extends MessageTable>(
  tables: LiteDefinition<Table, keyof Table & string>,
): LiteCodec<MessageOf<Table>> {
  const definition: LiteDefinition = tables;
  const { messages, setupStreamType, groupStreamType } = definition;
  const plane = new LitePlane(messages);
  const bidiKinds = new Map(definition.streams.map((each) => [BigInt(each.type), bidiKindOf(definition, plane, each)]));
  const setup = {
    streamType: setupStreamType,
    first: Object.keys(messages).find((type) => messages[type]?.role === "setup"),
  };
  const codec: Codec & { readonly definition: LiteDefinition } = {
    definition,
    draft: definition.draft,
    traits: traitsOf(definition),
    codes: codesOf(definition),
    rules: definition.rules,
    unclear: definition.unclear,
    messages: messageTypesOf(definition),
    editor: { ...messageEditor(plane), ...dataEditor(definition) },
    decodeMessage: (bytes, type) => (type === undefined ? plane.decodeAlone(bytes) : plane.decodeAmong([type], bytes)),
    decodeBody: (type, body) => plane.decodeBody(type, body),
    encodeMessage: (message) => plane.encode(message),
    buildMessage: (type, fields) => plane.build(type, fields ?? {}),
    createControlFramer: (options) => new SequenceFramer(plane, setup, options?.maxMessageBytes),
    describe: (message) => plane.describe(message),
    compose: (intent) => plane.compose(intent, undefined),
    redact: (message, what) => plane.redact(message, what),
    withSetupLocation: (message, { path }) => plane.replace(message, "setup", { path }),
    withSetupVersions: (message) => message,
    withGoawayUri: (goaway, uri) => plane.replace(goaway, "goaway", { uri }),
    bidiStreamKind(firstBytes): BidiStreamKind | undefined {
      const type = quicVarint.peek(firstBytes);
      return type && (bidiKinds.get(type.value) ?? { role: "unknown" });
    },
    uniStreamKind(firstBytes): UniStreamKind | undefined {
      const type = quicVarint.peek(firstBytes);
      if (type === undefined) return undefined;
      if (Number(type.value) === groupStreamType) return "subgroup";
      return Number(type.value) === setupStreamType ? "control" : "unknown";
    },
    createStreamFramer: (options) => new FrameFramer(definition, options?.maxHeaderBytes),
    createStreamWriter: (header) => createFrameWriter(definition, header),
    decodeDatagram: (bytes) => decodeDatagram(definition, bytes),
    encodeDatagram: (datagram) => encodeDatagram(definition, datagram),
  };
  // The walkers give and take exactly the values that the table's type describes.
  return codec as unknown as LiteCodec<MessageOf<Table>>;
}
