import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { requestOf } from '../core/calls/approval.js';
import { openCalls } from '../core/calls/later.js';
import type { RunMemo } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import { searchRecord } from './story.js';

/** The requests that an execution's memo lists. Large ones are whole only in history. */
export async function requestsIn(
  client: Client,
  execution: { id: string; runId: string },
  { waiting, more = [], abridged }: RunMemo,
): Promise<ApprovalRequest[]> {
  if (!waiting) return [];
  const { context, lastMessage, message } = waiting;
  // The others have every other field, unless the memo is abridged.
  if (!abridged) return [waiting, ...more.map((own) => ({ ...own, context, lastMessage }) as ApprovalRequest)];
  const whole = await searchRecord(client, execution, (record) => {
    const stored = openCalls(record, 'waiting').map((call) => requestOf(execution.id, record, call));
    const found = [waiting, ...more].flatMap(({ id, approvedBy }) =>
      stored.flatMap((each) => (each.id === id ? { ...each, lastMessage, message, approvedBy } : [])),
    );
    return found.length > more.length && record.exchange.number >= (message ?? 0) ? found : undefined;
  });
  if (!whole) throw new UsageError(`The history of ${execution.id} does not hold the request ${waiting.id}.`);
  return whole;
}
