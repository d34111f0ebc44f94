import type { Fact } from '../../format/facts.js';
import type { Effect } from '../../format/terms.js';
import * as notices from '../notices.js';

/** What a tool's failure means. Only a tool that said so, or never started, is known to have done nothing. */
export function threw(call: number, effect: Effect, how: 'refused' | 'missing' | 'crashed', error: string): Fact {
  const about = { type: 'threw', call, error } as const;
  if (how !== 'crashed') return { ...about, status: 'failed', message: how === 'refused' ? error : notices.TOOL_GONE };
  if (effect === 'read') return { ...about, status: 'failed', message: notices.READ_FAILED };
  return { ...about, status: 'unknown', message: null };
}
