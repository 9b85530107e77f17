import { type FileHandle, open } from "node:fs/promises";
import { messageOf, OptionError } from "./options/errors.js";

const OWNER_ONLY = 0o600;

export function cannotWrite(path: string, cause: unknown): OptionError {
  const exists = (cause as NodeJS.ErrnoException).code === "EEXIST";
  const why = exists ? "it exists. Choose another name, or add --overwrite." : messageOf(cause);
  return new OptionError(`Cannot write ${path}: ${why}`, { cause });
}

/** Opens a file to write, which only its owner may read. One that exists is an error unless `overwrite` is set. */
export async function createFile(path: string, overwrite = false): Promise<FileHandle> {
  const file = await open(path, overwrite ? "w" : "wx", OWNER_ONLY).catch((cause) => {
    throw cannotWrite(path, cause);
  });
  // A replaced file would keep its mode. Another user's file, or one on a disk that has no modes, cannot be changed.
  if (overwrite && (await file.stat()).isFile()) await file.chmod(OWNER_ONLY).catch(() => {});
  return file;
}
