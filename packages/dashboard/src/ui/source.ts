import type { DraftId } from "@moqtap/capability";
import type { DraftInfo } from "../shared/contract.js";
import { type RecordedRun, unpack } from "../trace/packing.js";
import type { Trace } from "../trace/trace.js";
import type { Live } from "./live.js";

/** Where the page's data comes from: a running proxy, or a recording. */
export interface Source {
  readonly trace: Trace;
  readonly title: string;
  readonly startedAt: string | undefined;
  readonly warnings: readonly string[];
  readonly live?: Live;
  draft(draft: DraftId): Promise<DraftInfo | undefined>;
}

/** `packed` is the JSON of a run, gzipped and in base64. */
export async function openRecording(packed: string): Promise<Source> {
  const { body } = await fetch(`data:application/gzip;base64,${packed}`);
  const run: RecordedRun = await new Response(body?.pipeThrough(new DecompressionStream("gzip"))).json();
  unpack(run.trace);
  return {
    trace: run.trace,
    title: `${run.name} · ${run.upstream} · ${new Date(run.startedAt).toLocaleString()}`,
    startedAt: run.startedAt,
    warnings: run.warnings,
    draft: async (wanted) => run.drafts.find(({ draft }) => draft === wanted),
  };
}
