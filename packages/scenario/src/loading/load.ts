// A path, a built-in name or an object, to a scenario that is known to be well formed.

import { createReadStream, existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Shaping } from "@moqtap/engine";
import { isFreeKey, isMap } from "../syntax/building-blocks.js";
import { type Link, network, shaping } from "../syntax/conditions.js";
import { type ScenarioSpec, scenario } from "../syntax/scenario.js";
import { duration } from "../syntax/values.js";
import { BUILTIN_PREFIX, builtinNames, builtinText } from "./builtin.js";
import { parseSource, type Source } from "./document.js";
import { DEFAULT_MAX_BYTES, Expansion } from "./expansion.js";
import { type Locate, type Path, read, refuse, ScenarioError } from "./problems.js";
import { referenceProblems } from "./references.js";
import { substitute, type Variables } from "./variables.js";

/** A scenario that has been read and found well formed. */
export interface Scenario {
  readonly spec: ScenarioSpec;
  /** As it was written, with variables and files filled in. */
  readonly data: Readonly<Record<string, unknown>>;
  readonly locate: Locate;
}

export interface LoadOptions {
  /** Values for the scenario's `vars`. */
  readonly vars?: Variables;
  /** The largest scenario file, and the largest file that it names. Default 1 MiB. */
  readonly maxBytes?: number;
}

/** For data that no file holds. */
export const NOWHERE: Locate = () => "";

async function readBounded(path: string, maxBytes: number): Promise<Buffer> {
  const content = await buffer(createReadStream(path, { end: maxBytes })).catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "ENOENT" ? "there is no such file" : cause.message;
    throw new ScenarioError(`Cannot read ${path}: ${why}.`, { cause });
  });
  if (content.length <= maxBytes) return content;
  throw new ScenarioError(`${path} is larger than ${maxBytes} bytes, the limit maxScenarioBytes.`);
}

async function readSource(name: string, maxBytes: number): Promise<Source> {
  const isBuiltin = name.startsWith(BUILTIN_PREFIX) || (!existsSync(name) && builtinNames().includes(name));
  if (isBuiltin) return parseSource(builtinText(name), name);
  const content = await readBounded(name, maxBytes);
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch (cause) {
    throw new ScenarioError(`${name} is not UTF-8 text. Save it as UTF-8.`, { cause });
  }
  return parseSource(text, name, maxBytes);
}

/** Every map at or under `node` that has a `file`. */
function* fileReferences(node: unknown, path: Path): Generator<[Record<string, unknown>, Path]> {
  if (!isMap(node)) return;
  if (typeof node.file === "string" && !("hex" in node)) yield [node, [...path, "file"]];
  for (const [key, inner] of Object.entries(node)) {
    if (key !== "fields" && !isFreeKey(key)) yield* fileReferences(inner, [...path, key]);
  }
}

async function inlineFiles(
  { data, locate }: Source,
  directory: string,
  maxBytes: number,
  expansion: Expansion,
): Promise<void> {
  const rules: unknown[] = isMap(data) && Array.isArray(data.rules) ? data.rules : [];
  for (const [holder, path] of rules.flatMap((rule, index) => [...fileReferences(rule, ["rules", index])])) {
    try {
      const content = await readBounded(resolve(directory, String(holder.file)), maxBytes);
      expansion.add(2 * content.length);
      holder.hex = content.toString("hex");
      delete holder.file;
    } catch (error) {
      refuse([{ path, message: (error as Error).message }], locate);
    }
  }
}

/** Checks plain data that has no variables or files left in it. Throws a ScenarioError. */
function scenarioOf({ data, locate }: Source): Scenario {
  const spec = read(scenario, data, locate);
  refuse(referenceProblems(spec), locate);
  return { spec, data: data as Scenario["data"], locate };
}

/** Reads a file, a `builtin:NAME` or an object. Rejects with a ScenarioError that gives each problem's line. */
export async function loadScenario(input: string | object, options: LoadOptions = {}): Promise<Scenario> {
  const { vars = {}, maxBytes = DEFAULT_MAX_BYTES } = options;
  const { data, locate } =
    typeof input === "string" ? await readSource(input, maxBytes) : { data: input, locate: NOWHERE };
  if (!isMap(data)) refuse([{ path: [], message: "a scenario is a map, with keys such as rules and expect." }], locate);
  const expansion = new Expansion(maxBytes);
  const source = { data: substitute(data, vars, locate, expansion), locate };
  await inlineFiles(source, typeof input === "string" ? dirname(input) : ".", maxBytes, expansion);
  return scenarioOf(source);
}

/** The names under the `vars` of a file, a `builtin:NAME` or an object. Rejects with a ScenarioError. */
export async function declaredVariables(input: string | object, maxBytes = DEFAULT_MAX_BYTES): Promise<string[]> {
  const data = typeof input === "string" ? (await readSource(input, maxBytes)).data : input;
  return isMap(data) && isMap(data.vars) ? Object.keys(data.vars) : [];
}

/** Reads what a scenario has under `shaping`. Throws a ScenarioError. */
export function readShaping(data: unknown): Shaping {
  return read(shaping, data, NOWHERE, ["shaping"]);
}

/** Reads what a scenario has under `network`. Throws a ScenarioError. */
export function readNetwork(data: unknown): Link[] {
  return read(network, data, NOWHERE, ["network"]);
}

/** Reads a duration such as "30s", in ms. Throws a ScenarioError that starts with `name`. */
export function readDuration(text: string, name: string): number {
  return read(duration, text, NOWHERE, [name]);
}

/** Reads a flag's value: a list or a map if it is written as one, else text. */
export function readInline(text: string, name: string): unknown {
  return /^\s*[[{]/.test(text) ? parseSource(text, name).data : text;
}
