import type { Precondition, Refusal } from "./vocabulary.js";

const CONDITIONS: Readonly<Record<Precondition, string>> = {
  ReplacementLengthEqualsPayload: "only if the replacement is as long as the payload, and the object is no status",
  NotFirstObjectOfImplicitSubgroup: "not on a status object, or a first object that gives its subgroup its ID",
  NotAStatusObject: "not on a status object",
  HeaderDecoded: "only if the header decodes",
  DatagramPayloadDelimited: "only if the header decodes, it is no status, and the draft delimits the payload",
  WithinMaxDatagramSize: "only if the departing leg takes a datagram of that size",
};

/** When a Conditional action is carried out, in plain words. */
export function explainPrecondition(precondition: Precondition): string {
  return CONDITIONS[precondition];
}

/** A refusal in plain words, as a clause. */
export function explainRefusal(refusal: Refusal): string {
  switch (refusal.kind) {
    case "WrongSite":
      return "this action has no meaning at this site";
    case "ControlStreamResetIllegal":
      return "ending a control stream is a protocol violation; close the session instead";
    case "LengthChanged":
      return `the payload has ${refusal.from} bytes and its replacement ${refusal.to}; rewritePayload takes any size`;
    case "WouldRedefineSubgroupId":
      return "the subgroup takes its ID from this first object, so dropping it would change that ID";
    case "WouldDestroyStatusObject":
      return "the object carries a status and no payload";
    case "ReservedHeaderMode":
      return "the stream's header uses the reserved subgroup ID mode";
    case "HeaderNotDecoded":
      return "the header did not decode, or no installed codec defines it";
    case "PayloadNotDelimited":
    case "NotInProtocol":
    case "WrongComposition":
    case "EditNotPossible":
      return refusal.detail;
    case "ErrorCodeOutOfRange":
      return `code ${refusal.code} cannot be carried: QUIC takes 0 to 2^62-1, WebTransport 0 to 2^32-1`;
    case "SessionAlreadyClosing":
      return "the session is already closing";
    case "StreamNotFramed":
      return "the draft is not installed, so streams are forwarded unparsed";
    case "ControlFrameNotDecodable":
      return "the draft is not installed, so control messages are forwarded unparsed";
  }
}
