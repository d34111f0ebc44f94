import { UsageError } from '../basics/errors.js';
import { head } from '../format/limits.js';
import { asModelFailure, callModel, DEADLINE_MARGIN_MS } from './call-model.js';
import { isModel, type Model, ModelFailure } from './model.js';

/** Short enough for several reasons to fit in one failure's message. */
const REASON_BYTES = 500;

/**
 * Each turn starts from the first model, and goes at once to the next if that one fails. A refusal or a reply that
 * is cut off is no failure. When all fail, Temporal retries from the first. A name that a run gives is for the first.
 *
 * @example fallback(liveModel({ api: 'responses', model: 'gpt-5', timeout: '1m' }), aiSdkModel(anthropic('claude-sonnet-4-5')))
 */
export function fallback(first: Model, ...others: Model[]): Model {
  const models = [first, ...others];
  if (!models.every(isModel)) throw new UsageError('fallback takes models, such as liveModel() and aiSdkModel() make.');

  return {
    name: first.name,
    timeoutMs: models.reduce((sum, { timeoutMs }) => sum + timeoutMs, DEADLINE_MARGIN_MS),
    attempts: Math.max(...models.map(({ attempts }) => attempts)),
    async complete(request) {
      const failures: ModelFailure[] = [];
      const passedOver: { model: string; reason: string }[] = [];
      for (const [index, model] of models.entries()) {
        const name = index === 0 ? request.name : undefined;
        const label = name ?? model.name ?? `model ${index + 1}`;
        try {
          const completion = await callModel(model, { ...request, name });
          const all = [...passedOver, ...(completion.passedOver ?? [])];
          return { model: label, ...completion, ...(all.length > 0 && { passedOver: all }) };
        } catch (error) {
          request.signal.throwIfAborted();
          const failure = asModelFailure(error);
          // Another model must not answer in place of one that was asked for by a name that does not exist.
          if (name !== undefined && name !== model.name && failure.advice.unknownName) throw failure;
          failures.push(failure);
          passedOver.push({ model: label, reason: head(failure.message, REASON_BYTES) });
        }
      }
      const advice = failures.map((failure) => failure.advice);
      const waits = advice.flatMap(({ attempts, waitMs = 0 }) => (attempts === 1 ? [] : waitMs));
      const mayPass = advice.some(({ mayPass }) => mayPass);
      throw new ModelFailure(
        `No model could answer. ${passedOver.map(({ model, reason }) => `${model}: ${reason}`).join(' | ')}`,
        {
          attempts: Math.max(...advice.map(({ attempts = Infinity }) => attempts)),
          // The next attempt begins as soon as any of the models may be asked again.
          waitMs: (waits.length > 0 && Math.min(...waits)) || undefined,
          tooLong: advice.some(({ tooLong }) => tooLong),
          // A model that is only down may yet take the messages as they are.
          refused: !mayPass && advice.some(({ refused }) => refused),
          mayPass,
          wire: advice.findLast(({ wire }) => wire)?.wire,
        },
      );
    },
  };
}
