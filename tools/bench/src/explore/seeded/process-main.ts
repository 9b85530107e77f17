// Runs one half of a set-up as a process, over real sockets:
//   node process-main.js SUBJECT BUG|sound [PORT]
// With a port it is the upstream, and without one the command of `moqtap run`.

import { appendFileSync } from "node:fs";
import { toWebTransport } from "@moqtap/peers/web";
import { quicTransport } from "@moqtap/quic";
import { dialProxy } from "../dial-proxy.js";
import { BUGS } from "./peers/bug.js";
import { type Subject, setUp } from "./subjects.js";

const [subject, name, port] = process.argv.slice(2);
const { draft, upstream, client } = setUp(
  subject as Subject,
  BUGS.find((bug) => bug === name),
);
const protocol = `moqt-${draft}`;

if (port) {
  // Only this half needs the proxy's package, which is slow to load.
  const { createCertificate } = await import("@moqtap/proxy");
  const serve = upstream.start();
  await quicTransport.listen({ host: "127.0.0.1", port: Number(port), ...(await createCertificate()) }, (request) => {
    request.accept(protocol).then(
      (connection) => serve({ transport: toWebTransport(connection) }),
      () => {},
    );
  });
} else {
  const closing: Promise<unknown>[] = [];
  await client({
    async connect() {
      const transport = await dialProxy(protocol);
      closing.push(transport.closed);
      return transport;
    },
    report: (report) => appendFileSync(process.env.MOQTAP_REPORT ?? "", `${JSON.stringify(report)}\n`),
  });
  await Promise.allSettled(closing);
  process.exit(0);
}
