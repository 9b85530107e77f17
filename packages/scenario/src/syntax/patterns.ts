import type { Track } from "@moqtap/engine";
import type { Pattern } from "./match.js";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** Takes time in proportion to the two lengths' product at worst, which a regular expression would not promise. */
function globMatches(glob: readonly string[], text: readonly string[]): boolean {
  let [inGlob, inText, star, resume] = [0, 0, -1, 0];
  while (inText < text.length) {
    if (glob[inGlob] === "*") [star, resume] = [inGlob++, inText];
    else if (glob[inGlob] === "?" || glob[inGlob] === text[inText]) [inGlob, inText] = [inGlob + 1, inText + 1];
    else if (star >= 0) [inGlob, inText] = [star + 1, ++resume];
    else return false;
  }
  return glob.slice(inGlob).every((character) => character === "*");
}

export function patternMatches(pattern: Pattern, bytes: Uint8Array | undefined): boolean {
  if (!bytes) return false;
  if (pattern instanceof Uint8Array) return Buffer.compare(pattern, bytes) === 0;
  return globMatches([...pattern.glob], [...utf8.decode(bytes)]);
}

export function namespaceMatches(parts: readonly Pattern[], track: Track | undefined): boolean {
  const actual = track?.namespaceBytes;
  return actual?.length === parts.length && parts.every((part, index) => patternMatches(part, actual[index]));
}

export function trackMatches(patterns: readonly Pattern[], track: Track | undefined): boolean {
  return patterns.some((pattern) => patternMatches(pattern, track?.nameBytes));
}
