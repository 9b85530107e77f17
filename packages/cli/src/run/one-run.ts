// One run of the command, with its events and its output shown as they come.

import type { ProxyEvent } from "@moqtap/proxy";
import { type CommandPlan, runCommand } from "@moqtap/proxy/internal/command";
import type { MemberPlan, RunReport, SuitePlan } from "@moqtap/proxy/internal/running";
import { lostOutput } from "../exit-codes.js";
import { eventPrinter } from "../output/event-printer.js";
import { announce } from "../output/listening.js";
import type { ProxyFlags } from "../proxy-flags.js";

export interface Plan extends CommandPlan {
  readonly flags: ProxyFlags;
}

export function runOne({ flags, ...plan }: Plan, observe?: (event: ProxyEvent) => void): Promise<RunReport> {
  const printer = flags.quiet ? undefined : eventPrinter(flags.json === true);
  const onEvent = (event: ProxyEvent): void => {
    printer?.onEvent(event);
    observe?.(event);
  };
  return runCommand({
    ...plan,
    options: { ...plan.options, onEvent },
    shownOn: [flags.json ? process.stderr : process.stdout, process.stderr],
    onListening: (proxy) => announce(proxy, flags),
  }).finally(() => printer?.finish());
}

/** A suite in which each member is one run of the command. */
export function suiteOf(plan: Plan): SuitePlan {
  const planOf = (member: MemberPlan): Plan => ({
    ...plan,
    ...member,
    options: { ...plan.options, ...member.options },
  });
  return {
    ...plan,
    now: (): number => performance.now(),
    run: (member, observe) => runOne(planOf(member), observe),
    onBroken: lostOutput,
  };
}
