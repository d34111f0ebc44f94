import { Context } from '@temporalio/activity';
import { untilAborted, type Work } from '../models/deadline.js';

const HEARTBEAT_MS = 1000;

/**
 * Runs `work` with a signal that aborts at the deadline, on cancellation and when a shutdown runs out of time, and
 * then this rejects even if the work pays no heed. With `outlivesCancel`, the run's cancel is not passed on, because
 * half a write is worse than a whole one.
 */
export async function withDeadline<T>(timeoutMs: number, work: Work<T>, { outlivesCancel = false } = {}): Promise<T> {
  const context = Context.current();
  const controller = new AbortController();
  context.cancelled.catch((reason: unknown) => {
    if (!(outlivesCancel && context.cancellationDetails?.cancelRequested)) controller.abort(reason);
  });
  return untilAborted(controller, timeoutMs, work);
}

/** As `withDeadline`, and sends heartbeats for the work. */
export function withHeartbeats<T>(timeoutMs: number, work: Work<T>, options?: { outlivesCancel: boolean }): Promise<T> {
  const context = Context.current();
  const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  return withDeadline(timeoutMs, work, options).finally(() => clearInterval(heartbeats));
}
