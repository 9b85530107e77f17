import { inspect } from "node:util";
import { Action } from "../hook/action.js";
import type { Hook } from "../hook/hook.js";
import { StreamAction } from "../hook/stream-action.js";

const HOOK_METHODS = [
  "onControlMessage",
  "onStreamOpen",
  "onStreamHeader",
  "onObject",
  "onDatagram",
  "onCancel",
  "onStreamEnd",
];
const LOOKS_LIKE_METHOD = /^on[A-Z_]/;
const HOOK_WORD = /^on(control|stream|object|datagram)/i;

/** Throws unless `hook` is an object whose `on...` members are all hook methods. A misspelt one would never run. */
export function requireHook(hook: unknown): asserts hook is Hook {
  if (typeof hook !== "object" || hook === null || hook instanceof Promise) {
    throw new TypeError(`a hook must be an object with methods such as onObject, not ${nameOfWrongAnswer(hook)}`);
  }
  for (const name of memberNames(hook).filter((each) => LOOKS_LIKE_METHOD.test(each) || HOOK_WORD.test(each))) {
    const member: unknown = Reflect.get(hook, name);
    if (member === undefined) continue;
    if (!HOOK_METHODS.includes(name)) {
      throw new TypeError(`a hook has no method ${name}; its methods are ${HOOK_METHODS.join(", ")}`);
    }
    if (typeof member !== "function") throw new TypeError(`the hook's ${name} must be a function`);
  }
}

/** With those of its classes. */
function memberNames(value: object | null): string[] {
  return value ? [...Object.getOwnPropertyNames(value), ...memberNames(Object.getPrototypeOf(value))] : [];
}

export function nameOfWrongAnswer(answer: unknown): string {
  if (answer instanceof Promise) {
    // Its failure is already covered by this report, and must not end the process.
    answer.catch(() => {});
    return "a promise (hooks are synchronous; to wait, hold the unit on a Gate)";
  }
  if (answer instanceof Action) return "an Action";
  return answer instanceof StreamAction ? "a StreamAction" : inspect(answer, { depth: 0, maxStringLength: 40 });
}
