import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { messageOf } from '../basics/errors.js';
import { cut } from '../format/limits.js';

/** Why an activity failed, without Temporal's wrapper. */
export function causeOf(error: unknown): { type: string | undefined; message: string } {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const type = cause instanceof ApplicationFailure ? (cause.type ?? undefined) : undefined;
  return { type, message: cut(messageOf(cause)) };
}

/** The priority of what has a time to begin in, and of what that waits for. It goes ahead of model calls. */
export const URGENT = { priorityKey: 1 };
