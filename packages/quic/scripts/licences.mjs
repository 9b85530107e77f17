// The binding is linked statically, so its crates' licences must travel with it.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

function noticeOf(manifest) {
  const folder = dirname(manifest);
  const terms = readFileSync(manifest, "utf8").match(/^(license|authors|repository) = (\[[^\]]*\]|.*)/gm) ?? [];
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), "utf8"));
  const isPatched = basename(dirname(folder)) === "patched";
  const version = readFileSync(manifest, "utf8").match(/^version = "(.*)"/m)?.[1];
  const title = isPatched ? `${basename(folder)}-${version}, changed by moqtap's patches` : basename(folder);
  return [`== ${title}`, terms.join("\n"), ...texts].join("\n\n");
}

/** The terms and licence texts of each crate that `cargo build` named in its JSON messages. */
export function licencesOf(messages) {
  const manifests = messages
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ reason }) => reason === "compiler-artifact")
    .map((artifact) => artifact.manifest_path)
    .filter((manifest) => basename(dirname(manifest)) !== "native");
  return `The binding is built from these crates.\n\n${[...new Set(manifests)].sort().map(noticeOf).join("\n\n")}`;
}
