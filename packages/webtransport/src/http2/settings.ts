import type { Http2Session, SessionOptions, Settings } from "node:http2";
import type { LegOptions } from "@moqtap/engine";

/** What one end allows the other. */
export type Limits = Readonly<Record<keyof typeof SETTING_IDS, number>>;

const SETTING_IDS = {
  sessionWindow: 0x2b61,
  uniWindow: 0x2b62,
  bidiWindow: 0x2b63,
  uniStreams: 0x2b64,
  bidiStreams: 0x2b65,
} as const;
const MAX_SETTING = 2 ** 32 - 1;
const LIMIT_NAMES = Object.keys(SETTING_IDS) as (keyof Limits)[];

/** HTTP/2's own windows. They are wide because capsules are read at once, and WebTransport's windows do the limiting. */
export const HTTP2_WINDOW = 16 * 2 ** 20;

export function ownLimits(leg: LegOptions): Limits {
  const { streamWindow = 2 ** 20, connectionWindow = 64 * 2 ** 20, maxUniStreams = 4096, maxBidiStreams = 4096 } = leg;
  return {
    sessionWindow: Math.min(connectionWindow, MAX_SETTING),
    uniWindow: Math.min(streamWindow, MAX_SETTING),
    bidiWindow: Math.min(streamWindow, MAX_SETTING),
    uniStreams: Math.min(maxUniStreams, MAX_SETTING),
    bidiStreams: Math.min(maxBidiStreams, MAX_SETTING),
  };
}

/** A limit that the peer's SETTINGS leave out is zero. */
export function peerLimits(session: Http2Session): Limits {
  const { customSettings } = session.remoteSettings as { customSettings?: Record<number, number> };
  return Object.fromEntries(LIMIT_NAMES.map((name) => [name, customSettings?.[SETTING_IDS[name]] ?? 0])) as Limits;
}

export function sessionOptions(leg: LegOptions): SessionOptions {
  const limits = ownLimits(leg);
  // Node throws on a setting of zero, which is the default anyway.
  const announced = LIMIT_NAMES.filter((name) => limits[name] > 0);
  const customSettings = Object.fromEntries(announced.map((name) => [SETTING_IDS[name], limits[name]]));
  return {
    // Nothing listens to a pushed stream, so its reset would end the process.
    settings: {
      enableConnectProtocol: true,
      enablePush: false,
      initialWindowSize: HTTP2_WINDOW,
      customSettings,
    } as Settings,
    remoteCustomSettings: Object.values(SETTING_IDS),
    // In megabytes. Node resets streams past it, so it must exceed the window above.
    maxSessionMemory: 64,
    // Each session on a connection has up to nine round trips under way, and Node allows ten in all.
    maxOutstandingPings: 2 ** 16,
    maxOutstandingSettings: 2 ** 16,
  } as SessionOptions;
}
