/** The HTTP statuses that the proxy itself refuses with. */
export const STATUS = { badRequest: 400, timeout: 408, badGateway: 502, unavailable: 503 } as const;

/** Why a client gets no session, and the HTTP status that says so. */
export class Refusal extends Error {
  constructor(
    override readonly cause: string,
    message: string,
    readonly status: number = STATUS.badGateway,
  ) {
    super(message);
  }
}

/** The refusal of every client that is not yet in a session when the proxy closes. */
export function shuttingDown(): Refusal {
  return new Refusal("aborted", "the proxy is shutting down", STATUS.unavailable);
}

/** The termination code that tells an accepted client of a refusal. These three are the same on every draft. */
export function terminationCodeOf({ cause, status }: Refusal): bigint {
  const [noError, internalError, unauthorized] = [0n, 1n, 2n];
  if (cause === "aborted") return noError;
  return status === 401 || status === 403 ? unauthorized : internalError;
}
