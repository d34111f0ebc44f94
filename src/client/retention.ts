import type { Client } from '@temporalio/client';
import ms from 'ms';
import { messageOf } from '../basics/errors.js';
import { optionalTsToMs } from '../history/temporal-internals.js';

/** Why Temporal may no longer have every run of a period that begins at `from`. Undefined if retention covers it. */
export async function beyondRetention(client: Client, from: number, now: number): Promise<string | undefined> {
  const { namespace } = client.options;
  try {
    const { config } = await client.workflowService.describeNamespace({ namespace });
    const kept = optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? 0;
    if (from >= now - kept) return undefined;
    return `The namespace ${namespace} has a retention of ${ms(kept, { long: true })}, so whatever closed before ${new Date(now - kept).toISOString()} may have been deleted.`;
  } catch (error) {
    return `The retention of the namespace ${namespace} could not be read (${messageOf(error)}), so runs of the period may have been deleted.`;
  }
}
