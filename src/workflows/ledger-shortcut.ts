// An activity for a ledger step costs a round trip through the server, and a workflow task. So where it is safe, the
// journal's activity does the step as it stores the entry. That is before the server has the entry: if the workflow
// task is lost, the call is decided again, and may be decided otherwise.
import { workflowInfo } from '@temporalio/workflow';
import { type CallRecord, isIn, mayHaveActed } from '../core/calls/call.js';
import { reportOf } from '../core/calls/give-back.js';
import type { Decide } from '../core/ports.js';
import { foldEntry } from '../core/record/fold.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import { type Entry, isStep, type Step, type Terms } from '../format/facts.js';
import type { LedgerInput, Shortcut } from '../format/protocol.js';
import { withFormat } from '../format/versions.js';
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

/** An entry, and the run's record once it has taken that entry in. */
export interface Decided {
  entry: Entry;
  after: RunRecord;
}

/**
 * After a reply's last call, a run usually has only to tell its ledgers and ask the model again. This gives one entry
 * that reports all that telling and goes on to the model, and the shortcuts that must succeed before it is stored.
 */
export function throughToModel(
  run: RunState,
  { entry, after }: Decided,
  decide: Decide,
  shortcuts: Shortcut[] = [],
): (Decided & { shortcuts: Shortcut[] }) | undefined {
  const { seen, at, facts, next } = entry;
  if (next.step === 'model' && shortcuts.length > 0) return { entry, after, shortcuts };
  // With a call in hand, deciding ahead would run its hooks for nothing.
  if (!isStep(next, ['release', 'confirm', 'unlock']) || after.inHand.length > 0) return undefined;
  const shortcut = shortcutTo(run, next, after);
  const ahead = shortcut && decide({ record: after, news: [reportOf(next)] });
  if (!shortcut || ahead?.facts.length !== 1) return undefined;
  const joined = withFormat({ seen, at, facts: [...facts, ...ahead.facts], next: ahead.next });
  return throughToModel(run, { entry: joined, after: foldEntry(after, ahead) }, decide, [...shortcuts, shortcut]);
}
