// Reads requests' bodies, with a limit on each and on all that are unfinished.

import type { IncomingMessage, ServerResponse } from "node:http";
import { parseSource, type Source } from "@moqtap/scenario/internal";
import { messageOf } from "../options/errors.js";
import { HttpError } from "./http-error.js";

const MAX_BODY_BYTES = 1024 * 1024;
const MAX_UNFINISHED_BYTES = 16 * 1024 * 1024;
const MAX_BODY_DEPTH = 32;
/** What a chunk costs besides its bytes, for a body that comes a byte at a time. */
const CHUNK_BYTES = 256;

interface Unfinished {
  cost: number;
  refuse(error: Error): void;
}

function requireShallow(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth === 0) throw new HttpError(400, `A request's body may be nested ${MAX_BODY_DEPTH} deep.`);
  for (const inner of Object.values(value)) requireShallow(inner, depth - 1);
}

export class Bodies {
  readonly #unfinished = new Set<Unfinished>();
  #cost = 0;

  bytes(request: IncomingMessage, response: ServerResponse): Promise<Buffer> {
    return this.#bytesOf(request).catch((error) => {
      response.setHeader("connection", "close");
      throw error;
    });
  }

  /** JSON or, if the content type says so, YAML. The data is undefined if the body is empty. */
  async read(request: IncomingMessage, response: ServerResponse): Promise<Pick<Source, "data"> & Partial<Source>> {
    const bytes = await this.bytes(request, response);
    if (bytes.length === 0) return { data: undefined };
    const isYaml = /^\w+\/(x-)?yaml\b/i.test(request.headers["content-type"] ?? "");
    let body: Pick<Source, "data">;
    try {
      const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
      body = isYaml ? parseSource(text, "") : { data: JSON.parse(text) };
    } catch (error) {
      const hint = isYaml ? "" : ". For YAML, send Content-Type: application/yaml.";
      throw new HttpError(400, `The body is not ${isYaml ? "YAML" : "JSON"}: ${messageOf(error)}${hint}`);
    }
    requireShallow(body.data, MAX_BODY_DEPTH);
    return body;
  }

  #bytesOf(request: IncomingMessage): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let length = 0;
      const release = (): Buffer[] => {
        if (this.#unfinished.delete(body)) this.#cost -= body.cost;
        request.off("data", take);
        return chunks.splice(0);
      };
      const body: Unfinished = {
        cost: 0,
        refuse(error): void {
          release();
          reject(error);
        },
      };
      const take = (chunk: Buffer): void => {
        chunks.push(chunk);
        length += chunk.length;
        if (length <= MAX_BODY_BYTES) this.#charge(body, chunk.length + CHUNK_BYTES);
        else body.refuse(new HttpError(413, `A request's body may have up to ${MAX_BODY_BYTES} bytes.`));
      };
      this.#unfinished.add(body);
      request.on("data", take).on("error", body.refuse);
      request.on("end", () => resolve(Buffer.concat(release())));
    });
  }

  /** The largest gives way, so that stalled bodies cannot keep an ordinary one out. */
  #charge(body: Unfinished, cost: number): void {
    body.cost += cost;
    this.#cost += cost;
    while (this.#cost > MAX_UNFINISHED_BYTES) {
      const largest = [...this.#unfinished].reduce((most, each) => (each.cost > most.cost ? each : most));
      largest.refuse(new HttpError(429, `Unfinished bodies may have up to ${MAX_UNFINISHED_BYTES} bytes in all.`));
    }
  }
}
