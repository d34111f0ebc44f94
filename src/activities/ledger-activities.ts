import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Granting, HoldRequest } from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import type { StoredUnknown } from '../format/operations.js';
import type { LockOwner } from '../format/protocol.js';
import { ACTIVITY, type LedgerInput, LOCK_TAKEN, RELEASE_SIGNAL, UPDATE } from '../format/protocol.js';
import { describeIfAny } from '../history/describe.js';
import { holdId, ledgerId } from '../history/keys.js';
import { isOnlySlow, isStranded, whyStuck } from '../history/ledger-health.js';
import { inBatches } from './batches.js';
import { closeToMove, startLedger } from './ledger-start.js';
import { isOwnerGone } from './lock-owner.js';

const DEADLINE_MS = 14_000;
/** How often a worker that waits for a ledger checks whether that ledger can answer at all. */
const CHECK_MS = 1000;

type Batch = [HoldRequest, ...HoldRequest[]];

/**
 * A worker has one update in flight for each ledger. Temporal allows ten in all, and an eleventh
 * aborts the others too, so with an update for each request a busy ledger would answer nobody.
 */
export function ledgerActivities() {
  /** The ledgers that could not answer last time. They are checked first, so that no activity slot waits for them. */
  const stuck = new Set<string>();

  /** Throws if the ledger cannot answer. One that only lacks a worker is moved, which fails the updates that wait. */
  async function check(id: string): Promise<void> {
    const { client, info } = Context.current();
    // A check that fails proves nothing about the ledger, and the update has its own deadline.
    const ledger = await describeIfAny(client, id).catch(() => undefined);
    const isToMove = ledger && isStranded(ledger, info.taskQueue);
    if (isToMove) await closeToMove(client, ledger);
    const why = ledger && !isToMove && whyStuck(ledger);
    if (!why || (await isOnlySlow(client, ledger).catch(() => false))) return void stuck.delete(id);
    stuck.add(id);
    throw ApplicationFailure.nonRetryable(`The ledger ${id} ${why}.`, 'LedgerStuck');
  }

  async function watch(id: string, signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(CHECK_MS, undefined, { signal });
      await check(id);
    }
  }

  const update = (batch: Batch) =>
    deliver(batch[0].claim, async (client, id, signal) => {
      if (stuck.has(id)) await check(id);
      const answer = client.workflow.getHandle(id).executeUpdate<Granting[], [Batch]>(UPDATE.book, { args: [batch] });
      // Temporal itself rejects an update to a paused workflow, in words that do not name the ledger.
      const explained = answer.catch(async (error: unknown) => {
        if (!signal.aborted && !(error instanceof WorkflowNotFoundError)) await check(id);
        throw error;
      });
      return Promise.race([explained, watch(id, signal)]);
    });

  // A request that has waited this long is being tried again, and sending both would only lengthen the queue.
  const book = inBatches(update, DEADLINE_MS);
  const tell = inBatches(signal);

  const activity = (action: HoldRequest['action'], enqueue = tell) =>
    function send(input: LedgerInput, owner?: LockOwner) {
      const { claim: terms, replaces } = input;
      const retried = Context.current().info.attempt > 1 && !terms.waitMs && { retried: true };
      const manner = input.renew ? { renew: true } : retried;
      const corrected = replaces === undefined ? undefined : holdId({ ...input, call: replaces });
      return enqueue(ledgerId(terms), {
        action,
        id: holdId(input),
        claim: terms,
        owner,
        replaces: corrected,
        withinMs: input.withinMs,
        ...manner,
      });
    };
  const take = activity('take', book);

  /** Waiting by Temporal's retries takes no activity slot, and adds nothing to history. */
  async function lock(input: LedgerInput): Promise<Granting> {
    const { client, info } = Context.current();
    const { firstRunId, call, clearing, claim: terms } = input;
    const owner = { run: info.workflowExecution?.workflowId ?? '', firstRunId, call, clearing };
    let receipt = await take(input, owner);
    if (receipt?.blocker?.id && (await isOwnerGone(client, receipt.blocker, receipt.at))) {
      await tell(ledgerId(terms), { action: 'release', id: receipt.blocker.id, claim: terms });
      receipt = await take(input, owner);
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
      return await activity('spend', book)(input);
    } catch (error) {
      await activity('spend')(input);
      // No run needs an answer about an amount of 0.
      throw input.claim.amount === 0 ? ApplicationFailure.fromError(error, { nonRetryable: true }) : error;
    }
  }

  return {
    [ACTIVITY.reserve]: take,
    [ACTIVITY.lock]: lock,
    [ACTIVITY.confirm]: activity('confirm'),
    [ACTIVITY.spend]: (input: LedgerInput) => (input.claim.needs === undefined ? spend : take)(input),
    [ACTIVITY.release]: activity('release'),
  };
}

// Temporal stores a signal at once. An update needs a worker, and is dropped when ten others are waiting for one.
const signal = (batch: Batch): Promise<(Granting | null)[]> =>
  deliver(batch[0].claim, async (client, id) => {
    await client.workflow.getHandle(id).signal(RELEASE_SIGNAL, batch);
    return batch.map(() => null);
  });

/** Keeps the locks of an unknown write until it is resolved, whatever becomes of its run. */
export async function keepLocks({ write, firstRunId, call, locks }: StoredUnknown): Promise<void> {
  if (!locks) return;
  const holder = { firstRunId, call, clearing: locks.clearing };
  const owner = { ...holder, run: write.run, unknown: write.id };
  for (const terms of locks.claims)
    await signal([{ action: 'keep', id: holdId({ ...holder, args: null }), claim: terms, owner }]);
}

/** Sends something to the ledger of a budget or a lock, which is started if it is not open. */
async function deliver<T>(terms: Terms, send: (client: Client, id: string, signal: AbortSignal) => Promise<T>) {
  const { client, info } = Context.current();
  const id = ledgerId(terms);
  const deadline = Date.now() + DEADLINE_MS;
  const controller = new AbortController();
  // The SDK adds a listener for each call that it makes under the signal.
  setMaxListeners(0, controller.signal);
  async function attempt(): Promise<T> {
    // A ledger may close again at once: it is moved, is full, or has nothing left to keep.
    for (;;) {
      try {
        return await send(client, id, controller.signal);
      } catch (error) {
        if (!(error instanceof WorkflowNotFoundError) || Date.now() >= deadline) throw error;
      }
      await startLedger(client, terms, info.taskQueue);
    }
  }
  // This signal replaces that of the activity which began the batches: its timeout must not fail the others.
  return client
    .withAbortSignal(controller.signal, () => client.withDeadline(deadline, attempt))
    .finally(() => controller.abort());
}
