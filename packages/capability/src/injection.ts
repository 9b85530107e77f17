import type { Codec } from "@moqtap/wire";

/** Whether a protocol has a control stream that lasts, so that a message can be written into it. */
export function hasLastingControl({ controlStreams }: Pick<Codec["traits"], "controlStreams">): boolean {
  return controlStreams === "bidirectional" || controlStreams === "unidirectional";
}

/** Why a message of this type cannot be injected, as a clause. With no `type`, it is raw bytes. */
export function whyNotInjectable({ traits, messages }: Codec, type: string | undefined): string | undefined {
  // A type that the protocol lacks is refused when the message is built.
  if (hasLastingControl(traits) || (type !== undefined && !messages.has(type))) return undefined;
  const openers = [...messages].flatMap(([name, { streamType, roles }]) =>
    streamType && !roles.includes("setup") ? name : [],
  );
  if (type !== undefined && openers.includes(type)) return undefined;
  return `this protocol has no control stream to write to, so only a message that starts a stream can be injected: ${openers.join(", ")}`;
}
