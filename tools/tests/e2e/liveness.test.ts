// A session through the proxy lives as long as a direct one would. Each test races it against a direct, idle session
// with a longer timeout, which a busy machine delays just as much.

import { test } from "vitest";
import { openStage } from "../support/differential/stage.js";
import { describeUnless, noQuic, record } from "../support/rig.js";

const SHORT_MS = 3000;
/** The direct session's timeout, where it should end first and where it should not. */
const LONGER_MS = 2.5 * SHORT_MS;
const MUCH_LONGER_MS = 6 * SHORT_MS;
const ENDLESS_MS = 600_000;
const KEEP_ALIVE_MS = SHORT_MS / 6;
const WARM_UP_TRIPS = 30;
const QUIC_ROUTES = ["raw", "h3"];
const SIDES = ["client", "relay"];

/** The peer `short` has the lower idle timeout, and only those in `keepers` send keep-alives. */
function legsOf(short, keepers, shortMs = SHORT_MS) {
  const legOf = (side) => ({
    idleTimeoutMs: side === short ? shortMs : ENDLESS_MS,
    keepAliveMs: keepers.includes(side) ? KEEP_ALIVE_MS : 0,
  });
  return { client: legOf("client"), relay: legOf("relay") };
}

async function connect({ onTestFinished }, route, { path, ...options }) {
  const stage = await openStage({ plan: { route, proxy: "bare", path }, proxied: true, ...options });
  onTestFinished(stage.close);
  const session = { stage, heard: { client: record(stage.client), relay: record(stage.relay) } };
  // QUIC stretches an idle timeout to three probe timeouts, so it must first forget a slow handshake.
  for (let trip = 0; trip < WARM_UP_TRIPS; trip++) await exchange(session);
  return session;
}

/** An empty stream each way. */
async function exchange({ stage, heard }) {
  const count = heard.client.of("end").length + 1;
  for (const side of SIDES) stage[side].openUni().finish();
  await Promise.all(SIDES.map((side) => heard[side].first("end", () => heard[side].of("end").length === count)));
}

/** What `ending` resolves to, unless a direct session that starts to idle now ends first. */
async function raceDirectSession(context, route, ending, timeoutMs = MUCH_LONGER_MS) {
  const { heard } = await connect(context, route, { proxied: false, legs: legsOf("client", [], timeoutMs) });
  return Promise.race([ending, heard.client.first("closed").then(() => "the direct session ended first")]);
}

const closes = (heard) => SIDES.map((side) => heard[side].first("closed"));

describeUnless(noQuic, "on QUIC", () => {
  test.concurrent.for(QUIC_ROUTES)(
    "a session that either peer keeps alive outlasts the lower timeout: %s",
    async (route, context) => {
      const ways = SIDES.flatMap((keeper) => SIDES.map((short) => ({ keeper, short })));
      const sessions = await Promise.all(
        ways.map(({ keeper, short }) => connect(context, route, { legs: legsOf(short, [keeper]) })),
      );
      const ended = Promise.race(
        sessions.map(({ heard }, index) => Promise.race(closes(heard)).then(() => ways[index])),
      );
      context.expect(await raceDirectSession(context, route, ended, LONGER_MS)).toBe("the direct session ended first");
      await Promise.all(sessions.map(exchange));
    },
  );

  for (const short of SIDES) {
    test.concurrent.for(QUIC_ROUTES)(
      `an idle session ends for both peers by the lower timeout, the ${short}'s: %s`,
      async (route, context) => {
        const { heard } = await connect(context, route, { legs: legsOf(short, []) });
        const ended = Promise.all(closes(heard)).then(() => "it ended");
        context.expect(await raceDirectSession(context, route, ended)).toBe("it ended");
      },
    );
  }

  test.concurrent.for(QUIC_ROUTES)(
    "a dead relay ends the client's session by the client's idle timeout: %s",
    async (route, context) => {
      let dead = false;
      const options = { path: { leg: "relay", loss: 1 }, legs: legsOf("client", SIDES), mayLose: () => dead };
      const { heard } = await connect(context, route, options);
      dead = true;
      const ended = heard.client.first("closed").then(() => "it ended");
      context.expect(await raceDirectSession(context, route, ended)).toBe("it ended");
    },
  );
});
