import { draftOf, published } from "@moqtap/packaging/workspace";
import { expect, it } from "vitest";
import { type Module, parseModule, sourcesOf, visit } from "./modules.js";

/** What must be known of a draft that is not installed. */
const OUTLINE = "packages/capability/src/draft-outline.ts";

function nameOf(node): string {
  if (node.type === "MemberExpression") return nameOf(node.property);
  if (node.type === "CallExpression") return nameOf(node.callee);
  return node.expression ? nameOf(node.expression) : (node.name ?? "");
}

const isDraft = (node) => /(^d|D)raft(Number)?$/.test(nameOf(node));
const isFixed = (node) => typeof node?.value === "number" || /^[A-Z][A-Z\d_]+$/.test(nameOf(node ?? {}));
const isToken = (node) => /^moqt-\d+$/.test(node?.value);
// Checking that a number can be a draft at all tells no two drafts apart.
const isLowerBound = (node) => node.value === 0 || node.name === "FIRST_DRAFT";

function singlesOutDrafts(operator: string, subject, other): boolean {
  if (/^[!=]==?$/.test(operator)) return isToken(other) || (isDraft(subject) && isFixed(other));
  return /^[<>]=?$/.test(operator) && isDraft(subject) && !isLowerBound(other);
}

/** The places where behaviour hangs on which draft it is. Drafts are recognised by their variables' names. */
function comparisonsIn(module: Module): string[] {
  const found: string[] = [];
  const note = ({ start, end }) => found.push(`${module.path}: ${module.text.slice(start, end)}`);
  visit(module, {
    BinaryExpression(node) {
      const { operator, left, right } = node;
      if (singlesOutDrafts(operator, left, right) || singlesOutDrafts(operator, right, left)) note(node);
    },
    SwitchStatement({ discriminant, cases }) {
      if (cases.some(({ test }) => singlesOutDrafts("===", discriminant, test))) note(discriminant);
    },
    CallExpression(node) {
      const { callee, arguments: given } = node;
      if (callee.type !== "MemberExpression" || !["includes", "has"].includes(nameOf(callee))) return;
      const list = callee.object;
      if (given.some(isDraft) && (isFixed(list) || list.elements?.some(isFixed))) note(node);
    },
  });
  return found;
}

it("only the drafts and their outline compare draft numbers", () => {
  const modules = published.filter((each) => draftOf(each) === undefined).flatMap(sourcesOf);
  expect([...new Set(modules.filter(({ path }) => path !== OUTLINE).flatMap(comparisonsIn))]).toEqual([]);
  expect(comparisonsIn(parseModule(OUTLINE))).not.toEqual([]);
});

it.each([
  "draft >= 15",
  "14 === codec.draft",
  "session?.draft < NEWEST",
  "relayDraft > clientDraft",
  "[7, 8].includes(draft)",
  "OLD_DRAFTS.has(ctx.draft)",
  'protocol === "moqt-16"',
  "switch (draft) { case 7: }",
])("notices %s", (text) => {
  expect(comparisonsIn(parseModule("example.ts", text))).toHaveLength(1);
});

it.each(["draft === required", "draft === undefined", "drafts.length > 1", "draft < 0"])("allows %s", (text) => {
  expect(comparisonsIn(parseModule("example.ts", text))).toEqual([]);
});
