import type { Client } from '@temporalio/client';
import { optionalTsToMs } from './temporal-internals.js';

/** A worker's poll lasts a minute at most, but Temporal lists a dead worker for five. */
const SILENT_MS = 90_000;
const WORKFLOW_QUEUE = 1;

export async function hasWorker(client: Client, name: string): Promise<boolean> {
  const request = { namespace: client.options.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_QUEUE };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers.some((poller) => (optionalTsToMs(poller.lastAccessTime) ?? 0) > Date.now() - SILENT_MS);
}
