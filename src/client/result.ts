import { type Client, WorkflowContinuedAsNewError, WorkflowFailedError } from '@temporalio/client';
import { RunError, type RunResult } from '../core/result.js';
import { fetchBeginning } from '../history/executions.js';
import { locate } from '../history/locate.js';
import { followFrom } from './follow.js';

/** Waits for a run to close, through its rollovers but not for the next cron firing. */
export async function resultOfRun(client: Client, id: string): Promise<RunResult> {
  for (let runId = await locate(client, id, 'current'); ; ) {
    try {
      return await client.workflow.getHandle(id, runId, { followRuns: false }).result();
    } catch (error) {
      const next = error instanceof WorkflowContinuedAsNewError ? error.newExecutionRunId : undefined;
      if (!next && !(error instanceof WorkflowFailedError)) throw error;
      // Temporal keeps no details for a cancelled or terminated workflow, and on some connections it reports a cron
      // firing or a retried attempt as continued. The history says how each ended.
      if (!next || !(await fetchBeginning(client, id, next)).handover) return resultInHistory(client, id, runId);
      runId = next;
    }
  }
}

async function resultInHistory(client: Client, id: string, runId: string | undefined): Promise<RunResult> {
  for await (const event of followFrom(client, id, runId)) {
    if (event.type !== 'end') continue;
    if (event.outcome instanceof RunError) throw event.outcome;
    return event.outcome;
  }
  throw new Error(`The history of ${id} stops before its end.`);
}
