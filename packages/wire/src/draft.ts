// Turns a draft's tables into its codec.

import { Reader } from "./bytes/reader.js";
import type { BidiStreamKind, Codec, Traits, UniStreamKind } from "./contract/codec.js";
import type { SessionRules } from "./contract/session-rules.js";
import { codesOf } from "./control/codes.js";
import { messageEditor } from "./control/edit.js";
import type { CodeTable } from "./control/fields.js";
import {
  ControlFramer,
  type ControlLayout,
  ControlPlane,
  type MessageOf,
  type MessageTable,
  rolesOf,
} from "./control/messages.js";
import { valueNamesOf } from "./control/value-names.js";
import { decodeDatagram, encodeDatagram } from "./data/datagram.js";
import { dataEditor } from "./data/edit.js";
import type { DataLayout } from "./data/layout.js";
import { DataStreamFramer } from "./data/stream-framer.js";
import { createStreamWriter } from "./data/stream-writer.js";
import { isSubgroupType } from "./data/subgroup.js";
import { bidiRoleByPlace } from "./stream-roles.js";

type StatedTraits = Pick<
  Traits,
  "protocol" | "controlStreams" | "requestStreams" | "requestIds" | "aliasChosenBy" | "datagramPayloadDelimited"
>;

/** Everything that a draft states. The remaining traits follow from the layouts. */
export interface DraftDefinition<Table extends MessageTable = MessageTable>
  extends ControlLayout,
    DataLayout,
    SessionRules {
  readonly draft: number;
  readonly traits: StatedTraits & Partial<Pick<Traits, "setupVersion">>;
  readonly messages: Table;
  readonly reset?: CodeTable;
  readonly termination: CodeTable;
}

/** A codec with the tables that it was made from, for tools that generate or explain messages. */
export interface DraftCodec<Message extends { readonly type: string }> extends Codec<Message> {
  readonly draft: number;
  readonly definition: DraftDefinition;
}

function traitsOf({ traits, varint, subgroup, fetch, padding }: DraftDefinition): Traits {
  return {
    setupVersion: undefined,
    ...traits,
    varint,
    implicitSubgroupId: subgroup.bits?.idMode !== undefined,
    reservedSubgroupIdMode: subgroup.reservedIdMode === true,
    marksFirstObject: subgroup.bits?.firstObject !== undefined,
    fetchNeedsGroupOrder: fetch.ids === "delta",
    hasDatagrams: true,
    paddingStreamType: padding?.stream,
    objectIds: "sent",
    fetchAnsweredOn: "own-stream",
    requestsEndBy: "message",
    trackDescribedBy: "subscribe",
  };
}

function uniStreamKind(definition: DraftDefinition, firstBytes: Uint8Array): UniStreamKind | undefined {
  const reader = new Reader(definition.varint, firstBytes);
  const type = reader.number("type");
  if (reader.failed) return reader.needed > 0 ? undefined : "unknown";
  if (isSubgroupType(definition.subgroup, type)) return "subgroup";
  if (type === definition.fetch.type) return "fetch";
  if (type === definition.padding?.stream) return "padding";
  // A unidirectional control stream has no type of its own: it starts with SETUP.
  const isSetup = Object.values(definition.messages).some(({ id, role }) => id === type && role === "setup");
  return isSetup && definition.traits.controlStreams === "unidirectional" ? "control" : "unknown";
}

/** Makes a draft's codec. */
export function defineDraft<Table extends MessageTable>(
  definition: DraftDefinition<Table>,
): DraftCodec<MessageOf<Table>> {
  const control = new ControlPlane(definition);
  const codec: Codec & { readonly definition: DraftDefinition } = {
    definition,
    draft: definition.draft,
    traits: traitsOf(definition),
    codes: codesOf(definition),
    rules: definition.rules,
    unclear: definition.unclear,
    messages: new Map(
      Object.entries(definition.messages).map(([type, declaration]) => [
        type,
        {
          roles: rolesOf(declaration),
          fields: Object.keys(declaration.fields),
          valueNames: () => valueNamesOf(declaration.fields),
        },
      ]),
    ),
    editor: { ...messageEditor(control), ...dataEditor(definition) },
    decodeMessage: (bytes) => control.decode(bytes),
    decodeBody: (type, body) => control.decodeBody(type, body),
    encodeMessage: (message) => control.encode(message),
    buildMessage: (type, fields) => control.build(type, fields ?? {}),
    createControlFramer: (options) => new ControlFramer(control, options?.maxMessageBytes),
    describe: (message, answers) => control.describe(message, answers),
    compose: (intent) => control.compose(intent, definition.traits.setupVersion),
    redact: (message, what) => control.redact(message, what),
    withSetupLocation: (setup, { path, authority }) => control.replace(setup, "setup", { path, authority }),
    withSetupVersions: (setup, versions) => control.replace(setup, "setup", { versions }),
    withGoawayUri: (goaway, uri) => control.replace(goaway, "goaway", { uri }),
    bidiStreamKind(_, isClientsFirst): BidiStreamKind {
      const role = bidiRoleByPlace(definition.traits, isClientsFirst);
      return role === "unknown"
        ? { role }
        : { role, createFramer: (_sender, options) => codec.createControlFramer(options) };
    },
    uniStreamKind: (firstBytes) => uniStreamKind(definition, firstBytes),
    createStreamFramer: (options) => new DataStreamFramer(definition, options),
    createStreamWriter: (header, options) => createStreamWriter(definition, header, options),
    decodeDatagram: (bytes) => decodeDatagram(definition, bytes),
    encodeDatagram: (datagram) => encodeDatagram(definition, datagram),
  };
  // The walkers give and take exactly the values that the table's type describes.
  return codec as unknown as DraftCodec<MessageOf<Table>>;
}
