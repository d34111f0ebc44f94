import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Granting, HoldRequest } from '../budgets/ledger.js';
import type { StoredUnknown } from '../format/operations.js';
import { ACTIVITY, type LedgerInput, LOCK_TAKEN } from '../format/protocol.js';
import { holdId } from '../history/keys.js';
import { type LedgerClient, signal } from './ledger-client.js';
import { isOwnerGone } from './lock-owner.js';
import { presentRun } from './present-run.js';

/** What the present activity sends a ledger for this input. */
export function requestFor(action: HoldRequest['action'], input: LedgerInput): HoldRequest {
  const { claim, replaces, withinMs, firstRunId, call, clearing } = input;
  const { attempt } = Context.current().info;
  const isLock = action === 'take' && !!claim.waitMs;
  const retried = (attempt > 1 || input.retried) && !claim.waitMs && { retried: true };
  return {
    ...{ action, id: holdId(input), claim, withinMs },
    ...(isLock && { owner: { run: presentRun().workflowId, firstRunId, call, clearing } }),
    ...(replaces !== undefined && { replaces: holdId({ ...input, call: replaces }) }),
    ...(input.renew ? { renew: true } : retried),
  };
}

export function ledgerActivities(ledgers: LedgerClient) {
  const take = (input: LedgerInput) => ledgers.ask(requestFor('take', input));

  /** Waiting by Temporal's retries takes no activity slot, and adds nothing to history. */
  async function lock(input: LedgerInput): Promise<Granting> {
    let receipt = await take(input);
    if (receipt?.blocker?.id && (await isOwnerGone(Context.current().client, receipt.blocker, receipt.at))) {
      await ledgers.tell({ action: 'release', id: receipt.blocker.id, claim: input.claim });
      receipt = await take(input);
    }
    if (receipt?.outcome === 'granted') return receipt;
    const unknown = receipt?.blocker?.owner?.unknown;
    throw ApplicationFailure.create({
      ...{ type: LOCK_TAKEN, message: 'another call holds the lock', category: 'BENIGN' },
      ...(unknown && { nonRetryable: true, details: [unknown] }),
    });
  }

  /** What a request has cost is stored even if the ledger does not answer, and so is the end of its estimate. */
  async function spend(input: LedgerInput) {
    try {
      return await ledgers.ask(requestFor('spend', input));
    } catch (error) {
      await ledgers.tell(requestFor('spend', input));
      // No run needs an answer about an amount of 0.
      throw input.claim.amount === 0 ? ApplicationFailure.fromError(error, { nonRetryable: true }) : error;
    }
  }

  return {
    [ACTIVITY.reserve]: take,
    [ACTIVITY.lock]: lock,
    [ACTIVITY.confirm]: (input: LedgerInput) => ledgers.tell(requestFor('confirm', input)),
    [ACTIVITY.spend]: (input: LedgerInput) => (input.claim.needs === undefined ? spend : take)(input),
    [ACTIVITY.release]: (input: LedgerInput) => ledgers.tell(requestFor('release', input)),
  };
}

/** Keeps the locks of an unknown write until it is resolved, whatever becomes of its run. */
export async function keepLocks({ write, firstRunId, call, locks }: StoredUnknown): Promise<void> {
  if (!locks) return;
  const holder = { firstRunId, call, clearing: locks.clearing };
  const owner = { ...holder, run: write.run, unknown: write.id };
  for (const terms of locks.claims)
    await signal([{ action: 'keep', id: holdId({ ...holder, args: null }), claim: terms, owner }]);
}
