// The user's own code in the relay's place.

import type { DraftId } from "@moqtap/capability";
import type { Connection, SessionRequest } from "@moqtap/engine";
import { protocolsFor } from "@moqtap/peers";
import { toWebTransport, type WebTransportLike } from "@moqtap/peers/web";
import { messageOf, OptionError } from "@moqtap/proxy/internal";
import type { Leg } from "./leg.js";
import type { ScriptedUpstream, Serve, UpstreamSession } from "./options.js";
import type { Program } from "./program.js";
import type { Stage } from "./stage.js";

const BAD_REQUEST = 400;
/** In simulated time. */
const MAX_START_MS = 60_000;

function sessionOf(connection: Connection, { path }: SessionRequest, { clock }: Program): UpstreamSession {
  let transport: WebTransportLike | undefined;
  return {
    connection,
    get transport(): WebTransportLike {
      transport ??= toWebTransport(connection);
      return transport;
    },
    protocol: connection.protocol,
    path,
    clock,
  };
}

async function answer(request: SessionRequest, draft: DraftId | undefined): Promise<Connection | undefined> {
  const [protocol] = draft === undefined ? request.protocols : protocolsFor(draft, request.kind);
  const isOffered = protocol === undefined ? request.kind === "webtransport" : request.protocols.includes(protocol);
  if (!isOffered) return void request.refuse(BAD_REQUEST, "no protocol in common");
  return request.accept(protocol);
}

/** Resolves once it listens and has had its head start. */
export async function startUpstream(
  given: Serve | ScriptedUpstream,
  { program, leg, stage, port, draft }: { program: Program; leg: Leg; stage: Stage; port: number; draft?: DraftId },
): Promise<void> {
  const script: ScriptedUpstream = typeof given === "function" ? { start: () => given } : given;
  const started: Serve[] = [];
  program.start(
    () => script.start({ clock: program.clock }),
    (serve) => started.push(serve),
  );
  await stage.advanceUntil(() => started.length > 0 || !program.alive, MAX_START_MS);
  const [serve] = started;
  if (!program.alive) {
    const cause = program.crash?.error;
    throw new OptionError(stage.refusal ?? `The upstream could not start: ${messageOf(cause)}`, { cause });
  }
  if (typeof serve !== "function") {
    throw new OptionError(
      `upstream.start must return the function that serves each session, within ${MAX_START_MS} ms.`,
    );
  }
  await leg.transport.listen({ host: "", port, cert: "", key: "" }, async (request) => {
    const connection = program.alive ? await answer(request, draft) : undefined;
    if (!connection) return;
    leg.give(connection, program);
    program.start(() => serve(sessionOf(connection, request, program)));
  });
  if (script.headStartMs) await stage.clock.advance(script.headStartMs);
}
