// The codec of every draft package, and what all the tests share.

import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { ControlMessage } from "@moqtap/wire";
import type { DraftCodec } from "@moqtap/wire/tables";

export type AnyCodec = DraftCodec<ControlMessage>;

export const repositoryRoot = fileURLToPath(new URL("../../../../", import.meta.url));

/** Importing one fails until it is a devDependency of this package, so none can be left out. */
export const packageNames = readdirSync(`${repositoryRoot}packages`).filter((name) => name.startsWith("draft-"));

export const codecs: AnyCodec[] = await Promise.all(
  packageNames.map(async (name) => (await import(/* @vite-ignore */ `@moqtap/${name}`)).codec),
);

export function codecOf(draft: number): AnyCodec {
  const codec = codecs.find((candidate) => candidate.draft === draft);
  if (!codec) throw new Error(`there is no package for draft ${draft}`);
  return codec;
}

export const runs = { numRuns: Number(process.env.MOQTAP_FUZZ_RUNS ?? 60) };

export const fromHex = (hex: string) => new Uint8Array(Buffer.from(hex.replaceAll(/\s/g, ""), "hex"));
export const toHex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
export const text = (value: string) => new TextEncoder().encode(value);
export const join = (parts: readonly Uint8Array[]) => new Uint8Array(Buffer.concat(parts));

export function decoded<T>(result: { ok: true; value: T } | { ok: false; error: { message: string } }): T {
  if (!result.ok) throw new Error(result.error.message);
  return result.value;
}
