// One pass over a parsed YAML document. The parser's own checks of keys and aliases take quadratic time, and it
// refuses aliases by their number rather than by their size.

import {
  Alias,
  isAlias,
  isCollection,
  isMap,
  isPair,
  isScalar,
  type Node,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { type Expansion, VALUE_BYTES } from "./expansion.js";
import { ScenarioError } from "./problems.js";

type Target = Scalar | YAMLMap | YAMLSeq;

/** An alias that need not search the document for its anchor. */
class BoundAlias extends Alias {
  constructor(
    { source, range }: Alias,
    private readonly target: Target,
  ) {
    super(source);
    this.range = range;
  }

  override resolve(): Target {
    return this.target;
  }

  override toJSON(...given: Parameters<Alias["toJSON"]>): unknown {
    return this.target.toJSON(...given);
  }
}

/** What a number or a boolean would not give back stays text: 007, 0x10, 1e3, an ID above 2^53. */
function keepAsWritten(node: Scalar): void {
  const isUnsafe = typeof node.value === "number" && Math.abs(node.value) > Number.MAX_SAFE_INTEGER;
  const isTyped = typeof node.value === "number" || typeof node.value === "boolean";
  if (isTyped && (isUnsafe || String(node.value) !== node.source)) node.value = node.source;
}

/** Makes the nodes ready for `toJS`. Throws a ScenarioError on a repeated key, a bad alias or too large a size. */
export function prepareNodes(root: unknown, expansion: Expansion, place: (offset: number) => string): void {
  /** An anchor has no size until its end has been reached. */
  const anchors = new Map<string, { target: Target; bytes?: number }>();
  const fail = (node: unknown, message: string): never => {
    throw new ScenarioError(`${place((node as Node | null)?.range?.[0] ?? 0)}: ${message}`);
  };

  const bind = (alias: Alias): Alias => {
    const anchor = anchors.get(alias.source);
    if (anchor?.bytes === undefined) {
      const fault = anchor ? "is inside its own anchor" : "has no anchor. If it is text, put it in quotes";
      return fail(alias, `the alias *${alias.source} ${fault}.`);
    }
    expansion.add(anchor.bytes);
    return new BoundAlias(alias, anchor.target);
  };

  const requireUniqueKeys = ({ items }: YAMLMap): void => {
    const seen = new Set<unknown>();
    for (const { key } of items) {
      const node = key instanceof BoundAlias ? key.resolve() : key;
      if (isCollection(node)) fail(key, "a key must be text, not a list or a map.");
      if (isScalar(node) && seen.has(node.value)) fail(key, "Map keys must be unique");
      if (isScalar(node)) seen.add(node.value);
    }
  };

  const prepare = (node: unknown): unknown => {
    if (isAlias(node)) return bind(node);
    if (isPair(node)) return Object.assign(node, { key: prepare(node.key), value: prepare(node.value) });
    if (!isScalar(node) && !isCollection(node)) return node;
    const before = expansion.bytes;
    const anchor: { target: Target; bytes?: number } = { target: node };
    if (node.anchor) anchors.set(node.anchor, anchor);
    if (isScalar(node)) keepAsWritten(node);
    else node.items = node.items.map(prepare);
    if (isMap(node)) requireUniqueKeys(node);
    // A key is a node here, but is no value, so each node counts half. The data is counted in full afterwards.
    expansion.add(VALUE_BYTES / 2 + (isScalar(node) ? (node.source?.length ?? 0) : 0));
    anchor.bytes = expansion.bytes - before;
    return node;
  };
  prepare(root);
}
