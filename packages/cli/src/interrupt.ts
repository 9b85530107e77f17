const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Resolves at Ctrl-C, SIGTERM, or when standard output's reader has gone. A second signal ends the process at once. */
export function interrupted(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      for (const signal of SIGNALS) process.off(signal, stop);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, stop);
    process.stdout.once("error", stop);
  });
}
