// The moq-lite codecs, and how their tests read a bidirectional stream.

import { readdirSync } from "node:fs";
import { fromHex, repositoryRoot } from "./drafts.js";
import { drain } from "./framing.js";

export const liteNames = readdirSync(`${repositoryRoot}packages`).filter((name) => name.startsWith("lite-"));

export const liteCodecs = await Promise.all(
  liteNames.map(async (name) => (await import(/* @vite-ignore */ `@moqtap/${name}`)).codec),
);

export const liteOf = (version: number) => liteCodecs.find(({ draft }) => draft === `lite-0${version}`);

export const framerOf = (codec, streamType: number, sender: string) =>
  codec.bidiStreamKind(Uint8Array.of(streamType), false).createFramer(sender);

/** The messages of one whole direction. Throws at the first fault. */
export function messagesIn(framer, bytes: string | Uint8Array) {
  const frames = drain<{ kind; error; message }>(framer, [typeof bytes === "string" ? fromHex(bytes) : bytes]);
  const error = frames.find((frame) => frame.error)?.error ?? framer.unfinished();
  if (error) throw new Error(error.message);
  return frames.flatMap((frame) => frame.message ?? []);
}
