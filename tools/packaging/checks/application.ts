import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, inject } from "vitest";
import { FOLDER } from "../src/tarballs.js";
import { root, rootManifest } from "../src/workspace.js";

/** A directory outside the checkout, which holds the tarballs. */
export const scratch: string = inject("scratch");

/** A copy of `directory` in links, without Rust's programs. Git or Node may live beside them. */
function withoutRust(directory: string): string {
  if (!existsSync(join(directory, "cargo"))) return directory;
  const links = mkdtempSync(join(scratch, "bin-"));
  for (const name of readdirSync(directory)) {
    if (!/^(cargo|rust)/.test(name)) symlinkSync(join(directory, name), join(links, name));
  }
  return links;
}

/** A user's project, whose commands find neither the checkout's tools nor, by default, Rust. */
export class Application {
  readonly dir = mkdtempSync(join(scratch, "app-"));
  /** What was asked of the registry that stands in for `@moqtap`, a scope that others own in public. It has nothing. */
  readonly scopeRequests: string[] = [];
  readonly env: NodeJS.ProcessEnv;
  private readonly scopeRegistry = createServer((request, response) => {
    this.scopeRequests.push(decodeURIComponent(request.url));
    response.writeHead(404).end();
  });

  constructor({ rust = false } = {}) {
    const path = process.env.PATH.split(delimiter).filter((directory) => !directory.startsWith(root));
    const inherited = Object.entries(process.env).filter(([name]) => !/^(MOQTAP_|NODE_PATH$)/.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      PATH: (rust ? path : path.map(withoutRust)).join(delimiter),
      MOQTAP_CACHE_DIR: join(this.dir, "cache"),
      NO_COLOR: "1",
      npm_config_audit: "false",
      npm_config_fund: "false",
      npm_config_prefer_offline: "true",
      npm_config_update_notifier: "false",
    };
  }

  async create(): Promise<void> {
    await once(this.scopeRegistry.listen(0, "127.0.0.1"), "listening");
    const registry = `http://127.0.0.1:${this.scopeRegistry.address().port}/`;
    // The variable reaches the installs that npm starts in other directories; a shell may drop it.
    this.env["npm_config_@moqtap:registry"] = registry;
    this.write(".npmrc", `@moqtap:registry=${registry}\n`);
    this.write("package.json", JSON.stringify({ name: "application", private: true, type: "module" }));
    cpSync(join(scratch, FOLDER), join(this.dir, FOLDER), { recursive: true });
  }

  close(): void {
    this.scopeRegistry.close();
  }

  write(name: string, text: string): void {
    writeFileSync(join(this.dir, name), text);
  }

  async run(command: string, ...args: string[]): Promise<{ stdout: string; stderr: string }> {
    try {
      return await promisify(execFile)(command, args, { cwd: this.dir, env: this.env });
    } catch (error) {
      throw new Error(`${error.message}\n${error.stdout}`);
    }
  }

  /** Runs a module, and returns the JSON that it prints. */
  async evaluate(source: string): Promise<unknown> {
    this.write("probe.js", source);
    return JSON.parse((await this.run("node", "probe.js")).stdout);
  }

  get command(): string {
    return join(this.dir, "node_modules", ".bin", "moqtap");
  }

  moqtap(...args: string[]): Promise<{ stdout: string; stderr: string }> {
    return this.run(this.command, ...args);
  }

  startMoqtap(...args: string[]): ChildProcess {
    return spawn(this.command, args, { cwd: this.dir, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
  }

  pnpm(...args: string[]): Promise<unknown> {
    return this.run("node", join(root, "node_modules", "pnpm", "bin", "pnpm.cjs"), ...args);
  }

  /** Compiles `source` with the strictest settings, checking the installed declarations too. */
  async checkTypes(source: string, types = ["node"]): Promise<void> {
    const compilerOptions = {
      strict: true,
      exactOptionalPropertyTypes: true,
      noUncheckedIndexedAccess: true,
      skipLibCheck: false,
      skipDefaultLibCheck: true,
      noEmit: true,
      module: "nodenext",
      target: "es2023",
      types,
    };
    this.write("consumer.ts", source);
    this.write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["consumer.ts"] }));
    await this.run(join(root, "node_modules", ".bin", "tsc"));
  }
}

/** What a TypeScript user installs beside moqtap. */
export const NODE_TYPES = `@types/node@${rootManifest.devDependencies["@types/node"]}`;

/** An application for the tests of the enclosing `describe`. */
export function applicationWith(install: (app: Application) => Promise<unknown>, options = {}): Application {
  const app = new Application(options);
  beforeAll(async () => {
    await app.create();
    await install(app);
  });
  afterAll(() => app.close());
  return app;
}
