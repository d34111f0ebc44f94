// One attempt of an activity at a model. Its failure tells Temporal whether and when to retry.

import { ApplicationFailure, activityInfo, CancelledFailure } from '@temporalio/activity';
import type { Replied } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { Completion } from '../format/messages.js';
import { type Attended, REQUEST_REFUSED, TOO_LONG } from '../format/protocol.js';
import { asModelFailure, callModel } from '../models/call-model.js';
import type { Model } from '../models/model.js';
import type { Ask } from '../models/recovery.js';
import { excerptOf, msSince } from '../models/wire.js';
import { countTokens } from './metrics.js';
import { withDeadline } from './with-heartbeats.js';

/** Fits in the 4 KB that Temporal keeps of a failure that it will retry, even once it is escaped as JSON. */
const MESSAGE_BYTES = 1750;
/** How long somebody who waits is kept waiting by a provider that fails. */
const PATIENCE_MS = 60_000;

export async function attempt<T>(model: Model, { attended }: Attended, work: (ask: Ask) => Promise<T>): Promise<T> {
  const began = performance.now();
  const ask: Ask = async (request) => {
    const reply = await withDeadline(model.timeoutMs, (signal) => callModel(model, { ...request, attended, signal }));
    countTokens(reply.usage);
    return reply;
  };
  try {
    return await work(ask);
  } catch (error) {
    if (error instanceof CancelledFailure) throw error;
    const { message, advice } = asModelFailure(error);
    const isLast =
      activityInfo().attempt >= Math.min(model.attempts, advice.attempts ?? Infinity) ||
      (!!attended && nextAttemptEndsAfter(msSince(began), advice.waitMs) > PATIENCE_MS);
    // Temporal replaces a larger failure that it will retry with "Failure exceeds size limit." So only the last
    // attempt's failure carries the response, and none has a stack, which would repeat the message.
    const failure = ApplicationFailure.create({
      type: advice.tooLong ? TOO_LONG : advice.refused ? REQUEST_REFUSED : 'ModelError',
      message: cut(message.replace(/[^\P{Cc}\n]/gu, ' '), MESSAGE_BYTES),
      nonRetryable: isLast,
      nextRetryDelay: advice.waitMs,
      details: isLast && advice.wire ? [excerptOf(advice.wire)] : [],
    });
    throw Object.assign(failure, { stack: '' });
  }
}

export async function attemptReply(model: Model, input: Attended, work: (ask: Ask) => Promise<Completion>) {
  const began = performance.now();
  return { type: 'replied', ...(await attempt(model, input, work)), ms: msSince(began) } satisfies Replied;
}

/** The time from the first attempt until the next would be over, if it takes as long as this one. Pauses double from 1 s. */
function nextAttemptEndsAfter(tookMs: number, waitMs: number | undefined): number {
  const { attempt, scheduledTimestampMs, currentAttemptScheduledTimestampMs } = activityInfo();
  const earlierMs = currentAttemptScheduledTimestampMs - scheduledTimestampMs;
  return earlierMs + tookMs + (waitMs ?? 1000 * 2 ** (attempt - 1)) + tookMs;
}
