// What the client says of itself, on its way to the verdict. A report that cannot be read may have been a failure.

import type { Verdict } from "@moqtap/scenario";
import { ScenarioError } from "@moqtap/scenario";
import { messageOf } from "../options/errors.js";

const MAX_NAMED = 3;
const MAX_QUOTED_LENGTH = 200;
const MAX_REPORT_BYTES = 64 * 1024;
/** A bad line costs far more than a good one, and traffic waits meanwhile. By then the run cannot pass anyway. */
const MAX_UNREAD = 1000;
const TOO_MANY = new ScenarioError(`${MAX_UNREAD} reports were malformed, so no more are read.`);

/** Drops a byte order mark. */
const utf8 = new TextDecoder("utf-8", { fatal: true });

export class ClientReports {
  readonly maxLineBytes = MAX_REPORT_BYTES;
  /** How many could not be read. */
  unread = 0;
  /** Is shown each one that could, without its secrets. */
  onTaken: ((report: unknown) => void) | undefined;
  private readonly problems: string[] = [];

  constructor(
    private readonly deliver: (report: unknown) => void,
    private readonly hideSecrets: (text: string) => string,
  ) {}

  /** Throws a ScenarioError if the report is malformed, and remembers that. */
  take(report: unknown, where: string): void {
    const { fail } = Object(report);
    const shown = typeof fail === "string" ? { ...Object(report), fail: this.hideSecrets(fail) } : report;
    try {
      this.deliver(shown);
      this.onTaken?.(shown);
    } catch (error) {
      throw error instanceof ScenarioError ? this.refuse(where, messageOf(error)) : error;
    }
  }

  /** Takes one line of JSON, or none if it is blank. Returns what is wrong with it. */
  takeLine(line: Uint8Array, where: string): ScenarioError | undefined {
    if (this.unread >= MAX_UNREAD) {
      this.unread++;
      return TOO_MANY;
    }
    if (line.length > MAX_REPORT_BYTES) return this.refuse(where, `it is longer than ${MAX_REPORT_BYTES} bytes`);
    let text: string | undefined;
    try {
      text = utf8.decode(line).trim();
      if (text !== "") this.take(JSON.parse(text), where);
      return undefined;
    } catch (error) {
      if (error instanceof ScenarioError) return error;
      if (text === undefined) return this.refuse(where, "it is not UTF-8 text");
      if (error instanceof SyntaxError) return this.refuse(where, `it is not JSON: ${text}`);
      throw error;
    }
  }

  /** Notes a report that could not be read. */
  refuse(where: string, why: string): ScenarioError {
    const shown = this.hideSecrets(why);
    const problem = `${where}: ${shown.length > MAX_QUOTED_LENGTH ? `${shown.slice(0, MAX_QUOTED_LENGTH)}...` : shown}`;
    if (this.unread++ < MAX_NAMED) this.problems.push(`a report could not be read: ${problem}`);
    return new ScenarioError(problem);
  }

  /** The verdict, which is no pass if a report could not be read. */
  qualify(verdict: Verdict): Verdict {
    if (this.unread === 0) return verdict;
    const more = this.unread > MAX_NAMED ? [`${this.unread - MAX_NAMED} more reports could not be read`] : [];
    const outcome = verdict.outcome === "fail" ? "fail" : "inconclusive";
    return { ...verdict, outcome, reasons: [...verdict.reasons, ...this.problems, ...more] };
  }
}
