/** A TypeScript user of every entry point. `prefix` is "@moqtap/" or "moqtap/". The errors show that types are not `any`. */
export function consumerSource(prefix: string, specifiers: readonly string[]): string {
  return `${specifiers.map((specifier, index) => `export * as entry${index} from "${specifier}";`).join("\n")}
import { Capabilities, type DraftId, loadInstalledDrafts } from "${prefix}capability";
import type { Message } from "${prefix}draft-07";
import { Action, type ProxyEvent, startProxy } from "${prefix === "moqtap/" ? "moqtap" : "@moqtap/proxy"}";

export const drafts: DraftId[] = await loadInstalledDrafts();
export const events: ProxyEvent[] = [];
await startProxy({
  upstream: "moqt://127.0.0.1:4443",
  hook: { onObject: (object) => (object.objectId === 2n ? Action.drop().delayed(80) : Action.pass()) },
  onEvent: (event) => void events.push(event),
});
// @ts-expect-error: an ID is a bigint
await startProxy({ upstream: "", hook: { onObject: (object) => void object.objectId.length } });
// @ts-expect-error: no such site
Capabilities.forDraft(7).supports("Nowhere", "Drop");
// @ts-expect-error: no such message
export type Unknown = Message<"SUBSCRIBED">;
`;
}
