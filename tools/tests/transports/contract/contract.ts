import { describe, expect, test } from "vitest";
import { connectionCases } from "./connection-cases.js";
import { deliveryCases } from "./delivery-cases.js";
import { flowCases } from "./flow-cases.js";
import { handshakeCases, hasIpv6 } from "./handshake-cases.js";
import { type Case, Rig, type Subject } from "./rig.js";
import { signalCases } from "./signal-cases.js";
import { streamCases } from "./stream-cases.js";

export type { Feature, Subject } from "./rig.js";

const CASES: readonly Case[] = [
  ...handshakeCases,
  ...streamCases,
  ...flowCases,
  ...connectionCases,
  ...deliveryCases,
  ...signalCases,
];

function reasonToSkip(subject: Subject, { needs }: Case): string | undefined {
  const cannot = { ipv6: hasIpv6 ? undefined : "this machine has no IPv6 loopback", ...subject.cannot };
  return subject.skip ?? (needs && cannot[needs]);
}

/** Declares the tests that hold a transport to the `Transport` interface. */
export function transportContract(subject: Subject): void {
  const { lossy } = new Rig(subject);
  describe(subject.name, () => {
    for (const each of CASES) {
      if ((each.only ?? subject.kind) !== subject.kind || (each.cleanOnly && lossy)) continue;
      const reason = reasonToSkip(subject, each);
      if (reason !== undefined) {
        test.skip(`${each.name} (skipped: ${reason})`, () => {});
        continue;
      }
      test(each.name, async ({ onTestFinished }) => {
        const rig = new Rig(subject);
        onTestFinished(() => rig.tearDown());
        await each.run(rig);
        expect(rig.verdict()).toEqual([]);
      });
    }
  });
}
