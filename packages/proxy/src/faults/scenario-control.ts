// Joins a scenario, shaping and a packet network to a proxy. Loaded only when one is asked for.

import type { DraftId } from "@moqtap/capability";
import type {
  Clock,
  Conformance,
  Counters,
  Engine,
  Judgement,
  ProxyEvent,
  Shaping,
  Side,
  Transport,
} from "@moqtap/engine";
import { loadScenario, type Scenario, type Verdict } from "@moqtap/scenario";
import {
  type Fault,
  RuleEditor,
  readNetwork,
  readShaping,
  requireRunnable,
  ScenarioRun,
} from "@moqtap/scenario/internal";
import { OptionError } from "../options/errors.js";
import { splitLimits } from "../options/limits.js";
import { isDeparture, isEngineShaping, type PlainOptions, type ProxyOptions } from "../options/options.js";
import { secretHider } from "../options/secrets.js";
import { Bulletin } from "./bulletin.js";
import { ClientReports } from "./client-reports.js";
import { PacketNetwork } from "./packet-network.js";
import { shownRules } from "./shown-rules.js";

/** What the proxy provides. */
export interface Surroundings {
  readonly clock: Clock;
  readonly transports: Readonly<Record<Side, Transport>>;
  /** Hooks every site and both legs, so that open sessions obey later changes. */
  readonly live: boolean;
  /** A page or a recording is shown the events. */
  readonly watched?: boolean;
  /** Set where the upstream is known to speak no other. */
  readonly upstreamDraft?: DraftId;
  setShaping(shaping: Shaping | undefined): void;
  reportChange: Engine["reportChange"];
  counters(): Counters;
  conformance(): Conformance | undefined;
}

function withSeed({ spec, data, ...rest }: Scenario, seed: bigint): Scenario {
  return { ...rest, spec: { ...spec, seed }, data: { ...data, seed } };
}

export class ScenarioControl {
  /** The proxy's options, with what the scenario adds. An option that was given wins over the file. */
  readonly options: PlainOptions;
  /** Undefined where there is a hook, or there is no scenario and the proxy is not live. */
  readonly run: ScenarioRun | undefined;
  readonly rules: RuleEditor | undefined;
  readonly reports: ClientReports | undefined;
  readonly packetNetwork: PacketNetwork;
  /** In a scenario's syntax. Shaping that was given in the engine's form has none. */
  shaping: unknown;
  network: unknown;
  private shapingInForce: Shaping | undefined;
  /** The run or, where a proxy that is watched has none, one that only measures its tracks. */
  private readonly follower: ScenarioRun | undefined;
  private readonly bulletin: Bulletin | undefined;

  private constructor(
    given: ProxyOptions,
    scenario: Scenario,
    private readonly surroundings: Surroundings,
  ) {
    const { clock, transports, live, watched, upstreamDraft } = surroundings;
    const { spec, data } = scenario;
    if (given.scenario !== undefined || (live && !given.hook)) {
      const checks = { draft: given.scenario ? given.requireDraft : undefined, maxHoldMs: given.limits?.maxHoldMs };
      for (const { message, drafts } of requireRunnable(scenario, checks)) {
        if (upstreamDraft === undefined || drafts.includes(upstreamDraft)) console.error(`moqtap: warning: ${message}`);
      }
      this.run = new ScenarioRun(scenario, {
        clock,
        live,
        strict: given.strict,
        conformance: surroundings.conformance,
        otherFaults: (): Fault[] => this.otherFaults(),
        mayBeCutOff: (side): boolean => this.packetNetwork.mayBeCutOff(side),
      });
      this.reports = new ClientReports((report) => this.run?.report(report), secretHider(given));
      this.rules = new RuleEditor(this.run, checks, given.limits?.maxScenarioBytes);
    }

    this.follower = this.run ?? (watched ? new ScenarioRun(scenario, { clock }) : undefined);
    if (watched && this.follower) {
      const report = surroundings.reportChange;
      this.bulletin = new Bulletin(this.follower, { clock, report, configured: () => this.configured() });
    }

    const ready = isEngineShaping(given.shaping) ? given.shaping : undefined;
    this.shaping = ready ? undefined : (given.shaping ?? data.shaping);
    this.shapingInForce = ready ?? (this.shaping === undefined ? undefined : readShaping(this.shaping));
    this.network = given.network ?? data.network;
    const links = readNetwork(this.network ?? []);
    this.packetNetwork = new PacketNetwork(transports, links, { clock, live, seed: Number(spec.seed ?? 0) });

    const { client, relay, stripProtocol, rewriteGoaway } = spec.transport ?? {};
    const observes = this.follower || links.some(({ blackout }) => blackout) || live;
    this.options = {
      ...given,
      hook: this.run?.hook ?? given.hook,
      onEvent: observes ? (event): void => this.observe(event, given) : given.onEvent,
      departures: this.run ? true : given.departures,
      shaping: this.shapingInForce,
      legs: { client: { ...client, ...given.legs?.client }, relay: { ...relay, ...given.legs?.relay } },
      stripProtocol: given.stripProtocol ?? stripProtocol,
      rewriteGoaway: given.rewriteGoaway ?? rewriteGoaway,
    };
  }

  static async create(options: ProxyOptions, surroundings: Surroundings): Promise<ScenarioControl> {
    const { scenario = {}, vars, limits, seed } = options;
    const loaded = await loadScenario(scenario, { vars, maxBytes: splitLimits(limits).own.maxScenarioBytes });
    return new ScenarioControl(options, seed === undefined ? loaded : withSeed(loaded, BigInt(seed)), surroundings);
  }

  /** Takes what a scenario has under `shaping`, or undefined for none. A bad value throws and changes nothing. */
  setShaping(data: unknown): void {
    this.useShaping(data === undefined ? undefined : readShaping(data));
    this.shaping = data;
  }

  /** As `setShaping`, in the engine's form. */
  useShaping(shaping: Shaping | undefined): void {
    this.surroundings.setShaping(shaping);
    this.shapingInForce = shaping;
    this.shaping = undefined;
  }

  /** Takes what a scenario has under `network`, or undefined for none. A bad value throws and changes nothing. */
  setNetwork(data: unknown): void {
    this.packetNetwork.set(readNetwork(data ?? []));
    this.network = data;
    this.surroundings.reportChange({ type: "NetworkChanged", network: structuredClone(data) });
  }

  /** Every change of rules goes through here, so that it is reported. One that throws has changed nothing. */
  editRules<Result>(edit: (rules: RuleEditor) => Result): Result {
    if (!this.rules) throw new OptionError("A proxy that runs a hook has no rules.");
    const result = edit(this.rules);
    this.surroundings.reportChange({ type: "RulesChanged", rules: this.shownRules() });
    return result;
  }

  /** The rules, shaping and network in force, as a scenario file. */
  toYaml(): string {
    if (!this.rules) throw new OptionError("A proxy that runs a hook has no scenario.");
    return this.rules.toYaml({ shaping: this.shaping, network: this.network });
  }

  /** How the run stands if it ends now. Undefined if nothing is expected of it, and nothing has failed. */
  standing(): Judgement | undefined {
    return this.judgementOf(this.ownVerdict());
  }

  /** Ends the run, and states its verdict as an event: by default the scenario's own. Only the first call counts. */
  conclude(verdict?: Verdict, scenario?: string): void {
    this.follower?.stop();
    this.bulletin?.conclude(this.judgementOf(verdict ?? this.ownVerdict(), scenario));
  }

  private judgementOf(verdict: Verdict | undefined, scenario?: string): Judgement | undefined {
    if (!verdict || !this.follower) return undefined;
    const written = this.follower.scenario.data.description;
    const description = typeof written === "string" ? secretHider(this.options)(written) : undefined;
    return { ...this.follower.judgementOf(verdict, scenario), description };
  }

  private ownVerdict(): Verdict | undefined {
    const verdict = this.run && this.reports?.qualify(this.run.verdict());
    return verdict && (verdict.expectations.length > 0 || verdict.outcome === "fail") ? verdict : undefined;
  }

  private shownRules(): readonly unknown[] {
    return shownRules(this.rules?.written() ?? [], this.options.reveal);
  }

  private configured(): Parameters<Engine["reportChange"]>[0] {
    const network = structuredClone(this.network);
    return { type: "Configured", rules: this.shownRules(), shaping: this.shapingInForce, network };
  }

  /** A limited class that takes nothing has a wrong match, unless it is the default one, for what others leave. */
  private otherFaults(): Fault[] {
    const counted = this.surroundings.counters().shaping;
    const classes = this.shapingInForce?.classes ?? [];
    const ofClasses = classes
      .filter(
        ({ name, bucket, match }) =>
          bucket !== undefined && (match !== undefined || name !== "default" || classes.length === 1),
      )
      .map(({ name }) => ({
        happened: Object.hasOwn(counted, name),
        whyNot: `shaping class "${name}" took no object`,
      }));
    return [...ofClasses, ...this.packetNetwork.faults()];
  }

  private observe(event: ProxyEvent, { onEvent, departures }: ProxyOptions): void {
    if (event.type === "SessionStarted") this.packetNetwork.sessionStarted();
    this.follower?.onEvent(event);
    this.bulletin?.observe(event);
    if (departures || !isDeparture(event)) onEvent?.(event);
  }
}
