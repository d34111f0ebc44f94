import { formatDuration } from '../basics/duration.js';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Work<T> = (signal: AbortSignal) => T | Promise<T>;

/** Runs `work` until `controller` aborts, as it does at the deadline. This then rejects even if the work pays no heed. */
export async function untilAborted<T>(controller: AbortController, timeoutMs: number, work: Work<T>): Promise<T> {
  const { signal } = controller;
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const expire = () => controller.abort(new Error(`timed out after ${formatDuration(timeoutMs)}`));
  const deadline = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
  try {
    return await Promise.race([aborted, work(signal)]);
  } finally {
    clearTimeout(deadline);
  }
}
