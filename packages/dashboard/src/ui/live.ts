// The page's side of the control API.

import type { DraftId } from "@moqtap/capability";
import type { DraftInfo, Status } from "../shared/contract.js";
import { TraceBuilder } from "../trace/builder.js";
import type { Trace } from "../trace/trace.js";
import { recall, remember } from "./browser/storage.js";
import type { Source } from "./source.js";

/** How many objects a live page keeps. */
const LIVE_LIMIT = 200_000;
const POLL_MS = 1000;
const SILENCE_MS = 3000;
const TIMEOUT_MS = 15_000;

/** "silent": it takes connections and does not answer. "restarted": another proxy has taken its port. */
export type Connection = "connecting" | "open" | "silent" | "lost" | "locked" | "restarted";

/** A rule as its user wrote it. */
export class Yaml {
  constructor(readonly text: string) {}
}

function isTimeout(error: unknown): boolean {
  return error instanceof DOMException && error.name === "TimeoutError";
}

export function whyFailed(error: unknown): string {
  if (isTimeout(error)) return "The proxy did not answer. It may still make the change.";
  return error instanceof TypeError ? "The proxy cannot be reached." : (error as Error).message;
}

export class Live implements Source {
  readonly live = this;
  readonly warnings = [];
  connection: Connection = "connecting";
  status: Status | undefined;
  /** Why the last command was refused. */
  problem: string | undefined;
  /** Whether the proxy has turned down the token that was last given. */
  tokenRefused = false;
  #token = recall("token") ?? "";
  readonly #builder = new TraceBuilder(LIVE_LIMIT);
  #lastSeq = 0;
  #reading = false;
  #heardAt = 0;
  #polls = 0;
  #newestAnswered = 0;
  /** The proxy's clock less the page's. */
  #clockOffset = Number.NEGATIVE_INFINITY;
  #lastTime = 0;

  get trace(): Trace {
    return this.#builder.trace;
  }

  get title(): string {
    return this.status ? `${this.status.url} → ${this.status.upstream}` : "";
  }

  /** Nothing that is asked of the proxy can succeed. */
  get isGone(): boolean {
    return this.connection === "lost" || this.connection === "restarted";
  }

  get startedAt(): string | undefined {
    return this.status?.startedAt;
  }

  /** The proxy's clock. It stands still while the proxy cannot be reached. */
  now(): number {
    if (this.connection === "open") this.#lastTime = Math.max(this.#lastTime, performance.now() + this.#clockOffset);
    return this.#lastTime;
  }

  /** Follows the proxy for as long as the page is open, and reconnects by itself. */
  start(): void {
    this.#takeTokenFromAddress();
    addEventListener("hashchange", () => this.#takeTokenFromAddress());
    const repeat = (): void => void this.#poll().then(() => setTimeout(repeat, POLL_MS));
    repeat();
  }

  unlock(token: string): void {
    // No header could carry any other.
    this.tokenRefused = /[^ -~]/.test(token);
    if (this.tokenRefused) return;
    this.#token = token;
    remember("token", token);
    void this.#poll();
  }

  async get<T>(path: string): Promise<T> {
    return (await this.request("GET", path)).json();
  }

  draft(draft: DraftId): Promise<DraftInfo> {
    return this.get(`drafts/${draft}`);
  }

  /** Asks for a change, and resolves with the answer once `status` shows it. */
  async change<T>(method: string, path: string, body?: unknown): Promise<T> {
    if (this.connection === "restarted") throw new Error("The proxy that this page shows has gone.");
    const answer = await (await this.request(method, path, body)).json();
    await this.#poll();
    return answer;
  }

  /** As `change`, but a failure goes to `problem`. */
  command(method: string, path: string, body?: unknown): Promise<void> {
    return this.attempt(() => this.change(method, path, body));
  }

  async attempt(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
      this.problem = undefined;
    } catch (error) {
      this.problem = whyFailed(error);
    }
  }

  async request(
    method: string,
    path: string,
    body?: unknown,
    signal: AbortSignal | null = AbortSignal.timeout(TIMEOUT_MS),
  ): Promise<Response> {
    const isYaml = body instanceof Yaml;
    const headers = new Headers({ "content-type": isYaml ? "application/yaml" : "application/json" });
    const token = this.#token;
    if (token) headers.set("authorization", `Bearer ${token}`);
    const content = isYaml ? body.text : JSON.stringify(body);
    const response = await fetch(`api/${path}`, { method, headers, body: content, signal });
    if (response.status === 401 && token === this.#token) {
      this.connection = "locked";
      this.tokenRefused ||= token !== "";
    }
    if (!response.ok) throw new Error((await response.json()).error);
    return response;
  }

  /** It does not stay there, since the address is for passing on. */
  #takeTokenFromAddress(): void {
    const parts = location.hash.slice(1).split("&");
    const given = parts.find((part) => part.startsWith("token="));
    if (given === undefined) return;
    const rest = parts.filter((part) => part !== given).join("&");
    history.replaceState(null, "", location.pathname + location.search + (rest && `#${rest}`));
    // A plus sign, which base64 has, would be read as a space.
    this.unlock(new URLSearchParams(given.replaceAll("+", "%2B")).get("token") ?? "");
  }

  async #poll(): Promise<void> {
    const turn = ++this.#polls;
    // A late answer still counts, and so does an event: a busy proxy is not a suspended one.
    const watch = setInterval(() => {
      if (this.connection === "open" && performance.now() - this.#heardAt > SILENCE_MS) this.connection = "silent";
    }, POLL_MS);
    const answer = await this.request("GET", "status")
      .then((response): Promise<Status> => response.json())
      .catch((error: Error) => error);
    clearInterval(watch);
    if (turn < this.#newestAnswered || this.connection === "restarted") return;
    this.#newestAnswered = turn;
    if (answer instanceof Error) {
      if (isTimeout(answer)) this.connection = "silent";
      else if (this.connection !== "locked" || answer instanceof TypeError) this.connection = "lost";
    } else if (this.status && this.status.startedAt !== answer.startedAt) {
      this.connection = "restarted";
    } else {
      Object.assign(this, { status: answer, connection: "open", tokenRefused: false });
      this.#heardAt = performance.now();
      // The quickest answer gives the best reading.
      this.#clockOffset = Math.max(this.#clockOffset, answer.time - performance.now());
      if (!this.#reading) void this.#readEvents();
    }
  }

  /** Only a poll starts it, so that the events of another proxy, which numbers them afresh, are never mixed in. */
  async #readEvents(): Promise<void> {
    this.#reading = true;
    try {
      const { body } = await this.request("GET", `events?after=${this.#lastSeq}`, undefined, null);
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
        this.#heardAt = performance.now();
        if (this.connection === "silent") this.connection = "open";
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop() ?? "";
        for (const line of lines) this.#add(line);
      }
    } catch (error) {
      if (this.connection === "open" && !(error instanceof TypeError)) this.problem = whyFailed(error);
    }
    this.#reading = false;
  }

  #add(line: string): void {
    const event = JSON.parse(line);
    this.#lastSeq = event.seq ?? this.#lastSeq + event.count;
    this.#lastTime = Math.max(this.#lastTime, event.time ?? 0);
    this.#builder.add(event);
  }
}
