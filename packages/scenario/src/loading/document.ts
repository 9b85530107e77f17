// YAML or JSON text to plain data, and the way back from a path to its line.

import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, type Pair, parseDocument, type YAMLMap } from "yaml";
import { Expansion } from "./expansion.js";
import { type Locate, type Problem, ScenarioError } from "./problems.js";
import { prepareNodes } from "./yaml-nodes.js";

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

/** Throws a ScenarioError with the line of the first syntax error. Text from no file has an empty `origin`. */
export function parseSource(given: string, origin: string, maxBytes?: number): Source {
  // YAML allows a lone CR as a line break, and the parser does not.
  const text = given.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    uniqueKeys: false,
    version: "1.2",
  });
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return origin ? `${origin}:${line}:${col}` : `line ${line}`;
  };
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const line = text.split("\n")[lineCounter.linePos(error.pos[0]).line - 1] ?? "";
    throw new ScenarioError(`${place(error.pos[0])}: ${mendFor(error.code, line) || error.message}`);
  }

  prepareNodes(document.contents, new Expansion(maxBytes), place);

  const indexes = new Map<YAMLMap, Map<unknown, Pair>>();
  const pairOf = (map: YAMLMap, step: PropertyKey): Pair | undefined => {
    if (!indexes.has(map)) {
      indexes.set(map, new Map(map.items.map((pair) => [isScalar(pair.key) && String(pair.key.value), pair])));
    }
    return indexes.get(map)?.get(step);
  };
  const locate = ({ path, atKey }: Problem): string => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const [index, step] of path.entries()) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node) ? pairOf(node, step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const shown = (atKey && index === path.length - 1) || !node ? pair?.key : node;
      if (isNode(shown)) offset = shown.range?.[0] ?? offset;
    }
    return place(offset);
  };
  try {
    return { data: document.toJS(), locate };
  } catch (cause) {
    throw new ScenarioError(`${origin && `${origin}: `}${(cause as Error).message}`, { cause });
  }
}
