import { type FileHandle, open } from "node:fs/promises";
import { messageOf, OptionError } from "../errors.js";

/** Opens a file to write. One that exists is an error unless `overwrite` is set. */
export async function createFile(path: string, overwrite = false): Promise<FileHandle> {
  try {
    return await open(path, overwrite ? "w" : "wx");
  } catch (cause) {
    const exists = (cause as NodeJS.ErrnoException).code === "EEXIST";
    const why = exists ? "it exists. Choose another name, or add --overwrite." : messageOf(cause);
    throw new OptionError(`Cannot write ${path}: ${why}`, { cause });
  }
}
