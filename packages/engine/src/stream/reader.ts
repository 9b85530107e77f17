/** Cuts a stream into units. A pipe has one at a time, or none if it forwards the stream unparsed. */
export interface Reader {
  /** True if it has read all of the last chunk, and has neither kept nor shown a view of it. */
  readonly doneWithChunk?: boolean;
  push(chunk: Uint8Array): void;
  /** Handles one frame. Returns false if it needs more bytes, or has suspended the pipe. */
  step(): boolean;
  /** No more will come: forward a partial unit. It is an error only if the stream ended with FIN. */
  finish(withFin: boolean): void;
  /** The stream is cut. Returns how many bytes the reader was holding. */
  abandon(): number;
}
