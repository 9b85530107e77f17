import { VirtualClock } from "@moqtap/engine/memory";
import { expect, test } from "vitest";
import { ScenarioControl } from "../src/faults/scenario-control.js";

async function impaired(network, options = {}) {
  const clock = new VirtualClock();
  const transports = { client: { hasPackets: true }, relay: { hasPackets: true } };
  const { packetNetwork } = await ScenarioControl.create(
    { upstream: "moqt://relay:1", network, ...options },
    { clock, transports },
  );
  packetNetwork.sessionStarted();
  const path = packetNetwork.packets("client")();
  const passed = [];
  const send = (count) => {
    for (let index = 0; index < count; index++) path.outbound(new Uint8Array(1200), () => passed.push(index));
    return passed;
  };
  return { clock, packetNetwork, send };
}

test.each([
  [{ delay: "5ms" }, true],
  [{ dropEvery: 10 }, true],
  [{ dropEvery: 11 }, false],
  [{ mtu: 1300 }, false],
  [{ delay: "5ms", direction: "up" }, false],
])("whether %j has touched one of ten packets on their way down is %s", async (network, happened) => {
  const { packetNetwork, send } = await impaired(network);
  send(10);
  expect(packetNetwork.faults()).toEqual([{ happened, whyNot: "the network on the client's leg touched no packet" }]);
});

test("a blackout explains silence on its own leg, from the first packet that it takes until QUIC has recovered", async () => {
  const { clock, packetNetwork, send } = await impaired({ blackout: { after: "1s", for: "2s" } });
  const seen = [];
  for (const ms of [500, 2000, 2500, 1000]) {
    await clock.advance(ms);
    send(1);
    seen.push([packetNetwork.mayBeCutOff("client"), packetNetwork.mayBeCutOff("relay")]);
  }
  expect(seen).toEqual([false, true, true, false].map((client) => [client, false]));
});

test("so does total loss, and partial loss does not", async () => {
  const { clock, packetNetwork } = await impaired({ loss: "100%" });
  await clock.advance(3000);
  expect(packetNetwork.mayBeCutOff("client")).toBe(true);
  packetNetwork.set([{ loss: 0.1 }]);
  await clock.advance(3000);
  expect(packetNetwork.mayBeCutOff("client")).toBe(true);
  await clock.advance(1500);
  expect(packetNetwork.mayBeCutOff("client")).toBe(false);
});

test("seed replaces the scenario's for the network too", async () => {
  const passed = async (inFile, seed?) =>
    (await impaired({ loss: "50%" }, { scenario: { seed: inFile }, seed })).send(40);
  expect(await passed(1, 2)).toEqual(await passed(2));
  expect(await passed(1, 2)).not.toEqual(await passed(1));
});
