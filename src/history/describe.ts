import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { hasStatus } from './grpc.js';

export const explain =
  ({ options }: Client, id: string) =>
  (error: unknown): never => {
    if (!hasStatus(error, 'NOT_FOUND')) throw error;
    throw new UsageError(`There is no run ${id} in namespace ${options.namespace}, or it is past its retention.`, {
      code: 'not_found',
    });
  };

/** Any length will do, since a run that was started without `AgentClient` may have a long id. */
export function checkWorkflowId(id: string): void {
  if (typeof id !== 'string' || !id) throw new UsageError('The id must be a text that is not empty.');
}

/** Raw, because the SDK's own `describe` fails on a payload that it cannot decode. */
export async function describe(client: Client, id: string, runId?: string) {
  checkWorkflowId(id);
  const { namespace } = client.options;
  return client.workflowService
    .describeWorkflowExecution({ namespace, execution: { workflowId: id, runId } })
    .catch(explain(client, id));
}

export type Description = Awaited<ReturnType<typeof describe>>;
export type WorkflowInfo = Description['workflowExecutionInfo'];

export const describeIfAny = (client: Client, id: string, runId?: string): Promise<Description | undefined> =>
  describe(client, id, runId).catch(unlessGone);

/** For `catch`, where a workflow that was listed may have passed its retention since. */
export function unlessGone(error: unknown): undefined {
  if (error instanceof UsageError && error.code === 'not_found') return undefined;
  throw error;
}
