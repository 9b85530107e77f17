// Runs one half of a set-up as a process, over real sockets:
//   node process-main.js SUBJECT [ADDRESS]
// With ADDRESS, the JSON of a port, a certificate and its key, it is the upstream. Without, it is the command.

import { appendFileSync } from "node:fs";
import { dialProxy } from "../common/dial-proxy.js";
import { listen } from "./listen.js";
import { type Subject, setUp, subjectNamed } from "./subjects.js";

const [name, address] = process.argv.slice(2);
const peers = setUp(subjectNamed(name) as Subject);

if (address) {
  await listen(peers, JSON.parse(address));
} else {
  const closing: Promise<unknown>[] = [];
  await peers.client({
    async connect() {
      const transport = await dialProxy(`moqt-${peers.draft}`);
      closing.push(transport.closed);
      return transport;
    },
    report: (report) => appendFileSync(process.env.MOQTAP_REPORT ?? "", `${JSON.stringify(report)}\n`),
  });
  await Promise.allSettled(closing);
  process.exit(0);
}
