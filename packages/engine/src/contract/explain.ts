import type { BypassReason, DiscardCause, Impairment, WaitCause } from "./events.js";

const WHY_BYPASSED: Readonly<Record<BypassReason, string>> = {
  DraftNotInstalled: "its draft is not installed",
  UnknownProtocol: "the session does not speak a known draft",
  UnknownStreamType: "the draft does not define its type",
  Padding: "it is padding",
  GroupOrderUnknown: "no forwarded request, and no answer so far, gives this fetch's group order",
  FramingLost: "its bytes stopped making sense",
};

const WHY_DISCARDED: Readonly<Record<DiscardCause, string>> = {
  action: "an action dropped it or cut its stream",
  shaping: "shaping dropped it or reset its stream",
  blackhole: "a blackhole swallowed it",
  reset: "the sender reset the stream",
  stop: "the receiver stopped the stream",
  incomplete: "the sender never sent the rest",
  "receiver-closed": "the receiver's connection ended",
  "proxy-closed": "the proxy closed the session",
  "drain-limit": "the sender closed, and the receiver did not take the rest in time",
  "not-sent": "the departing leg did not take it",
};

const WAITED: Readonly<Record<WaitCause, string>> = {
  action: "because a rule or hook made it, or its stream, wait",
  shaping: "for shaping to let it through",
  blackhole: "for a blackhole to end",
  sender: "for the sender to send the rest of it",
  "queue-full": "for room in the proxy's queues",
  "stream-credit": "for the receiver to allow another stream",
  "flow-control": "on flow control: the receiver was not reading fast enough",
  network: "to be sent: the network had no room, or this machine was busy",
};

/** What something waited for, in words that follow "It waited 80 ms". */
export function explainWait(cause: WaitCause): string {
  return WAITED[cause] ?? `for ${cause}`;
}

/** Why something did not leave, as a clause. */
export function explainDiscard(cause: DiscardCause): string {
  return WHY_DISCARDED[cause] ?? "its stream or session ended";
}

/** An impairment in plain words, as a clause. */
export function explainImpairment(impairment: Impairment): string {
  switch (impairment.kind) {
    case "FramerBypass":
      return `data is forwarded unparsed, because ${WHY_BYPASSED[impairment.reason]}`;
    case "ControlFrameNotDecodable":
      return `control traffic is forwarded without being shown to the hook: ${impairment.detail}`;
    case "ElideFixupLost":
      return "framing was lost after a drop, so the stream was reset rather than forwarded with wrong IDs";
    case "EditFixupLost":
      return "the wire cannot put this object's ID after the edited one, so the stream was reset rather than forwarded with wrong IDs";
    case "CoarseReleaseTimer":
      return "the coarse timer is in use, so releases may be some milliseconds late";
    case "ControlStreamTruncated":
      return "the stream ended inside a control message";
    case "GoawayLeavesProxy":
      return "this GOAWAY sends the client to another URI, past the proxy; --rewrite-goaway keeps it here";
    case "EgressQueueFull":
      return `the ${impairment.scope}'s queue is full, so the sender is stalled until it drains`;
    case "HoldClamped":
      return impairment.requested === undefined
        ? `a hold was not released within ${impairment.applied} ms, so it was given up`
        : `a wait of ${impairment.requested} ms was cut to the longest hold, ${impairment.applied} ms`;
    case "SerializeTargetUnknown":
      return `the stream to follow, ${impairment.key}, has ended or never existed, so nothing waits`;
    case "DatagramNotSent":
      return `a datagram of ${impairment.bytes} bytes was not sent (${impairment.reason}); this leg takes ${impairment.limit}`;
    case "QueuedBytesAtTeardown":
      return `up to ${impairment.bytes} bytes that had reached the proxy were lost, because ${explainDiscard(impairment.cause)}`;
    case "DrainNotForwarded":
      return "the other leg has no way to carry the request to wind up the session";
    case "OutOfStreamCredit":
      return `the receiver allows no more ${impairment.direction}directional streams, so new ones wait`;
    case "CodeClamped":
      return `the other leg cannot carry code ${impairment.code}, so ${impairment.sent} was sent`;
    case "ShapeRuleUnmatchable":
      return `shaping class ${impairment.class} is keyed on ${impairment.key}, which nothing that it could claim carries`;
    case "StreamNotShaped":
      return "the stream was already passing straight through when shaping was set, so it stays unshaped";
    case "TrackNameAwaited":
      return `data for alias ${impairment.trackAlias} waited ${impairment.waited.toFixed(1)} ms for its track's name, which ${impairment.found ? "came" : "did not come"}`;
    case "LimitReached":
      return `the limit ${impairment.limit} (${impairment.value}) is reached`;
  }
}

/** As in "the client was lost: idle timeout". Undefined unless a peer went with no close, and so with no code of its own. */
export function explainLoss({
  by,
  failed,
  reason,
}: {
  by: string;
  failed: boolean;
  reason: string;
}): string | undefined {
  if (!failed || by === "proxy") return undefined;
  return `the ${by} was lost: ${reason.replace(/^moqtap: (the \w+ was lost: )?/, "")}`;
}
