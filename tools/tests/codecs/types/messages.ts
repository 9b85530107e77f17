// Compiled, never run: what a user of a codec can and cannot write.

import { codec, type Message } from "@moqtap/draft-18";
import type { ControlMessage } from "@moqtap/wire";

export function largestGroup(message: Message): bigint | undefined {
  if (message.type !== "SUBSCRIBE_OK") return undefined;
  for (const parameter of message.parameters) {
    if (parameter.type === "LARGEST_OBJECT") return parameter.value.group;
  }
  return undefined;
}

export const goaway: Message<"GOAWAY"> = { type: "GOAWAY", newSessionUri: new Uint8Array(), timeout: 0n };
export const ofAnyDraft: ControlMessage = goaway;

const accepted = { type: "SUBSCRIBE_OK", trackAlias: 1n, parameters: [], trackProperties: [] } as const;
codec.encodeMessage(accepted);
// @ts-expect-error: an ID is a bigint.
codec.encodeMessage({ ...accepted, trackAlias: "1" });
// @ts-expect-error: this parameter may not appear in SUBSCRIBE_OK.
codec.encodeMessage({ ...accepted, parameters: [{ type: "FORWARD", value: 1 }] });
// @ts-expect-error: this parameter holds a location.
codec.encodeMessage({ ...accepted, parameters: [{ type: "LARGEST_OBJECT", value: 1n }] });
// @ts-expect-error: the timeout is missing.
codec.encodeMessage({ type: "GOAWAY", newSessionUri: new Uint8Array() });
// @ts-expect-error: draft 18 has no such message.
codec.encodeMessage({ type: "UNSUBSCRIBE", requestId: 0n });
