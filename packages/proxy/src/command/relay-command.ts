// A relay that is started for one run, and stopped after it.

import type { Writable } from "node:stream";
import { ClientCommand } from "./client-command.js";
import { CommandOutput } from "./command-output.js";
import { describeExit, quote } from "./exit-words.js";
import { PrivateDirectory } from "./private-directory.js";

const SHELL = process.platform === "win32" ? [process.env.ComSpec ?? "cmd.exe", "/d", "/s", "/c"] : ["/bin/sh", "-c"];

export class RelayCommand {
  readonly #death = new AbortController();
  /** Aborted if it ends before it is stopped. */
  readonly death: AbortSignal = this.#death.signal;

  private constructor(
    private readonly command: ClientCommand,
    private readonly output: CommandOutput,
  ) {
    void command.exited.then(() => this.#death.abort());
  }

  /** `line` is for the shell. */
  static async start(line: string, shownOn: Writable | undefined): Promise<RelayCommand> {
    const directory = new PrivateDirectory();
    const output = new CommandOutput(directory.path, [shownOn, shownOn]);
    const surroundings = { variables: {}, output, cleanUp: directory.remove };
    const command = await ClientCommand.start([...SHELL, line], surroundings).finally(directory.remove);
    return new RelayCommand(command, output);
  }

  /** Says how it died, if it had. */
  async stop(hideSecrets: (text: string) => string): Promise<string | undefined> {
    const hadDied = this.death.aborted;
    const exit = await this.command.stop();
    const lines = await this.output.finish(hideSecrets);
    return hadDied ? describeExit(exit, "the relay") + quote(lines) : undefined;
  }
}
