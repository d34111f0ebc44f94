// A request that somebody waits for. It is given up once the provider has been silent for a while, and so it asks for a
// stream even if nobody reads one: nothing else tells a long reply from none.

import { formatDuration } from '../basics/duration.js';
import { untilAborted } from './deadline.js';
import { isModelFailure, type Model, type ModelSettings } from './model.js';

const SILENT_MS = 50_000;

/** A model that was given a `timeout` waits for that long instead. */
export function attending({ timeout }: ModelSettings, complete: Model['complete']): Model['complete'] {
  if (timeout !== undefined) return complete;
  let mayStream = true;
  const attend: Model['complete'] = async (request) => {
    const controller = new AbortController();
    const silence = setTimeout(
      () => controller.abort(new Error(`got nothing for ${formatDuration(SILENT_MS)}`)),
      SILENT_MS,
    );
    const signal = AbortSignal.any([request.signal, controller.signal]);
    const onText = request.onText ?? (mayStream ? () => {} : undefined);
    try {
      return await untilAborted(controller, Infinity, () =>
        complete({ ...request, signal, onText, onProgress: () => void silence.refresh() }),
      );
    } catch (error) {
      if (request.onText || !onText || !isModelFailure(error) || !error.advice.refusesStream) throw error;
      mayStream = false;
      return attend(request);
    } finally {
      clearTimeout(silence);
    }
  };
  return (request) => (request.attended ? attend(request) : complete(request));
}
