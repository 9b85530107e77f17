// The README and the pages under docs/, as links, anchors and code blocks.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import GithubSlugger from "github-slugger";
import { marked, type Token, type Tokens } from "marked";

export const ROOT = join(import.meta.dirname, "../../..");

export interface Block {
  readonly page: string;
  readonly language: string;
  readonly text: string;
}

/** Paths from the root. */
export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const isGuide = (page: string): boolean => page.startsWith("docs/guides/");

function tokensOf(page: string): Token[] {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => void tokens.push(token));
  return tokens;
}

export function linksOf(page: string): string[] {
  return tokensOf(page).flatMap((token) => {
    if (token.type === "link" || token.type === "image") return [token.href];
    if (token.type !== "html") return [];
    return [...token.raw.matchAll(/\b(?:href|src|srcset)="([^"]*)"/g)].map(([, target = ""]) => target);
  });
}

export function anchorsOf(page: string): string[] {
  const slugger = new GithubSlugger();
  return tokensOf(page).flatMap((token) => (token.type === "heading" ? [slugger.slug(token.text)] : []));
}

export function blocksOf(page: string): Block[] {
  return tokensOf(page).flatMap((token) =>
    token.type === "code" ? [{ page, language: token.lang ?? "", text: token.text }] : [],
  );
}

/** Each row's cells, as they are written. */
export function firstTableOf(page: string): string[][] {
  const table = tokensOf(page).find((token): token is Tokens.Table => token.type === "table");
  return table?.rows.map((row) => row.map(({ text }) => text)) ?? [];
}

/** The commands of a shell block. */
export function linesOf({ text }: Block): string[] {
  return text
    .replaceAll("\\\n", " ")
    .split("\n")
    .filter((line) => !/^\s*(#|$)/.test(line));
}
