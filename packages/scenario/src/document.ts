// YAML or JSON text to plain data, and the way back from a path to its line.

import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { type Locate, type Problem, ScenarioError } from "./problems.js";

/** Plain data, and where each part of it was written. */
export interface Source {
  readonly data: unknown;
  readonly locate: Locate;
}

function mendFor(code: string, line: string): string {
  if (code === "MULTIPLE_DOCS") return "A file holds one scenario. Remove this second document.";
  if (code === "TAB_AS_INDENT") return "YAML cannot be indented with tabs. Use spaces.";
  if (line.includes("\u00a0")) return "This line has a no-break space, which YAML takes for text. Use a plain one.";
  if (line.startsWith("```")) return "This is a Markdown fence. Remove it.";
  return /[^"']\$\{/.test(line) ? "Inside { } or [ ], a variable needs quotes around it." : "";
}

/** Throws a ScenarioError with the line of the first syntax error. */
export function parseSource(given: string, origin: string): Source {
  // YAML allows a lone CR as a line break, and the parser does not.
  const text = given.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, version: "1.2" });
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${origin}:${line}:${col}`;
  };
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const line = text.split("\n")[lineCounter.linePos(error.pos[0]).line - 1] ?? "";
    throw new ScenarioError(`${place(error.pos[0])}: ${mendFor(error.code, line) || error.message}`);
  }

  visit(document, {
    // What a number or a boolean would not give back stays text: 007, 0x10, 1e3, an ID above 2^53.
    Scalar(_, node): void {
      const isUnsafe = typeof node.value === "number" && Math.abs(node.value) > Number.MAX_SAFE_INTEGER;
      const isTyped = typeof node.value === "number" || typeof node.value === "boolean";
      if (isTyped && (isUnsafe || String(node.value) !== node.source)) node.value = node.source;
    },
    Alias(_, node, ancestors): void {
      const target = node.resolve(document);
      if (target && !ancestors.includes(target)) return;
      const fault = target ? "is inside its own anchor" : "has no anchor. If it is text, put it in quotes";
      throw new ScenarioError(`${place(node.range?.[0] ?? 0)}: the alias *${node.source} ${fault}.`);
    },
  });

  const locate = ({ path, atKey }: Problem): string => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const [index, step] of path.entries()) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const shown = (atKey && index === path.length - 1) || !node ? pair?.key : node;
      if (isNode(shown)) offset = shown.range?.[0] ?? offset;
    }
    return place(offset);
  };
  try {
    return { data: document.toJS(), locate };
  } catch (cause) {
    throw new ScenarioError(`${origin}: ${(cause as Error).message}`, { cause });
  }
}
