// A draft's control messages: their declarations, and everything that follows from those.

import { ChunkFramer } from "../bytes/chunk-framer.js";
import { decodeError, hex, Reader } from "../bytes/reader.js";
import type { VarintFormat } from "../bytes/varint.js";
import { refuse, Writer } from "../bytes/writer.js";
import type {
  ControlFrame,
  ControlMessage,
  Decoded,
  MessageFramer,
  PartialMessage,
  Redaction,
} from "../contract/codec.js";
import type { MessageFacts, MessageIntent, MessageRole } from "../contract/roles.js";
import { buildStruct } from "./build.js";
import { type Field, type Fields, type Flat, type StructOf, struct, type Values } from "./fields.js";
import { collectMeanings, fillStruct, hidingSecrets, mapValue, mayHoldSecret, replacing } from "./interpret.js";
import { factsFrom, type Meanings, meaningsFrom } from "./meanings.js";
import { readStruct } from "./read.js";
import { relaxedFields } from "./relaxed.js";
import { writeStruct } from "./write.js";

export interface MessageNotes {
  /** Who sends it, where each side has a type of its own. */
  readonly from?: "client" | "server";
  /** The request that it answers, where each request has a type of answer of its own. */
  readonly answers?: MessageRole;
  /** The role that it takes on when it answers a request of some role. */
  readonly roleWhenAnswering?: Readonly<Partial<Record<MessageRole, MessageRole>>>;
  /** A role that its own fields can give it. */
  readonly alsoRole?: MessageRole;
  /** The draft's defaults for what the message leaves unsaid. */
  readonly defaults?: Meanings;
  /** Fields as a known implementation miswrites them, with the same values. A framer falls back on these. */
  readonly tolerated?: Fields;
}

export interface MessageDeclaration<F extends Fields = Fields> extends MessageNotes {
  /** Undefined where only its place in a stream says what a message is. */
  readonly id: number | undefined;
  readonly role: MessageRole;
  readonly fields: F;
}

export type MessageTable = Readonly<Record<string, MessageDeclaration>>;

/** The union of a table's messages, told apart by `type`. */
export type MessageOf<Table extends MessageTable, Type extends keyof Table = keyof Table> = {
  [Name in keyof Table & string]: Flat<{ readonly type: Name } & StructOf<Table[Name]["fields"]>>;
}[Type & string];

/** Declares a message: its type number, its role, and the fields after its length. */
export function message<F extends Fields>(
  id: number | undefined,
  role: MessageRole,
  fields: F,
  notes: MessageNotes = {},
): MessageDeclaration<F> {
  return { id, role, fields, ...notes };
}

/** Every role that a message can have. */
export function rolesOf({ role, alsoRole, roleWhenAnswering = {} }: MessageDeclaration): MessageRole[] {
  return [role, ...(alsoRole ? [alsoRole] : []), ...Object.values(roleWhenAnswering)];
}

export interface ControlLayout {
  readonly varint: VarintFormat;
  readonly messageLength: "varint" | "uint16";
  readonly messages: MessageTable;
}

export class ControlPlane {
  readonly #nameById: ReadonlyMap<bigint, string>;
  #lenient: this | undefined;

  constructor(readonly layout: ControlLayout) {
    this.#nameById = new Map(
      Object.entries(layout.messages).flatMap(([name, { id }]) => (id === undefined ? [] : [[BigInt(id), name]])),
    );
  }

  nameOf(id: bigint): string | undefined {
    return this.#nameById.get(id);
  }

  /** `understood` is how many bytes of the frame `fields` account for. */
  partial(type: string, fields: Values, understood: number): PartialMessage {
    if (!Object.hasOwn(this.layout.messages, type)) return { type, fields: undefined, secretsFrom: understood };
    return { type, fields, secretsFrom: mayHoldSecret(this.#body({ type })) ? understood : undefined };
  }

  /** The same messages without their rules. */
  get lenient(): this {
    const relax = ([type, declaration]: [string, MessageDeclaration]): [string, MessageDeclaration] => [
      type,
      { ...declaration, fields: relaxedFields(declaration.fields) },
    ];
    this.#lenient ??= this.withMessages(Object.fromEntries(Object.entries(this.layout.messages).map(relax))) as this;
    return this.#lenient;
  }

  protected withMessages(messages: MessageTable): ControlPlane {
    return new ControlPlane({ ...this.layout, messages });
  }

  readLength(reader: Reader): number {
    return this.layout.messageLength === "uint16" ? reader.uint16("length") : reader.number("length");
  }

  /** `origin` is the frame's offset in its stream. */
  decode(frame: Uint8Array, origin = 0, tolerant = false): Decoded<ControlMessage> {
    const reader = new Reader(this.layout.varint, frame);
    reader.origin = origin;
    const id = reader.varint("type");
    if (reader.failed) return { ok: false, error: reader.error() };
    const type = this.nameOf(id);
    if (type !== undefined) return this.decodeFromLength(reader, type, tolerant);
    return this.unknownType(reader, id, "a message of this draft");
  }

  decodeBody(type: string, body: Uint8Array): Decoded<ControlMessage> {
    return this.#readBody(new Reader(this.layout.varint, body), type, false);
  }

  /** The error for a frame whose type `reader` has just read. */
  protected unknownType(reader: Reader, id: bigint | number, wanted: string): Decoded<never> {
    this.readLength(reader);
    const error = decodeError("invalid", "type", reader.origin, `is ${hex(id)}, which is not ${wanted}`);
    return { ok: false, error: { ...error, partial: this.partial(hex(id), {}, reader.position) } };
  }

  /** Reads the rest of a frame, which must be all that `reader` has. */
  protected decodeFromLength(reader: Reader, type: string, tolerant = false): Decoded<ControlMessage> {
    const length = this.readLength(reader);
    if (!reader.has(length, "body")) return this.#failure(reader, type, {});
    reader.end = reader.position + length;
    return this.#readBody(reader, type, tolerant);
  }

  #readBody(reader: Reader, type: string, tolerant: boolean): Decoded<ControlMessage> {
    const { fields, tolerated } = this.declaration(type);
    const values = readStruct(reader, tolerant ? { ...fields, ...tolerated } : fields, "");
    reader.expectEnd("body");
    reader.end = reader.bytes.length;
    reader.expectEnd("input");
    return reader.failed ? this.#failure(reader, type, values) : { ok: true, value: { type, ...values } };
  }

  #failure(reader: Reader, type: string, fields: Values): Decoded<never> {
    const error = reader.error();
    return { ok: false, error: { ...error, partial: this.partial(type, fields, error.offset - reader.origin) } };
  }

  encode(message: ControlMessage): Uint8Array {
    const { id, fields } = this.declaration(message.type);
    const body = new Writer(this.layout.varint);
    writeStruct(body, fields, message, "");
    const frame = new Writer(this.layout.varint);
    if (id !== undefined) frame.varint(id, "type");
    if (this.layout.messageLength === "uint16") frame.uint16(body.length, "length");
    else frame.varint(body.length, "length");
    return frame.finish(body.view());
  }

  build(type: string, input: unknown): ControlMessage {
    const message = { type, ...buildStruct(this.declaration(type).fields, input, "") };
    // Encoding finds the values that are out of range.
    this.encode(message);
    return message;
  }

  describe(message: ControlMessage, answers?: MessageRole): MessageFacts {
    const { role, roleWhenAnswering } = this.declaration(message.type);
    return factsFrom((answers && roleWhenAnswering?.[answers]) ?? role, this.meaningsOf(message));
  }

  meaningsOf(message: ControlMessage): Meanings {
    const { defaults } = this.declaration(message.type);
    return { ...defaults, ...collectMeanings(this.#body(message), message, this.layout.varint) };
  }

  protected meaningsFor(intent: MessageIntent, version: bigint | undefined): Meanings {
    return meaningsFrom(intent, version);
  }

  compose(intent: MessageIntent, version: bigint | undefined): ControlMessage | undefined {
    const wanted: MessageNotes = intent as MessageNotes;
    const found = Object.entries(this.layout.messages).find(([, declaration]) => {
      const { from = wanted.from, answers = wanted.answers } = declaration;
      return rolesOf(declaration).includes(intent.role) && from === wanted.from && answers === wanted.answers;
    });
    return found && this.build(found[0], fillStruct(found[1].fields, this.meaningsFor(intent, version)));
  }

  redact(message: ControlMessage, what?: Redaction): ControlMessage {
    return mapValue(this.#body(message), message, hidingSecrets(what)) as ControlMessage;
  }

  replace(message: ControlMessage, role: MessageRole, meanings: Meanings): ControlMessage {
    if (this.declaration(message.type).role !== role) refuse(message.type, `is not a ${role} message`);
    return mapValue(this.#body(message), message, replacing(meanings)) as ControlMessage;
  }

  #body(message: ControlMessage): Field {
    return struct(this.declaration(message.type).fields);
  }

  declaration(type: string): MessageDeclaration {
    const { messages } = this.layout;
    if (Object.hasOwn(messages, type)) return messages[type] as MessageDeclaration;
    return refuse("type", `is ${JSON.stringify(type)}, not one of ${Object.keys(messages).join(", ")}`);
  }
}

export class ControlFramer extends ChunkFramer<ControlFrame> implements MessageFramer {
  readonly #control: ControlPlane;

  constructor(control: ControlPlane, maxMessageBytes = 1024 * 1024) {
    super(control.layout.varint, maxMessageBytes);
    this.#control = control;
  }

  createStandIn(): ControlFramer {
    return new ControlFramer(this.#control.lenient);
  }

  protected override parse(reader: Reader): ControlFrame | undefined {
    const start = reader.position;
    const id = reader.varint("type");
    const hasType = !reader.failed;
    reader.skip(this.#control.readLength(reader), "body");
    if (reader.failed) {
      const type = this.#control.nameOf(id) ?? hex(id);
      this.unfinishedMessage = hasType ? this.#control.partial(type, {}, reader.position - start) : undefined;
      return undefined;
    }
    const origin = this.offset;
    const bytes = this.take(reader.position - start, 0);
    const decoded = this.#control.decode(bytes, origin);
    if (decoded.ok) return { kind: "message", message: decoded.value, bytes };
    const tolerated = this.#control.decode(bytes, origin, true);
    if (tolerated.ok) return { kind: "message", message: tolerated.value, bytes, violation: decoded.error };
    return { kind: "undecodable", error: decoded.error, bytes };
  }
}
