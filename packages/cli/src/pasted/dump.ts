// The output of xxd, hexdump -C, od -Ax, tcpdump -X and Wireshark: on each line an offset, bytes, and perhaps their text.

/** `*` stands for any number of lines. */
const MAX_REPEATED_BYTES = 8 * 1024 * 1024;
const MAX_LINE_LENGTH = 2048;
const LINE = /^(?:0x)?([\da-f]{4,16})(:\s*|\s+|$)(.*)$/is;
const GROUPS = /^\s*(?:(?:[\da-f]{2})+(?:\s+|$))*$/i;

interface Line {
  readonly offset: number;
  readonly digits: string;
  readonly gap: string;
  readonly rest: string;
}

function lineOf(text: string): Line | undefined {
  const [, digits, gap = "", rest = ""] = (text.length <= MAX_LINE_LENGTH && LINE.exec(text.trim())) || [];
  return digits === undefined ? undefined : { offset: Number.parseInt(digits, 16), digits, gap, rest };
}

function bytesOf(groups: string): Buffer | undefined {
  return GROUPS.test(groups) ? Buffer.from(groups.replace(/\s/g, ""), "hex") : undefined;
}

/** The bytes before a column of text. That may look like hex, so it is known by saying the same as they do. */
function bytesBeforeText(rest: string): Buffer | undefined {
  const plain = (text: string): string => text.replace(/\s/g, "").replace(/[^!-~]/g, ".");
  for (const { index } of rest.matchAll(/\s{2,}/g)) {
    const bytes = bytesOf(rest.slice(0, index));
    if (!bytes) break;
    const shown = plain(bytes.toString("latin1").replace(/[^ -~]/g, "."));
    if ([shown, `|${shown}|`, `>${shown}<`].includes(plain(rest.slice(index)))) return bytes;
  }
  return undefined;
}

/** Whether a line is plainly a dump's first, and not bytes that happen to be grouped like one. */
export function startsDump(text: string): boolean {
  const line = lineOf(text);
  if (!line || line.rest === "") return false;
  if (bytesBeforeText(line.rest)) return true;
  if (line.offset !== 0) return false;
  return /^:\s/.test(line.gap) || (line.gap !== " " && /^[\da-f]{2}(\s|$)/i.test(line.rest));
}

/** Whether a line goes on with the dump that `first` starts. */
export function continuesDump(first: string, text: string): boolean {
  const line = lineOf(text);
  return text.trim() === "*" || (line?.offset !== 0 && line?.digits.length === lineOf(first)?.digits.length);
}

/** Why a line that does not plainly start a dump may still be from one. */
export function whyMayBeDump(text: string): string | undefined {
  const { digits = "", offset = 1, rest = "" } = lineOf(text) ?? {};
  if (digits.length === 7 && /^[\da-f]{4}\b/i.test(rest)) {
    return "this looks like plain hexdump or od -x, which swap each pair of bytes. Use hexdump -C or xxd";
  }
  if (!digits.startsWith("00") || offset % 16 !== 0 || !/^[\da-f]{2}(\s|$)/i.test(rest)) return undefined;
  return digits.length === 7
    ? "this looks like od, whose offsets are octal. Use od -Ax -tx1z, hexdump -C or xxd"
    : `${digits} could be a dump's offset, or bytes. Leave it out if it is an offset, or else put a space after each byte`;
}

/** A first line that leaves it open is settled by a second, whose offset is where the first one's bytes end. */
export function isDump([first = "", second = ""]: readonly string[]): boolean {
  const [line, next] = [lineOf(first), lineOf(second)];
  if (!line || startsDump(first)) return line !== undefined;
  const length = line.digits.length === 7 || !whyMayBeDump(first) ? undefined : bytesOf(line.rest)?.length;
  return length !== undefined && next?.offset === line.offset + length;
}

export function parseDump(lines: readonly string[]): Uint8Array {
  const pieces: Buffer[] = [];
  let position = lineOf(lines[0] ?? "")?.offset ?? 0;
  let repeats = false;
  let repeated = 0;
  for (const [index, text] of lines.entries()) {
    if (text.trim() === "*") {
      repeats = true;
      continue;
    }
    const fail = (why: string): never => {
      throw new SyntaxError(`line ${index + 1} of the dump ${why}`);
    };
    const { offset, digits, rest } = lineOf(text) ?? fail("has no offset");
    const [missing, last] = [offset - position, pieces.at(-1)];
    if (repeats && last?.length && missing > 0 && missing % last.length === 0) {
      repeated += missing;
      if (repeated > MAX_REPEATED_BYTES) fail(`makes * stand for more than ${MAX_REPEATED_BYTES} bytes`);
      pieces.push(Buffer.alloc(missing, last));
    } else if (missing !== 0) {
      fail(
        `is at offset ${digits}, but the lines before it end at ${position.toString(16).padStart(digits.length, "0")}`,
      );
    }
    const bytes =
      bytesBeforeText(rest) ?? bytesOf(rest) ?? fail("has something that is neither hex nor its bytes' text");
    pieces.push(bytes);
    position = offset + bytes.length;
    repeats = false;
  }
  if (repeats) throw new SyntaxError("the dump ends with *, so its length is not known");
  return new Uint8Array(Buffer.concat(pieces));
}
