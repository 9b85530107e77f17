// POST /api/reports: the one request that a page under test may make from its own origin.

import type { IncomingMessage, ServerResponse } from "node:http";
import type { ClientReports } from "../faults/client-reports.js";
import { messageOf } from "../options/errors.js";
import type { Access } from "./access.js";
import type { Bodies } from "./bodies.js";
import { HttpError } from "./http-error.js";
import { sendJson } from "./server.js";

const WHERE = "POST /api/reports";
const NEWLINE = 0x0a;
const PREFLIGHT_HEADERS = {
  "access-control-allow-methods": "POST",
  "access-control-allow-headers": "authorization, content-type",
  "access-control-allow-private-network": "true",
  "access-control-max-age": "600",
};

/** A body is one report or a list of them, in any layout, or else JSON lines. */
function linesOf(body: Buffer): Buffer[] {
  try {
    const whole: unknown = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
    return (Array.isArray(whole) ? whole : [whole]).map((report) => Buffer.from(JSON.stringify(report)));
  } catch {
    const lines: Buffer[] = [];
    for (let start = 0; start < body.length; ) {
      const end = body.indexOf(NEWLINE, start) + 1 || body.length;
      const line = body.subarray(start, end);
      if (line.toString().trim() !== "") lines.push(line);
      start = end;
    }
    if (lines.length === 0) throw new HttpError(400, "the body is empty");
    return lines;
  }
}

export class ReportRoute {
  #hasWarned = false;

  constructor(
    private readonly access: Access,
    private readonly bodies: Bodies,
    private readonly reports: ClientReports | undefined,
  ) {}

  readonly answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    this.#admit(request, response);
    if (request.method === "OPTIONS") return void response.writeHead(204, PREFLIGHT_HEADERS).end();
    if (request.method !== "POST") {
      response.setHeader("allow", "POST");
      throw new HttpError(405, "/api/reports takes POST.");
    }
    const { reports } = this;
    if (!reports) throw new HttpError(409, "This proxy runs a hook, so it has no verdict to report to.");
    const lines = await this.bodies
      .bytes(request, response)
      .then(linesOf)
      .catch((error) => {
        reports.refuse(WHERE, messageOf(error));
        throw error;
      });
    // The good ones count even beside a bad one, since one of them may be a failure.
    let problem: Error | undefined;
    for (const line of lines) {
      const own = reports.takeLine(line, WHERE);
      problem ??= own;
    }
    if (problem) throw new HttpError(400, problem.message);
    sendJson(response, 200, { taken: lines.length });
  };

  /** A stranger must not sway the verdict. But a page seldom looks at the answer, so the first refusal is printed. */
  #admit(request: IncomingMessage, response: ServerResponse): void {
    try {
      this.access.checkReporter(request);
      const { origin } = request.headers;
      if (origin !== undefined) response.setHeader("access-control-allow-origin", origin);
      response.setHeader("cross-origin-resource-policy", "cross-origin");
      // A browser's preflight carries no token.
      if (request.method !== "OPTIONS") this.access.checkToken(request);
    } catch (error) {
      if (!this.#hasWarned) console.error(`moqtap: a report was refused, and does not count: ${messageOf(error)}`);
      this.#hasWarned = true;
      throw error;
    }
  }
}
