export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export const ignore = (): void => {};

/** A promise that is resolved from outside. The first value wins. */
export class Signal<T = void> {
  resolve: (value: T) => void = ignore;
  readonly promise = new Promise<T>((resolve) => {
    this.resolve = resolve;
  });
}

/** What `promise` gives, or undefined after `ms`. */
export function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Reads a stream to its end. A reset or a lost session is returned, so only an error of `take` rejects. */
export async function readAll<T>(stream: ReadableStream<T>, take: (item: T) => void): Promise<Error | undefined> {
  const reader = stream.getReader();
  for (;;) {
    const result = await reader.read().catch((error: Error) => ({ error }));
    if ("error" in result) return result.error;
    if (result.done) return undefined;
    take(result.value);
  }
}
