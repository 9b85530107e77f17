// The long run of the fuzz tests that `npm test` runs briefly. Arguments replace the list of test files.
import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { join } from "node:path";

const SUITES = [
  "tools/tests/codecs/control",
  "tools/tests/codecs/streams",
  "tools/tests/codecs/datagrams",
  "packages/quic/test",
  "packages/engine/test/transparency",
  "packages/engine/test/model",
  "packages/engine/test/fetch",
  "packages/conformance/test",
  "tools/tests/transports/http2-fuzz",
  "tools/tests/e2e/differential",
];
const MS_PER_MINUTE = 60_000;

function wholeNumber(name, fallback, least) {
  const text = process.env[name] ?? String(fallback);
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  console.error(`${name} must be a whole number from ${least} to 999999999, not "${text}".`);
  process.exit(2);
}

const seed = wholeNumber("MOQTAP_SEED", randomInt(1e9), 0);
const runs = wholeNumber("MOQTAP_FUZZ_RUNS", 2000, 1);
const minutes = wholeNumber("MOQTAP_FUZZ_MINUTES", 30, 1);
const timeout = minutes * MS_PER_MINUTE;
const root = join(import.meta.dirname, "..");
const chosen = process.argv.slice(2);
const vitest = [join(root, "node_modules/vitest/vitest.mjs"), "run", `--testTimeout=${timeout}`];

console.log(`Fuzzing with seed ${seed} and ${runs} cases per property, for ${minutes} minutes at most.`);
const { status, error } = spawnSync(process.execPath, [...vitest, ...(chosen.length > 0 ? chosen : SUITES)], {
  cwd: root,
  env: { ...process.env, MOQTAP_SEED: String(seed), MOQTAP_FUZZ_RUNS: String(runs) },
  stdio: "inherit",
  timeout,
});
if (error) console.error(error.code === "ETIMEDOUT" ? `Not done in ${minutes} minutes.` : error.message);
console.log(`To repeat: ${[`MOQTAP_SEED=${seed} MOQTAP_FUZZ_RUNS=${runs} npm run fuzz`, ...chosen].join(" ")}`);
process.exitCode = status === 0 && !error ? 0 : 1;
