// What ends a run or an exchange from outside, and what then becomes of its calls.
import { closingExchange, type Ending, type Fact } from '../format/facts.js';
import { LIMITS } from '../format/limits.js';
import * as notices from './notices.js';
import type { Situation } from './ports.js';
import { type CallRecord, callAt, isStopping, type RunRecord, updatesOf } from './record/record.js';

/** Why the run may begin nothing more, if that is so. */
export function reasonToClose(record: RunRecord, { cancelled, history }: Situation): Ending | undefined {
  if (cancelled) return { ended: 'cancelled' };
  const updates = updatesOf(record) - record.execution.updatesBefore;
  const fits = history.bytes < LIMITS.historyBytes && history.events < LIMITS.historyEvents && updates < LIMITS.updates;
  return fits ? undefined : { ended: 'history_full', reason: "the run was near the limits of Temporal's history" };
}

/** Ends what the model was working on: a sub-agent's task, or else the exchange of a chat, or else the run. */
export const closingTask = ({ delegation, settings }: RunRecord, ending: Ending): Fact =>
  delegation ? { type: 'closing', ending, delegation: true } : closingExchange(settings, ending);

/**
 * Skips the calls that will not run now. A deferred call outlives its exchange, but not an interrupt or the
 * run. It comes last, because its notice must not stand between other calls and their results, nor go to a sub-agent.
 */
export function skipUnfinished(record: RunRecord, open: readonly CallRecord[]): Fact[] {
  const { ending, halt, deferred, withdrawing, delegation } = record;
  const over = ending ? 'run' : halt ? 'exchange' : 'task';
  const skipped = isStopping(record) ? open.map((call) => skip(call, notices.skipped(call.tool, over))) : [];
  if (deferred === null || delegation || !(ending || withdrawing)) return skipped;
  const call = callAt(record, deferred);
  return [
    ...skipped,
    skip(call, ending ? notices.skipped(call.tool, over) : notices.invalid(call.tool, notices.WITHDRAWN)),
  ];
}

function skip({ position }: CallRecord, answer: string): Fact {
  return { type: 'refused', call: position, hooks: [], status: 'skipped', answer };
}
