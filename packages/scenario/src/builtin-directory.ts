/** This file stays one level below the package's root, where a bundle's code is too. */
export const BUILTIN_DIRECTORY: URL = new URL("../builtin/", import.meta.url);
