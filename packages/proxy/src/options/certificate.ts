import { createHash, createPrivateKey, KeyObject, randomUUID, webcrypto, X509Certificate } from "node:crypto";
import { link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { isIP } from "node:net";
import { join } from "node:path";
import envPaths from "env-paths";
import { OptionError } from "./errors.js";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1"];
const KEPT_FILE = /^certificate-(\d+)\.pem$/;

/** A server's identity. */
export interface Certificate {
  /** PEM: the chain, leaf first. */
  readonly cert: string;
  /** PEM. */
  readonly key: string;
  /** SHA-256 of the leaf, in lower-case hex. */
  readonly hash: string;
}

/** The settings of `createCertificate`. */
export interface CertificateOptions {
  /** The host names and IP addresses that it names. Default: localhost, 127.0.0.1 and ::1. */
  readonly hosts?: readonly string[];
  /** Default 10. Browsers accept a certificate by hash only if this is 14 at most. */
  readonly validDays?: number;
}

function hashOf(leaf: X509Certificate): string {
  return createHash("sha256").update(leaf.raw).digest("hex");
}

/** Makes a self-signed ECDSA P-256 certificate, which browsers accept by its hash. */
export async function createCertificate(options: CertificateOptions = {}): Promise<Certificate> {
  const { hosts = LOOPBACK_HOSTS, validDays = 10 } = options;
  if (hosts.length === 0) throw new RangeError("A certificate must name at least one host");
  if (!(validDays > 0 && Number.isFinite(validDays))) {
    throw new RangeError(`validDays must be a positive number, not ${validDays}`);
  }
  // Slow to load, and most starts use a kept certificate. The library needs the polyfill first.
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");

  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const validMs = validDays * DAY_MS;
  // Starts in the past, for a peer whose clock is behind.
  const start = Date.now() - Math.min(HOUR_MS, validMs / 2);
  const made = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=moqtap",
    notBefore: new Date(start),
    notAfter: new Date(start + validMs),
    signingAlgorithm: algorithm,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(false),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
    ],
  });
  const leaf = new X509Certificate(new Uint8Array(made.rawData));
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { cert: leaf.toString(), key, hash: hashOf(leaf) };
}

/** A PEM file's text, and what `parse` makes of it. */
export async function readPem<T>(what: string, path: string, parse: (pem: string) => T): Promise<[string, T]> {
  const pem = await readFile(path, "utf8").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "ENOENT" ? "does not exist" : `cannot be read (${cause.code})`;
    throw new Error(`The ${what} file ${path} ${why}`, { cause });
  });
  if (what === "key" && pem.includes("ENCRYPTED")) {
    throw new Error(`The key in ${path} is encrypted; decrypt it with "openssl pkey"`);
  }
  try {
    return [pem, parse(pem)];
  } catch (cause) {
    throw new Error(`The file ${path} does not hold a PEM ${what}`, { cause });
  }
}

/** Reads a PEM chain, leaf first, and its key. An error names the file and what is wrong with it. */
export async function loadCertificate(certPath: string, keyPath: string): Promise<Certificate> {
  const [cert, leaf] = await readPem("certificate", certPath, (pem) => new X509Certificate(pem));
  const [key, privateKey] = await readPem("key", keyPath, createPrivateKey);
  if (!leaf.checkPrivateKey(privateKey)) {
    throw new Error(`The key in ${keyPath} does not match the first certificate in ${certPath}`);
  }
  return { cert, key, hash: hashOf(leaf) };
}

/** Undefined if the file is missing or damaged, or its certificate is not good for two more days. */
async function readKept(path: string): Promise<Certificate | undefined> {
  const kept = await loadCertificate(path, path).catch(() => undefined);
  if (kept === undefined) return undefined;
  const leaf = new X509Certificate(kept.cert);
  const now = Date.now();
  if (Date.parse(leaf.validFrom) > now || Date.parse(leaf.validTo) < now + 2 * DAY_MS) return undefined;
  const cert = leaf.toString();
  return { cert, key: kept.key.slice(cert.length), hash: kept.hash };
}

/** A link appears whole or not at all and never replaces a file, so of several processes the first one wins. */
async function writeUnlessPresent(path: string, content: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, content, { mode: 0o600 });
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(draft, { force: true });
  }
}

async function keepIn(directory: string): Promise<Certificate> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const generations = (await readdir(directory)).map((name) => Number(KEPT_FILE.exec(name)?.[1] ?? 0));
  const latest = Math.max(0, ...generations);
  const pathOf = (generation: number): string => join(directory, `certificate-${generation}.pem`);
  const kept = await readKept(pathOf(latest));
  if (kept !== undefined) return kept;

  const made = await createCertificate();
  await writeUnlessPresent(pathOf(latest + 1), made.cert + made.key);
  // The old one may be another user's. Left behind, it does no harm.
  await rm(pathOf(latest)).catch(() => {});
  return (await readKept(pathOf(latest + 1))) ?? made;
}

/**
 * A loopback certificate that stays the same from run to run until two days before it expires. It is kept in the
 * user's cache directory, or in `MOQTAP_CACHE_DIR`. Processes that start together get the same one.
 */
export async function keptCertificate(): Promise<Certificate> {
  const directory = process.env.MOQTAP_CACHE_DIR || envPaths("moqtap", { suffix: "" }).cache;
  try {
    return await keepIn(directory);
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (syscall === undefined) throw cause;
    const mend = "set MOQTAP_CACHE_DIR to a writable directory";
    throw new OptionError(`Cannot keep a certificate in ${directory} (${code}); ${mend}`, { cause });
  }
}
