import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { ApplicationFailure, WorkflowUpdateFailedError } from '@temporalio/client';
import { describe } from '../history/describe.js';
import { causedByStatus } from '../history/grpc.js';
import { STATUS } from '../history/status.js';

const RETRY_MS = 1000;
const LATEST_EVENTS = 20;

const MOST_DROPS = 5;

/** Among many updates at once, the server rejects one that a workflow task did not get to. The run has not seen it. */
const wasDropped = (error: unknown): boolean =>
  error instanceof WorkflowUpdateFailedError &&
  error.cause instanceof ApplicationFailure &&
  error.cause.type === 'UnprocessedUpdate';

/** Whether the server refused an update for the state that its workflow is in. */
export const isRefusal = (error: unknown): boolean => causedByStatus(error, 'FAILED_PRECONDITION');

/**
 * Sends an update and waits for its result, however long a worker takes to replay the run.
 *
 * A long replay outlasts a workflow task. The server then gives each further attempt more time until one is enough,
 * but from the third it refuses updates. The update keeps its id while it is sent again, so it is applied once.
 */
export async function sendUpdate<Result>(
  client: Client,
  id: string,
  name: string,
  [first, ...rest]: unknown[],
): Promise<Result> {
  const updateId = randomUUID();
  const send = () =>
    client.workflow
      .getHandle(id)
      .executeUpdate<Result, [unknown, ...unknown[]]>(name, { args: [first, ...rest], updateId });
  for (let dropped = 0; ; ) {
    try {
      return await send();
    } catch (error) {
      if (wasDropped(error) && ++dropped < MOST_DROPS) continue;
      if (!isRefusal(error)) throw error;
      // The replay may have ended since the refusal. If the cause is another, this attempt reports it.
      if (!(await isTimingOut(client, id))) return send();
      await setTimeout(RETRY_MS);
    }
  }
}

/** Whether the run's workflow task is being retried after a timeout. One that failed waits for other code instead. */
async function isTimingOut(client: Client, id: string): Promise<boolean> {
  const { workflowExecutionInfo: info, pendingWorkflowTask: task } = await describe(client, id);
  if (info?.status !== STATUS.Running || (task?.attempt ?? 1) === 1) return false;
  const { history } = await client.workflowService.getWorkflowExecutionHistoryReverse({
    namespace: client.options.namespace,
    execution: info.execution,
    maximumPageSize: LATEST_EVENTS,
  });
  const last = history?.events?.find(
    (event) => event.workflowTaskTimedOutEventAttributes || event.workflowTaskFailedEventAttributes,
  );
  return Boolean(last?.workflowTaskTimedOutEventAttributes);
}
