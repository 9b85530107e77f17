import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { loadInstalledDrafts } from "@moqtap/capability";
import { pack, type RecordedRun, TraceBuilder } from "@moqtap/dashboard";
import { page } from "@moqtap/dashboard/page";
import type { Recording } from "@moqtap/recording";
import { draftInfo } from "./draft-info.js";

/** In objects. The trace travels as one JSON text, and a string has room for not much more. */
const TRACE_LIMIT = 3_000_000;
const TRIMMED = "The recording is too long for one page, so its oldest part was left out. Split it to see that part.";
const UNFINISHED =
  "The recording stops while a session is open: moqtap was killed or is still running, or the file was cut. " +
  "What happened after that is unknown.";
const SCRIPT = '<script type="module">';

/** The page with a recording inside it, and what the user should know is missing from it. */
export async function recordingPage(recording: Recording): Promise<{ html: string; warnings: string[] }> {
  const builder = new TraceBuilder(TRACE_LIMIT);
  for await (const _ of recording.read((event) => builder.add(event)));
  await loadInstalledDrafts();

  const { trace } = builder;
  pack(trace);
  const { startedAt, upstream } = recording.header;
  const warnings = recording.warnings();
  if (trace.trimmed) warnings.push(TRIMMED);
  if (trace.sessions.some(({ ended }) => !ended)) warnings.push(UNFINISHED);
  const drafts = [...new Set(trace.sessions.flatMap(({ draft }) => draft ?? []))].map(draftInfo);
  const run: RecordedRun = { name: basename(recording.path), startedAt, upstream, warnings, drafts, trace };
  // Base64 holds no markup, whatever was on the wire.
  const encoded = gzipSync(JSON.stringify(run), { level: 1 }).toString("base64");
  // Before the script, so that a file that is cut anywhere runs nothing, and keeps the words that say so.
  const html = page.replace(SCRIPT, () => `<script type="text/plain" id="recording">${encoded}</script>\n${SCRIPT}`);
  return { html, warnings };
}
