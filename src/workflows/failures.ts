import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { messageOf } from '../basics/errors.js';
import type { NoReply } from '../core/refusals.js';
import { cut } from '../format/limits.js';
import { REQUEST_REFUSED, TOO_LONG } from '../format/protocol.js';
import type { Usage } from '../format/terms.js';

/** Why an activity failed, without Temporal's wrapper. */
export function causeOf(error: unknown): { type: string | undefined; message: string } {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const type = cause instanceof ApplicationFailure ? (cause.type ?? undefined) : undefined;
  return { type, message: cut(messageOf(cause)) };
}

/** The priority of what has a time to begin in, and of what that waits for. It goes ahead of model calls. */
export const URGENT = { priorityKey: 1 };

/** Why a model's activity failed, in the terms of what might cure that. */
export function whyNoReply(error: unknown): NoReply {
  const { type, message: reason } = causeOf(error);
  if (type !== TOO_LONG) return { cause: type === REQUEST_REFUSED ? 'refused' : 'other', reason };
  const { details } = (error as ActivityFailure).cause as ApplicationFailure;
  return { cause: 'too long', reason, usage: details?.[1] as Usage | undefined };
}
