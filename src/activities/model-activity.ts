import { ApplicationFailure, activityInfo, CancelledFailure } from '@temporalio/activity';
import { messageOf } from '../basics/errors.js';
import type { Replied } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { ModelInput } from '../format/protocol.js';
import { type Model, ModelFailure } from '../models/model.js';
import { countTokens } from './metrics.js';
import type { Transcripts } from './transcripts.js';
import { attend } from './with-heartbeats.js';

export async function askModel(model: Model, transcripts: Transcripts, input: ModelInput): Promise<Replied> {
  const { attempt } = activityInfo();
  const began = performance.now();
  try {
    const completion = await attend(model.timeoutMs, (signal) =>
      model.complete({ turn: input.turn, name: input.model, transcript: () => transcripts.of(input), signal }),
    );
    countTokens(completion.usage);
    return { type: 'replied', ...completion, ms: Math.round((performance.now() - began) * 10) / 10 };
  } catch (error) {
    if (error instanceof CancelledFailure) throw error;
    const failure = error instanceof ModelFailure ? error : new ModelFailure(`The model call ${messageOf(error)}`);
    throw ApplicationFailure.create({
      type: 'ModelError',
      message: cut(failure.message),
      nonRetryable: attempt >= Math.min(model.attempts, failure.advice.attempts ?? Infinity),
      nextRetryDelay: failure.advice.waitMs,
      details: failure.advice.wire ? [failure.advice.wire] : [],
    });
  }
}
