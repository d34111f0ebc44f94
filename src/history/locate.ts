// A cron schedule or a retry policy puts several executions under one workflow id. This says which one an id means.
// Under cron, `result` and `follow` take the `current` firing, and `trace` and `send` the latest that has `begun`.
// Under a retry policy, all take the attempt that acted. `runs` and `backtest` go through every firing and attempt.

import type { Client } from '@temporalio/client';
import { ROLLOVER_MEMO } from '../format/protocol.js';
import { describe, describeIfAny } from './describe.js';
import { storedEvents } from './pages.js';

/** `current` may be a cron firing that is still to come. `begun` is then the firing before it. */
export type Firing = 'current' | 'begun';

/** The execution before this one, if this one has nothing of its own to show. */
async function standsFor(client: Client, id: string, runId: string | undefined, firing: Firing) {
  let [previous, isRetry] = ['', false];
  for await (const event of storedEvents(client, id, { runId, shortPages: true })) {
    const began = event.workflowExecutionStartedEventAttributes;
    if (began) [previous, isRetry] = [began.continuedExecutionRunId ?? '', (began.attempt ?? 1) > 1];
    const isRollover = began?.memo?.fields?.[ROLLOVER_MEMO];
    if (!isRetry && (!previous || isRollover || firing === 'current')) return undefined;
    // A retry refuses to act, so what the run did is in its first attempt. Retries that older code ran did act.
    if (isRetry ? event.activityTaskScheduledEventAttributes : event.workflowTaskScheduledEventAttributes) {
      return undefined;
    }
  }
  return previous || undefined;
}

/** The run id of the execution that a workflow id means. Of a run that rolled over, that is the latest. */
export async function locate(client: Client, id: string, firing: Firing): Promise<string | undefined> {
  const info = (await describe(client, id)).workflowExecutionInfo;
  let runId = info?.execution?.runId ?? undefined;
  while (runId !== info?.firstRunId) {
    const previous = await standsFor(client, id, runId, firing);
    if (!previous || !(await describeIfAny(client, id, previous))) break;
    runId = previous;
  }
  return runId;
}
