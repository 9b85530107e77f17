import { checkOptions, type SimulatedSuite, type SimulateOptions, type Simulation } from "./options.js";

type Suite = "builtin:player" | "builtin:publisher" | "builtin:relay" | readonly (string | object)[];

/**
 * Runs a client, the proxy, a scenario and an upstream in this process, on a virtual clock. Resolves with the verdict,
 * whatever the client does. Rejects with an error that names the cause if the run cannot be made.
 */
export function simulate(options: SimulateOptions & { readonly scenario: Suite }): Promise<SimulatedSuite>;
export function simulate(options: SimulateOptions): Promise<Simulation>;
export async function simulate(options: SimulateOptions): Promise<Simulation | SimulatedSuite> {
  checkOptions(options);
  // The scenario package is slow to load, and a program that imports all of moqtap may never simulate.
  const [{ isSuite, membersOf, runSuite }, { runOne, settingOf }] = await Promise.all([
    import("@moqtap/proxy/internal/running"),
    import("./one-run.js"),
  ]);
  const { scenario = {}, until, timeoutMs, signal = new AbortController().signal } = options;
  const sources: readonly (string | object)[] = Array.isArray(scenario) ? scenario : [scenario];
  const name = sources.map((source) => (typeof source === "string" ? source : "scenario")).join(" ");
  if (!Array.isArray(scenario) && !isSuite(sources)) {
    return runOne(options, { name, until, timeoutMs, options: { scenario } });
  }

  const members = await membersOf(sources, settingOf(options).options);
  let elapsedMs = 0;
  return runSuite<Simulation>(members, {
    name,
    until,
    timeoutMs,
    interruption: signal,
    now: () => elapsedMs,
    async run(plan, observe): Promise<Simulation> {
      const simulation = await runOne(options, plan, observe);
      elapsedMs += simulation.durationMs;
      return simulation;
    },
  });
}
