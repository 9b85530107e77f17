import type { ServerResponse } from "node:http";
import { ScenarioError } from "@moqtap/scenario";
import type { Source } from "@moqtap/scenario/internal";
import { z } from "zod";
import { messageOf, OptionError } from "../options/errors.js";
import type { Bodies } from "./bodies.js";
import { HttpError } from "./http-error.js";
import { type Handler, sendJson } from "./server.js";

export interface Call {
  /** What stood for the route's `*`. */
  readonly name: string;
  readonly query: Readonly<Record<string, string>>;
  /** Undefined if it was empty. */
  readonly body: unknown;
  /** Finds a line of the body, if that was YAML. */
  readonly locate: Source["locate"] | undefined;
  readonly response: ServerResponse;
}

/**
 * By method, path and the names that the query may have, such as "GET /api/sessions/*" or "GET /api/events?after&types".
 * A route returns its JSON, or answers by itself.
 */
export type Routes = Readonly<Record<string, (call: Call) => unknown>>;

/** Reads a request's data by `schema`, or throws an error that names each bad field. */
export function parse<T>(schema: z.ZodType<T>, data: unknown): T {
  const result = schema.safeParse(data ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => [z.core.toDotPath(path), message].filter(Boolean));
  throw new HttpError(400, problems.map((parts) => parts.join(": ")).join("\n"));
}

/** Refuses what would otherwise be ignored, since the answer would then claim what was not done. */
function queryOf(given: URLSearchParams, names: readonly string[]): Call["query"] {
  for (const [name, value] of given) {
    const takes = names.length > 0 ? names.join(", ") : "no query";
    if (!names.includes(name)) throw new HttpError(400, `${JSON.stringify(name)} is unknown: this takes ${takes}.`);
    if (given.getAll(name).length > 1) throw new HttpError(400, `${name}: give it once.`);
    if (value === "") throw new HttpError(400, `${name}: the value is empty.`);
  }
  return Object.fromEntries(given);
}

export function routerOf(routes: Routes, bodies: Bodies): Handler {
  const table = Object.entries(routes).map(([key, run]) => {
    const [method, path = "", ...queryNames] = key.split(/[ ?&]/);
    return { method, pattern: new RegExp(`^${path.replace("*", "([^/]+)")}/?$`), queryNames, run };
  });
  return async (request, response, { pathname, searchParams }): Promise<void> => {
    const fitting = table.filter(({ pattern }) => pattern.test(pathname));
    const route = fitting.find(({ method }) => method === request.method);
    if (fitting.length === 0) throw new HttpError(404, `There is nothing at ${pathname}.`);
    if (!route) {
      const allowed = fitting.map(({ method }) => method).join(", ");
      response.setHeader("allow", allowed);
      throw new HttpError(405, `${pathname} takes ${allowed}.`);
    }
    const { data: body, locate } = await bodies.read(request, response);
    const query = queryOf(searchParams, route.queryNames);
    try {
      const name = decodeURIComponent(route.pattern.exec(pathname)?.[1] ?? "");
      const result = await route.run({ name, query, body, locate, response });
      if (!response.headersSent) sendJson(response, response.statusCode, result ?? null);
    } catch (error) {
      const theirFault = [ScenarioError, OptionError, RangeError, URIError].some((kind) => error instanceof kind);
      throw theirFault ? new HttpError(400, messageOf(error)) : error;
    }
  };
}
