import type { Codec } from "@moqtap/wire";
import { REQUEST_ROLES } from "@moqtap/wire/internal";

/** Whether a protocol has a control stream that lasts, so that a message can be written into it. */
export function hasLastingControl({ controlStreams }: Pick<Codec["traits"], "controlStreams">): boolean {
  return controlStreams === "bidirectional" || controlStreams === "unidirectional";
}

/** Why a message of this type cannot be injected, as a clause. With no `type`, it is raw bytes. */
export function whyNotInjectable(codec: Codec, type: string | undefined): string | undefined {
  const { traits, messages } = codec;
  // A type that the protocol lacks is refused when the message is built.
  if (hasLastingControl(traits) || (type !== undefined && !messages.has(type))) return undefined;
  const openers = [...messages.keys()].filter((name) => opensStream(codec, name));
  if (type !== undefined && openers.includes(type)) return undefined;
  return `this protocol has no control stream to write to, so only a message that starts a stream can be injected: ${openers.join(", ")}`;
}

/** Whether a message of this type starts a stream of its own. */
export function opensStream({ traits, messages }: Codec, type: string): boolean {
  const { roles = [], streamType } = messages.get(type) ?? {};
  if (!hasLastingControl(traits)) return streamType !== undefined && !roles.includes("setup");
  if (traits.requestStreams === "all") return roles.some((role) => REQUEST_ROLES.has(role));
  return traits.requestStreams === "namespace-subscriptions" && roles.includes("subscribe-namespace");
}
