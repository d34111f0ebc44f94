// An activity for a ledger step costs a round trip through the server, and a workflow task. So where it is safe, the
// journal's activity does the step as it stores the entry. That is before the server has the entry: if the workflow
// task is lost, the call is decided again, and may be decided otherwise.
import { workflowInfo } from '@temporalio/workflow';
import { type CallRecord, isIn, mayHaveActed } from '../core/calls/call.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import { isStep, type Step, type Terms } from '../format/facts.js';
import type { LedgerInput, Shortcut } from '../format/protocol.js';
import type { RunState } from './run-state.js';

export type Holder = Omit<LedgerInput, 'claim'>;

export const holderOfHolds = (firstRunId: string, call: CallRecord): Holder => ({
  ...{ firstRunId, call: call.position, args: call.args, clearing: call.clearings },
  ...(mayHaveActed(call) && { renew: true }),
});

/** A call's arguments may change while it holds a lock, so they are no part of the lock's id. */
export const holderOfLocks = (firstRunId: string, { position, lockings }: CallRecord): Holder => ({
  firstRunId,
  call: position,
  args: null,
  clearing: lockings,
});

/** `record` is the run's once it has taken in the entry whose step is `next`. */
export function shortcutTo(run: RunState, next: Step, record: RunRecord): Shortcut | undefined {
  if (!isStep(next, ['reserve', 'lock', 'release', 'confirm', 'unlock'])) return undefined;
  const call = callAt(record, next.call);
  const holder = (isStep(next, ['lock', 'unlock']) ? holderOfLocks : holderOfHolds)(run.key, call);

  if ('claim' in next) {
    // Taking too much is safe. But the server may drop a task that an update began, with no worker lost.
    if (run.wokeAt === workflowInfo().historyLength) return undefined;
    return { action: 'take', inputs: [{ ...holder, claim: next.claim }] };
  }
  // Giving back is safe only if no other decision could run the call, which is when its outcome is in history.
  const hasRun = isIn(call, 'over') && (call.status === 'done' || call.status === 'failed') && !call.plan?.local;
  if (!hasRun) return undefined;
  const inputs = next.claims.map((claim: Terms) => ({ ...holder, claim }));
  return { action: next.step === 'confirm' ? 'confirm' : 'release', inputs };
}
