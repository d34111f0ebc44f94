// The steps that ask a model, as the workflow and its activities carry them out.

import { messageOf } from '../basics/errors.js';
import { afterDiagnosis, giveUp, mayShorten, noReply } from '../core/refusals.js';
import { compacted, notCompacted } from '../core/transcript/compaction.js';
import { probesOf } from '../core/transcript/probes.js';
import { summaryPrompt } from '../core/transcript/summary-prompt.js';
import { requestOfTurn } from '../core/turn.js';
import type { Fact, Step } from '../format/facts.js';
import { type Ask, causeOf, diagnose, summarise } from '../models/recovery.js';
import type { RunInProcess } from './surroundings.js';

export function askModel(
  { record, world }: RunInProcess,
  step: Step<'model' | 'diagnose' | 'compact'>,
): Promise<Fact[]> {
  const ask: Ask = (request) => world.model(request);
  if (step.step === 'compact') {
    return summarise(ask, summaryPrompt(record, step.keep), { turn: record.turn }).then(
      (reply) => [compacted(record, step, reply)],
      (error) => notCompacted(record, step, messageOf(error), causeOf(error) !== 'other'),
    );
  }
  const { model: name, ...content } = requestOfTurn(record);
  const request = { turn: record.turn + 1, name, transcript: async () => content };
  if (step.step === 'diagnose') {
    return diagnose(ask, request, probesOf(record, !!record.refusal?.isTooLong)).then(
      (diagnosed) => afterDiagnosis(record, diagnosed),
      (error) => [giveUp(record, { reason: messageOf(error) })],
    );
  }
  return ask(request).then(
    (reply) =>
      reply.unusable?.early && mayShorten(record)
        ? noReply(record, { cause: 'too long', reason: reply.unusable.reason, usage: reply.usage })
        : [{ type: 'replied', ms: 0, ...reply }],
    (error) => noReply(record, { cause: causeOf(error), reason: messageOf(error) }),
  );
}
