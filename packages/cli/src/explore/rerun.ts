import type { Command, Option } from "commander";

function quoted(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '\\"')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The `moqtap run` line for a scenario, with those of `flags` that the search was given. */
export function rerunLine(scenario: string, search: Command, flags: readonly Option[]): string {
  const given = flags.flatMap((flag) => {
    const [name, long = ""] = [flag.attributeName(), flag.long];
    const value: unknown = search.getOptionValue(name);
    if (search.getOptionValueSource(name) !== "cli") return [];
    if (typeof value === "object") return Object.entries(value ?? {}).flatMap((pair) => [long, pair.join("=")]);
    return value === true ? [long] : [long, String(value)];
  });
  return ["moqtap", "run", scenario, ...given, "--", ...search.args].map(quoted).join(" ");
}
