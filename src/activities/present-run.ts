import { activityInfo } from '@temporalio/activity';

/** The workflow execution that scheduled the present activity. */
export function presentRun(): { workflowId: string; runId: string } {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { workflowId, runId };
}
