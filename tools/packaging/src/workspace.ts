import { join } from "node:path";
import { getPackagesSync } from "@manypkg/get-packages";

type Ranges = Readonly<Record<string, string>>;

/** The fields of a package.json that the tools read. */
export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly private?: boolean;
  readonly files?: readonly string[];
  readonly exports?: Readonly<Record<string, string | Readonly<Record<string, string>>>>;
  readonly dependencies?: Ranges;
  readonly devDependencies?: Ranges;
  readonly peerDependencies?: Ranges;
}

/** A package of the workspace. */
export interface Package {
  readonly dir: string;
  readonly manifest: Manifest;
}

/** One way to import a package. */
export interface EntryPoint {
  /** Such as "@moqtap/engine/memory". */
  readonly specifier: string;
  /** "default", or the export condition that selects this file. */
  readonly condition: string;
  /** The built JavaScript file. */
  readonly file: string;
}

/** The prefix of every workspace package's name. */
export const SCOPE = "@moqtap/";

/** The top directory of the checkout. */
export const root: string = join(import.meta.dirname, "../../..");

const found = getPackagesSync(root);

/** The package.json of the single `moqtap` package. */
export const rootManifest = found.rootPackage?.packageJson as Manifest;

/** Every package under the root, tools and tests included. */
export const allPackages: readonly Package[] = found.packages.map(({ dir, packageJson }) => ({
  dir,
  manifest: packageJson as Manifest,
}));

/** The packages that users install. */
export const published: readonly Package[] = allPackages.filter(({ manifest }) => !manifest.private);

/** The draft whose codec a package is, if it is one. */
export function draftOf({ manifest }: Package): number | string | undefined {
  const [, digits, name] = /^@moqtap\/(?:draft-(\d+)|(lite-\d+))$/.exec(manifest.name) ?? [];
  return digits === undefined ? name : Number(digits);
}

/** The codec packages. */
export const drafts: readonly Package[] = published.filter((each) => draftOf(each) !== undefined);

/** The package of this name. Throws if there is none. */
export function packageNamed(name: string): Package {
  const match = allPackages.find(({ manifest }) => manifest.name === name);
  if (!match) throw new Error(`The workspace has no package ${name}.`);
  return match;
}

/** A package's entry points, in the order of its `exports`. */
export function entryPointsOf({ dir, manifest }: Package): EntryPoint[] {
  return Object.entries(manifest.exports ?? {}).flatMap(([subpath, target]) =>
    Object.entries(typeof target === "string" ? { default: target } : target)
      .filter(([, file]) => file.endsWith(".js"))
      .map(([condition, file]) => ({ specifier: manifest.name + subpath.slice(1), condition, file: join(dir, file) })),
  );
}

/** The file that Node loads for each specifier of a published package. */
export const nodeEntries: ReadonlyMap<string, string> = new Map(
  // Reversed, because the first condition that fits wins.
  published.flatMap((each) => entryPointsOf(each).reverse()).map(({ specifier, file }) => [specifier, file]),
);

/** What the single package offers users: each entry that is not only for moqtap's own packages, without the scope. */
export const publicSubpaths: readonly string[] = [...nodeEntries.keys()]
  .filter((specifier) => !/\/(internal|dashboard)\b/.test(specifier))
  .map((specifier) => specifier.slice(SCOPE.length));
