import { codecFor, explainRefusal } from "@moqtap/capability/internal";
import type { InjectOptions, SessionControl } from "@moqtap/engine";
import { z } from "zod";
import { messageOf } from "../options/errors.js";
import type { ApiContext } from "./context.js";
import type { Directory } from "./directory.js";
import { HttpError } from "./http-error.js";
import { type Call, parse, type Routes } from "./router.js";

const code = z.union([z.int().nonnegative(), z.string().max(100)]).default(0);
const to = z.enum(["client", "relay"]);
const hex = z.string().regex(/^([\da-f]{2})+$/i, "must be pairs of hex digits");

const closing = z.strictObject({ code, reason: z.string().default("") });
const reset = z.strictObject({ key: z.string(), code });
const injection = z
  .strictObject({
    to,
    message: z.string().optional(),
    fields: z.record(z.string(), z.unknown()).optional(),
    hex: hex.optional(),
  })
  .refine(
    (given) => (given.hex === undefined ? given.message !== undefined : !given.message && !given.fields),
    "Give either message, with any fields, or hex.",
  );

function codeOf(given: number | string, space: "reset" | "termination", { draft }: SessionControl): bigint {
  if (/^(\d+|0x[\da-f]+)$/i.test(String(given))) return BigInt(given);
  const known = [...(codecFor(draft ?? 0)?.codes[space] ?? [])];
  const [found] = known.find(([, name]) => name === given) ?? [];
  if (found !== undefined) return found;
  throw new HttpError(400, `code: use ${["a whole number", ...known.map(([, name]) => name)].join(", ")}.`);
}

function injected(
  { message = "", fields, hex }: z.output<typeof injection>,
  { draft }: SessionControl,
): InjectOptions["message"] {
  if (hex !== undefined) return Buffer.from(hex, "hex");
  const codec = codecFor(draft ?? 0);
  if (!codec) throw new HttpError(409, "This session speaks no installed draft, so a message cannot be built.");
  try {
    codec.editor.forge(message, fields ?? {});
    return { ...fields, type: message };
  } catch (error) {
    throw new HttpError(400, messageOf(error));
  }
}

export function sessionRoutes({ proxy, directory, log }: ApiContext): Routes {
  const entryOf = ({ name }: Call): NonNullable<ReturnType<Directory["session"]>> => {
    const entry = directory.session(Number(name));
    if (!entry) throw new HttpError(404, `There is no session ${name}.`);
    return entry;
  };

  /** The engine answers with an event, at once unless the action must wait for a message boundary. */
  const action =
    (act: (session: SessionControl, body: unknown) => void) =>
    (call: Call): unknown => {
      const { id } = entryOf(call).info;
      const session = proxy.sessions().find((open) => open.id === id);
      if (!session) throw new HttpError(409, `Session ${id} has ended.`);
      const before = log.newest;
      act(session, call.body);
      for (const event of log.after(before)) {
        if (!("site" in event) || event.site !== "Session") continue;
        if (event.type === "ActionApplied") return event;
        if (event.type === "ActionRefused") throw new HttpError(409, `Refused: ${explainRefusal(event.refusal)}.`);
        if (event.type === "ActionFailed") throw new HttpError(409, `Failed: ${event.error}.`);
      }
      call.response.statusCode = 202;
      return { pending: true };
    };

  return {
    "GET /api/sessions": () => directory.sessions(),
    "GET /api/sessions/*": (call) => entryOf(call).info,
    "GET /api/sessions/*/streams": (call) => [...entryOf(call).streams.values()],
    "POST /api/sessions/*/inject": action((session, body) => {
      const given = parse(injection, body);
      session.inject({ to: given.to, message: injected(given, session), rule: `api:${given.message ?? "inject"}` });
    }),
    "POST /api/sessions/*/reset-stream": action((session, body) => {
      const { key, code } = parse(reset, body);
      session.resetStream({ key, code: codeOf(code, "reset", session), rule: "api:reset-stream" });
    }),
    "POST /api/sessions/*/close": action((session, body) => {
      const { code, reason } = parse(closing, body);
      session.close({ code: codeOf(code, "termination", session), reason, rule: "api:close" });
    }),
  };
}
