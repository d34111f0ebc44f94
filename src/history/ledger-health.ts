import type { Client } from '@temporalio/client';
import type { Description } from './describe.js';
import { type History, timeOf } from './history.js';
import { hasWorker } from './pollers.js';
import { STATUS } from './status.js';
import { optionalTsToMs } from './temporal-internals.js';

const TASK_SCHEDULED = 1;
/** Longer than the 10 s for which Temporal keeps a task for the worker that had the workflow last. */
export const UNTAKEN_MS = 11_000;
/** After those 10 s Temporal offers the task to every worker, with a new time. One that is there takes it at once. */
const OFFERED_MS = 500;
/** A lost worker costs a task an attempt or two. More means that the task itself fails, or keeps timing out. */
const FAILED_ATTEMPTS = 3;

const LOST: Record<number, string> = {
  [STATUS.Failed]: 'failed',
  [STATUS.Canceled]: 'was cancelled',
  [STATUS.Terminated]: 'was terminated',
  [STATUS.TimedOut]: 'timed out',
};

/** How a ledger closed while it may have had holds, in words that follow "The ledger". */
export const howLost = ({ workflowExecutionInfo: info }: Description): string | undefined => LOST[info?.status ?? 0];

/** Whether no worker has taken a ledger's task for `UNTAKEN_MS`. Only history has the time of the task's first offer. */
export function isOverdue({ events }: History): boolean {
  const lastTaken = events?.findLastIndex((event) => event.workflowTaskStartedEventAttributes) ?? -1;
  const offered = events?.slice(lastTaken + 1).find((event) => event.workflowTaskScheduledEventAttributes);
  return offered !== undefined && Date.now() - timeOf(offered) >= UNTAKEN_MS;
}

interface Known {
  /** A task queue that has a worker, however busy. */
  servedQueue?: string;
  /** The ledger has already left a request unanswered for `UNTAKEN_MS`. */
  overdue?: boolean;
}

/** Why an open ledger cannot answer, in words that follow "The ledger". */
export async function whyStuck(client: Client, ledger: Description, known: Known = {}): Promise<string | undefined> {
  const { workflowExecutionInfo: info, pendingWorkflowTask: task, executionConfig } = ledger;
  if (info?.status === STATUS.Paused) return 'is paused';
  if (info?.status !== STATUS.Running) return undefined;
  if ((task?.attempt ?? 0) > FAILED_ATTEMPTS) {
    return "keeps failing its workflow task: check that the worker's bundle exports loopVetoLedger, and that it has CPU to spare";
  }
  const name = executionConfig?.taskQueue?.name ?? '';
  if (name === known.servedQueue) return undefined;

  const waitedMs = Date.now() - (optionalTsToMs(task?.scheduledTime) ?? Date.now());
  const isUntaken = task?.state === TASK_SCHEDULED && waitedMs > (known.overdue ? OFFERED_MS : UNTAKEN_MS);
  return !isUntaken && (await hasWorker(client, name)) ? undefined : `has no worker on its task queue ${name}`;
}
