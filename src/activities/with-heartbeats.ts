import { Context } from '@temporalio/activity';
import { formatDuration } from '../basics/duration.js';

const HEARTBEAT_MS = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Runs `work` while sending heartbeats for it. Its signal aborts at the deadline, on cancellation and
 * when a shutdown runs out of time, and then this rejects even if the work pays no heed.
 */
export async function attend<T>(timeoutMs: number, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const context = Context.current();
  const controller = new AbortController();
  const { signal } = controller;
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  context.cancelled.catch((reason: unknown) => controller.abort(reason));

  const expire = () => controller.abort(new Error(`timed out after ${formatDuration(timeoutMs)}`));
  const deadline = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
  const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await Promise.race([aborted, work(signal)]);
  } finally {
    clearTimeout(deadline);
    clearInterval(heartbeats);
  }
}
