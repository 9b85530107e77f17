const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** npm and npx pass on the Ctrl-C that the terminal has already sent here, so one key press can come twice. */
const ECHO_MS = 250;

/** Resolves at Ctrl-C, SIGTERM, or when standard output's reader has gone. A later signal ends the process at once. */
export function interrupted(): Promise<void> {
  return new Promise((resolve) => {
    const stopListening = (): void => {
      for (const signal of SIGNALS) process.off(signal, stop);
    };
    const stop = (): void => {
      setTimeout(stopListening, ECHO_MS).unref();
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, stop);
    process.stdout.once("error", stop);
  });
}
