// What ends a run or an exchange from outside, and what then becomes of its calls.

import { closingExchange, type Ending, type Fact } from '../format/facts.js';
import { LIMITS } from '../format/limits.js';
import * as notices from './notices.js';
import type { Situation } from './ports.js';
import { type CallRecord, callAt, isStopping, latestCalls, type RunRecord, updatesOf } from './record/record.js';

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

/** Whether an interrupt has come that the run must take in now. It waits for a call that a person has approved. */
export const isInterrupted = (record: RunRecord, interrupts: number): boolean =>
  interrupts > record.interrupts &&
  !latestCalls(record).some(
    ({ firm, status, toolMessage }) => firm && status !== 'waiting' && toolMessage === undefined,
  );

/**
 * Skips the calls that will not run now. A deferred call outlives its exchange and every interrupt, but not the run.
 * It comes last, because its notice must not stand between other calls and their results, nor go to a sub-agent.
 * An `answer` that has come for it is put on record first.
 */
export function skipUnfinished(record: RunRecord, open: readonly CallRecord[], answer: Fact | undefined): Fact[] {
  const { ending, halt, deferred, delegation } = record;
  const over = ending ? 'run' : halt ? 'exchange' : 'task';
  const skipped = (call: CallRecord) => skip(call, notices.skipped(call.tool, over));
  if (open.length > 0) return isStopping(record) ? open.map(skipped) : [];
  if (deferred === null || delegation || !ending) return [];
  return [answer ?? skipped(callAt(record, deferred))];
}

function skip({ position }: CallRecord, answer: string): Fact {
  return { type: 'refused', call: position, hooks: [], status: 'skipped', answer };
}
