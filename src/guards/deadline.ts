import { type Duration, formatDuration, type Guard, type Run, type Tools, toMs, veto } from '../api/index.js';
import { checkGuard, DURATION } from './options.js';

export interface DeadlineOptions {
  name: string;
  /** Counted from the start of the run. */
  after: Duration;
}

/**
 * Ends the run at its first reply or call after the deadline. What is in flight is not interrupted.
 *
 * @example deadline({ name: 'ten_minutes', after: '10m' })
 */
export function deadline<T extends Tools, Context>(options: DeadlineOptions): Guard<T, Context> {
  checkGuard('deadline', options, { after: DURATION });
  const { name, after } = options;
  const allowed = toMs(after);
  const check = (_subject: unknown, run: Run<T, Context>) =>
    run.now - run.startedAt > allowed
      ? veto(`the run is past its deadline of ${formatDuration(allowed)}`, { onVeto: 'stop' })
      : undefined;
  return () => ({ name, holdsText: false, pre: check, reply: check });
}
