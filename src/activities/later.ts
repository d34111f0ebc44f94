import { type Duration, toMs } from '../basics/duration.js';
import { checkOptions } from '../basics/options.js';
import type { Returned } from '../format/facts.js';
import type { Effect } from '../format/terms.js';
import { toResult } from './tool-result.js';

/** Every copy of this package knows this mark. */
const LATER = Symbol.for('loop-veto.later');

export interface Later {
  readonly [LATER]: number;
}

/**
 * Returned by a write's function, to say that the write has begun and `complete` will give its outcome. With none
 * within `timeout`, by default 24 hours, the write is `unknown`.
 */
export function later(options: { timeout?: Duration | undefined } = {}): Later {
  checkOptions('later', options, ['timeout']);
  return { [LATER]: toMs(options.timeout ?? '24h') };
}

/** What the run is told of a function that has returned. */
export function returnedBy(call: number, effect: Effect, value: unknown): Returned {
  const laterMs: unknown = Object(value)[LATER];
  if (typeof laterMs !== 'number') return { type: 'returned', call, result: toResult(value) };
  if (effect === 'read') throw new Error('The tool returned later(), which only a write can.');
  return { type: 'returned', call, result: null, laterMs };
}
