// What ends a scope from outside, and what then becomes of its calls.

import type { Ending, Fact } from '../../format/facts.js';
import { LIMITS } from '../../format/limits.js';
import type { CallRecord } from '../calls/call.js';
import { isIn } from '../calls/call.js';
import { openCalls } from '../calls/later.js';
import * as notices from '../notices.js';
import type { Situation } from '../ports.js';
import type { RunRecord } from '../record/record.js';
import { callsInHand, updatesOf } from '../record/record.js';
import { endedScope } from './scope.js';

/** How much of an execution's history is used, by the limit that is nearest. At 1 it is full. */
export const historyUsed = (record: RunRecord, { history }: Situation): number =>
  Math.max(
    history.bytes / LIMITS.historyBytes,
    history.events / LIMITS.historyEvents,
    (updatesOf(record) - record.execution.updatesBefore) / LIMITS.updates,
  );

/** Why the run may begin nothing more, if that is so. */
export function reasonToClose(record: RunRecord, situation: Situation): Ending | undefined {
  if (situation.cancelled) return { ended: 'cancelled' };
  if (historyUsed(record, situation) < 1) return undefined;
  return { ended: 'history_full', reason: "the run was near the limits of Temporal's history" };
}

function isApproved(call: CallRecord): boolean {
  const last = isIn(call, 'judging', 'cleared', 'running', 'lapsed', 'suspended') && call.trial.approvals.at(-1);
  return !!last && last.answer.outcome === 'approved' && !last.older;
}

export const hasApprovedCall = (record: RunRecord): boolean => callsInHand(record).some(isApproved);

/** Whether an interrupt has come that the run must take in now. It waits for a call that a person has approved. */
export const isInterrupted = (record: RunRecord, interrupts: number): boolean =>
  interrupts > record.interrupts && !hasApprovedCall(record);

/**
 * Gives up the calls of a scope that has ended. A deferred call belongs to the run, and so outlives every exchange and
 * interrupt.
 */
export function skipUnfinished(record: RunRecord): Fact[] | undefined {
  const scope = endedScope(record);
  if (!scope) return undefined;
  const giveUp = ({ phase, position: call, tool }: CallRecord): Fact =>
    phase === 'promised'
      ? { type: 'overdue', call, error: notices.ENDED_FIRST }
      : { type: 'refused', call, hooks: [], status: 'skipped', answer: notices.skipped(tool, scope) };
  const open = callsInHand(record);
  if (open.length > 0) return open.map(giveUp);
  const [deferred] = scope === 'run' && !record.task ? openCalls(record, 'waiting', 'promised') : [];
  return deferred && [giveUp(deferred)];
}
