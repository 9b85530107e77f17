import { createPrivateKey, X509Certificate } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { createCertificate, keptCertificate, loadCertificate } from "../src/options/certificate.js";

const DAY = 86_400_000;
let directory = "";

function file(name, content) {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), "moqtap-certificate-"));
  vi.stubEnv("MOQTAP_CACHE_DIR", directory);
});

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  rmSync(directory, { recursive: true });
});

describe("createCertificate", () => {
  test("makes what browsers accept by hash: P-256, valid now, for 10 days", async () => {
    const { cert, key, hash } = await createCertificate();
    const leaf = new X509Certificate(cert);
    expect(leaf.publicKey.asymmetricKeyDetails).toEqual({ namedCurve: "prime256v1" });
    expect(Date.parse(leaf.validFrom)).toBeLessThan(Date.now());
    expect(Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)).toBe(10 * DAY);
    expect(hash).toBe(leaf.fingerprint256.replaceAll(":", "").toLowerCase());
    expect([leaf.verify(leaf.publicKey), leaf.checkPrivateKey(createPrivateKey(key))]).toEqual([true, true]);
    expect(leaf.subjectAltName).toBe("DNS:localhost, IP Address:127.0.0.1, IP Address:0:0:0:0:0:0:0:1");
  });

  test("takes other hosts and another lifetime, and refuses senseless ones", async () => {
    const leaf = new X509Certificate((await createCertificate({ hosts: ["relay.test"], validDays: 2 })).cert);
    expect(leaf.subjectAltName).toBe("DNS:relay.test");
    expect(Date.parse(leaf.validTo) - Date.parse(leaf.validFrom)).toBe(2 * DAY);
    await expect(createCertificate({ hosts: [] })).rejects.toThrow("at least one host");
    await expect(createCertificate({ validDays: 0 })).rejects.toThrow("validDays");
  });
});

describe("loadCertificate", () => {
  test("hashes the first certificate of a chain", async () => {
    const [leaf, other] = [await createCertificate(), await createCertificate()];
    const cert = leaf.cert + other.cert;
    expect(await loadCertificate(file("c", cert), file("k", leaf.key))).toEqual({ ...leaf, cert });
  });

  test("names the file and the cause", async () => {
    const [made, other] = [await createCertificate(), await createCertificate()];
    const [cert, key, none] = [file("c", made.cert), file("k", made.key), join(directory, "none")];
    const der = file("der", new X509Certificate(made.cert).raw);
    const locked = createPrivateKey(made.key).export({
      type: "pkcs8",
      format: "pem",
      cipher: "aes-128-cbc",
      passphrase: "test",
    });
    await expect(loadCertificate(none, key)).rejects.toThrow(`certificate file ${none} does not exist`);
    await expect(loadCertificate(cert, none)).rejects.toThrow(`key file ${none} does not exist`);
    await expect(loadCertificate(der, key)).rejects.toThrow(`${der} does not hold a PEM certificate`);
    await expect(loadCertificate(cert, cert)).rejects.toThrow(`${cert} does not hold a PEM key`);
    await expect(loadCertificate(cert, file("locked", locked))).rejects.toThrow("is encrypted");
    await expect(loadCertificate(cert, file("other", other.key))).rejects.toThrow("does not match");
  });
});

describe("keptCertificate", () => {
  const startSeveral = async () => {
    const all = await Promise.all(Array.from({ length: 8 }, keptCertificate));
    expect(all).toEqual(all.map(() => all[0]));
    expect(readdirSync(directory)).toHaveLength(1);
    return all[0];
  };

  test("simultaneous starts share one, which only its owner can read", async () => {
    const { cert, key } = await startSeveral();
    expect(cert).not.toContain("PRIVATE");
    expect(key).toMatch(/^-----BEGIN PRIVATE KEY/);
    expect(statSync(join(directory, readdirSync(directory)[0])).mode & 0o777).toBe(0o600);
  });

  test("it is kept for a week, and replaced near expiry", async () => {
    const first = await keptCertificate();
    vi.setSystemTime(Date.now() + 7 * DAY);
    expect(await keptCertificate()).toEqual(first);
    vi.setSystemTime(Date.now() + 2 * DAY);
    expect((await startSeveral()).hash).not.toBe(first.hash);
  });

  test("a damaged one is replaced", async () => {
    const first = await keptCertificate();
    file(readdirSync(directory)[0], "junk");
    expect((await startSeveral()).hash).not.toBe(first.hash);
  });

  test("an old one that cannot be removed is left behind", async () => {
    mkdirSync(join(directory, "certificate-1.pem"));
    expect(await keptCertificate()).toEqual(await keptCertificate());
  });

  test("an unusable directory is named, with the mend", async () => {
    vi.stubEnv("MOQTAP_CACHE_DIR", join(file("plain", ""), "below"));
    await expect(keptCertificate()).rejects.toThrow(/below \(ENOTDIR\); set MOQTAP_CACHE_DIR/);
  });
});
