// A failure as a scenario file that a person might have written, and the directory that keeps such files.

import { existsSync } from "node:fs";
import { access, constants, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Side } from "@moqtap/engine";
import { cannotWrite } from "@moqtap/proxy/internal";
import { checkScenario, loadScenario } from "@moqtap/scenario";
import { Document, isCollection, isMap, isScalar, visit } from "yaml";
import { type Candidate, written } from "./candidates.js";
import type { Parts } from "./faults/fault.js";
import type { Pace } from "./learn.js";
import type { Expectation } from "./oracles/evidence.js";
import { goesOn } from "./oracles/media.js";
import { sortBy } from "./traffic/lists.js";
import type { Failure } from "./trials.js";

/** What a later search needs to know of a finding. It is kept in the file, under `x-explore`. */
export interface Memo {
  /** The same for failures that are taken to be the same bug. */
  readonly failure: string;
  /** The labels of its faults. */
  readonly faults: readonly string[];
  /** The draft forbids it, though no violation says so. */
  readonly forbidden?: boolean;
}

export interface Saved {
  readonly path: string;
  readonly data: Readonly<Record<string, unknown>>;
  readonly memo: Memo;
}

export interface Case {
  readonly name: string;
  readonly symptom: string;
  readonly peer: Side;
  readonly memo: Memo;
  readonly scenario: Readonly<Record<string, unknown>>;
  /** The same run with no fault. */
  readonly control: Readonly<Record<string, unknown>>;
}

const inOrder = ({ setting, faults }: Failure): Failure["faults"] => [
  ...setting.base,
  ...sortBy(faults, ({ site }) => site.unit.event.seq),
];

export function causeOf(failure: Failure): string {
  return inOrder(failure)
    .map(({ words }) => words)
    .join(", and ");
}

/** What the peer did, without the numbers that differ from run to run. */
export function signOf({ symptom: { peer, kind, detail = "" } }: Failure): string {
  return `${peer} ${kind} ${detail.replace(/0x[\da-f]+|\d+/gi, "N").slice(0, 120)}`.trim();
}

/** The same for failures that are taken to be the same bug. */
export function bugOf(failure: Failure): string {
  const names = inOrder(failure).map(({ name }) => name);
  return failure.symptom.isTelling ? signOf(failure) : `${signOf(failure)} after ${names.toSorted().join(" + ")}`;
}

/** A mended peer may still give up after some faults, and the scenario must then let its command do so. */
function exitOf({ symptom: { kind, peer }, evidence }: Failure): object {
  const isOwnExit = peer === "client" && (kind === "crash" || kind === "exit");
  return evidence.leavesPossible() || isOwnExit ? {} : { exit: kind === "hang" ? "any" : "optional" };
}

/** With the later drafts too, where the rules would go on working when the peer moves to one. */
async function draftsOf({ setting, symptom }: Failure, parts: Parts): Promise<(string | number)[]> {
  const { drafts } = setting.sites;
  const open = drafts.map((draft) => `${draft}..`);
  const hasBytes = parts.rules.some(({ do: action }) => {
    const { replace, openStream, inject } = Object(action);
    return replace ?? openStream?.hex ?? inject?.fields;
  });
  if (hasBytes || symptom.kind === "violation" || drafts.length === 0) return drafts;
  return checkScenario(await loadScenario({ drafts: open, ...parts })).length > 0 ? drafts : open;
}

export const sentenceOf = (failure: Failure): string =>
  `When ${causeOf(failure)}, ${failure.symptom.words.replace(/\.$/, "")}.`;

/** `tests` is the peer that the scenario holds to account. */
export async function caseOf(failure: Failure, pace: Pace, tests: Side = failure.symptom.peer): Promise<Case> {
  const { setting, symptom, evidence, fired } = failure;
  const faults = inOrder(failure);
  const { byRule, transport, marks, rules } = written(faults);
  // A peer that leaves at what came first never gets what was held, and a reset may discard it on its way.
  const mayNotArrive = (fault: Candidate): boolean =>
    !fired.has(fault) ||
    (fault.harm === "none" &&
      faults.some(({ harm, site }) => harm === "group" && site.stream && site.stream === fault.site.stream));
  const firm = rules.map(({ do: action, ...rule }) => {
    const fault = byRule.get(rule.name);
    return { ...rule, ...(fault && mayNotArrive(fault) && { optional: true }), do: action };
  });
  const { expectsAfter: cause } = symptom;
  const [after] = [...byRule].find(([, { site, name }]) => site === cause?.site && name === cause.name) ?? [];
  const own = (symptom.expect ?? []).map((each): Expectation => ({ ...each, ...(after && { after }) }));
  const progress = goesOn(evidence);
  const staysOpen = pace.watchMs === undefined || own.some((each) => each.name === progress?.name || "for" in each);
  const expect = [...own, ...(staysOpen ? [] : progress ? [progress] : pace.expect)];
  const sentence = sentenceOf(failure);
  const names = faults.map(({ name }) => name);
  const memo = {
    failure: bugOf(failure),
    faults: failure.faults.map(({ labels }) => labels.variant),
    ...(symptom.isForbidden && { forbidden: true }),
  };
  const drafts = await draftsOf(failure, { marks, rules });
  const head = {
    version: 1,
    ...(drafts.length > 0 && { drafts: drafts.length > 1 ? drafts : drafts[0] }),
    tests,
    ...pace.limits,
  };
  const base = written(setting.base);
  const listed = (key: string, list: readonly object[]): object => (list.length > 0 ? { [key]: list } : {});
  return {
    name: [...new Set(names)].join("-and-"),
    symptom: sentence,
    peer: symptom.peer,
    memo,
    scenario: {
      description: sentence,
      ...head,
      ...exitOf(failure),
      ...(transport && { transport }),
      ...listed("marks", marks),
      rules: firm,
      ...listed("expect", expect),
      "x-explore": memo,
    },
    control: {
      ...head,
      marks: base.marks,
      rules: base.rules,
      expect: cause ? pace.expect : expect,
    },
  };
}

/** The rules as blocks, and all that is inside them on one line each. */
export function textOf(scenario: Case["scenario"]): string {
  const document = new Document(scenario, { aliasDuplicateObjects: false });
  visit(document, (_, node, path) => {
    // Words from the wire or the client must not be read as variables.
    if (isScalar(node) && typeof node.value === "string") node.value = node.value.replaceAll("${", () => "$${");
    const depth = path.filter(isCollection).length;
    if (isCollection(node))
      node.flow = depth > 2 || (depth === 1 && isMap(node)) || (depth === 2 && isMap(node) && !node.has("do"));
  });
  return document.toString({ lineWidth: 0 });
}

export class Shelf {
  constructor(readonly directory: string) {}

  /** So that a directory which cannot be written is known before the first run. */
  async prepare(): Promise<void> {
    try {
      await mkdir(this.directory, { recursive: true });
      await access(this.directory, constants.W_OK);
    } catch (cause) {
      throw cannotWrite(this.directory, cause);
    }
  }

  /** The files that an earlier search wrote. Throws if one has since been made invalid. */
  async saved(): Promise<Saved[]> {
    const names = (await readdir(this.directory)).filter((name) => /\.ya?ml$/i.test(name)).sort();
    const saved: Saved[] = [];
    for (const path of names.map((name) => join(this.directory, name))) {
      // Any other file is not ours to run, and the recording beside it not ours to replace.
      if (!(await readFile(path, "utf8")).includes("x-explore")) continue;
      const { data } = await loadScenario(path);
      const { failure = path, faults, forbidden } = Object(data["x-explore"]);
      saved.push({
        path,
        data,
        memo: {
          failure: String(failure),
          faults: Array.isArray(faults) ? faults.map(String) : [],
          forbidden: forbidden === true,
        },
      });
    }
    return saved;
  }

  /** Writes it under a name that no file has. */
  async put({ name, scenario }: Case): Promise<string> {
    for (let number = 1; ; number++) {
      const path = join(this.directory, `${name}${number > 1 ? `-${number}` : ""}.yaml`);
      if (existsSync(path) || existsSync(recordingOf(path))) continue;
      await writeFile(path, textOf(scenario), { flag: "wx" }).catch((cause) => {
        throw cannotWrite(path, cause);
      });
      return path;
    }
  }

  async remove(path: string): Promise<void> {
    await Promise.all([path, recordingOf(path)].map((each) => rm(each, { force: true })));
  }
}

export const recordingOf = (scenario: string): string => scenario.replace(/\.ya?ml$/i, ".jsonl");
