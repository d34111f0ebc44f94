import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { emptyAt, emptyLedger, type Granting, type HoldRequest, keptFor } from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import type { StoredUnknown } from '../format/operations.js';
import type { LockOwner } from '../format/protocol.js';
import { ACTIVITY, LEDGER_WORKFLOW, type LedgerInput, LOCK_TAKEN, RELEASE_SIGNAL, UPDATE } from '../format/protocol.js';
import { describeIfAny } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { holdId, ledgerId } from '../history/keys.js';
import { howLost, UNTAKEN_MS, whyStuck } from '../history/ledger-health.js';
import { ledgerIn } from '../history/ledger-history.js';
import { isOpen } from '../history/status.js';
import { inBatches } from './batches.js';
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

  async function refuseIfStuck(id: string, overdue: boolean): Promise<void> {
    const { client, info } = Context.current();
    // A check that fails proves nothing about the ledger, and the update has its own deadline.
    const why = await describeIfAny(client, id)
      .then((ledger) => ledger && whyStuck(client, ledger, { servedQueue: info.taskQueue, overdue }))
      .catch(() => undefined);
    if (!why) return void stuck.delete(id);
    stuck.add(id);
    throw ApplicationFailure.nonRetryable(`The ledger ${id} ${why}.`, 'LedgerStuck');
  }

  async function watch(id: string, signal: AbortSignal): Promise<never> {
    for (const since = Date.now(); ; ) {
      await sleep(CHECK_MS, undefined, { signal });
      await refuseIfStuck(id, Date.now() - since >= UNTAKEN_MS);
    }
  }

  const update = (batch: Batch) =>
    deliver(batch[0].claim, async (client, id, signal) => {
      if (stuck.has(id)) await refuseIfStuck(id, true);
      const answer = client.workflow.getHandle(id).executeUpdate<Granting[], [Batch]>(UPDATE.book, { args: [batch] });
      // Temporal itself rejects an update to a paused workflow, in words that do not name the ledger.
      const explained = answer.catch(async (error: unknown) => {
        if (!signal.aborted && !(error instanceof WorkflowNotFoundError)) await refuseIfStuck(id, false);
        throw error;
      });
      return Promise.race([explained, watch(id, signal)]);
    });

  const book = inBatches(update);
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

  return {
    [ACTIVITY.reserve]: take,
    [ACTIVITY.lock]: lock,
    [ACTIVITY.confirm]: activity('confirm'),
    [ACTIVITY.spend]: (input: LedgerInput) => (input.claim.needs === undefined ? activity('spend', book) : take)(input),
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
  const controller = new AbortController();
  // The SDK adds a listener for each call that it makes under the signal.
  setMaxListeners(0, controller.signal);
  async function attempt(): Promise<T> {
    try {
      return await send(client, id, controller.signal);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
    await startLedger(client, terms, info.taskQueue);
    return send(client, id, controller.signal);
  }
  // This signal replaces that of the activity which began the batches: its timeout must not fail the others.
  return client
    .withAbortSignal(controller.signal, () => client.withDeadline(Date.now() + DEADLINE_MS, attempt))
    .finally(() => controller.abort());
}

/** Starts a ledger that keeps the locks and the longest window of the one before it. */
async function startLedger(client: Client, terms: Terms, taskQueue: string): Promise<void> {
  const id = ledgerId(terms);
  const last = await describeIfAny(client, id);
  const past = last && !isOpen(last.workflowExecutionInfo) ? ledgerIn(await fetchHistory(client, id)) : undefined;
  const holds = past?.holds.filter(({ owner }) => owner) ?? [];
  const ledger = { ...emptyLedger(terms), longestWindowMs: past && keptFor(past), holds };
  // After a ledger was terminated, a new one would start at zero while the old one's holds still count.
  const lost = last && howLost(last);
  const safeAt = emptyAt({ ...ledger, holds: past?.holds ?? [] });
  if (lost && safeAt > Date.now()) {
    throw ApplicationFailure.nonRetryable(
      `The ledger ${id} ${lost}, so its budget refuses every call until ${new Date(safeAt).toISOString()}. ` +
        'To start it again from zero, delete that workflow.',
      'LedgerLost',
    );
  }
  await client.workflow.start(LEDGER_WORKFLOW, {
    workflowId: id,
    taskQueue,
    workflowIdConflictPolicy: 'USE_EXISTING',
    args: [ledger],
  });
}
