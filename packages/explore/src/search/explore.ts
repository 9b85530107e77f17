import { checkOptions, type Explored, type ExploreOptions } from "./options.js";

async function search(options: ExploreOptions, atRandom: boolean): Promise<Explored> {
  checkOptions(options);
  // The scenario package is slow to load, and a program that imports all of moqtap may never search.
  const { Search } = await import("./search.js");
  return new Search(options, atRandom).run();
}

/**
 * Looks for faults that break a client or its relay, and writes the smallest scenario for each. Resolves with what it
 * found, whatever they do. Rejects with an error that names the cause if the options or the directory are wrong.
 */
export function explore(options: ExploreOptions): Promise<Explored> {
  return search(options, false);
}

/** The same with one to three faults drawn uniformly for each run, to measure the search against. */
export function exploreAtRandom(options: ExploreOptions): Promise<Explored> {
  return search(options, true);
}
