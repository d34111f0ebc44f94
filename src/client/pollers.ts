import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/lib/time.js';

/** A worker's poll lasts a minute, so one that is older belongs to a worker that has gone. */
const POLL_MS = 70_000;
const WORKFLOW_QUEUE = 1;

export async function hasWorker(client: Client, name: string): Promise<boolean> {
  const request = { namespace: client.options.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_QUEUE };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers.some((poller) => (optionalTsToMs(poller.lastAccessTime) ?? 0) > Date.now() - POLL_MS);
}
