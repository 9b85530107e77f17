import { statSync } from "node:fs";
import { extname } from "node:path";
import { pipeline } from "node:stream/promises";
import { asOptionError, cannotWrite, createFile, OptionError } from "@moqtap/proxy/internal";
import { type Command, Option } from "commander";
import { printable } from "../output/text.js";

interface Flags {
  readonly format?: "html" | "qlog";
  readonly output?: string;
  readonly overwrite?: boolean;
}

export function addExportCommand(program: Command): void {
  program
    .command("export")
    .description("turn a recording into one HTML file, or into qlog")
    .argument("<file>", "a file that --record wrote")
    .addOption(new Option("--format <kind>", "default: qlog if the output ends in .qlog").choices(["html", "qlog"]))
    .option("-o, --output <file>", "default: beside the recording; - is standard output")
    .option("--overwrite", "replace the output if it exists")
    .action(exportRecording);
}

function isSameFile(first: string, second: string): boolean {
  const [one, other] = [first, second].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}

async function exportRecording(file: string, flags: Flags): Promise<void> {
  const { recordingPage } = await import("@moqtap/proxy/internal/viewing");
  const { Recording, RecordingError, recordingQlog } = await import("@moqtap/recording");
  const format = flags.format ?? (extname(flags.output ?? "").toLowerCase() === ".qlog" ? "qlog" : "html");
  const output = flags.output ?? `${file.slice(0, file.length - extname(file).length)}.${format}`;
  const recording = await asOptionError(() => Recording.open(file));
  if (isSameFile(file, output)) throw new OptionError(`${output} is the recording itself. Name another with --output.`);

  const page = format === "html" ? await asOptionError(() => recordingPage(recording)) : undefined;
  const pieces = page ? [page.html] : recordingQlog(recording);
  const destination = output === "-" ? process.stdout : (await createFile(output, flags.overwrite)).createWriteStream();
  await pipeline(pieces, destination).catch((cause) => {
    if (cause.code !== "EPIPE")
      throw cause instanceof RecordingError ? new OptionError(cause.message) : cannotWrite(output, cause);
  });
  for (const warning of page?.warnings ?? recording.warnings()) console.error(`moqtap: warning: ${warning}`);
  if (output !== "-") console.log(`Wrote ${printable(output)}`);
}
