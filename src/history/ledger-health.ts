import type { Client } from '@temporalio/client';
import type { Description } from './describe.js';
import type { History } from './history.js';
import { STATUS } from './status.js';
import { optionalTsToMs } from './temporal-internals.js';

const TASK_SCHEDULED = 1;
/** How long a ledger's task may wait for a worker before one on another task queue takes the ledger over. */
const UNTAKEN_MS = 3000;
/** An execution is not moved before this age, so that busy workers do not pass a ledger around without serving it. */
export const SETTLED_MS = 10_000;
/** The reason with which a ledger is terminated in order to move it. It is stored. */
export const MOVED = 'loop-veto: moved to a task queue that has a worker';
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

export const wasMoved = ({ events }: History): boolean =>
  events?.at(-1)?.workflowExecutionTerminatedEventAttributes?.reason === MOVED;

const msSince = (time: Parameters<typeof optionalTsToMs>[0]) => Date.now() - (optionalTsToMs(time) ?? Date.now());

const keepsFailing = ({ pendingWorkflowTask: task }: Description) => (task?.attempt ?? 0) > FAILED_ATTEMPTS;

/** Whether an open ledger is on another task queue than this one, where nobody serves it. */
export function isStranded(ledger: Description, taskQueue: string): boolean {
  const { workflowExecutionInfo: info, pendingWorkflowTask: task, executionConfig } = ledger;
  if (info?.status !== STATUS.Running || executionConfig?.taskQueue?.name === taskQueue) return false;
  const isUntaken = task?.state === TASK_SCHEDULED && msSince(task.scheduledTime) >= UNTAKEN_MS;
  return (isUntaken || keepsFailing(ledger)) && msSince(info.startTime) >= SETTLED_MS;
}

/** Why an open ledger cannot answer, in words that follow "The ledger". */
export function whyStuck(ledger: Description): string | undefined {
  const status = ledger.workflowExecutionInfo?.status;
  if (status === STATUS.Paused) return 'is paused';
  if (status !== STATUS.Running || !keepsFailing(ledger)) return undefined;
  return "keeps failing its workflow task: check that the worker's bundle exports loopVetoLedger, and that it has CPU to spare";
}

/** Whether a ledger's task last went wrong by taking too long, which a busy worker recovers from. */
export async function isOnlySlow(client: Client, { workflowExecutionInfo: info }: Description): Promise<boolean> {
  if (info?.status !== STATUS.Running) return false;
  const request = { namespace: client.options.namespace, execution: info.execution, maximumPageSize: 10 };
  const { history } = await client.workflowService.getWorkflowExecutionHistoryReverse(request);
  const fault = history?.events?.find(
    (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskTimedOutEventAttributes,
  );
  return !!fault?.workflowTaskTimedOutEventAttributes;
}
