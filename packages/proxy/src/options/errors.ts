/** An option that is wrong as it stands, whatever the network does. */
export class OptionError extends Error {
  override readonly name = "OptionError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
