import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Action, Gate, type Hook, type HookFactory, StreamAction } from "@moqtap/engine";
import { requireHook } from "@moqtap/engine/internal";
import { messageOf, OptionError } from "@moqtap/proxy/internal";

function mendOf(cause: unknown): string {
  if (cause instanceof SyntaxError && /\b(export|import)\b/.test(cause.message)) {
    return " If it is an ES module, name it .mjs.";
  }
  const wantsHookApi = /Cannot find package '@?moqtap|Action is not defined/.test(messageOf(cause));
  return wantsHookApi ? " A hook needs no import: export default ({ Action }) => ({ ... })." : "";
}

/** Loads a module whose default export is a hook, or a function that makes one per session from the hook API. */
export async function loadHookFile(path: string): Promise<Hook | HookFactory> {
  if (!existsSync(path)) throw new OptionError(`The hook file ${path} does not exist.`);
  if (statSync(path).isDirectory()) throw new OptionError(`The hook file ${path} is a directory.`);
  try {
    const { default: hook } = await import(pathToFileURL(resolve(path)).href);
    if (hook === undefined) throw new Error("it has no default export; export a hook, or a function that returns one");
    if (typeof hook === "function") return (session) => hook({ Action, StreamAction, Gate, session });
    requireHook(hook);
    return hook;
  } catch (cause) {
    throw new OptionError(`The hook file ${path} failed to load: ${messageOf(cause)}.${mendOf(cause)}`, { cause });
  }
}
