// Temporal's client retries a dead server for most of a minute, and an answer waits for a worker without end.
import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { hasStatus } from '../../history/grpc.js';

const PROBE_MS = 4000;

export async function settlesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  const settled = () => true;
  return Promise.race([work.then(settled, settled), setTimeout(ms, false, { ref: false })]);
}

/** A server that refuses the question has answered it. */
export async function isReachable(temporal: Client): Promise<boolean> {
  const answered = temporal
    .withDeadline(Date.now() + PROBE_MS, () =>
      temporal.workflowService.describeNamespace({ namespace: temporal.options.namespace }),
    )
    .then(
      () => true,
      (error: unknown) => hasStatus(error, 'NOT_FOUND', 'PERMISSION_DENIED', 'RESOURCE_EXHAUSTED'),
    );
  return (await settlesWithin(PROBE_MS, answered)) && answered;
}

/** Waits for the work for as long as Temporal answers. The work is not stopped, and may yet be carried out. */
export async function whileReachable<Result>(temporal: Client, work: Promise<Result>): Promise<Result> {
  while (!(await settlesWithin(PROBE_MS, work))) {
    if (!(await isReachable(temporal))) throw new Error('Temporal has stopped answering.');
  }
  return work;
}
