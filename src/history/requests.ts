import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { requestOf } from '../core/calls/approval.js';
import type { RunMemo } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import { searchRecord } from './story.js';

/** The request that an execution's memo lists. The arguments and context of a large one are only in history. */
export async function requestIn(
  client: Client,
  execution: { id: string; runId: string },
  { waiting, abridged }: RunMemo,
): Promise<ApprovalRequest | undefined> {
  if (!waiting || !abridged) return waiting;
  const whole = await searchRecord(client, execution, (record) =>
    record.calls
      .flatMap((call) => (call.phase === 'waiting' ? requestOf(execution.id, record, call) : []))
      .find(({ id }) => id === waiting.id),
  );
  if (!whole) throw new UsageError(`The history of ${execution.id} does not hold the request ${waiting.id}.`);
  return { ...waiting, args: whole.args, context: whole.context };
}
