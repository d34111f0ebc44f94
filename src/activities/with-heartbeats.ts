import { Context } from '@temporalio/activity';
import { formatDuration } from '../basics/duration.js';
import { LONGEST_TIMER_MS } from '../models/model.js';

const HEARTBEAT_MS = 1000;

type Work<T> = (signal: AbortSignal) => T | Promise<T>;

/**
 * Runs `work` with a signal that aborts at the deadline, on cancellation and when a shutdown runs out of time, and
 * then this rejects even if the work pays no heed. With `outlivesCancel`, the run's cancel is not passed on, because
 * half a write is worse than a whole one.
 */
export async function withDeadline<T>(timeoutMs: number, work: Work<T>, { outlivesCancel = false } = {}): Promise<T> {
  const context = Context.current();
  const controller = new AbortController();
  const { signal } = controller;
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  context.cancelled.catch((reason: unknown) => {
    if (!(outlivesCancel && context.cancellationDetails?.cancelRequested)) controller.abort(reason);
  });

  const expire = () => controller.abort(new Error(`timed out after ${formatDuration(timeoutMs)}`));
  const deadline = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
  try {
    return await Promise.race([aborted, work(signal)]);
  } finally {
    clearTimeout(deadline);
  }
}

/** As `withDeadline`, and sends heartbeats for the work. */
export function withHeartbeats<T>(timeoutMs: number, work: Work<T>, options?: { outlivesCancel: boolean }): Promise<T> {
  const context = Context.current();
  const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  return withDeadline(timeoutMs, work, options).finally(() => clearInterval(heartbeats));
}
