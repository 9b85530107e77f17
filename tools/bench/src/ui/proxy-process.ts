// The proxy, in a process of its own so that its CPU time can be told apart. It answers each message with that time.

import "@moqtap/draft-16";
import { startProxy } from "@moqtap/proxy";

const proxy = await startProxy(JSON.parse(process.argv[2] ?? ""));
process.on("message", () => process.send?.(process.cpuUsage()));
process.on("disconnect", () => void proxy.close());
process.send?.({ port: proxy.port, certificateHash: proxy.certificateHash, uiUrl: proxy.uiUrl });
