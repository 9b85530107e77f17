// What the command says of its addresses and files, and what it leaves in them.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeUnless, ROUTES, relayCertificate, scratch, startRelay } from "../support/rig.js";
import { moqtap, VERSION_1 } from "../support/watching.js";

const BIN = join(import.meta.dirname, "../../../packages/cli/bin/moqtap.js");
const at = (name) => join(scratch, name);
const script = (code) => ["--", process.execPath, "-e", code];
const STARTS = script("console.log('the command ran')");
const NO_RELAY = ["--upstream", "https://127.0.0.1:9"];
const RUN = ["run", "builtin:stopped-subgroup", ...NO_RELAY];

/** Where there is no QUIC binding, the command says so first. */
const problemsIn = (stderr) => stderr.replace(/^moqtap: using WebTransport over HTTP\/2.*\n/, "");

/** Runs the command in namespaces of its own, after a line of shell. */
function isolated(setUp, args) {
  const shell = ["sh", "-ec", `${setUp}; exec "$@"`, "sh", process.execPath, BIN, ...args];
  return spawnSync("unshare", ["--map-root-user", "--net", "--mount", ...shell], { encoding: "utf8" });
}

const LOOPBACK = "ip link set lo up";
const noNamespaces = isolated(LOOPBACK, ["--version"]).status !== 0 && "unshare or ip cannot be used here";

describeUnless(noNamespaces, "in a network of its own", () => {
  test.each([
    ["0.0.0.0", "0.0.0.0:4443, from this machine https://127.0.0.1:4443"],
    ["[::]", "[::]:4443, from this machine https://[::1]:4443"],
    ["192.0.2.1", "https://192.0.2.1:4443"],
  ])("listening on %s says so, and that other machines can connect", (host, place) => {
    const flags = ["--listen", `${host}:4443`, "--ui", `${host}:8080`, "--ui-token", "t"];
    const { stdout, stderr } = isolated(`${LOOPBACK}; ip address add 192.0.2.1/32 dev lo`, [
      ...RUN,
      ...flags,
      ...STARTS,
    ]);
    expect(stdout).toContain(`Listening on ${place}\n`);
    expect(stdout).toContain(`are at ${place.replaceAll("4443", "8080").replace("https", "http")}\n`);
    expect(stderr).toContain(`other machines can connect to the proxy on ${host}:4443`);
    expect(stderr).toContain(`other machines can connect to the page and the control API on ${host}:8080`);
  });

  test("JSON says it too", () => {
    const { stdout } = isolated(LOOPBACK, [...RUN, "--json", "--listen", "0.0.0.0:4443", ...STARTS]);
    expect(JSON.parse(stdout.split("\n")[0]).exposed).toEqual({ listen: "0.0.0.0:4443" });
  });

  test("a slip in the address is refused", () => {
    expect(isolated(LOOPBACK, [...RUN, "--listen", "0:4443", ...STARTS])).toMatchObject({ status: 2, stdout: "" });
  });
});

describeUnless(noNamespaces, "on a small disk", () => {
  const disk = at("disk");
  const MOUNT = `${LOOPBACK}; mount -t tmpfs -o size=16k none '${disk}'`;
  const FILL = `cat /dev/zero > '${disk}/filler' 2> /dev/null || true`;
  mkdirSync(disk);

  test.each(["--junit", "--report", "--record"])("%s is refused before the run if it is full", (flag) => {
    const result = isolated(`${MOUNT}; ${FILL}`, [...RUN, flag, `${disk}/out`, ...STARTS]);
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(`${disk}/out: ENOSPC`) });
  });

  test.each(["--junit", "--report"])("%s gives no verdict if it fills during the run", (flag) => {
    const { status, stdout, stderr } = isolated(MOUNT, [...RUN, flag, `${disk}/out`, "--", "sh", "-c", FILL]);
    expect([status, stdout]).toEqual([2, expect.stringMatching(/^Listening on \S+\n$/)]);
    expect(stderr).toMatch(/disk\/out: ENOSPC.*would have been: inconclusive/s);
  });

  test("a recording that fills it is reported once, traffic goes on, and the exit code says so", () => {
    const { status, stdout, stderr } = isolated(MOUNT.replace("16k", "4k"), ["demo", "--record", `${disk}/out`]);
    expect([status, problemsIn(stderr)]).toEqual([
      2,
      expect.stringMatching(/^[^\n]*disk\/out stops here.*ENOSPC.*\n$/),
    ]);
    expect(stdout).toContain("the subscriber received");
    expect(stdout).not.toContain("not what the proxy promised");
  });

  test("an export that does not fit names its file", () => {
    const result = isolated(MOUNT, ["export", VERSION_1, "-o", `${disk}/out.html`]);
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("out.html: ENOSPC") });
  });

  test("a certificate that cannot be kept is no failed test", () => {
    const setUp = `${MOUNT}; mount -o remount,ro '${disk}'; export MOQTAP_CACHE_DIR='${disk}'`;
    const result = isolated(setUp, [...RUN, ...STARTS]);
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(`${disk} (EROFS)`) });
  });
});

describeUnless(!existsSync("/dev/full") && "there is no /dev/full", "a device that takes nothing", () => {
  test("is refused before the run", async () => {
    const result = await moqtap(...RUN, "--junit", "/dev/full", ...STARTS).exited;
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("/dev/full: ENOSPC") });
  });
});

test("a port that is taken is no failed test", async () => {
  const relay = await startRelay(ROUTES.h2);
  const { code, stdout } = await moqtap(...RUN, "--listen", new URL(relay.url).host, ...STARTS).exited;
  expect([code, stdout]).toEqual([2, ""]);
});

describeUnless(process.platform === "win32" && "Windows has no file modes", "files that hold traffic", () => {
  test("are for their owner alone, even where they replace another", async () => {
    writeFileSync(at("old.xml"), "", { mode: 0o644 });
    const files = ["--junit", at("old.xml"), "--report", at("new.json"), "--record", at("new.jsonl")];
    const { stderr } = await moqtap(...RUN, ...files, ...STARTS).exited;
    await moqtap("export", at("new.jsonl")).exited;
    const modes = ["old.xml", "new.json", "new.jsonl", "new.html"].map((name) => statSync(at(name)).mode & 0o777);
    expect([modes, problemsIn(stderr)]).toEqual([Array(4).fill(0o600), ""]);
  });
});

const JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJTRUNSRVQifQ.SECRETsignatureSECRETsignature";
const REST = `/live/${JWT}?jwt=SECRET-query#SECRET-fragment`;

test.each([
  `https://bob:SECRET@127.0.0.1:9${REST}`,
  `https://bob:SEC/RET@127.0.0.1:9${REST}`,
  `http://127.0.0.1:9${REST}`,
  `127.0.0.1:9${REST}`,
])("the error about %s has no secret", async (upstream) => {
  const { code, stderr } = await moqtap("proxy", "--upstream", upstream).exited;
  expect([code, stderr]).toEqual([2, expect.stringContaining("127.0.0.1:9/live/")]);
  expect(stderr).not.toMatch(/SEC|eyJ/);
});

test.each([
  ["proxy", ...NO_RELAY, `--upstrem=https://127.0.0.1:9${REST}`],
  ["proxy", ...NO_RELAY, `https://127.0.0.1:9${REST}`],
  ["proxy", ...NO_RELAY, "--listen", `https://127.0.0.1:9${REST}`],
  ["run", `https://127.0.0.1:9${REST}`, ...NO_RELAY, "--", "true"],
])("a URL in the wrong place is not repeated with its secrets: %s %s %s %s", async (...args) => {
  const { code, stderr } = await moqtap(...args).exited;
  expect([code, stderr]).toEqual([2, expect.not.stringMatching(/SECRET|eyJ/)]);
});

test.each([
  [[], false],
  [["--show-tokens"], true],
])("with %j, whether the upstream's secrets are in the output, the files and the API is %s", async (flags, shown) => {
  const files = ["--junit", at("s.xml"), "--report", at("s.json"), "--record", at("s.jsonl"), "--overwrite"];
  const ask = script("fetch(process.env.MOQTAP_API_URL + '/api/status').then((got) => got.text()).then(console.log)");
  const upstream = ["--upstream", `https://127.0.0.1:9${REST}`, "--upstream-hash", relayCertificate.hash];
  const { stdout, stderr } = await moqtap("run", "builtin:stopped-subgroup", ...upstream, ...files, ...flags, ...ask)
    .exited;
  const [xml, json, recording] = ["s.xml", "s.json", "s.jsonl"].map((name) => readFileSync(at(name), "utf8"));
  for (const text of [stdout, recording])
    expect([text.includes("9/live/"), /SECRET|eyJ/.test(text)]).toEqual([true, shown]);
  expect(stderr + xml + json).not.toMatch(/SECRET|eyJ/);
});
