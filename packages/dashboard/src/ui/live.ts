// The page's side of the control API.

import type { DraftId } from "@moqtap/capability";
import type { DraftInfo, Status } from "../shared/contract.js";
import { TraceBuilder } from "../trace/builder.js";
import type { Trace } from "../trace/trace.js";
import type { Source } from "./source.js";

/** How many objects a live page keeps. */
const LIVE_LIMIT = 200_000;
const POLL_MS = 1000;

function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, POLL_MS));
}

export class Live implements Source {
  readonly live = this;
  readonly warnings = [];
  connection: "connecting" | "open" | "lost" | "locked" = "connecting";
  status: Status | undefined;
  /** Why the last command was refused. */
  problem: string | undefined;
  /** A plus sign, which base64 has, would be read as a space. */
  token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token") ?? "";
  readonly #builder = new TraceBuilder(LIVE_LIMIT);
  #lastSeq = 0;
  /** The proxy's clock less the page's. */
  #clockOffset = Number.NEGATIVE_INFINITY;
  #lastTime = 0;

  get trace(): Trace {
    return this.#builder.trace;
  }

  get title(): string {
    return this.status ? `${this.status.url} → ${this.status.upstream}` : "";
  }

  /** The proxy's clock. It stands still while the proxy cannot be reached. */
  now(): number {
    if (this.connection === "open") this.#lastTime = Math.max(this.#lastTime, performance.now() + this.#clockOffset);
    return this.#lastTime;
  }

  /** Follows the proxy for as long as the page is open, and reconnects by itself. */
  start(): void {
    void this.#repeat(() => this.#poll());
    void this.#repeat(() => this.#readEvents());
  }

  async get<T>(path: string): Promise<T> {
    return (await this.request("GET", path)).json();
  }

  draft(draft: DraftId): Promise<DraftInfo> {
    return this.get(`drafts/${draft}`);
  }

  /** Asks for a change. Resolves with whether it was made; if not, `problem` says why. */
  async command(method: string, path: string, body?: unknown): Promise<boolean> {
    const made = await this.attempt(() => this.request(method, path, body));
    await this.#poll().catch(() => {});
    return made;
  }

  async attempt(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      this.problem = undefined;
    } catch (error) {
      this.problem = (error as Error).message;
    }
    return this.problem === undefined;
  }

  async request(method: string, path: string, body?: unknown): Promise<Response> {
    const headers = new Headers({ "content-type": "application/json" });
    if (this.token) headers.set("authorization", `Bearer ${this.token}`);
    const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
    if (response.status === 401) this.connection = "locked";
    if (!response.ok) throw new Error((await response.json()).error);
    return response;
  }

  async #repeat(work: () => Promise<void>): Promise<never> {
    for (;;) {
      await work().catch(() => {
        if (this.connection !== "locked") this.connection = "lost";
      });
      await pause();
    }
  }

  async #poll(): Promise<void> {
    const status = await this.get<Status>("status");
    // Another proxy has taken the port, and numbers its sessions and events afresh.
    if (this.status && this.status.startedAt !== status.startedAt) location.reload();
    this.status = status;
    this.connection = "open";
    // The quickest answer gives the best reading.
    this.#clockOffset = Math.max(this.#clockOffset, status.time - performance.now());
  }

  async #readEvents(): Promise<void> {
    const { body } = await this.request("GET", `events?after=${this.#lastSeq}`);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const event = JSON.parse(line);
        this.#lastSeq = event.seq ?? this.#lastSeq + event.count;
        this.#lastTime = Math.max(this.#lastTime, event.time ?? 0);
        this.#builder.add(event);
      }
    }
  }
}
