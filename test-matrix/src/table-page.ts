// Generates the table in docs/reference/capabilities.md from `Capabilities`.

import { readFile, writeFile } from "node:fs/promises";
import { type ActionKind, Capabilities, type CapCtx, type DraftId, type Site, type Support } from "@moqtap/capability";
import { ACTION_KINDS, installedDrafts, outlineOf } from "@moqtap/capability/internal";
import { isStreamAction } from "./rules.js";

export const CAPABILITIES_PAGE = new URL("../../docs/reference/capabilities.md", import.meta.url);

const GENERATED = /(<!-- generated: npm run matrix -- --update-docs -->\n)[\s\S]*(<!-- end of generated -->)/;

type Column = readonly [heading: string, site: Site, facts?: CapCtx];

const ACTION_COLUMNS: readonly Column[] = [
  ["Control", "Control"],
  ["Control, request stream", "Control", { streamRole: "request" }],
  ["Object, subgroup", "Object"],
  ["Object, fetch", "Object", { streamKind: "fetch" }],
  ["Datagram", "Datagram"],
  ["StreamEnd, data or request", "StreamEnd"],
  ["StreamEnd, control", "StreamEnd", { streamRole: "control" }],
];
const STREAM_COLUMNS: readonly Column[] = [
  ["StreamOpen", "StreamOpen"],
  ["StreamHeader", "StreamHeader"],
  ["StreamHeader, `lateOpen`", "StreamHeader", { lateOpen: true }],
  ["StreamOpen, fetch", "StreamOpen", { streamKind: "fetch" }],
];

/** The page, with the table as it is now. */
export function withCurrentTable(page: string): string {
  if (!GENERATED.test(page))
    throw new Error("docs/reference/capabilities.md has lost the comments that mark its table");
  return page.replace(GENERATED, (_, start, end) => `${start}\n${tables()}\n\n${end}`);
}

export async function updateCapabilitiesPage(): Promise<void> {
  await writeFile(CAPABILITIES_PAGE, withCurrentTable(await readFile(CAPABILITIES_PAGE, "utf8")));
}

function tables(): string {
  const drafts = installedDrafts();
  const grid = (kinds: readonly ActionKind[], columns: readonly Column[]): string =>
    markdown([
      ["Action", ...columns.map(([heading]) => heading)],
      ...kinds.map((kind) => [kind, ...columns.map((column) => cell(drafts, kind, column))]),
    ]);
  const withRequests = drafts.filter((draft) => outlineOf(draft).requestStreams !== "none");
  return [
    `It covers drafts ${ranges(drafts)}. Request streams exist on ${ranges(withRequests)}.`,
    grid(
      ACTION_KINDS.filter((kind) => !isStreamAction(kind)),
      ACTION_COLUMNS,
    ),
    grid(ACTION_KINDS.filter(isStreamAction), STREAM_COLUMNS),
  ].join("\n\n");
}

/** One verdict where the drafts agree, else each with its drafts. */
function cell(drafts: readonly DraftId[], kind: ActionKind, [, site, facts]: Column): string {
  const texts = drafts.map((draft) => textOf(Capabilities.forDraft(draft).supports(site, kind, facts)));
  const distinct = [...new Set(texts)];
  if (distinct.length === 1) return distinct.join();
  return distinct.map((text) => `${ranges(drafts.filter((_, index) => texts[index] === text))}: ${text}`).join("; ");
}

function textOf(support: Support): string {
  switch (support.kind) {
    case "Yes":
      return "yes";
    case "Conditional":
      return `if ${support.precondition}`;
    case "NotAttemptable":
      return "-";
    default:
      return support.refusal.kind === "WrongSite" ? "no" : `no: ${support.refusal.kind}`;
  }
}

/** As in "07-10, 14". */
function ranges(drafts: readonly DraftId[]): string {
  const name = (draft: DraftId): string => String(draft).padStart(2, "0");
  const has = (draft: DraftId, step: number): boolean =>
    drafts.map(name).includes(name(draft).replace(/\d+$/, (digits) => name(Number(digits) + step)));
  const firsts = drafts.filter((draft) => !has(draft, -1));
  const lasts = drafts.filter((draft) => !has(draft, 1));
  return firsts
    .map((first, index) =>
      [...new Set([first, lasts[index] ?? first])].map(name).join(typeof first === "number" ? "-" : " to "),
    )
    .join(", ");
}

function markdown(rows: readonly (readonly string[])[]): string {
  const [heading = [], ...body] = rows;
  return [heading, heading.map(() => "---"), ...body].map((row) => `| ${row.join(" | ")} |`).join("\n");
}
