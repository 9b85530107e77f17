// What a draft package is written with. Users of a codec need only the package's main entry.

export { quicVarint, vi64 } from "./bytes/varint.js";
export type { RuleSections } from "./contract/session-rules.js";
export type { Field, Fields, InScope, OptionalField, PairOf, StructOf, ValueOf } from "./control/fields.js";
export {
  bytes,
  checked,
  code,
  following,
  ifItReads,
  list,
  means,
  oneOf,
  pairs,
  scopedPairs,
  sized,
  struct,
  trailing,
  uint8,
  varint,
  when,
} from "./control/fields.js";
export { type MessageDeclaration, type MessageOf, message } from "./control/messages.js";
export {
  countedBy,
  endsFrom,
  groupDeltaFits,
  nameFits,
  noRepeats,
  requiredRequestExists,
  requiredWhen,
  zeroWhen,
} from "./control/rules.js";
export { type DraftCodec, type DraftDefinition, defineDraft } from "./draft.js";
export { defineLite, type LiteCodec } from "./lite/codec.js";
export type { LiteDefinition } from "./lite/definition.js";
