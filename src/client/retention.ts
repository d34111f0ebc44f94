import type { Client } from '@temporalio/client';
import ms from 'ms';
import { messageOf } from '../basics/errors.js';
import { optionalTsToMs } from '../history/temporal-internals.js';

/** A symbol, so that a tenant's client inherits it from the one that it narrows. */
const ARCHIVE = Symbol('archive');
type Archived = { [ARCHIVE]?: { complete: { from: number; until: number } | undefined; alone: boolean } };

/** Notes that a client also reads an archive, which has all that closed in the period `complete`. */
export const noteArchive = (
  client: Client,
  complete: { from: number; until: number } | undefined,
  alone: boolean,
): Client => Object.assign(client, { [ARCHIVE]: { complete, alone } } satisfies Archived);

/** For how many milliseconds Temporal keeps what has closed. */
export async function retentionOf(client: Client): Promise<number> {
  const { config } = await client.workflowService.describeNamespace({ namespace: client.options.namespace });
  return optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? 0;
}

const lostBefore = (time: number) => `whatever closed before ${new Date(time).toISOString()} may have been deleted`;

/** Why the client may no longer find every run of a period that begins at `from`. Undefined if it does. */
export async function beyondRetention(client: Client, from: number, now: number): Promise<string | undefined> {
  const { namespace } = client.options;
  const { complete, alone } = (client as Archived)[ARCHIVE] ?? {};
  if (alone && !complete) return 'No run of `loop-veto archive` has ended yet, so the archive may lack any run.';
  try {
    const kept = alone ? Infinity : await retentionOf(client);
    if (!alone && from >= now - kept) return undefined;
    if (!complete || complete.until < now - kept)
      return `The namespace ${namespace} has a retention of ${ms(kept, { long: true })}, so ${lostBefore(now - kept)}.`;
    return from >= complete.from
      ? undefined
      : `The archive does not reach back that far, so ${lostBefore(complete.from)}.`;
  } catch (error) {
    return `The retention of the namespace ${namespace} could not be read (${messageOf(error)}), so runs of the period may have been deleted.`;
  }
}
