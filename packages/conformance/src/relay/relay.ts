// Judges the relay by what goes into it in one session and comes out in another. Sessions are compared if they speak
// the same draft and have dialled the same path.

import { codecFor } from "@moqtap/capability/internal";
import type { ProxyEvent } from "@moqtap/engine";
import type { ControlMessage, MessageFacts } from "@moqtap/wire";
import type { Findings } from "../findings/findings.js";
import type { EventOf } from "../leg/requests.js";
import { InvalidUnits } from "./invalid.js";
import { PartyObjects } from "./objects.js";
import { Party } from "./party.js";
import { lossOf } from "./properties.js";
import { PartySubscriptions, Subscriptions } from "./subscriptions.js";
import { hasOneSource, propertiesOf, Tracks } from "./tracks.js";

/** The parameters that ask for single objects to be left out. */
const OBJECT_FILTER = /^(?:OBJECTID|OBJECT_PROPERTY|PRIORITY)_FILTER$/;

interface Followed {
  readonly party: Party;
  readonly objects: PartyObjects;
  readonly subscriptions: PartySubscriptions;
}

function hasObjectFilter({ parameters = [] }: ControlMessage): boolean {
  return (parameters as { readonly type: unknown }[]).some(({ type }) => OBJECT_FILTER.test(String(type)));
}

export class RelayRules {
  readonly #findings: Findings;
  readonly #tracks: Tracks;
  readonly #subscriptions: Subscriptions;
  readonly #invalid = new InvalidUnits();
  readonly #sessions = new Map<number, Followed>();

  /** `isDisturbed` says whether a fault may have held a session's traffic back. */
  constructor(findings: Findings, isDisturbed: (sessionId: number) => boolean) {
    this.#findings = findings;
    this.#tracks = new Tracks(findings);
    this.#subscriptions = new Subscriptions(this.#tracks, ({ sessionId }) => isDisturbed(sessionId));
  }

  get isWaiting(): boolean {
    return this.#subscriptions.isWaiting;
  }

  passTime(time: number): void {
    this.#subscriptions.passTime(time);
  }

  observe(event: ProxyEvent): void {
    const { type } = event;
    if (type === "StreamOpened" || type === "StreamHeader" || type === "Forwarded") return;
    const session = type === "SessionStarted" ? this.#begin(event) : this.#sessions.get(event.sessionId);
    if (!session) return;
    const { party, objects, subscriptions } = session;
    switch (type) {
      case "Object":
      case "Datagram":
        objects.object(event);
        break;
      case "Payload":
        objects.payload(event);
        break;
      case "StreamEnded":
        objects.ended(event);
        subscriptions.streamEnded(event);
        break;
      case "ControlMessage":
        this.#message(session, event);
        break;
      case "ParseError":
        this.#invalid.unreadable(party, event);
        break;
      case "DraftDetected":
        party.codec = event.draft === undefined ? undefined : codecFor(event.draft);
        break;
      case "PeerClosed":
        if (event.from === "relay" && event.code !== 0n && !event.failed) this.#invalid.relayClosed(party);
        subscriptions.closeAll(event.time);
        break;
      case "SessionEnded":
        party.ended = true;
        objects.sessionEnded();
        this.#sessions.delete(event.sessionId);
        subscriptions.closeAll(event.time);
        break;
      default:
        party.acted(event);
    }
  }

  #begin({ sessionId, path }: EventOf<"SessionStarted">): Followed {
    const party = new Party(sessionId, this.#findings);
    party.dialled(path ?? "");
    const subscriptions = new PartySubscriptions(party, this.#subscriptions);
    const session = { party, subscriptions, objects: new PartyObjects(party, this.#tracks, subscriptions) };
    this.#sessions.set(sessionId, session);
    return session;
  }

  #message({ party, objects, subscriptions }: Followed, event: EventOf<"ControlMessage">): void {
    const { from, role, message, seq } = event;
    if (!party.codec?.messages.has(message.type)) return;
    const facts = party.codec.describe(message);
    if (from === "client" && facts.path) party.dialled(Buffer.from(facts.path).toString("latin1"));
    if (from === "client") party.filters ||= hasObjectFilter(message);
    subscriptions.message(event, facts);
    if (role !== "subscribe-ok" && role !== "publish") return;
    if (from === "relay") {
      this.#described(party, event, facts);
      return;
    }
    const source = objects.sourceOf(event);
    if (!source) return;
    source.described = { seq, properties: propertiesOf(facts.trackProperties) };
    if (facts.largest && facts.largest.group > source.highestGroup) source.highestGroup = facts.largest.group;
  }

  /** The relay has described a track to a subscriber. */
  #described(party: Party, { track: name, seq }: EventOf<"ControlMessage">, facts: MessageFacts): void {
    const track = name && this.#tracks.named(party, name);
    if (!track) return;
    const { largest, trackProperties } = facts;
    if (largest && track.sources.every(({ highestGroup }) => highestGroup < largest.group)) track.hasOtherSource = true;
    const [{ described = undefined } = {}, ...others] = track.sources;
    if (!described?.properties.length || others.length > 0 || !this.#tracks.isComparable(track, party)) return;
    party.exercise("relay-properties");
    const loss = lossOf(party, described.properties, trackProperties, "track");
    if (!loss) return;
    const proven = loss.isFixed && hasOneSource(track, party);
    party.accuseRelay("relay-properties", `${loss.words} a track`, [seq, described.seq], proven);
  }
}
