// The steps that talk to a ledger: holds, locks and tokens.

import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  defineQuery,
  scheduleActivity,
  setHandler,
} from '@temporalio/workflow';
import { reportOf } from '../../core/calls/give-back.js';
import { callAt } from '../../core/record/record.js';
import { isConversation } from '../../core/scopes/scope.js';
import type { Fact, Receipt, Step, Terms } from '../../format/facts.js';
import { ACTIVITY, type LedgerInput, LOCK_QUERY, LOCK_TAKEN, type LockOwner } from '../../format/protocol.js';
import { causeOf, URGENT } from '../failures.js';
import { type Holder, holderOfHolds, holderOfLocks } from '../ledger-shortcut.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';

type Action = 'reserve' | 'release' | 'confirm' | 'lock' | 'spend';

/** Giving up on a hold costs one veto. Giving up on a release costs the budget that amount for a whole window. */
function attemptsAt(action: Action, { record }: RunState): number {
  if (action === 'release') return 30;
  // Somebody is waiting in a conversation, and four attempts take a minute at most.
  return isConversation(record) ? 4 : 12;
}

function askLedger(run: RunState, action: Action, holder: Holder, terms: Terms, options?: ActivityOptions) {
  const what = terms.waitMs ? 'the lock' : terms.amount;
  return scheduleActivity<Receipt>(ACTIVITY[action], [{ ...holder, claim: terms } satisfies LedgerInput], {
    startToCloseTimeout: '15s',
    retry: { initialInterval: '500ms', maximumInterval: '10s', maximumAttempts: attemptsAt(action, run) },
    priority: URGENT,
    summary: summary(action, `${what} of ${terms.rule} for ${terms.key}`),
    ...options,
  });
}

const unanswered = (error: unknown): Receipt => ({ outcome: 'unanswered', error: causeOf(error).message });

const holdOf = (run: RunState, call: number): Holder => holderOfHolds(run.key, callAt(run.record, call));
const lockOf = (run: RunState, call: number): Holder => holderOfLocks(run.key, callAt(run.record, call));

/** The ledger's answer, if it came with the entry. */
const receiptOfShortcut = ({ stored }: RunState): Receipt | undefined =>
  stored?.shortcut && 'used' in stored.shortcut ? stored.shortcut : undefined;

/** Whatever a ledger is not told stays held until it runs out, which errs on the safe side. */
async function tell(
  run: RunState,
  action: Action,
  holder: Holder,
  held: readonly Terms[],
): Promise<{ error?: string }> {
  if (run.stored?.shortcut) return {};
  const results = await Promise.allSettled(held.map((terms) => askLedger(run, action, holder, terms)));
  const failure = results.find((result) => result.status === 'rejected');
  return failure ? { error: causeOf(failure.reason).message } : {};
}

export async function reserve(run: RunState, { call, claim }: Step<'reserve'>): Promise<Fact[]> {
  const holder: Holder = { ...holdOf(run, call), ...(run.stored?.shortcut && { retried: true }) };
  const receipt = receiptOfShortcut(run) ?? (await askLedger(run, 'reserve', holder, claim).catch(unanswered));
  return [{ type: 'reserved', call, receipt }];
}

export async function release(run: RunState, { call, claims }: Step<'release'>): Promise<Fact[]> {
  return [{ type: 'released', call, ...(await tell(run, 'release', holdOf(run, call), claims)) }];
}

export async function confirm(run: RunState, step: Step<'confirm'>): Promise<Fact[]> {
  await tell(run, 'confirm', { withinMs: step.withinMs, ...holdOf(run, step.call) }, step.claims);
  return [reportOf(step)];
}

export async function lock(run: RunState, { call, claim: terms }: Step<'lock'>): Promise<Fact[]> {
  const wait = () =>
    askLedger(run, 'lock', lockOf(run, call), terms, {
      scheduleToCloseTimeout: terms.waitMs,
      retry: { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2s' },
      cancellationType: 'TRY_CANCEL',
    });
  const receipt = receiptOfShortcut(run) ?? (await run.interruptible(wait).catch(refusal));
  return [{ type: 'locked', call, receipt }];
}

function refusal(error: unknown): Receipt {
  // When the wait runs out, the last attempt's failure is either the cause or the cause of the timeout.
  const causes = error instanceof ActivityFailure ? [error.cause, error.cause?.cause] : [];
  const taken = causes.filter((cause) => cause instanceof ApplicationFailure).find(({ type }) => type === LOCK_TAKEN);
  if (!taken) return unanswered(error);
  const [unknown] = taken.details ?? [];
  return { outcome: 'refused', used: 1, at: Date.now(), ...(typeof unknown === 'string' && { unknown }) };
}

/** Tells a call that has waited out a lock's lease whether this run still has that lock. */
export function answerForLocks(run: RunState): void {
  const holds = ({ firstRunId, call, clearing }: LockOwner) => {
    const owner = run.record.calls[call];
    return (
      firstRunId === run.key &&
      !!owner &&
      owner.lockings === clearing &&
      'locks' in owner &&
      owner.locks.claims.length > 0
    );
  };
  setHandler(defineQuery<boolean, [LockOwner]>(LOCK_QUERY), holds, { description: 'Whether a call holds its locks.' });
}

export async function unlock(run: RunState, step: Step<'unlock'>): Promise<Fact[]> {
  await tell(run, 'release', lockOf(run, step.call), step.claims);
  return [reportOf(step)];
}

export async function spend(run: RunState): Promise<Fact[]> {
  const { number, claims, replaces } = run.record.metering;
  const holder = { firstRunId: run.key, call: number, args: 'tokens', replaces };
  const receipts = await Promise.all(claims.map((claim) => askLedger(run, 'spend', holder, claim).catch(unanswered)));
  return [{ type: 'spent', receipts }];
}
