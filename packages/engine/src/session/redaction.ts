import { isDeepStrictEqual } from "node:util";
import type { Codec, ControlMessage } from "@moqtap/wire";
import type { Reveal } from "../options.js";

const REDACTED = "[redacted]";

/** A path and query as events may show it. */
export function redactPath(pathAndQuery: string, reveal: Reveal = {}): string {
  const queryStart = pathAndQuery.indexOf("?");
  const path = queryStart < 0 ? pathAndQuery : pathAndQuery.slice(0, queryStart);
  const query = queryStart < 0 ? "" : pathAndQuery.slice(queryStart);
  const shownPath = reveal.path === false && path.length > 1 ? `/${REDACTED}` : path;
  return shownPath + (reveal.tokens || !query ? query : `?${REDACTED}`);
}

/** A message as events may show it. The wire bytes are withheld whenever anything else is. */
export function redactMessage(
  codec: Codec,
  message: ControlMessage,
  raw: Uint8Array,
  reveal: Reveal = {},
): { message: ControlMessage; raw: Uint8Array | undefined } {
  const shown = codec.redact(message, { tokens: !reveal.tokens, paths: reveal.path === false });
  return { message: shown, raw: isDeepStrictEqual(shown, message) ? raw : undefined };
}
