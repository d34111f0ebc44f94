// Starting a ledger, and moving one to this worker's task queue. Either way it begins from the history of the last one.

import { ApplicationFailure } from '@temporalio/activity';
import { type Client, WithStartWorkflowOperation, type Workflow, WorkflowNotFoundError } from '@temporalio/client';
import {
  compact,
  emptyAt,
  emptyLedger,
  type Granting,
  type HoldRequest,
  keptFor,
  type Ledger,
} from '../budgets/ledger.js';
import type { Terms } from '../format/facts.js';
import { LEDGER_WORKFLOW, UPDATE } from '../format/protocol.js';
import { type Description, describeIfAny } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { ledgerId } from '../history/keys.js';
import { howLost, MOVED, SETTLED_MS, wasMoved } from '../history/ledger-health.js';
import { ledgerIn } from '../history/ledger-history.js';
import { isOpen } from '../history/status.js';

/** What the ledger after a closed one begins with: its locks and its longest window, or all of it if it was moved. */
async function carriedFrom(client: Client, last: Description, terms: Terms): Promise<Ledger> {
  const id = ledgerId(terms);
  const history = await fetchHistory(client, id, last.workflowExecutionInfo?.execution?.runId ?? undefined);
  const past = ledgerIn(history) ?? emptyLedger(terms);
  if (wasMoved(history)) return compact(past, Date.now());
  const holds = past.holds.filter(({ owner }) => owner);
  const ledger = { ...emptyLedger(terms), longestWindowMs: keptFor(past), holds };
  // After a ledger was terminated, a new one would start at zero while the old one's holds still count.
  const lost = howLost(last);
  const safeAt = emptyAt({ ...ledger, holds: past.holds });
  if (!lost || safeAt <= Date.now()) return ledger;
  throw ApplicationFailure.nonRetryable(
    `The ledger ${id} ${lost}, so its budget refuses every call until ${new Date(safeAt).toISOString()}. ` +
      'To start it again from zero, delete that workflow.',
    'LedgerLost',
  );
}

const startOptions = (terms: Terms, taskQueue: string, ledger = emptyLedger(terms)) => ({
  workflowId: ledgerId(terms),
  taskQueue,
  workflowIdConflictPolicy: 'USE_EXISTING' as const,
  // Its tasks go ahead of those of the runs, which may all be waiting for it.
  priority: { priorityKey: 1 },
  args: [ledger],
});

/** Starts the ledger of a budget or a lock, unless it is open. */
export function startLedger(client: Client, terms: Terms, taskQueue: string): Promise<void> {
  const workflowId = ledgerId(terms);
  // Any later, and another worker's ledger could have begun and been moved, whose holds this one would not have.
  return client.withDeadline(Date.now() + SETTLED_MS, async () => {
    const last = await describeIfAny(client, workflowId);
    if (isOpen(last?.workflowExecutionInfo)) return;
    const ledger = last ? await carriedFrom(client, last, terms) : undefined;
    await client.workflow.start(LEDGER_WORKFLOW, startOptions(terms, taskQueue, ledger));
  });
}

/**
 * Books requests with a ledger that is open or has never been started, which saves a new one a workflow task. It fails
 * for a closed ledger, since the next one must begin from its history.
 */
export function startAndBook(client: Client, terms: Terms, taskQueue: string, batch: HoldRequest[]) {
  const startWorkflowOperation = new WithStartWorkflowOperation(LEDGER_WORKFLOW, {
    ...startOptions(terms, taskQueue),
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
  });
  return client.workflow.executeUpdateWithStart<Workflow, Granting[], [HoldRequest[]]>(UPDATE.book, {
    args: [batch],
    startWorkflowOperation,
  });
}

/**
 * Closes a ledger so that the next request starts it again, with all its holds, on the task queue of that request. Only
 * terminating needs no worker. An answer is given only once it is in history, so none is lost.
 */
export async function closeToMove(client: Client, { workflowExecutionInfo: info }: Description): Promise<void> {
  await client.workflow
    .getHandle(info?.execution?.workflowId ?? '', info?.execution?.runId ?? undefined)
    .terminate(MOVED)
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
}
