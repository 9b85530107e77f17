import { Redactor } from "@moqtap/engine/internal";
import type { ProxyOptions } from "./options.js";

/** Hides the secrets of these options in text that the client wrote, which was given them. */
export function secretHider({
  upstream,
  ui,
  reveal,
}: Pick<ProxyOptions, "upstream" | "ui" | "reveal">): (text: string) => string {
  const redactor = new Redactor(reveal);
  const token = typeof ui === "object" ? ui.token : undefined;
  redactor.learnRequest(upstream, token ? { authorization: `Bearer ${token}` } : {});
  return (text) => redactor.text(text);
}
