import { fileURLToPath } from "node:url";
import { freePort } from "@moqtap/interop/free-port";
import { createCertificate } from "@moqtap/proxy";
import type { Peer } from "../common/moqtap.js";
import { listen } from "./listen.js";
import { nameOf, type Subject, setUp } from "./subjects.js";

const MAIN = fileURLToPath(new URL("process-main.js", import.meta.url));

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Each run gets a fresh upstream. The relay may crash, so it has a process of its own. */
export function seededPeer(subject: Subject): Peer {
  return async () => {
    const command = [process.execPath, MAIN, nameOf(subject)];
    const { cert, key } = await createCertificate();
    const address = { port: await freePort(), cert, key };
    const upstream = ["--upstream", `https://127.0.0.1:${address.port}/`];
    if (subject.role === "relay") {
      const relay = ["exec", ...command, JSON.stringify(address)].map(quoted).join(" ");
      return { args: [...upstream, "--upstream-command", relay, "--", ...command] };
    }
    const origin = await listen(setUp(subject), address);
    return { args: [...upstream, "--", ...command], close: () => origin.close() };
  };
}
