import type { DraftId } from "@moqtap/capability";
import type { TransportName } from "@moqtap/proxy";
import { exposedAddress, parseListen, parseReplaySource, serveRecording, toJson } from "@moqtap/proxy/internal";
import { type Command, InvalidArgumentError } from "commander";
import { parseDraft } from "../drafts.js";
import { interrupted } from "../interrupt.js";
import { placeOf } from "../output/listening.js";
import { printable } from "../output/text.js";
import { transportOption } from "../proxy-flags.js";

const TRACKS_SHOWN = 20;

interface Flags {
  readonly listen: string;
  readonly loop?: boolean;
  readonly session?: number;
  readonly cert?: string;
  readonly key?: string;
  readonly assumeDraft?: DraftId;
  readonly transport?: TransportName;
  readonly json?: boolean;
}

function parseSession(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("A session's number is a whole number from 1.");
  return Number(text);
}

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("let a recording stand in for the relay, with no proxy in front")
    .argument("<file>", "a file that --record wrote")
    .option("--listen <host:port>", "where clients connect; port 0 picks a free one", "127.0.0.1:4443")
    .option("--loop", "start each track again when it runs out, with rising group numbers")
    .option("--session <n>", "take tracks only from this session of the recording", parseSession)
    .option("--cert <file>", "a PEM certificate (default: one that browsers accept by hash)")
    .option("--key <file>", "the PEM key of --cert")
    .option("--assume-draft <n>", "the draft of a session in which nothing says which", parseDraft)
    .addOption(transportOption("--transport <name>", "default: quic where its binary loads"))
    .option("--json", "print the address and the tracks as JSON")
    .action(serve);
}

async function serve(file: string, flags: Flags): Promise<void> {
  const running = await serveRecording({
    ...parseReplaySource(file),
    ...flags,
    onClientFailed: (address, cause) => console.error(`moqtap: a client at ${address} failed: ${printable(cause)}`),
  });
  const stop = interrupted();
  const { url, port, certificateHash, transport, protocol, tracks } = running;
  const listen = await exposedAddress({ ...parseListen(flags.listen), port });
  if (flags.json) {
    const exposed = listen && { listen };
    console.log(toJson({ type: "Listening", port, url, certificateHash, protocol, tracks, exposed }));
  } else {
    console.log(
      `Listening on ${placeOf(url, listen)} (${transport} transport), certificate SHA-256 ${certificateHash}`,
    );
    console.log(`Recorded on ${protocol}, with these tracks:`);
    for (const track of tracks.slice(0, TRACKS_SHOWN)) console.log(`  ${printable(track)}`);
    if (tracks.length > TRACKS_SHOWN) console.log(`  and ${tracks.length - TRACKS_SHOWN} more`);
  }
  if (listen) console.error(`moqtap: other machines can connect on ${listen}, and play the recording.`);
  await stop;
  await running.close();
}
