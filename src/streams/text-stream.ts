/**
 * Carries the text of replies from workers to clients while it is being written, by plain publish and subscribe.
 * It is a preview, and may lose any message: every reply also arrives whole from history. Each run has a channel.
 */
export interface TextStream {
  /** A worker calls this when it starts. It rejects only if the stream can never work. */
  open?(): Promise<void>;
  /** Nothing waits for this, so a stream that cannot keep up must drop the message. */
  publish(channel: string, message: string): unknown;
  /** Resolves once `listener` is given what is published, which lasts until `signal` aborts. */
  subscribe(channel: string, listener: (message: string) => void, signal: AbortSignal): Promise<void>;
  /** Lets go of its connections. Whoever made the stream closes it, since workers and clients may share one. */
  close(): Promise<void>;
}
