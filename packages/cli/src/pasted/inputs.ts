// Cuts text into inputs. Each line is one, except that a dump, or a list in brackets, goes on to its end.

import { MAX_INPUT_LENGTH } from "./bytes.js";
import { continuesDump, startsDump, whyMayBeDump } from "./dump.js";
import { LITERAL, withoutComments } from "./source-code.js";

/** What `xxd -i` puts after its list. */
const XXD_LENGTH = /^unsigned int \w+_len = \d+;\s*$/;

/** Whether a line is as wide as those that `xxd -p` and `od -An` wrap their bytes into. */
export function mayBeWrapped(line: string): boolean {
  return /^(?:[\da-f]{60}|(?: [\da-f]{2}){16})\s*$/i.test(line);
}

/** Of a line that is too long, only enough is kept to show that it is. */
async function* linesOf(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let line = "";
  let afterReturn = false;
  for await (const chunk of chunks) {
    const [first, ...others] = chunk.slice(afterReturn && chunk.startsWith("\n") ? 1 : 0).split(/\r\n?|\n/);
    afterReturn = chunk.endsWith("\r");
    if (line.length <= MAX_INPUT_LENGTH) line += first;
    for (const next of others) {
      yield line;
      line = next;
    }
  }
  yield line;
}

/** How many more brackets a line opens than it closes. */
function bracketsOpened(code: string): number {
  return LITERAL.test(code) ? 0 : code.replace(/[^[({]+/g, "").length - code.replace(/[^\])}]+/g, "").length;
}

export async function* inputsOf(chunks: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let input = "";
  let dumpStart: string | undefined;
  let depth = 0;
  for await (const line of linesOf(chunks)) {
    if (dumpStart !== undefined && !continuesDump(dumpStart, line)) {
      yield input;
      [input, dumpStart] = ["", undefined];
    }
    const code = withoutComments(line);
    if (input === "" && (code.trim() === "" || XXD_LENGTH.test(line))) continue;
    if (input === "" && (startsDump(line) || whyMayBeDump(line))) dumpStart = line;
    if (input.length <= MAX_INPUT_LENGTH) input += input === "" ? line : `\n${line}`;
    if (dumpStart !== undefined) continue;
    depth += bracketsOpened(code);
    if (depth > 0) continue;
    yield input;
    [input, depth] = ["", 0];
  }
  if (input !== "") yield input;
}
