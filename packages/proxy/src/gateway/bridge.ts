// Joins a raw QUIC leg to a WebTransport leg. Raw QUIC has the URL's path in SETUP, and WebTransport has it in the
// HTTP request, where SETUP may not repeat it. So a bridge moves the path, and that is all that it edits.

import type { Connection, SessionOptions } from "@moqtap/engine";
import type { Call } from "./call.js";
import { answerToClient, bridgeableOffer, carriesPath, listOffer, SETUP_ALPN } from "./negotiation.js";
import { Refusal, STATUS, shuttingDown } from "./refusal.js";
import { SetupReader } from "./setup-reader.js";

const utf8 = new TextEncoder();

/** Both legs of a session, and how SETUP is edited between them. */
export type Legs = Pick<SessionOptions, "client" | "relay" | "path" | "relocate">;

/** A WebTransport client of a raw QUIC relay. */
export async function bridgeToQuic(call: Call, offer: readonly string[]): Promise<Legs> {
  const { request, settings } = call;
  const path = call.pathFor(request.path);
  const usable = bridgeableOffer(offer).filter((protocol) => protocol !== SETUP_ALPN);
  const named = usable.filter((protocol) => path === "/" || carriesPath(protocol));
  if (named.length === 0 && usable.length > 0) {
    const message = `the URL has a path or a query, and ${listOffer(usable)} cannot carry one to a raw QUIC relay`;
    throw new Refusal("protocol-mismatch", message, STATUS.badRequest);
  }
  // A WebTransport server that knows nothing on offer answers nothing, and SETUP decides. On QUIC that takes a second
  // dial: with both in one offer, a relay could prefer the draft that the client did not ask for.
  const relay = await call.dial(named.length > 0 ? named : [SETUP_ALPN], path).catch((error: Refusal) => {
    const mayRetry = ["protocol-mismatch", "refused"].includes(error.cause) && named.length > 0;
    if (!mayRetry || settings.options.requireDraft !== undefined) throw error;
    return call.dial([SETUP_ALPN], path).catch(() => Promise.reject(error));
  });
  // PATH goes even when it is only "/": the drafts require it, and some relays close a session that lacks it.
  // A header's string has one character for each byte.
  const location = { path: Buffer.from(path, "latin1"), authority: utf8.encode(settings.upstream.authority) };
  const client = await call.accept(answerToClient(offer, relay.protocol));
  return { client, relay, path: request.path, relocate: () => location };
}

/** A raw QUIC client of a WebTransport relay. The path comes after the handshake, and the relay's choice before it. */
export async function bridgeToWebTransport(call: Call, offer: readonly string[]): Promise<Legs> {
  const usable = bridgeableOffer(offer);
  const [preferred] = usable;
  if (preferred === undefined) {
    const message = `a bridge must edit SETUP, so it needs an installed draft, and the client offers ${listOffer(offer)}`;
    throw new Refusal("protocol-mismatch", message, STATUS.badRequest);
  }
  const defaultPath = call.pathFor("");
  const first = usable.length > 1 ? await learnChoice(call, usable, defaultPath) : undefined;
  const protocol = first?.protocol ?? preferred;

  const { stopping, engine, limits, clock } = call.settings;
  const reader = new SetupReader(await call.accept(protocol), { ...engine.limits, ...limits }, clock);
  const stop = (): void => reader.fail(shuttingDown());
  stopping.addEventListener("abort", stop);
  try {
    const ownPath = asRequestPath(await reader.path);
    const path = call.pathFor(ownPath);
    const { relay } = first && path === defaultPath ? first : await dialOffering(call, [protocol], path, reader.failed);
    reader.failed.throwIfAborted();
    const relocate = (): { path: undefined; authority: undefined } => ({ path: undefined, authority: undefined });
    return { client: reader.client, relay, path: ownPath, relocate };
  } finally {
    stopping.removeEventListener("abort", stop);
  }
}

interface Choice {
  readonly relay: Connection;
  /** The ALPN that the relay's answer stands for. */
  readonly protocol: string;
}

/** Undefined where the relay answers with an HTTP error, which it may do for want of the client's path or token. */
function learnChoice(call: Call, offer: readonly string[], path: string): Promise<Choice | undefined> {
  return dialOffering(call, offer, path).catch((error: Refusal) => {
    if (error.cause === "refused") return undefined;
    throw error;
  });
}

async function dialOffering(call: Call, alpns: readonly string[], path: string, signal?: AbortSignal): Promise<Choice> {
  const offer = alpns.filter((alpn) => alpn !== SETUP_ALPN);
  const relay = await call.dial(offer, path, signal);
  const protocol = relay.protocol ?? call.protocolOfSilence(alpns);
  if (alpns.includes(protocol)) return { relay, protocol };
  const answer = listOffer(relay.protocol === undefined ? [] : [relay.protocol]);
  throw new Refusal(
    "protocol-mismatch",
    `the relay was offered ${listOffer(offer)} and chose ${answer}. The client offers ` +
      `${listOffer(call.request.protocols)}. For a relay that never answers, use --assume-draft.`,
  );
}

function asRequestPath(path: string): string {
  if (/[^!-~]/.test(path)) {
    throw new Refusal("bad-path", "the PATH in SETUP has a byte that a URL cannot hold", STATUS.badRequest);
  }
  return path.startsWith("/") ? path : `/${path}`;
}
