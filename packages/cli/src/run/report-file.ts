// The files of --junit and --report.

import { writeSync } from "node:fs";
import { type FileHandle, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { cannotWrite, createFile, messageOf, OptionError } from "@moqtap/proxy/internal";
import { lostOutput } from "../exit-codes.js";

/** About what a report takes. */
const TRIAL_BYTES = 4096;

async function withFile(path: string, use: (file: FileHandle) => Promise<void>): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    const file = await createFile(path, true);
    await use(file).finally(() => file.close());
  } catch (cause) {
    throw cause instanceof OptionError ? cause : cannotWrite(path, cause);
  }
}

/** Empties the file before the run, so that a bad path or a full disk is found early and no old result outlives a crash. */
export async function prepareReportFile(path: string | undefined): Promise<void> {
  if (path === undefined) return;
  await withFile(path, async (file) => {
    // What goes to a pipe or a device cannot be taken back, so that is tried with no bytes.
    if ((await file.stat()).isFile()) await file.writeFile(Buffer.alloc(TRIAL_BYTES)).finally(() => file.truncate());
    else writeSync(file.fd, "");
  });
}

export function writeReportFile(path: string, text: string): Promise<void> {
  return withFile(path, (file) => file.writeFile(text)).catch((error) => lostOutput(messageOf(error)));
}
