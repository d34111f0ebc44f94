import { messageOf } from '../basics/errors.js';
import type { Completion } from '../format/messages.js';
import { checkCompletion } from './check-completion.js';
import { untilAborted } from './deadline.js';
import { isModelFailure, type Model, ModelFailure, type ModelRequest } from './model.js';

/** What a model that calls others adds to their deadlines, so that theirs pass first and the failure names them. */
export const DEADLINE_MARGIN_MS = 1000;

/**
 * One attempt at a model, within that model's own deadline. It resolves with a completion that is safe to store.
 * It rejects with the reason of the request's signal, or else with a `ModelFailure` whose advice respects the
 * model's `attempts`.
 */
export async function callModel(model: Model, request: ModelRequest): Promise<Completion> {
  request.signal.throwIfAborted();
  const controller = new AbortController();
  const passOn = () => controller.abort(request.signal.reason);
  request.signal.addEventListener('abort', passOn);
  let isOver = false;
  // Each call is an attempt of its own, and a model that writes on after its deadline must not disturb the next.
  const onText = (text: string, attempt: unknown = controller) => {
    if (!isOver) request.onText?.(text, attempt);
  };
  const own = { ...request, signal: controller.signal, ...(request.onText && { onText }) };
  const complete = async () => checkCompletion(await model.complete(own), model, request);
  try {
    return await untilAborted(controller, model.timeoutMs, complete);
  } catch (error) {
    request.signal.throwIfAborted();
    const { message, advice } = asModelFailure(error);
    const attempts = Math.min(model.attempts, advice.attempts ?? Infinity);
    throw new ModelFailure(message, { mayPass: advice.attempts !== 1, ...advice, attempts });
  } finally {
    isOver = true;
    request.signal.removeEventListener('abort', passOn);
  }
}

export const asModelFailure = (error: unknown): ModelFailure =>
  isModelFailure(error) ? error : new ModelFailure(`The model call ${messageOf(error)}`);
