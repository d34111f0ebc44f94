// How a worker reaches ledgers.

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Granting, HoldRequest } from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import { RELEASE_SIGNAL, UPDATE } from '../format/protocol.js';
import { describeIfAny } from '../history/describe.js';
import { ledgerId } from '../history/keys.js';
import { isOnlySlow, isStranded, whyStuck } from '../history/ledger-health.js';
import { inBatches } from './batches.js';
import { closeToMove, startAndBook, startLedger } from './ledger-start.js';
import { LingeringRequests } from './lingering.js';
import { presentRun } from './present-run.js';

const DEADLINE_MS = 14_000;
/** How often a worker that waits for a ledger checks whether that ledger can answer at all. */
const CHECK_MS = 1000;

type Batch = [HoldRequest, ...HoldRequest[]];

/**
 * A worker has one update in flight for each ledger. Temporal allows ten in all, and an eleventh
 * aborts the others too, so with an update for each request a busy ledger would answer nobody.
 */
export class LedgerClient {
  /** The ledgers that could not answer last time. They are checked first, so that no activity slot waits for them. */
  private readonly stuck = new Set<string>();
  private readonly lingering = new LingeringRequests(signalIfPossible);
  // A request that has waited this long is being tried again, and sending both would only lengthen the queue.
  private readonly updates = inBatches((batch: Batch) => this.updateWithLingering(batch), DEADLINE_MS);
  private readonly signals = inBatches(signal);

  ask(request: HoldRequest): Promise<Granting | undefined> {
    return this.updates(ledgerId(request.claim), request);
  }

  async tell(request: HoldRequest): Promise<void> {
    await this.signals(ledgerId(request.claim), request);
  }

  /** As `tell`, for a request that may be late or lost. On a busy key it costs the ledger no task of its own. */
  tellSoon(request: HoldRequest): void {
    this.lingering.add(request, presentRun().runId);
  }

  /** Sends what the present activity's run has left to `tellSoon`. */
  flush(): Promise<void> {
    return this.lingering.flush(presentRun().runId);
  }

  private async updateWithLingering(batch: Batch): Promise<Granting[]> {
    const { claim } = batch[0];
    const lingering = this.lingering.take(ledgerId(claim));
    try {
      return (await this.update(claim, [...lingering, ...batch])).slice(lingering.length);
    } catch (error) {
      void signalIfPossible(lingering);
      throw error;
    }
  }

  private update(terms: Terms, batch: HoldRequest[]): Promise<Granting[]> {
    return deliver(terms, async (client, id, signal) => {
      if (this.stuck.has(id)) await this.check(id);
      const book = () =>
        client.workflow.getHandle(id).executeUpdate<Granting[], [HoldRequest[]]>(UPDATE.book, { args: [batch] });
      // A lock's key is mostly new, as an order's id is.
      const { taskQueue } = Context.current().info;
      const answer = terms.waitMs ? startAndBook(client, terms, taskQueue, batch).catch(book) : book();
      // Temporal itself rejects an update to a paused workflow, in words that do not name the ledger.
      const explained = answer.catch(async (error: unknown) => {
        if (!signal.aborted && !(error instanceof WorkflowNotFoundError)) await this.check(id);
        throw error;
      });
      return Promise.race([explained, this.watch(id, signal)]);
    });
  }

  private async watch(id: string, signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(CHECK_MS, undefined, { signal });
      await this.check(id);
    }
  }

  /** Throws if the ledger cannot answer. One that only lacks a worker is moved, which fails the updates that wait. */
  private async check(id: string): Promise<void> {
    const { client, info } = Context.current();
    // A check that fails proves nothing about the ledger, and the update has its own deadline.
    const ledger = await describeIfAny(client, id).catch(() => undefined);
    const isToMove = ledger && isStranded(ledger, info.taskQueue);
    if (isToMove) await closeToMove(client, ledger);
    const why = ledger && !isToMove && whyStuck(ledger);
    if (!why || (await isOnlySlow(client, ledger).catch(() => false))) return void this.stuck.delete(id);
    this.stuck.add(id);
    throw ApplicationFailure.nonRetryable(`The ledger ${id} ${why}.`, 'LedgerStuck');
  }
}

// Temporal stores a signal at once. An update needs a worker, and is dropped when ten others are waiting for one.
export const signal = (batch: Batch): Promise<null[]> =>
  deliver(batch[0].claim, async (client, id) => {
    await client.workflow.getHandle(id).signal(RELEASE_SIGNAL, batch);
    return batch.map(() => null);
  });

async function signalIfPossible([first, ...rest]: HoldRequest[]): Promise<void> {
  if (first) await signal([first, ...rest]).catch(() => {});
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
