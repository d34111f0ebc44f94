// How long a call can take from its clearing to its last effect. Holds and locks last that long.

import type { Plan } from '../../format/terms.js';

/** From the grant of a hold or lock to the dispatch. A call that takes longer gives them back and starts over. */
export const PREPARE_MS = 60_000;
/** From the dispatch until a worker takes the call. After that it is withdrawn and judged again. */
export const BEGIN_MS = 10_000;
/** A worker that has not been heard from for this long is taken as lost. */
export const SILENCE_MS = 15_000;
/** For a model's activity. The worker keeps the model's own deadline, which leaves out a wait for the worker's cap. */
export const MODEL_ACTIVITY_MS = 30 * 24 * 3_600_000;
/** The pause before a tool's second attempt. It doubles up to the longest. */
export const RETRY_MS = { first: 1000, longest: 30_000 };

/** The longest time from the grant of a hold or lock until its call can no longer act. */
export function actsWithin({ attempts, timeoutMs }: Plan): number {
  const pause = Math.min(RETRY_MS.longest, RETRY_MS.first * 2 ** attempts);
  return PREPARE_MS + attempts * (BEGIN_MS + SILENCE_MS + timeoutMs) + (attempts - 1) * pause;
}
